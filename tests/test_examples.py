import math
import os
import select
import threading
from pathlib import Path

import nbclient
import nbformat
import numpy as np
import pytest

import polebox
from polebox.lab.lookup import find_problem
from polebox.lab.problem import Purpose

EXAMPLES = Path(__file__).parent.parent / "examples"


@pytest.mark.parametrize(("name", "most"), [("my_controller", 15), ("my_reward", 30)])
def test_they_are_short(name, most):
    assert len((EXAMPLES / f"{name}.py").read_text().splitlines()) <= most


def test_a_controller_is_run_recorded_reported_and_evaluated(cli):
    own = EXAMPLES / "my_controller.py:PID", "--task=balance"
    assert cli("run", *own, "--on=pybullet", "--seconds=5", "--record=run.csv").status == 0
    assert cli("report", "run.csv").status == 0
    assert cli("eval", *own, "--on=virtual", "--episodes=2", "--json").json["successes"] == 2


def test_a_reward_moves_the_cart_aside(cli, rig):
    task = EXAMPLES / "my_reward.py:Aside"
    assert cli("train", task, "--out=p", "--set=validation=20").status == 0
    assert (
        cli("run", "p", "--task", task, "--on=fast", "--seconds=20", "--record=run.csv").status == 0
    )
    assert polebox.load_recording("run.csv").columns["x_m"][500:].mean() == pytest.approx(
        rig.travel_m / 3, abs=0.04
    )
    assert [cli("report", each).status for each in ("run.csv", "p")] == [0, 0]
    assert "Simulator" in Path("run.html").read_text()


def test_the_cart_follows_its_setpoint():
    settings = {"validation": 4}
    policy = polebox.train(EXAMPLES / "follow_setpoint.py:Follow", set=settings)
    evaluated = polebox.evaluate(policy, on="virtual", episodes=2)
    assert evaluated.successes == 2
    assert evaluated.figures["mean_error_mm"] < 80  # standing in the middle gives 125


def test_a_machine_is_trained_swept_and_reported(cli):
    task = EXAMPLES / "my_machine.py:Centre"
    Path("beam.toml").write_text("length_m = 0.8")
    assert cli("train", task, "--rig=beam.toml", "--out=p", "--set=steps=49152").status == 0
    evaluated = cli("eval", "p", "--task", task, "--episodes=10", "--json").json
    assert (evaluated["successes"], evaluated["mean_return"] > 180) == (10, True)
    assert polebox.load_policy("p").origin.rig["length_m"] == 0.8
    assert cli("report", "p").status == 0
    swept = cli(
        "sweep", task, "--agent=q", "--seeds=1", "--set=steps=100", "--episodes=1", "--json"
    )
    assert swept.json["runs"][0]["status"] == "short"


def ascii_firmware(terminal, duties, done):
    """Answers each line with the next, and speaks unasked while the pole is held."""
    plant = find_problem("balance").plant("fast", Purpose.RUN, np.random.default_rng(0))
    sample, tick = plant.start(lambda _: True), 0
    while not done.is_set():
        if select.select([terminal], [], [], 0.02)[0]:
            duties += map(float, os.read(terminal, 100).split())
            plant.submit(np.array(duties[-1:]))
            sample = plant.collect()
        elif len(duties) > 1:
            continue
        tick += 1
        os.write(terminal, b"%d %f %f\n" % (tick, *sample.measured))


@pytest.mark.parametrize("controller", ["balance", lambda rig: lambda measured: math.nan])
def test_a_rig_with_its_own_firmware_is_behind_the_guard(controller):
    import tty

    (ours, theirs), duties, done = os.openpty(), [], threading.Event()
    tty.setraw(theirs)
    rig = threading.Thread(target=ascii_firmware, args=(ours, duties, done))
    rig.start()
    try:
        task = EXAMPLES / "ascii_rig.py:AsciiBalance"
        ran = polebox.deploy(controller, os.ttyname(theirs), task=task, seconds=5, yes=True)
    finally:
        done.set()
        rig.join()
        os.close(ours), os.close(theirs)
    assert ran.outcome == ("completed" if controller == "balance" else "tripped")
    assert all(abs(duty) <= 1 for duty in duties)


def test_the_lesson_runs_until_boxes_has_learned(tmp_path):
    notebook = nbformat.read(EXAMPLES / "boxes_lesson.ipynb", 4)
    notebook.cells.append(nbformat.v4.new_code_cell("assert max(lesson.lengths) == 10_000"))
    nbclient.execute(notebook, cwd=tmp_path, timeout=200)
    shown = [
        kind
        for cell in notebook.cells
        for out in cell.get("outputs", ())
        for kind in out.get("data", ())
    ]
    assert (shown.count("image/png"), shown.count("text/html")) == (2, 1)
