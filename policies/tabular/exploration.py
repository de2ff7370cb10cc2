"""How a table picks an action while it learns."""

import math
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from numpy.random import Generator

from ...controller.interfaces import Floats
from ...controller.pure import pure
from ..learner import Positive, Share
from .table import best_action

Way = Literal["greedy", "epsilon", "softmax", "ucb", "lcb"]
WAYS = get_args(Way)
_GREEDY, _EPSILON, _SOFTMAX, _UCB, _LCB = range(len(WAYS))


class Exploration(NamedTuple):
    way: int
    epsilon: float
    temperature: float
    confidence: float
    caution: float


@dataclass(frozen=True, kw_only=True)
class Settings:
    explore: Way = "epsilon"
    epsilon: Share = 0.1  # the chance of a random action
    temperature: Positive = 0.1  # softmax: an action worth this much more is e times as likely
    confidence: Positive = 1.0  # ucb adds this times sqrt(ln N / n), for n of a box's N visits
    caution: Positive = 0.03  # and lcb takes off this times the same

    @property
    def exploration(self) -> Exploration:
        way = WAYS.index(self.explore)
        return Exploration(way, self.epsilon, self.temperature, self.confidence, self.caution)


@pure
def pick(e: Exploration, values: Floats, visits: Floats, box: int, rng: Generator) -> int:
    if e.way == _EPSILON and rng.random() < e.epsilon:
        return int(rng.random() * values.shape[1])
    if e.way == _UCB:
        return _best_bound(values, visits, box, e.confidence)
    if e.way != _SOFTMAX:
        return preferred(e, values, visits, box)
    best, highest = 0, -math.inf
    for action in range(values.shape[1]):  # the largest with Gumbel noise is a softmax's draw
        noisy = values[box, action] - e.temperature * math.log(-math.log(rng.random() + 1e-300))
        if noisy > highest:
            best, highest = action, noisy
    return best


@pure
def preferred(e: Exploration, values: Floats, visits: Floats, box: int) -> int:
    """The action of the policy that is being learned, which a learner also looks ahead by.

    The other ways are means to the best policy. The lower bound is a policy of its own: if it
    counted on actions that it never dares to take, it would wait for ever.
    """
    if e.way == _LCB:
        return _best_bound(values, visits, box, -e.caution)
    return best_action(values, box)


@pure
def _best_bound(values: Floats, visits: Floats, box: int, confidence: float) -> int:
    """Each count begins at 1, so that an untried action has a bound too."""
    total, best, highest = 0.0, 0, -math.inf
    for action in range(values.shape[1]):
        total += visits[box, action] + 1
    for action in range(values.shape[1]):
        doubt = math.sqrt(math.log(total) / (visits[box, action] + 1))
        if values[box, action] + confidence * doubt > highest:
            best, highest = action, values[box, action] + confidence * doubt
    return best


def frozen(memory: Any) -> Floats:
    """The table whose largest entries are the preferred actions."""
    e, counts = memory.exploration, memory.visits + 1
    doubt = np.sqrt(np.log(counts.sum(axis=1, keepdims=True)) / counts)
    return np.asarray(memory.values - e.caution * doubt * (e.way == _LCB))
