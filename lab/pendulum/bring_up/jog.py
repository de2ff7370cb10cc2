"""Nudges a cart that has not been homed, at low power, whatever its signs."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from ....controller.errors import BadInput
from ....controller.pendulum.rig import Rig
from ....hardware.device import Device
from ....hardware.faults import Fault, Tripped
from ....hardware.protocol import Flag, Kind, Mode, Report
from ...plants import require_consent
from ...results import Result
from ...terminal import operator
from ..ports import open_link

DUTIES = 0.2, 0.35, 0.5, 0.7  # each is tried only if the one before was not enough
STIRRED_RAD = 0.04
JOG_M = 0.01
JOG_COUNTS = 100  # without a rig file: from 2 mm to 4 cm on the encoders that are sold


class Jogged(NamedTuple):
    """In counts, by the signs of the rig that the board was given."""

    asked: int
    out: int  # for a positive command
    back: int
    duty: float  # the most that was allowed
    pole_stirred: bool

    def sign(self) -> int:
        """Whether the count follows the motor or goes against it. Both ways have to agree."""
        less, more = sorted(abs(counts) >= self.asked / 2 for counts in (self.out, self.back))
        if less and self.out * self.back < 0:
            return 1 if self.out > 0 else -1
        if more:
            how = "the same way for both commands" if less else "for one command only"
            raise Tripped(Fault.ONE_WAY, f"it moved {how}")
        if self.pole_stirred:
            raise Tripped(Fault.NO_MOTION, "the pole felt the cart move, so suspect its encoder")
        raise Tripped(Fault.NO_MOTION, f"at up to {self.duty:.0%} of full drive")


def jog(device: Device, rig: Rig, distance_m: float, most_duty: float = DUTIES[-1]) -> Jogged:
    """Out and back, with as little drive as will do. The board is left with that limit."""
    asked, most_duty = (
        round(distance_m * rig.encoders.cart_counts_per_m),
        min(most_duty, rig.limits.max_duty),
    )
    half_swing_s = math.pi / rig.natural_rad_s
    at_rest_rad = _swing_rad(device.watch(half_swing_s), rig)
    for duty in sorted({min(each, most_duty) for each in DUTIES}):
        limits = rig.limits.model_copy(update={"max_duty": duty})
        device.configure(rig.model_copy(update={"limits": limits}))
        with device.recording() as reports:
            out, back = _nudge(device, asked), _nudge(device, -asked)
            is_counted = max(abs(out), abs(back)) > 2
            if not is_counted:
                device.wait(half_swing_s)
        stirred = not is_counted and _swing_rad(reports, rig) > 2 * at_rest_rad + STIRRED_RAD
        # More drive on a cart that moves unseen could carry it to an end.
        if stirred or min(abs(out), abs(back)) >= asked / 2:
            break
    return Jogged(asked, out, back, duty, stirred)


def _nudge(device: Device, counts: int) -> int:
    """Crawl until the count has changed by so much either way, or will not change."""
    before = device.report
    if before.flags & (Flag.MIN_OPEN | Flag.MAX_OPEN):
        raise Tripped(
            Fault.LIMIT_SWITCH, "with its signs unknown, the cart cannot be driven off it"
        )
    device.order(Kind.JOG, counts.to_bytes(2, "little", signed=True))
    after = next(report for report in device.watch(math.inf) if report.mode != Mode.HOMING)
    return after.cart - before.cart


def _swing_rad(reports: Iterable[Report], rig: Rig) -> float:
    counts = [report.pole for report in reports]
    return (max(counts) - min(counts)) * math.pi / rig.encoders.pole_counts_per_rev


def try_both_ways(
    on: str, rig: str | None, duty: float, imperfect: int | None, yes: bool
) -> Result:
    """Without a rig file, the board's resistors name the driver."""
    described = Rig.load(rig)
    with open_link(described, on, imperfect) as link:
        device, assumed = Device(link), described
        if not rig:
            if not device.identity.driver:
                raise BadInput(Fault.DRIVER_MISMATCH.explain("there are none") + ".")
            motor = described.motor.model_copy(update={"driver": device.identity.driver})
            assumed = described.model_copy(update={"motor": motor})
        require_consent(operator(yes), on, f"Nudge the cart on {on} as {assumed.motor.driver}?")
        try:
            device.configure(assumed)
            distance_m = JOG_M if rig else JOG_COUNTS / assumed.encoders.cart_counts_per_m
            jogged = jog(device, assumed, distance_m, duty)
        finally:
            device.stop()
    data = {"out_counts": jogged.out, "back_counts": jogged.back, "duty": jogged.duty}
    text = (
        f"At up to {jogged.duty:.0%} of full drive, the cart's count went {jogged.out:+d} one "
        f"way and {jogged.back:+d} back."
    )
    try:
        jogged.sign()
    except Tripped as error:
        more = error.fault is Fault.NO_MOTION and not jogged.pole_stirred
        hint = ", or give more --duty. With the belt off, the motor may have turned unseen" * more
        return Result(data | {"fault": str(error)}, f"{text}\n{error}{hint}.", ok=False)
    return Result(data | {"fault": None}, f"{text} Motor and encoder work both ways.")
