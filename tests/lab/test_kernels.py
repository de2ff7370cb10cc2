"""The compiled path and the step-by-step loop give the same result."""

import subprocess
import sys

import numpy as np
import pytest

from polebox import load_rig
from polebox.lab.evaluate import evaluate
from polebox.lab.lookup import problem_of
from polebox.lab.pendulum.problems import Balance, Swingup
from polebox.lab.problem import Problem, Purpose, Setup
from polebox.lab.training.experience import TransitionLog
from polebox.policies.file import load_policy


def both(problem, lanes):
    def rng():
        return np.random.default_rng(3)

    looped = Problem.rollouts(problem, "fast", Purpose.PRACTICE, rng(), lanes)
    return looped, problem.rollouts("fast", Purpose.PRACTICE, rng(), lanes)


@pytest.mark.parametrize("agent", ["boxes", "q", "actor-critic", "model-based"])
def test_a_table_learns_the_same_either_way(agent):
    problem = Balance(load_rig("short-track"))
    settings, budget, make, *_ = problem.recipe(agent, "fast")
    slow, quick = (
        make(Setup(settings, budget.steps, np.random.default_rng(1), None)) for _ in range(2)
    )
    looped, compiled = both(problem, 1)
    for _ in range(6000):
        slow.learn(looped.step(slow.explore(looped.observations)))
    for _ in range(2):
        compiled.practise(quick, 3000)
    assert len(looped.trials) > 30
    assert np.allclose(looped.trials, compiled.trials)
    assert np.allclose(slow.memory.values, quick.memory.values)


@pytest.mark.parametrize("task", [Balance, Swingup])
def test_rollouts_are_the_same_either_way(task):
    looped, compiled = both(task(load_rig("short-track")), 4)
    for commands in np.random.default_rng(0).uniform(-0.7, 1, (400, 4, 1)):
        for ours, theirs in zip(looped.step(commands), compiled.step(commands), strict=True):
            assert np.allclose(ours, theirs)
    assert len(looped.trials) >= 4


@pytest.mark.parametrize("name", ["swingup", "balance-boxes-1.safetensors"])
def test_an_evaluation_is_the_same_either_way(name, data):
    policy = load_policy(data / name if "." in name else name, None)
    problem = problem_of(policy)
    watcher = TransitionLog(problem.spec, problem.observer)  # which takes the loop
    quick, looped = (
        evaluate(policy, problem, "fast", 11, watchers=each) for each in ([], [watcher])
    )
    assert problem.play_at_once(policy, "fast", 11, np.random.default_rng(0))
    assert (quick.successes, quick.mean_steps) == (looped.successes, looped.mean_steps)
    assert quick.mean_return == pytest.approx(looped.mean_return, rel=0.002)
    assert quick.figures == pytest.approx(looped.figures, rel=0.1)


KERNEL = """
import polebox.controller.pure as pure
from polebox.controller.angles import wrap
pure.Path = lambda _: __import__("pathlib").Path("source/controller/pure.py")

def kernel(angle):
    return wrap(angle)

print(round(pure.compiled(kernel)(7.0), 3))
"""


def test_compiled_code_is_kept_until_any_source_changes_and_survives_a_damaged_cache(tmp_path):
    def run():
        ran = subprocess.run(
            [sys.executable, "kernel.py"], cwd=tmp_path, capture_output=True, text=True
        )
        assert ran.stdout == "0.717\n", ran.stderr
        return {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.nb?")}

    (tmp_path / "kernel.py").write_text(KERNEL)
    (tmp_path / "source/sim").mkdir(parents=True)
    first = run()
    assert (len(first), run()) == (2, first)
    (tmp_path / "source/sim/other.py").write_text("changed = True")
    kept = run()
    assert len(kept) == 4
    for path in kept:
        path.write_bytes(path.read_bytes()[:20])
    run()
