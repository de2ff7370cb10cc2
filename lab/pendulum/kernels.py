"""The `fast` cart-pole, its guard and its task as compiled code, for training.

Everything here calls the same pure functions as the step-by-step loop, and
tests/lab/test_kernels.py holds the two to the same result.
"""

import logging
from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np
from numba.core.errors import NumbaError
from numba.np.unsafe.ndarray import to_fixed_tuple
from numpy.random import Generator

from ...controller.cartpole import Observation, State, at_rest, estimate, observation
from ...controller.guard import Envelope, is_limited, safe_duty
from ...controller.interfaces import Flags, Floats
from ...controller.pendulum.mechanics import Physics
from ...controller.pure import compilable, compiled, pure
from ...controller.tasks import Goal, Reward, is_lost, is_over
from ...policies.learner import Learner, Transitions
from ...policies.rule import Tensors
from ...policies.tabular.table import Boxes, Method, Step, TableLearner, find_box
from ...sim.pendulum.fast import Dynamics
from ...sim.pendulum.randomisation import Randomisation, Sampler, draw
from ...sim.pendulum.sensors import Sensors, delayed, sense
from ..rollouts import Payoff, Rollouts, Trial, paid

log = logging.getLogger(__name__)


class World(NamedTuple):
    sensors: Sensors
    envelope: Envelope
    goal: Goal


class Laws(NamedTuple):
    """What is compiled in."""

    dynamics: Dynamics
    reward: Reward


def compile_reward(reward: Reward, goal: Goal) -> Reward | None:
    """None, and a warning, if it is more than numba knows."""
    why = "it is no plain function"
    if isinstance(reward, FunctionType):
        try:
            jitted = compilable(reward)
            float(jitted(goal, State(0.0, 0.0, 0.0, 0.0), 0.0, 0.0, False))
            return jitted
        except (NumbaError, TypeError) as error:
            why = next(line for line in str(error).splitlines() if not line.startswith("Failed in"))
    log.warning("The reward cannot be compiled (%s), so training will be much slower.", why)
    return None


class Lane(NamedTuple):
    """One running episode."""

    physics: Physics
    truth: State
    seen: State
    requested: float
    sent: float
    sent_before: float
    tick: float
    earned: float


# Where a Lane's parts begin in its row of floats.
_TRUTH = len(Physics._fields)
_SEEN = _TRUTH + len(State._fields)
_REST = _SEEN + len(State._fields)
_WIDTH = _REST + len(Lane._fields) - 3


@pure
def _load(row: Floats) -> Lane:
    r = to_fixed_tuple(row, _WIDTH)
    return Lane(Physics(*r[:_TRUTH]), State(*r[_TRUTH:_SEEN]), State(*r[_SEEN:_REST]), *r[_REST:])


@pure
def _store(row: Floats, lane: Lane) -> None:
    p, s, seen = lane.physics, lane.truth, lane.seen
    for i, value in enumerate((*p[:], *s[:], *seen[:], *lane[3:])):
        row[i] = value


@pure
def _begin(world: World, randomisation: Randomisation, rng: Generator) -> Lane:
    physics, truth = draw(randomisation, rng)
    x_m, theta_rad, _ = sense(world.sensors, truth)
    return Lane(physics, truth, at_rest(x_m, theta_rad), 0.0, 0.0, 0.0, 0.0, 0.0)


@cache
def _stepper(laws: Laws) -> Callable[[World, Lane, float], tuple[Lane, float, bool, bool]]:
    dynamics, reward = laws

    @pure
    def step(world: World, lane: Lane, requested: float) -> tuple[Lane, float, bool, bool]:
        """The lane a period later, the reward, whether it failed, and whether it ended."""
        p, goal = lane.physics, world.goal
        duty = safe_duty(world.envelope, lane.seen, requested)
        old, new, after_s = delayed((lane.sent_before, lane.sent, duty), p.latency_s, goal.period_s)
        truth = dynamics(p, dynamics(p, lane.truth, old, after_s), new, goal.period_s - after_s)
        x_m, theta_rad, switch_open = sense(world.sensors, truth)
        seen, tick = estimate(lane.seen, x_m, theta_rad, goal.period_s), lane.tick + 1
        failed = switch_open or is_lost(goal, int(tick), seen)
        limited = is_limited(world.envelope, requested, duty)
        gained = 0.0 if failed else reward(goal, seen, new, old, limited)
        lane = Lane(p, truth, seen, requested, duty, lane.sent, tick, lane.earned + gained)
        return lane, gained, failed, failed or is_over(goal, int(tick))

    return step


def _restart(
    world: World,
    randomisation: Randomisation,
    rng: Generator,
    rows: Floats,
    which: Flags,
    seen: Floats,
) -> None:
    for i in range(len(rows)):
        if which[i]:
            lane = _begin(world, randomisation, rng)
            _store(rows[i], lane)
            for j, value in enumerate(observation(lane.seen, 0.0)):
                seen[i, j] = value


@cache
def _step_kernel(laws: Laws) -> Callable[..., None]:
    step = _stepper(laws)

    def kernel(
        world: World,
        payoff: Payoff,
        rows: Floats,
        commands: Floats,
        after: Floats,
        rewards: Floats,
        flags: Flags,
    ) -> None:
        for i in range(len(rows)):
            lane, gained, flags[0, i], flags[1, i] = step(world, _load(rows[i]), commands[i, 0])
            rewards[i] = paid(payoff, gained, flags[0, i])
            _store(rows[i], lane)
            for j, value in enumerate(observation(lane.seen, lane.requested)):
                after[i, j] = value

    return compiled(kernel)


@cache
def _table_kernel(laws: Laws, method: Method) -> Callable[..., list[tuple[float, bool]]]:
    step, choose, update = _stepper(laws), method.choose, method.update

    def kernel(
        world: World, randomisation: Randomisation, plant_rng: Generator, row: Floats, steps: int,
        payoff: Payoff, memory: Any, boxes: Boxes, actions: Floats, rng: Generator,
    ) -> list[tuple[float, bool]]:  # fmt: skip
        trials = []
        lane = _load(row)
        box = find_box(boxes, observation(lane.seen, lane.requested)[:])
        for _ in range(steps):
            action = choose(memory, box, rng)
            lane, gained, failed, done = step(world, lane, actions[0, action])
            next_box = find_box(boxes, observation(lane.seen, lane.requested)[:])
            update(
                memory,
                Step(0, (box,), (action,), paid(payoff, gained, failed), (next_box,), failed, done),
            )
            if done:
                trials.append((lane.earned, not failed))
                lane = _begin(world, randomisation, plant_rng)
                next_box = find_box(boxes, observation(lane.seen, 0.0)[:])
            box = next_box
        _store(row, lane)
        return trials

    return compiled(kernel)


class CompiledRollouts(Rollouts):
    """Rollouts on the `fast` plant."""

    def __init__(self, world: World, laws: Laws, sampler: Sampler, lanes: int) -> None:
        self._world, self._laws, self._sampler = world, laws, sampler
        self._rows = np.zeros((lanes, _WIDTH))
        self.observations = np.zeros((lanes, len(Observation._fields)))
        self.trials: list[Trial] = []
        self._restart(np.ones(lanes, dtype=np.bool_))

    def step(self, commands: Floats) -> Transitions:
        before, lanes = self.observations, len(self._rows)
        after, rewards, flags = np.empty_like(before), np.empty(lanes), np.empty((2, lanes), bool)
        _step_kernel(self._laws)(
            self._world, self.payoff, self._rows, commands, after, rewards, flags
        )
        failed, done = flags
        self.observations = after
        if done.any():
            self.trials += map(Trial, self._rows[done, -1].tolist(), (~failed[done]).tolist())
            self.observations = after.copy()
            self._restart(done)
        return Transitions(before, commands, rewards, after, failed, done, np.zeros(lanes, bool))

    def snapshot(self) -> Tensors:
        return {"rows": self._rows, "observations": self.observations}

    def restore(self, snapshot: Tensors) -> bool:
        self._rows, self.observations = snapshot["rows"], snapshot["observations"]
        return True

    def practise(self, learner: Learner, steps: int) -> bool:
        """The same as `steps` rounds of explore, step and learn, without leaving compiled code."""
        if not isinstance(learner, TableLearner) or learner.lanes > 1:
            return False
        trials = _table_kernel(self._laws, learner.method)(
            self._world, self._sampler.randomisation, self._sampler.rng, self._rows[0], steps,
            self.payoff, learner.memory, learner.boxes, learner.actions, learner.rng,
        )  # fmt: skip
        self.trials += map(Trial._make, trials)
        return True

    def close(self) -> None:
        pass

    def _restart(self, which: Flags) -> None:
        randomisation, rng = self._sampler.randomisation, self._sampler.rng
        compiled(_restart)(self._world, randomisation, rng, self._rows, which, self.observations)
