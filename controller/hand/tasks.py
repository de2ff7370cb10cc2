"""The hand's tasks. Each judges from the sensors, and its setpoint is a pose for the cube."""

import math
from abc import abstractmethod

import numpy as np
from numpy.random import Generator

from ..angles import wrap
from ..interfaces import Floats, Outcome, Sample, Task, Verdict
from .file import Hand
from .rotations import from_quaternion, turned
from .sensing import Reading

MOST_TILT_RAD = 0.8
LEVEL_RAD = 0.15


class HandTask(Task):
    """Fails when the cube is dropped, and counts what the fingers do."""

    SECONDS = math.inf
    MAY_TILT = False
    DROP_COST = 1.0
    TILT_COST = 0.0  # for a step at a radian past level: tipping over is too rare to learn from

    def __init__(self, hand: Hand, rng: Generator, seconds: float | None = None) -> None:
        self._hand, self._rng, self.practice = hand, rng, False
        self._seconds = seconds or self.SECONDS

    @abstractmethod
    def _pursue(self, before: Reading) -> Verdict:
        """Judge a step that has left the cube in the hand."""

    def reset(self, sample: Sample) -> None:
        self._take(sample)
        self.contacts: list[int] = []  # fingers on the cube, at each step
        self.penetrations_m: list[float] = []
        self._has_touched = self._now.touch > 0
        self._regrasps = self._goals = self._drops = 0
        self._turn_rad = 0.0

    def judge(self, sample: Sample, limited: bool) -> Verdict:
        before, yaw_rad = self._now, self._yaw_rad
        self._take(sample)
        self._turned_rad = wrap(self._yaw_rad - yaw_rad)
        self._count(before, sample)
        if mishap := self._mishap():
            self._drops = 1
            return Verdict(-self.DROP_COST, Outcome.FAILED, mishap)
        verdict, tilt_rad = self._pursue(before), math.acos(max(-1.0, min(1.0, self._axes[2, 2])))
        cost = self.TILT_COST * max(0.0, tilt_rad - LEVEL_RAD)
        verdict = verdict._replace(reward=verdict.reward - cost)
        if verdict.outcome is None and sample.time_s > self._seconds - 1e-6:
            return Verdict(verdict.reward, Outcome.COMPLETED, "its time was up")
        return verdict

    def figures(self) -> dict[str, float]:
        return {
            "goals": self._goals,
            "turn_rad": self._turn_rad,
            "drops": self._drops,
            "regrasps": self._regrasps,
        }

    def _take(self, sample: Sample) -> None:
        self._now, self._time_s = Reading.of(sample.measured), sample.time_s
        self._axes = axes = from_quaternion(self._now.orientation)  # the cube's, as columns
        self._yaw_rad = math.atan2(axes[1, 0] - axes[0, 1], axes[0, 0] + axes[1, 1])

    def _count(self, before: Reading, sample: Sample) -> None:
        touching = self._now.touch > 0
        self.contacts.append(int(touching.sum()))
        self._regrasps += int((touching & (before.touch == 0) & self._has_touched).sum())
        self._has_touched |= touching
        if sample.audit:
            self.penetrations_m.append(sample.audit["penetration_m"])

    def _mishap(self) -> str | None:
        (x_m, y_m, z_m), fingers = self._now.position.tolist(), self._hand.fingers
        astray = math.hypot(x_m, y_m) > fingers.base_radius_m + fingers.radius_m
        if astray or z_m < self._hand.cube.edge_m / 6:
            return "the cube was dropped"
        if not self.MAY_TILT and self._axes[2, 2] < math.cos(MOST_TILT_RAD):
            return "the cube tipped over"
        return None


class GoalTask(HandTask):
    """One goal after another.

    Practice pays for each step at the goal, instead of for the goal, and hides each change of goal
    from the learner. Its values then hold neither a timer that it cannot see nor the next draw.
    """

    GOALS = 50
    ALLOWED_S = 8.0
    HOLD_S = 0.3
    BONUS = 5.0
    STAY_PAY = 0.5
    PAY: float  # for coming nearer by the tolerance

    @abstractmethod
    def _choose(self) -> None:
        """Draw the next goal."""

    @abstractmethod
    def _error(self) -> float:
        """How far off the goal the cube is, in tolerances."""

    def reset(self, sample: Sample) -> None:
        super().reset(sample)
        self._next_goal()

    def _next_goal(self) -> None:
        self._choose()
        self._off, self._set_s, self._arrived_s = self._error(), self._time_s, math.inf

    def _pursue(self, before: Reading) -> Verdict:
        was_off, self._off = self._off, self._error()
        reward = self.PAY * (was_off - self._off)
        self._turn_rad += self._turned_rad
        self._arrived_s = min(self._arrived_s, self._time_s) if self._off <= 1 else math.inf
        held = self._time_s - self._arrived_s > self.HOLD_S - 1e-6
        late = not held and self._time_s - self._set_s > self.ALLOWED_S - 1e-6
        if late and not self.practice:
            why = f"goal {self._goals + 1} was not reached in {self.ALLOWED_S:g} s"
            return Verdict(reward, Outcome.FAILED, why, final=False)
        reward += self.STAY_PAY * (self._off <= 1) if self.practice else self.BONUS * held
        self._goals += held
        if held or late:
            self._next_goal()
        verdict = Verdict(reward, void=self.practice and (held or late))
        if self._goals < self.GOALS:
            return verdict
        return verdict._replace(outcome=Outcome.COMPLETED, reason=f"it held all {self.GOALS} goals")


class Slide(GoalTask):
    TOLERANCE_M = 0.005
    PAY = 0.5

    def _choose(self) -> None:
        self._point = self._now.position[:2]
        reach_m = max(self._hand.cube.edge_m / 3, 2 * self.TOLERANCE_M)
        while self._error() < 2:  # no goal comes free
            self._point = self._rng.uniform(-reach_m, reach_m, 2)

    def _error(self) -> float:
        return math.dist(self._point, self._now.position[:2]) / self.TOLERANCE_M

    def setpoint(self) -> Floats:
        return np.concatenate([self._point, self._now.position[2:], self._now.orientation])


class Reorient(GoalTask):
    TOLERANCE_RAD = 0.4
    PAY = 2.0
    STAY_PAY = 1.0
    DROP_COST = 0.0  # a beginner would learn to freeze, and an expert has its future pay to lose

    @abstractmethod
    def _to_turn(self) -> Floats:
        """The shortest turn that meets the goal."""

    def _error(self) -> float:
        return math.hypot(*self._to_turn()) / self.TOLERANCE_RAD

    def setpoint(self) -> Floats:
        return np.concatenate([self._now.position, turned(self._now.orientation, self._to_turn())])


class Turn(Reorient):
    TILT_COST = 2.5

    def _choose(self) -> None:
        self._goal_rad = self._yaw_rad + self._rng.uniform(0.8, math.tau - 0.8)

    def _to_turn(self) -> Floats:
        return np.array([0, 0, wrap(self._goal_rad - self._yaw_rad)])


class Pivot(Reorient):
    MAY_TILT = True

    def _choose(self) -> None:
        upright = np.abs(self._axes[2]).argmax()
        self._face = np.eye(3)[(upright + self._rng.integers(1, 3)) % 3] * self._rng.choice([-1, 1])

    def _to_turn(self) -> Floats:
        x, y, z = (self._axes @ self._face).tolist()
        sine = math.hypot(x, y)
        return np.multiply([y, -x, 0], math.atan2(sine, z) / (sine or 1))


class Spin(HandTask):
    """Keep the cube turning anticlockwise."""

    SECONDS = 20.0
    PAY = 2.0  # for a radian
    DROP_COST = 2.0
    TILT_COST = 0.8
    _AHEAD = np.array([0, 0, 0.4])

    def _pursue(self, before: Reading) -> Verdict:
        self._turn_rad += self._turned_rad
        return Verdict(self.PAY * self._turned_rad)

    def setpoint(self) -> Floats:
        return np.concatenate([self._now.position, turned(self._now.orientation, self._AHEAD)])


class Gait(Spin):
    """Forward turning counts only between two samples that both have two fingers on the cube.

    The reward is softer: all turning pays, up to a steady pace, and each step with too few fingers
    costs. A beginner that is charged much learns to hold still, so in practice the charge grows
    with the pace that it has been keeping, over many episodes.
    """

    PACE_RAD_S = 0.9
    PACE_PAY = 0.6
    DROP_COST = 6.0
    TILT_COST = 0.0
    LETTING_GO_COSTS = 0.1, 1.3  # for a beginner, and at full pace
    _skill = 0.0

    def _pursue(self, before: Reading) -> Verdict:
        held = self.contacts[-1] >= 2
        counts = held and before.touch.sum() >= 2
        self._turn_rad += self._turned_rad if counts else min(0.0, self._turned_rad)
        pace = self._turned_rad / (self.PACE_RAD_S * self._hand.control.period_s)
        pace = max(-1.0, min(pace, 1.0))
        self._skill += (pace - self._skill) / 2000
        cost = np.interp(self._skill if self.practice else 1, (0, 1), self.LETTING_GO_COSTS)
        return Verdict(self.PACE_PAY * pace - float(cost) * (not held))
