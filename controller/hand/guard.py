"""Keeps a hand's joints within their range, speed and torque."""

import numpy as np

from ..bounds import BoundsGuard
from ..interfaces import Floats, Ruling, Sample
from .file import Hand
from .sensing import Seen

PAST_STOP_RAD = 0.2  # a joint that reads so far past its hard stop has a broken sensor


class HandGuard(BoundsGuard):
    def __init__(self, hand: Hand) -> None:
        super().__init__(hand.spec)
        self._seen, self._joints, self._limits = (
            Seen.of(hand.spec),
            hand.skeleton.joints,
            hand.limits,
        )
        self._ranges = [(joint.low_rad, joint.high_rad) for joint in self._joints]
        self._slack_rad = hand.skeleton.overtravel_rad + PAST_STOP_RAD
        self._period_s, self._stride_rad = hand.control.period_s, hand.stride_rad

    def check(self, sample: Sample, command: Floats) -> Ruling:
        ruling = super().check(sample, command)
        if ruling.trip:
            return ruling
        measured, asked = sample.measured.tolist(), command.tolist()
        top, stride, period_s = self._limits.max_speed_rad_s, self._stride_rad, self._period_s
        angles, targets = measured[self._seen.angles], measured[self._seen.targets]
        sent: list[float] = []
        for angle, target, speed, (low, high) in zip(
            angles, targets, asked, self._ranges, strict=False
        ):
            if not low - self._slack_rad <= angle <= high + self._slack_rad:
                name = self._joints[len(sent)].joint
                return self._trip(f"joint_range: {name} reads {angle:.2f} rad, past its hard stop")
            speed = _clip(speed, -top, top)
            wanted = target + speed * period_s
            # A target that ran ahead of a blocked joint would fling the finger when it slips. So
            # it stays within one period's travel of the joint itself.
            allowed = _clip(_clip(wanted, angle - stride, angle + stride), low, high)
            sent.append(speed + (allowed - wanted) / period_s)
        sent.append(_clip(asked[-1], 0.0, self._limits.max_torque_n_m))
        return Ruling(np.array(sent), limited=sent != asked)


def _clip(value: float, low: float, high: float) -> float:
    return low if value < low else high if value > high else value
