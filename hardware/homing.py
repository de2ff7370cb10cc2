"""The host's share of homing: it finds where the pole hangs, and holds the rig against its file."""

import math
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..controller.pendulum.rig import Rig
from .device import Device
from .faults import Fault, Tripped
from .pole_fit import PoleFit, fit_pole, pole_scale
from .protocol import SPEED_UNIT, Cue, Flag, Kind, Mode, Report
from .trace import Trace

ENDS = Flag.MIN_OPEN | Flag.MAX_OPEN
OWNER_S = 120.0  # how long to wait for someone to hang or raise the pole
STILL_RAD = 0.03
FALLEN_RAD = 2.6  # homing swings a hanging pole far less, even by counts that are 4 times off
# Lengths that an owner measures are 10% off; the nearest wrong data sheet is 40% off.
COUNTS_AGREE = 1.25


class Survey(NamedTuple):
    """What homing measured, by the counts of the rig file."""

    span_m: float  # between the limit switches
    brake_speed_m_s: float  # from which the cart was left to brake
    stopping_time_s: float  # how far it then rolled, over that speed
    coasts: bool  # it slowed no harder when fast than when slow
    pole_zero: float  # the pole's count when it hangs
    pole: PoleFit

    def applied_to(self, rig: Rig) -> Rig:
        """The rig with this track and this pole's period."""
        length_m = self.span_m + 2 * rig.track.switch_inset_m
        inertia = rig.pole.inertia_kg_m2 * (rig.natural_rad_s / self.pole.natural_rad_s) ** 2
        track = rig.track.model_copy(update={"length_m": length_m})
        pole = rig.pole.model_copy(update={"inertia_kg_m2": inertia})
        return rig.model_copy(update={"track": track, "pole": pole})


def survey(device: Device, rig: Rig, tell: Callable[[str], None]) -> Survey:
    """Find both switches, try the brake, and go to mid-track."""
    tell("Homing. Stand clear: the cart will visit both ends, and brake from full drive.")
    for _ in range(2):
        pole_zero, swing_rad = wait_for_pole(device, rig, tell)
        reports = move(device, rig, pole_zero, swing_rad + FALLEN_RAD)
        if device.report.span:
            break
        tell("The pole had been left standing, and has fallen.")
    else:
        raise Tripped(Fault.WRONG_COUNTS, "the pole's count runs away while the cart creeps")
    trace = Trace.of(reports, rig, pole_zero)
    pole, count_rad = fit_pole([trace], pole_scale([trace])), _count_rad(rig)
    if np.ptp(trace.swing_rad) < 4 * count_rad or pole.misfit > 0.5:
        raise Tripped(Fault.POLE_STUCK)
    per_m, last = rig.encoders.cart_counts_per_m, device.report
    return Survey(
        span_m=last.span / per_m,
        brake_speed_m_s=last.brake_speed * SPEED_UNIT / per_m,
        stopping_time_s=last.brake_ms / 1000,
        coasts=_coasts(trace, rig),
        pole_zero=pole_zero + pole.hanging_rad / count_rad,
        pole=pole,
    )


def _coasts(trace: Trace, rig: Rig) -> bool:
    """It slowed evenly, as by friction alone, and less than its brake should have made it.

    A stop too short to tell by is as good as braked.
    """
    period_s, motor = rig.control.period_s, rig.motor
    speeds = np.abs(np.diff(trace.x_m, append=trace.x_m[-1])) / period_s
    first = int(np.argmax(speeds * (trace.duty == 0))) + 1  # that row may still hold some drive
    rolling = (trace.duty[first:] == 0) & (speeds[first:] > 0)
    rows = min(int(np.argmin(np.append(rolling, False))), math.ceil(0.35 / period_s))
    if rows * period_s < 0.15 or rows < 6:
        return False
    time_s, x_m, swing_rad, *_ = (signal[first : first + rows] for signal in trace)
    # The centre of mass slows by brake * speed + friction, where the speed is the cart's, less
    # what the driver's drop leaves unbraked. This is that, integrated twice.
    braked_m_s = np.maximum(0, speeds[first : first + rows] - motor.drop * motor.no_load_speed_m_s)
    braked_m = (np.cumsum(braked_m_s) - braked_m_s) * period_s
    swept = (np.cumsum(braked_m) - braked_m / 2) * period_s
    terms = np.column_stack([-swept, -(time_s**2) / 2, time_s, np.ones(rows)])
    centre_m = np.sign(x_m[-1] - x_m[0]) * (x_m - rig.sway_m * np.sin(swing_rad))
    brake, friction, *_ = np.linalg.lstsq(terms, centre_m)[0]
    due = (rig.back_emf_n_s_m * braked_m_s[0] + rig.cart.friction_n) / rig.mass_kg
    return bool(brake * braked_m_s[0] < 0.4 * friction and friction < 0.7 * due)


def require_match(found: Survey, rig: Rig) -> None:
    """Refuse a file that describes another rig. Within these bounds the measurements rule."""
    if found.pole.response < 0:
        raise Tripped(Fault.POLE_REVERSED)
    require_counts(found, rig)
    if found.coasts:
        raise Tripped(Fault.WEAK_BRAKE, "it coasts when the drive is 0")
    expected_m = 2 * rig.switch_m
    if abs(found.span_m - expected_m) > rig.track.length_m / 8 + rig.track.switch_inset_m:
        detail = f"found {found.span_m:.2f} m, expected {expected_m:.2f} m"
        raise Tripped(Fault.TRACK_LENGTH, detail)


def require_brake(found: Survey, rig: Rig) -> None:
    if found.stopping_time_s > 1.25 * rig.stopping_time_s + 0.015:
        raise Tripped(Fault.WEAK_BRAKE, describe_stop(found, rig))


def describe_stop(found: Survey, rig: Rig) -> str:
    rolled_mm, expected_mm = (
        1000 * found.brake_speed_m_s * time_s
        for time_s in (found.stopping_time_s, rig.stopping_time_s)
    )
    return (
        f"it rolled {rolled_mm:.0f} mm from {found.brake_speed_m_s:.2f} m/s; "
        f"the rig file allows for {expected_mm:.0f} mm"
    )


def require_counts(found: Survey, rig: Rig) -> None:
    """The pole's swing shows that one count is wrong, and the track's length shows which."""
    response, span = abs(found.pole.response), found.span_m / (2 * rig.switch_m)
    if 1 / COUNTS_AGREE < response < COUNTS_AGREE:
        return
    if abs(math.log(span * response)) < abs(math.log(span)):
        key, factor = "cart_counts_per_m", 1 / response
    else:
        key, factor = "pole_counts_per_rev", response
    raise wrong_counts(rig, key, factor)


def wrong_counts(rig: Rig, key: str, factor: float) -> Tripped:
    given = getattr(rig.encoders, key)
    shown = float(f"{given * factor:.3g}")
    return Tripped(
        Fault.WRONG_COUNTS, f"encoders.{key} is {given:g}, and looks like about {shown:g}"
    )


def wait_for_pole(device: Device, rig: Rig, tell: Callable[[str], None]) -> tuple[float, float]:
    """Until it is still, or swings too little to upset homing. Returns its middle count and swing.

    A pole that is still from the first has no hand on it, and needs watching for only half a swing.
    """
    rows = math.ceil(math.pi / rig.natural_rad_s / rig.control.period_s)
    # Its momentum must be small beside the cart's, for the stop that is measured to be the cart's.
    most_rad = min(1.5, max(0.3, rig.top_speed_m_s / (4 * rig.sway_m * rig.natural_rad_s)))
    counts: deque[int] = deque(maxlen=3 * rows)
    for seen, report in enumerate(device.watch(OWNER_S), 1):
        counts.append(report.pole)
        if seen != rows and seen < 3 * rows:
            continue
        middle, swing_rad = (max(counts) + min(counts)) / 2, np.ptp(counts) / 2 * _count_rad(rig)
        crossings = np.count_nonzero(np.diff(np.greater(counts, middle)))
        if swing_rad <= STILL_RAD or (seen > rows and swing_rad <= most_rad and crossings >= 2):
            return middle, float(swing_rad)
        if seen == 3 * rows:
            tell("Let the pole hang still, and stand clear.")
            device.order(Kind.STOP, bytes([Cue.HANG]))
    raise Tripped(Fault.NOT_READY, "it did not hang still")


def move(device: Device, rig: Rig, pole_zero: float, most_rad: float = math.inf) -> list[Report]:
    """The firmware's share. A cart that is homed only goes back to the middle.

    Stops short, with no span measured, if the pole swings further before both switches.
    """
    device.order(Kind.HOME, round(pole_zero).to_bytes(4, "little", signed=True))
    with device.recording() as reports:
        try:
            for report in device.watch(math.inf):  # the firmware bounds each leg
                if report.mode != Mode.HOMING:
                    break
                if not report.span and abs(report.pole - pole_zero) * _count_rad(rig) > most_rad:
                    device.order(Kind.STOP, bytes([Cue.NONE]))
                    break
        except Tripped as error:
            if error.fault is Fault.NO_SWITCH and device.report.flags & ENDS:
                detail = "the cart did not get off the one that it was left on"
                raise Tripped(Fault.LIMIT_SWITCH, detail) from None
            if error.fault not in (Fault.TRACK_LENGTH, Fault.WEAK_BRAKE):
                raise
            found_m = device.report.span / rig.encoders.cart_counts_per_m
            detail = (
                f"{found_m:.2f} m between the switches leaves no room for this cart and pole; a "
                "longer track or a lighter pole would"
            )
            raise Tripped(error.fault, detail) from None
    return [report for report in reports if report.mode == Mode.HOMING]


def recentre(device: Device, rig: Rig, pole_zero: float, tell: Callable[[str], None]) -> None:
    """Bring a homed cart back to the middle, with time to take a hand away first."""
    tell("Stand clear: the cart will go back to the middle.")
    device.wait(2.0)
    move(device, rig, pole_zero)


def _count_rad(rig: Rig) -> float:
    return math.tau / rig.encoders.pole_counts_per_rev
