"""What starting costs, and what a reward of one's own does."""

import subprocess
import sys
import timeit
from functools import partial
from statistics import median

from common import OUT, POLEBOX, polebox, row, table

OWN = """
import polebox


class Own(polebox.{task}):
    @staticmethod
    def reward(goal, state, duty, previous_duty, limited):
        return 1 / (1 + 20 * state.theta_rad**2) - 0.5 * state.x_m**2 - 0.1 * abs(duty)
"""


def start_up() -> None:
    table("Starting, the median of 11", "Command", "Whole process")
    for name, command in {
        "`python -c pass`": [sys.executable, "-c", "pass"],
        "`import polebox`": [sys.executable, "-c", "import polebox"],
        "`polebox --help`": [*POLEBOX, "--help"],
    }.items():
        start = partial(subprocess.run, command, stdout=subprocess.DEVNULL, check=True)
        row(name, f"{median(timeit.repeat(start, number=1, repeat=11)):.2f} s")


def own_reward() -> None:
    table("A reward of one's own, with default settings", "Task", "Agent", "Stock", "Own")
    for task, agent in ("Balance", "q"), ("Balance", "q-lambda"), ("Swingup", "q-lambda"):
        (OUT / "own.py").write_text(OWN.format(task=task))
        ran = (
            polebox("train", each, "--agent", agent, "--out=clocked")
            for each in (task.lower(), "own.py:Own")
        )
        row(f"`{task.lower()}`", f"`{agent}`", *(f"{each['wall_s']:.1f} s" for each in ran))
