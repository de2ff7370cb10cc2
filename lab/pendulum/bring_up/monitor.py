"""Listens to a board while its owner moves the rig by hand. It sends nothing but hello."""

from typing import NamedTuple

from ....hardware.device import Device
from ....hardware.faults import Fault
from ....hardware.protocol import Flag

# Counts in a turn of the encoders that are sold: 100 to 2,500 pulses, on all four edges.
USUAL_TURNS = [
    4 * n for n in (100, 200, 256, 360, 400, 500, 512, 600, 1000, 1024, 2000, 2048, 2500)
]


class Reading(NamedTuple):
    cart_counts: int
    pole_counts: int
    min_switch_open: bool
    max_switch_open: bool
    estop_open: bool
    fault: str | None  # latched; the next command that moves the rig clears it
    reports_per_s: float
    longest_gap_ms: float
    lost_reports: int
    span_counts: int | None  # between the switches, once both have opened


class Monitor:
    def __init__(self, device: Device) -> None:
        self._device = device
        self._zero = self._last = device.receive()
        self._began_s = self._heard_s = device.link.now_s()
        self._reports = self._lost = 0
        self._longest_gap_s = 0.0
        self._opened_at: dict[Flag, int] = {}

    def zero(self) -> None:
        self._zero = self._last

    def read(self) -> Reading:
        """Wait for the next report."""
        with self._device.recording() as reports:
            self._device.receive()
        for report in reports:
            self._lost += max(0, ((report.frame - self._last.frame) & 0xFFFF) - 1)
            for end in Flag.MIN_OPEN, Flag.MAX_OPEN:
                if report.flags & ~self._last.flags & end:
                    self._opened_at[end] = report.cart
            self._last = report
        now_s, last, ends = self._device.link.now_s(), self._last, list(self._opened_at.values())
        self._longest_gap_s, self._heard_s = max(self._longest_gap_s, now_s - self._heard_s), now_s
        self._reports += len(reports)
        return Reading(
            cart_counts=last.cart - self._zero.cart,
            pole_counts=last.pole - self._zero.pole,
            min_switch_open=bool(last.flags & Flag.MIN_OPEN),
            max_switch_open=bool(last.flags & Flag.MAX_OPEN),
            estop_open=bool(last.flags & Flag.ESTOP_OPEN),
            fault=Fault(last.fault).label if last.fault else None,
            reports_per_s=round(self._reports / max(now_s - self._began_s, 1e-3), 1),
            longest_gap_ms=round(1000 * self._longest_gap_s),
            lost_reports=self._lost,
            span_counts=abs(ends[0] - ends[1]) if len(ends) == 2 else None,
        )


def usual_turn(counts: int) -> int | None:
    """The encoder that one turn by hand points to, if it is within a few degrees of one."""
    nearest = min(USUAL_TURNS, key=lambda turn: abs(turn - abs(counts)))
    return nearest if abs(abs(counts) / nearest - 1) < 0.01 else None
