import pytest

from polebox import BadInput
from polebox.controller.maze.file import load_maze

ROWS = [[".", ".", ".", "+1"], [".", "#", ".", "-1"], ["S", ".", ".", "."]]


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "maze.txt").write_bytes(text.encode())
        return load_maze(tmp_path / "maze.txt")

    return load


def test_a_format_1_maze_opens_whole(data):
    maze = load_maze(data / "maze-1.txt")
    assert (maze.rows, maze.step, maze.slip) == (ROWS, -0.04, 0.2)
    assert maze.exits() == {(4, 3): 1, (4, 2): -1}


@pytest.mark.parametrize(
    "text",
    [
        "...+1\n.#.-1\nS...",
        "\ufeff. . . +1 \r\n\r\n. # . \N{MINUS SIGN}1\r\ns . . . ; here\r\n",
        ".\t.\t.\t+1\n.\t#\t.\t-1\nS\t.\t.\t.\nStep = -.04\n",
    ],
)
def test_a_maze_as_people_type_it_is_the_same(load, text):
    assert (load(text).rows, load(text).step) == (ROWS, -0.04)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (". +1\nS x", "line 2, column 3: 'x' is no cell"),
        ("S . 1", "line 1, column 5: '1' is no cell"),
        ("S +0,5", "line 1, column 5: ',' is no cell"),
        (". . +1\nS .", "line 2, column 4: this row has 2 cells, and the first has 3"),
        ("S +1\n\n. . .", "line 3, column 5: this row has 3"),
        ("S +1\n. S", "line 2, column 3: line 1 has a start already"),
        (". +1", "line 1, column 1: the file ends without a start"),
        ("", "line 1, column 1: the file ends without a start"),
        ("; walled in\n. S # +1", "line 2, column 3: no way leads from the start to an exit"),
        ("S" + "." * 60, "line 1, column 51: a maze may have at most 50"),
        ("step = 0\nS +1", "line 1, column 8: step must be below 0"),
        ("slip = 0,2\nS +1", "line 1, column 8: '0,2' is no number"),
        ("slop = 0.2\nS +1", "line 1, column 1: the settings are step and slip"),
        ("format = 2\nS +1", "reads maze format 1"),
    ],
)
def test_a_malformed_maze_is_refused_with_line_and_column(load, text, message):
    with pytest.raises(BadInput, match=message):
        load(text)
