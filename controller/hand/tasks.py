"""The hand's tasks. Each judges from the sensors, and its setpoint is a pose for the object."""

import math
from abc import abstractmethod

import numpy as np
from numpy.random import Generator

from ..angles import wrap
from ..interfaces import Floats, Outcome, Sample, Task, Verdict
from .file import Hand
from .rotations import from_quaternion, turn_between, turn_upright, turned
from .sensing import Seen

MOST_TILT_RAD = 0.8
LEVEL_RAD = 0.15


class HandTask(Task):
    """Fails when the object is dropped, and counts what the fingers do."""

    SECONDS = math.inf
    MAY_TILT = False
    DROP_COST = 1.0
    # Mishaps are too rare to learn from, so a step on the way to one may cost as well.
    TILT_COST = 0.0  # at a radian past level
    ASTRAY_COST = 0.0  # at the rim, and in practice alone

    def __init__(self, hand: Hand, rng: Generator, seconds: float | None = None) -> None:
        self._hand, self._rng, self.practice = hand, rng, False
        self._seconds, self._seen = seconds or self.SECONDS, Seen.of(hand.spec)
        self._home, self._rim_m = hand.home, hand.rim_m(hand.home)
        self._lowest_m = hand.home[2] - hand.held.foot_m + min(hand.held.extents_m) / 6
        self._may_tilt = self.MAY_TILT or hand.held.shape == "ball"

    @abstractmethod
    def _pursue(self) -> Verdict:
        """Judge a step that has left the object in the hand."""

    def reset(self, sample: Sample) -> None:
        self._take(sample)
        self.contacts: list[int] = []  # fingers on the object, at each step
        self.penetrations_m: list[float] = []
        self._has_touched = list(self._touching)
        self._regrasps = self._goals = self._drops = 0
        self._turn_rad = 0.0

    def judge(self, sample: Sample, limited: bool) -> Verdict:
        orientation, yaw_rad, touched = self._orientation, self._yaw_rad, self._touching
        self._take(sample)
        self._turned_rad = wrap(self._yaw_rad - yaw_rad)
        if self._may_tilt:  # and upside down, it has no yaw
            self._turned_rad = turn_between(orientation, self._orientation)[2]
        self._count(touched, sample)
        if mishap := self._mishap():
            self._drops = 1
            return Verdict(-self._caution() * self.DROP_COST, Outcome.FAILED, mishap)
        verdict, cost = self._pursue(), self.practice * self.ASTRAY_COST * self._astray**2
        if not self._may_tilt:
            cost += self.TILT_COST * max(0.0, self._tilt_rad - LEVEL_RAD)
        if cost:
            verdict = verdict._replace(reward=verdict.reward - self._caution() * cost)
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

    def _caution(self) -> float:
        """What those costs are multiplied by."""
        return 1.0

    def _take(self, sample: Sample) -> None:
        measured, at, self._time_s = sample.measured.tolist(), self._seen, sample.time_s
        self._position, self._orientation = measured[at.position], measured[at.orientation]
        self._touching = [touch > 0 for touch in measured[at.touch]]
        self._axes = x, y, z = from_quaternion(self._orientation)  # the object's, as columns
        self._yaw_rad = math.atan2(y[0] - x[1], x[0] + y[1])
        self._tilt_rad = math.atan2(math.hypot(z[0], z[1]), z[2])
        self._astray = math.dist(self._position[:2], self._home[:2]) / self._rim_m

    def _count(self, touched: list[bool], sample: Sample) -> None:
        self._held_before = sum(touched)
        self.contacts.append(sum(self._touching))
        for finger, touches in enumerate(self._touching):
            if touches and not touched[finger]:
                self._regrasps += self._has_touched[finger]
                self._has_touched[finger] = True
        if sample.audit:
            self.penetrations_m.append(sample.audit["penetration_m"])

    def _mishap(self) -> str | None:
        if self._astray > 1 or self._position[2] < self._lowest_m:
            return "the object was dropped"
        if self._tilt_rad > MOST_TILT_RAD and not self._may_tilt:
            return "the object tipped over"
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
        """How far off the goal the object is, in tolerances."""

    def _allowed_s(self) -> float:
        return self.ALLOWED_S

    def _note(self, is_met: bool) -> None:
        """A goal is over."""

    def reset(self, sample: Sample) -> None:
        super().reset(sample)
        self._next_goal()

    def _next_goal(self) -> None:
        self._choose()
        self._off, self._set_s, self._arrived_s = self._error(), self._time_s, math.inf

    def _pursue(self) -> Verdict:
        was_off, self._off = self._off, self._error()
        reward = self.PAY * (was_off - self._off)
        self._turn_rad += self._turned_rad
        self._arrived_s = min(self._arrived_s, self._time_s) if self._off <= 1 else math.inf
        held = self._time_s - self._arrived_s > self.HOLD_S - 1e-6
        late = not held and self._time_s - self._set_s > self._allowed_s() - 1e-6
        if late and not self.practice:
            why = f"goal {self._goals + 1} was not reached in {self.ALLOWED_S:g} s"
            return Verdict(reward, Outcome.FAILED, why, final=False)
        reward += self.STAY_PAY * (self._off <= 1) if self.practice else self.BONUS * held
        self._goals += held
        if held or late:
            self._note(held)
            self._next_goal()
        verdict = Verdict(reward, void=self.practice and (held or late))
        if self._goals < self.GOALS:
            return verdict
        return verdict._replace(outcome=Outcome.COMPLETED, reason=f"it held all {self.GOALS} goals")


class Slide(GoalTask):
    TOLERANCE_M = 0.005
    PAY = 0.5

    def _choose(self) -> None:
        self._point = self._position[:2]
        reach_m = max(self._hand.held.width_m / 3, 2 * self.TOLERANCE_M)
        while self._error() < 2:  # no goal comes free
            self._point = (self._home[:2] + self._rng.uniform(-reach_m, reach_m, 2)).tolist()

    def _error(self) -> float:
        return math.dist(self._point, self._position[:2]) / self.TOLERANCE_M

    def setpoint(self) -> Floats:
        return np.array([*self._point, self._position[2], *self._orientation])


class Reorient(GoalTask):
    TOLERANCE_RAD = 0.4
    PAY = 2.0
    STAY_PAY = 1.0
    DROP_COST = 0.0  # a beginner would learn to freeze, and an expert has its future pay to lose

    @abstractmethod
    def _to_turn(self) -> list[float]:
        """The shortest turn that meets the goal."""

    def _error(self) -> float:
        return math.hypot(*self._to_turn()) / self.TOLERANCE_RAD

    def setpoint(self) -> Floats:
        return np.array(self._position + turned(self._orientation, self._to_turn()))


class Turn(Reorient):
    TILT_COST = 2.5

    def _choose(self) -> None:
        self._goal_rad = self._yaw_rad + self._rng.uniform(0.8, math.tau - 0.8)

    def _to_turn(self) -> list[float]:
        return [0, 0, wrap(self._goal_rad - self._yaw_rad)]


class Pivot(Reorient):
    MAY_TILT = True

    def _choose(self) -> None:
        upright = np.abs(self._axes[2]).argmax()
        self._axis = int(upright + self._rng.integers(1, 3)) % 3
        self._side = int(self._rng.choice([-1, 1]))

    def _to_turn(self) -> list[float]:
        return turn_upright([self._side * row[self._axis] for row in self._axes])


class Orient(Reorient):
    """Each goal is a uniformly random orientation.

    A beginner meets too few of those to learn from. So in practice a goal is drawn in towards the
    pose that the object would settle in, by as much as keeps over a third of them within reach.
    """

    MAY_TILT = True
    ALLOWED_S = 15.0
    STAY_PAY = 2.0
    DROP_COST = 10.0
    ASTRAY_COST = 2.0
    LEAST_SHARE = 0.3  # of the turn to a uniform goal
    WIDENING, NARROWING = 0.005, 0.003  # of that share, after a goal that was met or missed
    _share = LEAST_SHARE

    def _caution(self) -> float:
        return (self._share - self.LEAST_SHARE) / (1 - self.LEAST_SHARE) if self.practice else 1.0

    def _allowed_s(self) -> float:
        return 1.5 + 5 * self._share if self.practice else self.ALLOWED_S

    def _note(self, is_met: bool) -> None:
        change = self.WIDENING if is_met else -self.NARROWING
        self._share = max(self.LEAST_SHARE, min(self._share + change, 1.0))

    def _choose(self) -> None:
        drawn = self._rng.standard_normal(4)
        self._goal = (drawn / np.linalg.norm(drawn)).tolist()
        if self.practice:
            upright = max(np.transpose(self._axes), key=lambda axis: abs(axis[2]))
            flat = turned(self._orientation, turn_upright(upright * np.sign(upright[2])))
            self._goal = turned(flat, [self._share * x for x in turn_between(flat, self._goal)])

    def _to_turn(self) -> list[float]:
        return turn_between(self._orientation, self._goal)


class PublishedOrient(Orient):
    """By the rule of OpenAI and others (2018)."""

    HOLD_S = 0.0
    ALLOWED_S = 80.0


class Spin(HandTask):
    """Keep the object turning anticlockwise.

    A beginner that is charged much learns to hold still. So in practice the costs grow with its
    skill: the pace that it has been keeping, over many episodes.
    """

    SECONDS = 20.0
    PAY = 2.0  # for a radian
    DROP_COST = 2.0
    TILT_COST = 0.8
    ASTRAY_COST = 0.4
    PACE_RAD_S = 0.9
    CAUTION = 0.5, 2.5  # of a beginner, and at full pace
    _AHEAD = 0, 0, 0.4
    _skill = 0.0

    def _pace(self) -> float:
        """This step's, from -1 to 1."""
        pace = self._turned_rad / (self.PACE_RAD_S * self._hand.control.period_s)
        pace = max(-1.0, min(pace, 1.0))
        self._skill += (pace - self._skill) / 2000
        return pace

    def _by_skill(self, least: float, most: float) -> float:
        return least + (most - least) * max(0.0, self._skill)

    def _caution(self) -> float:
        return self._by_skill(*self.CAUTION) if self.practice else 1.0

    def _pursue(self) -> Verdict:
        self._pace()
        self._turn_rad += self._turned_rad
        return Verdict(self.PAY * self._turned_rad)

    def setpoint(self) -> Floats:
        return np.array(self._position + turned(self._orientation, self._AHEAD))


class Gait(Spin):
    """Forward turning counts only between two samples that both have two fingers on it.

    The reward is softer: all turning pays, up to a steady pace, and each step with too few fingers
    costs.
    """

    PACE_PAY = 0.6
    DROP_COST = 6.0
    LETTING_GO_COSTS = 0.1, 1.3  # for a beginner, and at full pace

    def _pursue(self) -> Verdict:
        held = self.contacts[-1] >= 2
        counts = held and self._held_before >= 2
        self._turn_rad += self._turned_rad if counts else min(0.0, self._turned_rad)
        cost = self._by_skill(*self.LETTING_GO_COSTS) if self.practice else self.LETTING_GO_COSTS[1]
        return Verdict(self.PACE_PAY * self._pace() - cost * (not held))
