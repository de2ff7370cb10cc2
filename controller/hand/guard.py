"""Keeps a hand's joints within their range, speed and torque."""

import numpy as np

from ..bounds import BoundsGuard
from ..interfaces import Floats, Ruling, Sample
from .file import OVERTRAVEL_RAD, Hand
from .sensing import JOINTS, Reading


class HandGuard(BoundsGuard):
    def __init__(self, hand: Hand) -> None:
        super().__init__(hand.spec)
        self._low, self._high, self._limits = hand.low, hand.high, hand.limits
        self._period_s = hand.control.period_s

    def check(self, sample: Sample, command: Floats) -> Ruling:
        ruling = super().check(sample, command)
        if ruling.trip:
            return ruling
        _, _, angles, targets, *_ = Reading.of(sample.measured)
        beyond = np.maximum(self._low - angles, angles - self._high)
        if beyond.max() > 3 * OVERTRAVEL_RAD:
            worst = beyond.argmax()
            return self._trip(
                f"joint_range: {JOINTS[worst]} reads {angles[worst]:.2f} rad, past its hard stop"
            )
        # A target that ran ahead of a blocked joint would fling the finger when it slips. So it
        # stays within one period's travel of the joint itself.
        stride = self._limits.max_speed_rad_s * self._period_s
        speeds = command[:-1].clip(-stride / self._period_s, stride / self._period_s)
        wanted = targets + speeds * self._period_s
        allowed = wanted.clip(angles - stride, angles + stride).clip(self._low, self._high)
        torque = min(max(0.0, command[-1]), self._limits.max_torque_n_m)
        sent = np.append(speeds + (allowed - wanted) / self._period_s, torque)
        return Ruling(sent, limited=bool((sent != command).any()))
