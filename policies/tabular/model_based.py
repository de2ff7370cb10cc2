"""Counts where each action leads, and plans on those counts by prioritised sweeping.

Each action's value is kept equal to its mean reward plus the discounted utility of the boxes that
it has led to. When a box's best value drifts from its utility, the difference is passed back to
all that leads there, the largest difference first (van Seijen and Sutton, 2013).
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from pydantic import FiniteFloat

from ...controller.interfaces import Floats, Ints
from ...controller.pure import pure
from ..learner import Count, Discount, Positive, horizon
from . import exploration
from .exploration import Exploration, pick, preferred
from .table import Method, Step, Table, TableLearner

MOST_SOURCES = 128  # for a box. Beyond them, the rarest stops hearing of that box's changes


@dataclass(frozen=True, kw_only=True)
class Settings(exploration.Settings):
    discount: Discount = 0.98
    optimism: FiniteFloat = (
        1.0  # at first, each action is taken to give this reward over the horizon
    )
    prior: Positive = 2.0  # the visits that this counts for, so that bad luck closes no route
    sweeps: Count = 5  # boxes that are brought up to date in each step
    tolerance: Positive = 1e-3  # a smaller difference waits


class Memory(NamedTuple):
    values: Floats  # [box, action]
    visits: Floats  # [box, action]
    utilities: Floats  # [box]: its best value, as its sources last heard it
    sources: Ints  # [box, slot]: the cells of `values` that have led to it
    counts: Floats  # [box, slot]: how often each has
    queue: Floats  # a binary tree of maxima, whose leaves are the boxes' differences
    exploration: Exploration
    discount: float
    sweeps: int
    tolerance: float


@pure
def choose(m: Memory, box: int, rng: Generator) -> int:
    return pick(m.exploration, m.values, m.visits, box, rng)


@pure
def update(m: Memory, step: Step) -> None:
    box, action, next_box = step.boxes[0], step.actions[0], step.next_boxes[0]
    outcome = step.reward
    if not step.terminated:
        outcome += m.discount * m.utilities[next_box]
        _count(m.sources[next_box], m.counts[next_box], box * m.values.shape[1] + action)
    m.visits[box, action] += 1
    m.values[box, action] += (outcome - m.values[box, action]) / m.visits[box, action]
    _enqueue(m, box)
    for _ in range(m.sweeps):
        if m.queue[1] < m.tolerance:
            break
        _pass_back(m, _most_urgent(m.queue))


@pure
def _count(sources: Ints, counts: Floats, cell: int) -> None:
    rarest = 0
    for slot in range(len(sources)):
        if sources[slot] == cell or counts[slot] == 0:
            sources[slot] = cell
            counts[slot] += 1
            return
        if counts[slot] < counts[rarest]:
            rarest = slot
    sources[rarest], counts[rarest] = cell, 1


@pure
def _pass_back(m: Memory, box: int) -> None:
    change = _drift(m, box)
    m.utilities[box] += change
    _enqueue(m, box)
    for slot in range(m.sources.shape[1]):
        if m.counts[box, slot] == 0:
            break
        source, action = divmod(m.sources[box, slot], m.values.shape[1])
        chance = m.counts[box, slot] / m.visits[source, action]
        m.values[source, action] += m.discount * chance * change
        _enqueue(m, source)


@pure
def _drift(m: Memory, box: int) -> float:
    best: float = m.values[box, preferred(m.exploration, m.values, m.visits, box)]
    return best - float(m.utilities[box])


@pure
def _enqueue(m: Memory, box: int) -> None:
    node = len(m.queue) // 2 + box
    m.queue[node] = abs(_drift(m, box))
    while node > 1:
        node //= 2
        m.queue[node] = max(m.queue[2 * node], m.queue[2 * node + 1])


@pure
def _most_urgent(queue: Floats) -> int:
    node = 1
    while node < len(queue) // 2:
        node = 2 * node + int(queue[2 * node + 1] > queue[2 * node])
    return node - len(queue) // 2


METHOD = Method(choose, update, frozen=exploration.frozen)


def learner(start: Table, settings: Settings, rng: Generator) -> TableLearner:
    """Its prior is a trained table's values. A blank one begins optimistic."""
    s, values, visits = settings, start.values.copy(), np.full_like(start.values, settings.prior)
    if not values.any():
        values += s.optimism * horizon(s.discount)
    slots = len(values), min(MOST_SOURCES, values.size)
    memory = Memory(
        values,
        visits,
        values.max(axis=1),
        np.zeros(slots, np.int64),
        np.zeros(slots),
        np.zeros(2 * len(values)),
        s.exploration,
        s.discount,
        s.sweeps,
        s.tolerance,
    )
    return TableLearner(METHOD, memory, start, rng)
