"""The agent `q-lambda`."""

from dataclasses import replace
from functools import partial

from ...controller.errors import Unsuited
from ...policies.encoding import View
from ...policies.learner import Learner
from ...policies.neural.network import Inputs, Network
from ...policies.neural.q_lambda import QLambda, Settings
from ..budget import Budget
from ..problem import Problem, Recipe, Setup
from .start import start_from


def recipe(problem: Problem) -> Recipe:
    encoding = problem.encoding()
    view = encoding.guided()
    if not isinstance(view.inputs, Inputs):
        raise Unsuited("it has no convolutions for images")
    cycle = 24 * 2048
    settings = Settings(
        lanes=64,
        horizon=32,
        discount=encoding.discount,
        reward_scale=0.04 / encoding.largest_reward,
        rate=5e-3,
        cycle=cycle,
        later_rate=1.0,
        passes=4,
        batch=256,
        average=20,
        epsilon=0.1,
        epsilon_steps=cycle // 2,
        persistence=20 if encoding.is_sparse else 1,
    )
    steps = 6 * cycle
    budget = Budget(
        steps=steps, least_steps=steps, check_every=cycle, restart_every=steps, validation=20
    )
    return Recipe(settings, budget, partial(_learner, view, view.inputs))


def _learner(view: View, inputs: Inputs, setup: Setup) -> Learner:
    s = setup.settings
    if setup.start:  # neither scatter nor shake out what it knows
        s = replace(s, epsilon_steps=1, rate=s.rate / 4)
    start = start_from(setup, Network.random(inputs, s.width, view.actions, setup.rng))
    return QLambda(start, s, setup.steps, setup.rng, view.symmetries(start.inputs), view.shaping)
