"""BOXES (Michie and Chambers, 1968).

Each box holds one decision, and keeps it for a whole trial. The only signal is failure. After a
trial, every box that was entered notes how long the trial went on living after each entry, and
then prefers the action with the longer expected life. Estimates lean towards a target life
that grows with the system's merit, so an action that is little tried looks promising.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ...controller.interfaces import Floats
from ...controller.pure import pure
from ..learner import Positive, Share
from .table import Method, Step, Table, TableLearner, best_action


@dataclass(frozen=True)
class Settings:
    decay: Share = 0.99  # of a box's totals, for each trial that enters it
    weight: Positive = 20.0  # K: how many entries the target life counts for
    ambition: Positive = 1.0  # the target life, over the decayed mean length of a trial


class Memory(NamedTuple):
    values: Floats  # [box, action]: expected life; the larger is the box's decision
    life: Floats  # [box, action]: decayed total of steps lived after each entry
    usage: Floats  # [box, action]: decayed number of entries
    entries: Floats  # [box, action], in this trial
    entry_times: Floats  # [box, action]: the sum of their step numbers
    system: Floats  # indexed by the names below
    decay: float
    weight: float
    ambition: float


_CLOCK, _LIFE, _TRIALS = range(3)


@pure
def choose(m: Memory, box: int, rng: Generator) -> int:
    return best_action(m.values, box)


@pure
def update(m: Memory, step: Step) -> None:
    box, action = step.boxes[0], step.actions[0]
    m.entries[box, action] += 1
    m.entry_times[box, action] += m.system[_CLOCK]
    m.system[_CLOCK] += 1
    if step.done:
        _end_trial(m, step.terminated)


@pure
def _end_trial(m: Memory, failed: bool) -> None:
    length = m.system[_CLOCK]
    m.system[_CLOCK] = 0
    m.system[_LIFE] = m.decay * m.system[_LIFE] + length
    m.system[_TRIALS] = m.decay * m.system[_TRIALS] + 1
    merit = m.system[_LIFE] / m.system[_TRIALS]
    death = length if failed else length + merit  # one that was cut short had more life in it
    for box in range(len(m.values)):
        if not m.entries[box].any():
            continue
        for action in range(m.values.shape[1]):
            entries = m.entries[box, action]
            lived = entries * death - m.entry_times[box, action]
            m.life[box, action] = m.decay * m.life[box, action] + lived
            m.usage[box, action] = m.decay * m.usage[box, action] + entries
            m.entries[box, action] = m.entry_times[box, action] = 0
            hoped = m.life[box, action] + m.weight * m.ambition * merit
            m.values[box, action] = hoped / (m.usage[box, action] + m.weight)


def abandon(m: Memory, lane: int) -> None:
    m.entries[:] = m.entry_times[:] = m.system[_CLOCK] = 0


METHOD = Method(choose, update, abandon)


def learner(start: Table, settings: Settings, rng: Generator) -> TableLearner:
    """Goes on from a trained table. In a blank one, every box begins with a random decision."""
    life, usage, entries, entry_times = np.zeros((4, *start.values.shape))
    values, system = rng.random(start.values.shape), np.zeros(3)
    if start.values.any():
        values = start.values.copy()
        usage += 5000  # about what a busy box has behind it after a whole training
        life += usage * values
        system[[_LIFE, _TRIALS]] = np.median(values.max(axis=1)), 1
    s = settings
    memory = Memory(
        values, life, usage, entries, entry_times, system, s.decay, s.weight, s.ambition
    )
    return TableLearner(METHOD, memory, start, rng)
