"""Q-learning on a table, with eligibility traces if asked (Watkins, 1989).

With several factors, the value of the joint action is the mean of theirs.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from pydantic import FiniteFloat

from ...controller.interfaces import Floats, Ints
from ...controller.pure import pure
from ..learner import Discount, Lanes, Positive, Share, horizon
from . import exploration, traces
from .exploration import Exploration, pick, preferred
from .table import Method, Step, Table, TableLearner


@dataclass(frozen=True, kw_only=True)
class Settings(exploration.Settings):
    discount: Discount = 0.98
    optimism: FiniteFloat = 1.0  # the first values are those of this reward over the horizon
    rate: Share = 0.2  # of learning, on the first visit to a box and action
    rate_halving: Positive = 200.0  # the visits after which it has fallen by half
    least_rate: Share = 0.005
    trace: Share = 0.0  # lambda: how much of an error is passed on to each step before
    lanes: Lanes = 1  # simultaneous episodes


class Memory(NamedTuple):
    values: Floats  # [box, action]
    visits: Floats  # [box, action]
    trails: Ints  # [lane, factor, age]
    discount: float
    fade: float
    rate: float
    rate_halving: float
    least_rate: float
    exploration: Exploration


@pure
def choose(m: Memory, box: int, rng: Generator) -> int:
    return pick(m.exploration, m.values, m.visits, box, rng)


@pure
def _preferred(m: Memory, box: int) -> int:
    return preferred(m.exploration, m.values, m.visits, box)


@pure
def update(m: Memory, step: Step) -> None:
    factors, choices = len(step.boxes), m.values.shape[1]
    value = future = 0.0
    for factor in range(factors):
        box, action, next_box = step.boxes[factor], step.actions[factor], step.next_boxes[factor]
        value += m.values[box, action] / factors
        if not step.terminated:
            future += m.values[next_box, _preferred(m, next_box)] / factors
        trail = m.trails[step.lane, factor]
        if action != _preferred(m, box):  # what follows says nothing of the best policy
            traces.clear(trail)
        traces.extend(trail, box * choices + action, True)
    error = step.reward + m.discount * future - value

    for factor in range(factors):
        trail, share = m.trails[step.lane, factor], error
        for cell in trail:
            if cell != traces.NONE:
                at = cell // choices, cell % choices
                rate = max(m.least_rate, m.rate / (1 + m.visits[at] / m.rate_halving))
                m.values[at] += rate * share
            share *= m.fade
        m.visits[step.boxes[factor], step.actions[factor]] += 1
        if step.done:
            traces.clear(trail)


def abandon(m: Memory, lane: int) -> None:
    m.trails[lane] = traces.NONE


METHOD = Method(choose, update, abandon, exploration.frozen)


def learner(start: Table, settings: Settings, rng: Generator) -> TableLearner:
    """Goes on, cautiously, from a trained table. A blank one begins optimistic."""
    s, visits = settings, np.zeros_like(start.values)
    if start.values.any():
        values, visits = start.values.copy(), visits + 4 * s.rate_halving
    else:
        values = start.values + s.optimism * horizon(s.discount)
    fade = s.discount * s.trace
    trails = traces.blank_trails(s.lanes, len(start.actions), fade)
    memory = Memory(
        values,
        visits,
        trails,
        s.discount,
        fade,
        s.rate,
        s.rate_halving,
        s.least_rate,
        s.exploration,
    )
    return TableLearner(METHOD, memory, start, rng, s.lanes)
