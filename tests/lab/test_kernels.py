"""The compiled path and the step-by-step loop give the same result."""

import numpy as np
import pytest

from polebox import load_rig
from polebox.lab.pendulum.problems import Balance, Swingup
from polebox.lab.problem import Problem, Purpose, Setup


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
