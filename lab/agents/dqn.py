"""The agent `dqn`."""

from dataclasses import replace
from functools import partial

from ...policies.encoding import Encoding, View
from ...policies.learner import Learner
from ...policies.neural.convnet import Contrast, Convnet
from ...policies.neural.dqn_settings import Settings
from ...policies.neural.network import Network
from ..budget import Budget, K
from ..extras import require_extra
from ..problem import Problem, Recipe, Setup
from .start import start_from


def recipe(problem: Problem) -> Recipe:
    encoding = problem.encoding()
    view = encoding.network()
    if isinstance(view.inputs, Contrast):
        settings, steps, episodes = _for_images(encoding), 500 * K, 4
    else:
        settings, steps, episodes = _for_numbers(encoding), 200 * K, 20
    budget = Budget(
        steps=steps,
        least_steps=steps,
        check_every=steps // 10,
        restart_every=steps,
        validation=episodes,
    )
    return Recipe(settings, budget, partial(_learner, view))


def _learner(view: View, setup: Setup) -> Learner:
    require_extra("torch", "neural", "Training a network")
    from ...policies.neural.dqn import DQN

    s = setup.settings
    if setup.start or setup.taught:  # neither scatter nor shake out what it knows
        s = replace(s, epsilon_steps=1, rate=s.rate / 4 if setup.start else s.rate)
    if isinstance(view.inputs, Contrast):
        blank = Convnet.random(view.inputs, s.width, view.actions, setup.rng)
        return DQN(start_from(setup, blank), s, setup.steps, setup.rng)
    start = start_from(setup, Network.random(view.inputs, s.width, view.actions, setup.rng))
    return DQN(start, s, setup.steps, setup.rng, view.symmetries(start.inputs))


def _for_numbers(encoding: Encoding) -> Settings:
    return Settings(
        lanes=64,
        discount=encoding.discount,
        reward_scale=0.04 / encoding.largest_reward,
        rate=6e-3,
        batch=128,
        steps_per_update=32,
        target_lag=10,
        epsilon=0.1,
        epsilon_steps=10 * K,
        warm_up=K,
        replay=100 * K,
    )


def _for_images(encoding: Encoding) -> Settings:
    return Settings(
        lanes=16,
        width=128,
        dueling=True,
        discount=0.98,
        n_step=5,
        reward_scale=1 / encoding.largest_reward,
        rate=7e-4,
        batch=64,
        steps_per_update=8,
        target_lag=100,
        priority=0.5,
        epsilon=0.02,
        epsilon_steps=60 * K,
        warm_up=5 * K,
        replay=200 * K,
    )
