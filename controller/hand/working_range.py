"""Keeps a learner's fingers near the object, where what it tries has an effect."""

import numpy as np

from ..interfaces import Floats
from .claw import Claw
from .file import Hand


def working_range(hand: Hand) -> tuple[Floats, Floats]:
    """For each joint: what moves its tip by the object's width, either way from beside that.

    Over the whole ranges of a human-sized hand a learner only waves. A claw's are drawn to suit.
    """
    start, low, high = hand.start, hand.skeleton.low, hand.skeleton.high
    if isinstance(hand, Claw):
        return low, high
    near = np.array(start.near_rad or start.angles_rad)
    reach_rad = hand.held.width_m / hand.skeleton.finger_length_m
    ends = near - reach_rad, near + reach_rad, start.angles_rad
    is_wide = high - low > 2.5 * reach_rad  # or there is little to gain
    return (
        np.where(is_wide, np.min(ends, axis=0).round(4).clip(low, high), low),
        np.where(is_wide, np.max(ends, axis=0).round(4).clip(low, high), high),
    )


class RangeLimit:
    """Stops each servo's target at its ends: `low0` and `high0` for the first, and so on."""

    def __init__(self, period_s: float, **ends_rad: float) -> None:
        self._period_s, self._joints = period_s, len(ends_rad) // 2
        self._low, self._high = (
            np.array([ends_rad[f"{end}{joint}"] for joint in range(self._joints)])
            for end in ("low", "high")
        )

    def __call__(self, observation: Floats, command: Floats) -> Floats:
        joints, limited = self._joints, command.copy()
        targets = observation[:joints] + observation[joints : 2 * joints]  # angles and leads
        wanted = targets + command[:-1] * self._period_s
        allowed = np.minimum(np.maximum(wanted, self._low), self._high)
        limited[:-1] = (allowed - targets) / self._period_s
        return limited
