"""A gridworld as its text file draws it. Cells are (x, y), from (1, 1) at the bottom left."""

import re
from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from ..description import Description, check
from ..errors import BadInput
from ..files import read_text
from ..interfaces import INDEX, Channel, Spec

FORMAT = 1
DEFAULT_MAZE = "4x3"
SHIPPED = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.txt"))}
LONGEST_SIDE = 50
MOVES = (0, 1), (1, 0), (0, -1), (-1, 0)  # the actions: up, right, down, left
FLOOR, WALL, START = ".", "#", "S"

Cell = tuple[int, int]

_NUMBER = r"\d{1,6}(?:\.\d+)?"
_CELL = re.compile(rf"[-+]{_NUMBER}(?!\d)|\S")
_SETTING = re.compile(r"\s*(\w+)\s*=\s*(.*?)\s*")


class Maze(Description):
    name: str = Field(default="maze", max_length=200)
    step: float = Field(default=-0.04, ge=-1e6, lt=0)  # the reward in each cell but an exit
    slip: float = Field(default=0.2, ge=0, lt=1)  # the chance of going to either side instead
    rows: list[list[str]]  # from the top

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if len({len(row) for row in self.rows}) != 1 or not self.reachable().keys() & self.exits():
            raise ValueError("no way leads from the start to an exit")
        return self

    @classmethod
    def load(cls, source: str | Path | None = None) -> Self:
        return cls.of(load_maze(source or DEFAULT_MAZE))

    @property
    def spec(self) -> Spec:
        sides = {"x": len(self.rows[0]), "y": len(self.rows)}
        measured = tuple(Channel(name, INDEX, (1.0, float(side))) for name, side in sides.items())
        return Spec("grid", measured, (Channel("move", INDEX, (0.0, len(MOVES) - 1.0)),), 1.0)

    def cells(self) -> dict[Cell, str]:
        """All but the walls."""
        return {
            (x, y): mark
            for y, row in enumerate(reversed(self.rows), 1)
            for x, mark in enumerate(row, 1)
            if mark != WALL
        }

    def exits(self) -> dict[Cell, float]:
        return {
            cell: float(mark) for cell, mark in self.cells().items() if mark not in (FLOOR, START)
        }

    def reachable(self) -> dict[Cell, list[Cell]]:
        """Where each move leads, from each cell that can be reached. The start comes first."""
        cells, exits, found = self.cells(), self.exits(), {}
        waiting = [cell for cell, mark in cells.items() if mark == START]
        while waiting:
            x, y = cell = waiting.pop()
            if cell not in found:
                ahead = ((x + dx, y + dy) for dx, dy in MOVES)
                found[cell] = [c if c in cells and cell not in exits else cell for c in ahead]
                waiting += found[cell]
        return found

    def chances(self, move: int) -> dict[int, float]:
        """Of each move that this one may turn out as."""
        return {move: 1 - self.slip, (move + 1) % 4: self.slip / 2, (move - 1) % 4: self.slip / 2}


def load_maze(source: str | Path = DEFAULT_MAZE) -> Maze:
    """The maze in a file, or the shipped maze of that name."""
    path, text = read_text("maze", source, SHIPPED)
    reader = _Reader(path)
    for reader.line, line in enumerate(text.replace("\N{MINUS SIGN}", "-").split("\n"), 1):
        line = line.partition(";")[0]
        if setting := _SETTING.fullmatch(line):
            reader.take_setting(setting)
        elif line.strip():
            reader.take_row(list(_CELL.finditer(line)))
    return reader.maze()


class _Reader:
    def __init__(self, path: Path) -> None:
        self._path, self.line = path, 1
        self._rows: list[list[str]] = []
        self._settings: dict[str, float] = {}
        self._start: tuple[int, int] | None = None  # line and column

    def take_setting(self, setting: re.Match[str]) -> None:
        name, value = setting[1].lower(), setting[2]
        if name not in ("format", "step", "slip") or name in self._settings:
            raise self._refuse(setting.start(1), "the settings are step and slip, each given once")
        if not re.fullmatch(rf"[-+]?(?:{_NUMBER}|\.\d+)", value):
            raise self._refuse(setting.start(2), f"{value!r} is no number like -0.04")
        self._settings[name] = number = float(value)
        fault = {
            "format": number != FORMAT and f"this polebox reads maze format {FORMAT}. Upgrade it",
            "step": number >= 0 and "step must be below 0, or it would pay never to leave",
            "slip": not 0 <= number < 1 and "slip is a chance, from 0 to under 1",
        }[name]
        if fault:
            raise self._refuse(setting.start(2), fault)

    def take_row(self, cells: list[re.Match[str]]) -> None:
        marks = [cell[0].upper() for cell in cells]
        for cell, mark in zip(cells, marks, strict=True):
            if len(cell[0]) == 1 and mark not in (FLOOR, WALL, START):
                raise self._refuse(
                    cell.start(),
                    f"{cell[0]!r} is no cell. There are . for floor, # for a wall, S for the "
                    "start, and exits like +1 or -0.5. A comment begins with ;",
                )
            if mark == START and self._start:
                raise self._refuse(cell.start(), f"line {self._start[0]} has a start already")
            if mark == START:
                self._start = self.line, cell.start()
        if max(len(cells), len(self._rows) + 1) > LONGEST_SIDE:
            column = cells[min(LONGEST_SIDE, len(cells) - 1)].start()
            raise self._refuse(column, f"a maze may have at most {LONGEST_SIDE} cells a side")
        if self._rows and len(cells) != (width := len(self._rows[0])):
            column = cells[width].start() if len(cells) > width else cells[-1].end()
            raise self._refuse(
                column, f"this row has {len(cells)} cells, and the first has {width}"
            )
        self._rows.append(marks)

    def maze(self) -> Maze:
        if self._start is None:
            raise self._refuse(0, "the file ends without a start. Mark one cell with S")
        self._settings.pop("format", None)
        table = {"name": self._path.stem, "rows": self._rows, **self._settings}
        return check(
            Maze, table, f"{self._path}, line {self._start[0]}, column {self._start[1] + 1}"
        )

    def _refuse(self, index: int, why: str) -> BadInput:
        return BadInput(f"{self._path}, line {self.line}, column {index + 1}: {why}.")
