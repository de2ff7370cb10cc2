"""The hands: their learners and baselines, and whether their scores survive other physics."""

import contextlib
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil

from polebox import load_policy
from polebox.controller.hand.file import Simulation, load_hand
from polebox.lab.evaluate import evaluate
from polebox.lab.lookup import find_problem, problem_of
from polebox.policies.file import SHIPPED as POLICIES
from polebox.policies.gait import ScriptedGait
from polebox.policies.policy import Script

from common import OUT, polebox, row, table
from race import released

EPISODES = 30
RELEASED = "hand-slide", "hand-turn", "hand-pivot", "hand-spin", "hand-gait"
TRIPOD = Path(__file__).parents[1] / "examples/tripod.toml"
FINER = Simulation(rate_hz=240, solver_iterations=50)
COLUMNS = "Score", "Successes", "Drops", "Two fingers on", "Penetration, p99"


def score(task: str, found) -> str:
    if task in ("hand-spin", "hand-gait"):
        return f"{found.figures['mean_turn_rad']:.1f} rad"
    return f"{found.figures['median_goals']:g} goals"


def cells(task: str, found) -> list[object]:
    f = found.figures
    depth = f"{f['penetration_p99_mm']:.1f} mm"
    return [score(task, found), found.successes, f["drops"], f"{f['two_finger_share']:.0%}", depth]


def judged(policy, **arguments) -> list[object]:
    problem = problem_of(policy, arguments=arguments)
    finer = problem.remade(problem.rig.changed(simulation=FINER))
    usual, fine = (evaluate(policy, each, episodes=EPISODES) for each in (problem, finer))
    return [*cells(problem.name, usual), score(problem.name, fine)]


def hand() -> None:
    """The shipped policies, which `polebox train` gave with default settings and seed 0."""
    table("The hand", "Task", "Hand", *COLUMNS, "Finer physics")
    for name in [name for name in POLICIES if name.startswith("hand-")]:
        origin = (policy := load_policy(name)).origin
        row(f"`{origin.task}`", f"`{origin.rig['name']}`", *judged(policy))
        if origin.task == "hand-orient":
            row("The same, by the published rule", "", *judged(policy, published=True))


def children_mb() -> float:
    """The resident memory of every process under this one."""
    total = 0
    for child in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):
            total += child.memory_info().rss
    return total / 2**20


def trained(run, name: str, task: str, *options: object) -> tuple[float, str, list[object]]:
    """Its time, its peak memory and how it does."""
    file, peak_mb = OUT / f"{name}.safetensors", 0.0
    file.unlink(missing_ok=True)
    with ThreadPoolExecutor() as pool:
        training = pool.submit(run, "train", task, *options, "--out", file)
        while not training.done():
            peak_mb = max(peak_mb, children_mb())
            time.sleep(0.5)
    policy = load_policy(file)
    found = evaluate(policy, problem_of(policy), episodes=EPISODES)
    return training.result()["wall_s"], f"{peak_mb:,.0f} MB", cells(task, found)[:3]


def hand_cost() -> None:
    columns = "0.1.0", "Now", "Share", "Memory", "Score, 0.1.0", "Now", "Drops, 0.1.0", "Now"
    table("Training the claw, beside the release", "Task", "Agent", *columns)
    for task, agent in [*((task, "dqn") for task in RELEASED), ("hand-spin", "q")]:
        old_s, _, old = trained(released, f"{task}-{agent}-old", task, "--agent", agent)
        new_s, memory, new = trained(polebox, f"{task}-{agent}", task, "--agent", agent)
        times = f"{old_s:.0f} s", f"{new_s:.0f} s", f"{new_s / old_s:.0%}"
        row(f"`{task}`", f"`{agent}`", *times, memory, old[0], new[0], old[2], new[2])


def hand_long() -> None:
    table("The longer trainings", "Task", "Hand", "Training", "Memory", *COLUMNS[:3])
    for task, rig in ("hand-orient", "claw"), ("hand-spin", "leap"), ("hand-spin", TRIPOD):
        name = Path(rig).stem
        seconds, memory, found = trained(polebox, f"{task}-{name}", task, "--rig", rig)
        row(f"`{task}`", f"`{name}`", f"{seconds / 60:.1f} min", memory, *found)


def hand_baselines() -> None:
    table("The claw without learning", "Task", "Policy", *COLUMNS)
    rng = np.random.default_rng(0)
    for task in "hand-orient", "hand-spin", "hand-gait":
        problem = find_problem(task)
        actions = problem.encoding().network().actions
        policies = {
            "random": Script(problem.spec, lambda *_, a=actions: rng.permuted(a, axis=1)[:, 0])
        }
        if task != "hand-orient":
            policies["scripted gait"] = ScriptedGait(load_hand())
        for name, policy in policies.items():
            row(f"`{task}`", name, *cells(task, evaluate(policy, problem, episodes=EPISODES)))
