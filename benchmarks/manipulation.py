"""The hand: its learners and baselines, and whether their scores survive other physics."""

import contextlib
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil

from polebox.controller.hand.file import SHIPPED, load_hand
from polebox.lab.evaluate import evaluate
from polebox.lab.hand.problems import HandProblem
from polebox.lab.lookup import find_problem
from polebox.lab.registry import PROBLEMS
from polebox.policies.gait import ScriptedGait
from polebox.policies.policy import Script

from common import OUT, listed, polebox, row, table

EPISODES = 30
KINDS = [name for name in PROBLEMS if name.startswith("hand-")]
RUNS = [*((task, "dqn") for task in KINDS), ("hand-spin", "q")]
EDITS = {
    "nominal": {
        "cube_mass = 0.2": "cube_mass = 0",
        "cube_friction = 0.2": "cube_friction = 0",
        "cube_size = 0.05": "cube_size = 0",
    },
    "fine": {"rate_hz = 120": "rate_hz = 240", "iterations = 20": "iterations = 50"},
}
FIGURES = "drops", "two_finger_share", "mean_regrasps", "penetration_p99_mm"


def score(task: str, figures: dict[str, float | None]) -> float:
    value = figures["mean_turn_rad" if task in ("hand-spin", "hand-gait") else "median_goals"]
    return round(value or 0, 1)


def hand() -> None:
    for name, edits in EDITS.items():
        text = SHIPPED["claw"].read_text()
        for old, new in edits.items():
            text = text.replace(old, new)
        (OUT / f"{name}.toml").write_text(text)
    table("The hand", "Task", "Agent", "Score by seed", *EDITS, *FIGURES)
    for task, agent in RUNS:
        files = [f"{task}-{agent}-{seed}.safetensors" for seed in range(2)]
        for seed, file in enumerate(files):
            polebox("train", task, "--agent", agent, "--seed", seed, "--out", file)
        found = [polebox("eval", file, "--episodes", EPISODES) for file in files]
        scores = [score(task, each) for each in found]
        worse = scores.index(min(scores))
        others = (
            score(task, polebox("eval", files[worse], "--episodes", EPISODES, f"--rig={name}.toml"))
            for name in EDITS
        )
        figures = (round(found[worse][f], 2) for f in FIGURES)
        row(task, agent, listed(scores), *others, *figures)


def children_mb() -> float:
    """The resident memory of every process under this one."""
    total = 0
    for child in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):
            total += child.memory_info().rss
    return total / 2**20


def hand_cost() -> None:
    table("Training the hand on all cores, seed 0", "Task", "Agent", "Time", "Peak memory")
    for task, agent in RUNS:
        with ThreadPoolExecutor() as pool:
            file = f"{task}-{agent}.safetensors"
            training = pool.submit(polebox, "train", task, "--agent", agent, "--out", file)
            peak_mb = 0.0
            while not training.done():
                peak_mb = max(peak_mb, children_mb())
                time.sleep(0.5)
        row(task, agent, f"{training.result()['wall_s']:.0f} s", f"{peak_mb:.0f} MB")


def hand_baselines() -> None:
    table("The hand without learning", "Task", "Policy", "Score", *FIGURES)
    rng = np.random.default_rng(0)
    for task in KINDS:
        problem = find_problem(task)
        assert isinstance(problem, HandProblem)
        actions = problem.encoding().network().actions
        policies = {
            "random": Script(problem.spec, lambda *_, a=actions: rng.permuted(a, axis=1)[:, 0])
        }
        if task in ("hand-spin", "hand-gait"):
            policies["scripted gait"] = ScriptedGait(load_hand())
        for name, policy in policies.items():
            found = evaluate(policy, problem, episodes=EPISODES).figures
            row(task, name, score(task, found), *(round(found[f], 2) for f in FIGURES))
