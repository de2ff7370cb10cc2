"""The default settings of each agent for each cart-pole task."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from numpy.random import Generator

from ...controller import tasks
from ...controller.errors import BadInput
from ...controller.interfaces import Floats
from ...controller.pendulum.mechanics import Physics
from ...controller.pendulum.rig import Rig
from ...policies.file import Validation
from ...policies.learner import Learner
from ...policies.neural import dqn_settings
from ...policies.neural.convnet import Contrast, Convnet
from ...policies.neural.network import Inputs, Network
from ...policies.neural.symmetry import Symmetry
from ...policies.pendulum import encodings, lqr
from ...policies.tabular import actor_critic, boxes, model_based, q
from ...policies.tabular.table import Boxes, Table
from ...sim.pendulum.classic import PHYSICS
from ..extras import require_extra
from ..problem import Budget, Recipe, Setup

AGENTS = ("boxes", "q", "dqn", "lqr", "actor-critic", "model-based")
K, M = 1000, 1_000_000
R = TypeVar("R", Table, Network, Convnet)
S = TypeVar("S")


@dataclass(frozen=True)
class StyleBudget(Budget):
    """One failure in 300 costs as much as 1% of the return, which pays for speed and quiet.

    By successes alone, an early policy that chatters could beat a late one with one slow swing.
    """

    def score(self, check: Validation) -> tuple[float, ...]:
        return check.mean_return * (check.successes / check.episodes) ** 3, check.mean_return


def _start(setup: Setup, blank: R) -> R:
    if setup.start is None:
        return blank
    if not isinstance(setup.start, type(blank)):
        raise BadInput(f"this agent learns a {blank.kind}, and --init holds a {setup.start.kind}.")
    return setup.start


def with_table(
    learner: Callable[[Table, S, Generator], Learner],
    cut: Boxes,
    actions: Floats,
    settings: S,
    budget: Budget,
) -> Recipe:
    blank = Table.blank(cut, actions)
    return Recipe(settings, budget, lambda s: learner(_start(s, blank), s.settings, s.rng))


def rewarded_actor_critic(discount: float, scale: float) -> actor_critic.Settings:
    """For tasks whose end is no failure. `scale` is the size of their utilities."""
    return actor_critic.Settings(
        signal="reward",
        discount=discount,
        actor_rate=0.5 / scale,
        critic_rate=0.2,
        actor_trace=0.5,
        critic_trace=0.5,
    )


def with_dqn(
    inputs: Inputs | Contrast,
    actions: Floats,
    settings: dqn_settings.Settings,
    budget: Budget,
    symmetries: Callable[[Inputs], Sequence[Symmetry]] = lambda _: (),
) -> Recipe:
    require_extra("torch", "neural", "Training a network")

    def make(setup: Setup) -> Learner:
        from ...policies.neural.dqn import DQN

        s = setup.settings
        if setup.start or setup.taught:  # neither scatter nor shake out what it knows
            s = replace(s, epsilon_steps=1, rate=s.rate / 4 if setup.start else s.rate)
        if isinstance(inputs, Contrast):
            blank = Convnet.random(inputs, s.width, actions, setup.rng)
            return DQN(_start(setup, blank), s, setup.steps, setup.rng)
        start = _start(setup, Network.random(inputs, s.width, actions, setup.rng))
        return DQN(start, s, setup.steps, setup.rng, symmetries(start.inputs))

    return Recipe(settings, budget, make)


def with_lqr(physics: Physics, period_s: float, travel_m: float, validation: int) -> Recipe:
    budget = Budget(0, 1, 1, validation)
    return Recipe(
        lqr.Settings(), budget, lambda s: lqr.design(physics, period_s, travel_m, s.settings)
    )


def unknown(agent: str) -> BadInput:
    return BadInput(f"no agent {agent!r}. The agents are {', '.join(AGENTS)}.")


def unsuited(agent: str, task: str, *suited: str) -> BadInput:
    if agent not in AGENTS:
        return unknown(agent)
    return BadInput(f"{agent} cannot learn {task}. These can: {', '.join(suited)}.")


def classic(agent: str, view: tuple[Inputs, Floats]) -> Recipe:
    actions, goal = encodings.duties(1.0), tasks.CLASSIC
    match agent:
        case "boxes":
            budget = Budget(20 * M, 500 * K, 2 * M, 50, enough=0.9, target=0.5)
            return with_table(
                boxes.learner, encodings.classic_boxes(), actions, boxes.Settings(), budget
            )
        case "q":
            cut = encodings.fine_boxes(encodings.CLASSIC)
            return with_table(q.learner, cut, actions, q.Settings(), Budget(20 * M, M, 10 * M, 50))
        case "actor-critic":
            budget = Budget(10 * M, 200 * K, M, 50, enough=0.9, target=0.5)
            cut = encodings.classic_boxes()
            return with_table(actor_critic.learner, cut, actions, actor_critic.Settings(), budget)
        case "model-based":
            cut, budget = encodings.fine_boxes(encodings.CLASSIC), Budget(5 * M, 500 * K, 5 * M, 50)
            return with_table(model_based.learner, cut, actions, model_based.Settings(), budget)
        case "dqn":
            budget = Budget(2 * M, 100 * K, M, 50)
            return with_dqn(*view, dqn_settings.Settings(), budget, encodings.mirror)
        case "lqr":
            return with_lqr(PHYSICS, goal.period_s, goal.x_limit_m, 50)
    raise unknown(agent)


def balance(agent: str, rig: Rig, view: tuple[Inputs, Floats], slow: bool) -> Recipe:
    """A slow plant, one that is not compiled, gets fewer steps and validation episodes."""
    period_s, actions = rig.control.period_s, encodings.duties(encodings.balancing_duty(rig))
    scales = encodings.Scales.of(rig)
    periods = period_s / 0.02
    discount = 0.98**periods  # a horizon of one second
    match agent:
        case "boxes":
            budget = (
                Budget(2 * M, 200 * K, M, 20) if slow else Budget(20 * M, 500 * K, M, enough=0.98)
            )
            return with_table(
                boxes.learner,
                encodings.coarse_boxes(scales),
                actions,
                boxes.Settings(ambition=1.2),
                budget,
            )
        case "q":
            budget = (
                Budget(3 * M, 250 * K, 3 * M, 20) if slow else Budget(7 * M, M, 7 * M, enough=0.993)
            )
            return with_table(
                q.learner,
                encodings.fine_boxes(scales),
                actions,
                q.Settings(discount=discount),
                budget,
            )
        case "actor-critic":
            budget = (
                Budget(2 * M, 200 * K, M, 20) if slow else Budget(20 * M, 500 * K, M, enough=0.98)
            )
            pair = actor_critic.Settings(
                discount=0.95**periods, actor_trace=0.9**periods, critic_trace=0.8**periods
            )
            return with_table(
                actor_critic.learner, encodings.coarse_boxes(scales), actions, pair, budget
            )
        case "model-based":
            budget = (
                Budget(M, 250 * K, M, 20) if slow else Budget(4 * M, 500 * K, 4 * M, enough=0.993)
            )
            model = model_based.Settings(discount=discount)
            return with_table(
                model_based.learner, encodings.fine_boxes(scales), actions, model, budget
            )
        case "dqn":
            settings = dqn_settings.Settings(discount=discount)
            budget = StyleBudget(
                1200 * K, 100 * K, 600 * K, 20 if slow else 300, least_steps=400 * K
            )
            return with_dqn(*view, settings, budget, encodings.mirror)
        case "lqr":
            return with_lqr(Physics.of(rig), period_s, rig.travel_m, 20 if slow else 300)
    raise unknown(agent)


def swingup(rig: Rig, view: tuple[Inputs, Floats], slow: bool) -> Recipe:
    """For `dqn`. Its horizon is about one and a half swings of the pole."""
    steps_a_radian = 1 / (rig.natural_rad_s * rig.control.period_s)
    settings = dqn_settings.Settings(
        lanes=16 if slow else 256,
        batch=128,
        rate=3e-3,
        discount=1 - 0.107 / steps_a_radian,
        n_step=max(1, round(0.1 / rig.control.period_s)),
        replay=500 * K,
        epsilon_steps=300 * K,
        target_lag=100,
    )
    budget = StyleBudget(3500 * K, 250 * K, 3500 * K, 20 if slow else 300, least_steps=2500 * K)
    return with_dqn(*view, settings, budget, encodings.mirror)
