"""An actor and a critic over the same boxes, with traces (Barto, Sutton and Anderson, 1983).

The critic learns what each box is worth. Whenever things turn out better or worse than it
expected, the actor grows more or less fond of the actions that it has lately taken. The defaults
are the constants of 1983.
"""

from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple

import numpy as np
from numpy.random import Generator
from pydantic import Field

from ...controller.interfaces import Floats, Ints
from ...controller.pure import pure
from ..learner import Discount, Positive
from . import exploration, traces
from .exploration import Exploration, Way, pick
from .table import Method, Step, Table, TableLearner

Fade = Annotated[float, Field(ge=0, lt=1)]


@dataclass(frozen=True, kw_only=True)
class Settings(exploration.Settings):
    explore: Way = "softmax"
    temperature: Positive = 1.0
    signal: Literal["failure", "reward"] = "failure"  # -1 at a failure, or the task's rewards
    discount: Discount = 0.95
    actor_rate: Positive = 1000.0
    critic_rate: Positive = 0.5
    actor_trace: Fade = 0.9  # what is left of an eligibility after a step
    critic_trace: Fade = 0.8


class Memory(NamedTuple):
    values: Floats  # [box, action]: the actor's preferences
    visits: Floats  # [box, action]
    worth: Floats  # [box, 1]: the critic's estimates
    actor_trail: Ints  # [age]: see traces.py
    critic_trail: Ints
    exploration: Exploration
    rewarded: bool
    discount: float
    actor_rate: float
    critic_rate: float
    actor_trace: float
    critic_trace: float


@pure
def choose(m: Memory, box: int, rng: Generator) -> int:
    return pick(m.exploration, m.values, m.visits, box, rng)


@pure
def update(m: Memory, step: Step) -> None:
    box, action = step.boxes[0], step.actions[0]
    reward = step.reward if m.rewarded else -1.0 * step.terminated
    future = 0.0 if step.terminated else m.worth[step.next_boxes[0], 0]
    td_error = reward + m.discount * future - m.worth[box, 0]

    traces.extend(m.actor_trail, box * m.values.shape[1] + action, False)
    traces.extend(m.critic_trail, box, False)
    traces.credit(m.values, m.actor_trail, m.actor_rate * td_error, m.actor_trace)
    traces.credit(m.worth, m.critic_trail, m.critic_rate * td_error, m.critic_trace)
    m.visits[box, action] += 1
    if step.done:
        traces.clear(m.actor_trail)
        traces.clear(m.critic_trail)


def abandon(m: Memory, lane: int) -> None:
    m.actor_trail[:] = m.critic_trail[:] = traces.NONE


METHOD = Method(choose, update, abandon, exploration.frozen)


def learner(start: Table, settings: Settings, rng: Generator) -> TableLearner:
    s = settings
    memory = Memory(
        start.values.copy(),
        np.zeros_like(start.values),
        np.zeros((len(start.values), 1)),
        traces.blank_trails(1, 1, s.actor_trace).ravel(),
        traces.blank_trails(1, 1, s.critic_trace).ravel(),
        s.exploration,
        s.signal == "reward",
        s.discount,
        s.actor_rate * (1 - s.actor_trace),  # an eligibility is a running mean, and not a sum
        s.critic_rate * (1 - s.critic_trace),
        s.actor_trace,
        s.critic_trace,
    )
    return TableLearner(METHOD, memory, start, rng)
