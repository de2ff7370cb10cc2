"""The agents that fill a table."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from numpy.random import Generator

from ...controller.errors import Unsuited
from ...policies.learner import Learner
from ...policies.tabular import actor_critic, boxes, model_based, q
from ...policies.tabular.table import Table
from ..budget import Budget, K
from ..problem import Problem, Recipe
from .start import start_from

S = TypeVar("S")
BUDGET = Budget(
    steps=420 * K, least_steps=420 * K, check_every=60 * K, restart_every=420 * K, validation=50
)


def q_recipe(problem: Problem) -> Recipe:
    e = problem.encoding()
    settings = q.Settings(discount=e.discount, optimism=max(0.0, e.usual_reward))
    if not e.is_sparse:
        return _with_table(q.learner, e.table(), settings)
    # Optimism finds the reward, and traces bring it back along the long way there.
    recipe = _with_table(q.learner, e.table(), replace(settings, trace=0.9, epsilon=0.02))
    return recipe.adjusted({"steps": 1200 * K})


def model_based_recipe(problem: Problem) -> Recipe:
    e = problem.encoding()
    settings = model_based.Settings(
        discount=e.discount,
        optimism=max(0.0, e.usual_reward),
        tolerance=1e-3 * e.largest_reward,
        sweeps=1,
    )
    return _with_table(model_based.learner, _of_one_factor(e.table()), settings)


def actor_critic_recipe(problem: Problem) -> Recipe:
    e = problem.encoding()
    settings = rewarded_actor_critic(e.discount, max(e.largest_reward, 10 * abs(e.usual_reward)))
    return _with_table(actor_critic.learner, _of_one_factor(e.table(coarse=True)), settings)


def boxes_recipe(problem: Problem) -> Recipe:
    blank = _of_one_factor(problem.encoding().table(coarse=True))
    return _with_table(boxes.learner, blank, boxes.Settings())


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


def _with_table(
    learner: Callable[[Table, S, Generator], Learner], blank: Table, settings: S
) -> Recipe:
    return Recipe(settings, BUDGET, lambda s: learner(start_from(s, blank), s.settings, s.rng))


def _of_one_factor(table: Table) -> Table:
    if len(table.actions) > 1:
        raise Unsuited(f"it chooses one command, and this has {len(table.actions)}")
    return table
