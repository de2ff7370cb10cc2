"""What a hand measures and is told, and what a policy makes of that."""

import re
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from ..interfaces import Channel, Floats, Spec
from .rotations import from_quaternion, turn_between, turned


def _pose(name: str) -> tuple[Channel, ...]:
    position = (Channel(f"{name}_{axis}", "m") for axis in "xyz")
    return *position, *(Channel(f"{name}_q{axis}", "") for axis in "xyzw")


def hand_spec(joints: Sequence[str], fingers: int, period_s: float) -> Spec:
    """Each motor is a servo. A command moves its target, and sets the torque that all may use."""
    # They head a recording's columns, where no spreadsheet may take one for a formula.
    names = [re.sub(r"^(?![a-zA-Z])", "joint_", re.sub(r"\W", "_", each)) for each in joints]
    names = [f"{name}_{i}" if names.count(name) > 1 else name for i, name in enumerate(names)]
    measured = (
        *_pose("cube"),
        *(Channel(name, "rad") for name in names),
        *(Channel(f"{name}_target", "rad") for name in names),
        *(Channel(f"touch{finger}", "") for finger in range(fingers)),
    )
    command = *(Channel(name, "rad_s") for name in names), Channel("torque", "n_m")
    return Spec("hand", measured, command, period_s, setpoint=_pose("goal"))


def _slices(*sizes: int) -> list[slice]:
    return [slice(*ends) for ends in pairwise(accumulate(sizes, initial=0))]


class Seen(NamedTuple):
    """Where each thing stands among the measurements, and the setpoint after them."""

    position: slice  # of the object's centre
    orientation: slice  # a quaternion, xyzw
    angles: slice
    targets: slice
    touch: slice  # 1 for each finger that presses on the object
    goal_position: slice
    goal_orientation: slice

    @classmethod
    def of(cls, spec: Spec) -> Self:
        joints = len(spec.command) - 1
        return cls(*_slices(3, 4, joints, joints, len(spec.measured) - 7 - 2 * joints, 3, 4))


class Observed(NamedTuple):
    """Where each thing stands in an observation."""

    angles: slice
    leads: slice  # each target less its angle
    touch: slice
    position: slice
    velocity: slice
    spin: slice
    to_move: slice  # to reach the goal
    to_turn: slice
    harmonics: slice
    one: slice
    goal: slice  # its harmonics, and the turn that is left as a matrix


class HandObserver:
    """The object's orientation comes as smooth numbers that are the same for poses that look alike.

    They are its harmonics: (x + iy)^m z^(order - m) for each m, of so many of its `axes`, z last.
    An even order cannot tell an axis from its reverse. At order 4 the axes are summed, as a cube's
    are all alike.
    """

    def __init__(self, spec: Spec, order: int = 4, axes: int = 3, sees_goal: int = 0) -> None:
        if not (0 <= order <= 4 and 0 <= axes <= 3):
            raise ValueError(f"it has harmonics of order {order}, for {axes} axes")
        self._period_s, self._seen = spec.period_s, Seen.of(spec)
        self._powers = [(m, order - m) for m in range(order + 1)]
        own = range(3 - axes, 3)
        self._alike = [own] if order == 4 else [[axis] for axis in own]
        self._sees_goal, self._size = sees_goal, len(spec.measured) + len(spec.setpoint)
        joints, touch = len(spec.command) - 1, self._seen.touch
        count = 2 * len(self._powers) * len(self._alike)
        sizes = joints, joints, touch.stop - touch.start, 3, 3, 3, 3, 3, count, 1
        self.parts = Observed(*_slices(*sizes, (count + 9) * bool(sees_goal)))
        self.reset()

    def reset(self) -> None:
        self._before: list[float] = []

    def observe(self, measured: ArrayLike, previous: Floats) -> Floats:
        values, at, period_s = np.asarray(measured, np.float64), self._seen, self._period_s
        if values.shape != (self._size,):
            raise ValueError(
                f"this hand takes {self._size - 7} measurements and a goal of 7, not {values.shape}"
            )
        now = values.tolist()  # for so few values, plain floats are quicker than numpy
        before, self._before = self._before or now, now
        position, orientation, angles = now[at.position], now[at.orientation], now[at.angles]
        to_turn = turn_between(orientation, now[at.goal_orientation])
        observation = [
            *angles,
            *_less(now[at.targets], angles),
            *now[at.touch],
            *position,
            *[each / period_s for each in _less(position, before[at.position])],
            *[each / period_s for each in turn_between(before[at.orientation], orientation)],
            *_less(now[at.goal_position], position),
            *to_turn,
            *self._harmonics(orientation),
            1.0,
        ]
        if self._sees_goal:
            observation += self._harmonics(now[at.goal_orientation])
            observation += [
                x for row in from_quaternion(turned((0, 0, 0, 1), to_turn)) for x in row
            ]
        return np.array(observation)

    def _harmonics(self, orientation: list[float]) -> list[float]:
        x, y, z = from_quaternion(orientation)
        found: list[float] = []
        for axes in self._alike:
            for across, up in self._powers:
                total = 0j
                for axis in axes:
                    total += complex(x[axis], y[axis]) ** across * z[axis] ** up
                found += total.real, total.imag
        return found


def _less(these: list[float], those: list[float]) -> list[float]:
    return [this - that for this, that in zip(these, those, strict=True)]
