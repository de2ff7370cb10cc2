"""Rollouts and episodes on the `fast` cart-pole, stepped by its kernels."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ...controller.cartpole import State, at_rest, observation
from ...controller.guard import Envelope
from ...controller.interfaces import Floats
from ...controller.tasks import Ending, Goal
from ...policies.learner import Learner, Transitions
from ...policies.rule import Tensors
from ...policies.tabular.table import TableLearner
from ...sim.pendulum.randomisation import Sampler
from ...sim.pendulum.sensors import Sensors, sense
from ..rollouts import Payoff, Rollouts, Trial, paid
from .kernels import LANE, Lanes, Laws, step_kernel, table_kernel

DRAWN_AHEAD = 256  # episodes
_WHOLE = np.dtype((np.void, LANE.itemsize))  # numpy copies a record field by field


class World(NamedTuple):
    """One rig and its task, from which episodes are drawn."""

    sensors: Sensors
    envelope: Envelope
    goal: Goal
    sampler: Sampler

    def draw(self, count: int) -> Lanes:
        lanes, (physics, truth) = np.zeros(count, LANE), self.sampler.samples(count)
        readings = [sense(self.sensors, State(*row))[:2] for row in truth.tolist()]
        lanes["x_m"], lanes["theta_rad"] = np.transpose(readings)
        lanes["sensors"], lanes["envelope"], lanes["goal"] = self[:3]
        lanes["seen"] = [at_rest(*each) for each in readings]
        lanes["physics"], lanes["truth"] = (
            rows.view(LANE[name])[:, 0] for name, rows in (("physics", physics), ("truth", truth))
        )
        return lanes


def observe(lanes: Lanes) -> Floats:
    """Of episodes that have not begun."""
    return np.array([observation(State(*seen), 0.0) for seen in lanes["seen"].tolist()])


class CompiledRollouts(Rollouts):
    def __init__(self, draw: Callable[[int], Lanes], laws: Laws, lanes: int) -> None:
        self._draw, self._laws = draw, laws
        self.lanes = draw(lanes)
        self.observations = observe(self.lanes)
        self.ended, self._ended = self.lanes[:0], self.lanes.copy()  # in the last step
        self._waiting = self.lanes[:0]
        self._none = np.zeros(lanes, np.bool_)
        self.trials: list[Trial] = []

    def step(self, commands: Floats) -> Transitions:
        before, lanes = self.observations, len(self.lanes)
        after, rewards, flags = np.empty_like(before), np.empty(lanes), np.empty((2, lanes), bool)
        commands = np.ascontiguousarray(commands, np.float64)
        count = step_kernel(self._laws)(self.lanes, commands, after, rewards, flags, self._ended)
        failed, done = flags
        self.observations, self.ended = after, self._ended[:count]
        if count:
            self._note(self.ended)
            self.observations, which = after.copy(), done.nonzero()
            fresh, self.observations[which] = self._take(count)
            self.lanes.view(_WHOLE)[which] = fresh.view(_WHOLE)
        if self.payoff != Payoff():
            rewards = paid(self.payoff, rewards, failed)
        return Transitions(before, commands, rewards, after, failed, done, self._none)

    def stagger(self, rng: Generator) -> None:
        self.lanes["goal"]["until_s"] *= rng.random(len(self.lanes))

    def practise(self, learner: Learner, steps: int) -> bool:
        """The same as `steps` rounds of explore, step and learn, without leaving compiled code."""
        if not isinstance(learner, TableLearner) or learner.lanes > 1:
            return False
        kernel = table_kernel(self._laws, learner.method)
        while steps:
            queue = np.concatenate([self.lanes, self._take(max(1, len(self._waiting)))[0]])
            taken, count = kernel(
                queue,
                steps,
                self.payoff,
                learner.memory,
                learner.boxes,
                learner.actions,
                learner.rng,
            )
            self._note(queue[:count])
            rest = queue[count:] if count < len(queue) else self._take(1)[0]
            self.lanes, steps = rest[:1], steps - taken
            self._waiting = np.concatenate([rest[1:], self._waiting])
        return True

    def snapshot(self) -> Tensors:
        arrays = {"lanes": self.lanes, "waiting": self._waiting}
        return {name: each.view(np.float64) for name, each in arrays.items()} | {
            "observations": self.observations
        }

    def restore(self, snapshot: Tensors) -> bool:
        self.lanes, self._waiting = (snapshot[name].view(LANE) for name in ("lanes", "waiting"))
        self.observations = snapshot["observations"]
        return True

    def close(self) -> None:
        pass

    def _take(self, count: int) -> tuple[Lanes, Floats]:
        if len(self._waiting) < count:
            self._waiting = np.concatenate([self._waiting, self._draw(count + DRAWN_AHEAD)])
        fresh, self._waiting = self._waiting[:count], self._waiting[count:]
        return fresh, observe(fresh)

    def _note(self, ended: Lanes) -> None:
        pairs = zip(ended["earned"].tolist(), ended["ending"].tolist(), strict=True)
        self.trials += [Trial(earned, ending == Ending.COMPLETED) for earned, ending in pairs]
