"""A rig file's limits, in the integers that the firmware enforces."""

import math

from ..controller.errors import BadInput
from ..controller.pendulum.rig import LEAST_INSET_M, MAX_COUNTS_S, Rig
from .protocol import DRIVERS, FULL_DUTY, SPEED_UNIT, Config

SENSING_MS = 5  # the firmware's speed estimate and its tick trail the cart by this much
MOST_SPIN = 2.6  # times the natural frequency. A pole that just reaches the top has 2 at the bottom
HOMING_M_S = 0.25  # at most: the firmware goes slower on a rig that could not stop from it


def clearance_m(rig: Rig) -> float:
    """From a switch to the travel limit. Homing cannot measure how far beyond it the stop is."""
    return max(0.0, rig.dragged_m - LEAST_INSET_M) + rig.limits.margin_m


def firmware_config(rig: Rig, token: int) -> Config:
    per_m = rig.encoders.cart_counts_per_m
    signs = rig.motor.sign, rig.encoders.cart_sign, rig.encoders.pole_sign
    spin_counts_s = MOST_SPIN * rig.natural_rad_s / math.tau * rig.encoders.pole_counts_per_rev
    if rig.sway_m * per_m > 0xFFFF:
        raise BadInput(f"encoders.cart_counts_per_m = {per_m:g} is too fine for the firmware.")

    def counts(metres: float) -> int:
        return max(1, round(metres * per_m))

    def duty(value: float) -> int:
        return max(1, round(min(value, rig.limits.max_duty) * FULL_DUTY))

    return Config(
        token=token,
        period_ms=round(rig.control.period_s * 1000),
        driver=DRIVERS[rig.motor.driver],
        reversed=sum(1 << bit for bit, sign in enumerate(signs) if sign < 0),
        clearance=counts(clearance_m(rig)),
        search=min(1 << 24, counts(6 * rig.track.length_m)),  # far enough to tell wrong counts
        leave=counts(max(0.05, 2 * rig.track.switch_inset_m)),
        probe=max(2, counts(0.001)),
        sway=round(rig.sway_m * per_m),
        stopping_ms=math.ceil(rig.stopping_time_s * 1000) + SENSING_MS,
        pole_step=round(2**32 / rig.encoders.pole_counts_per_rev),
        max_duty=duty(1),
        stall_duty=duty(1.5 * rig.starting_duty + 0.15),
        thrust=min(0xFFFF, counts(0.064 * rig.motor.max_force_n / rig.mass_kg / SPEED_UNIT)),
        max_speed=round(MAX_COUNTS_S / SPEED_UNIT),
        max_spin=round(min(spin_counts_s / SPEED_UNIT, 0xFFFF)),
        homing_speed=round(min(HOMING_M_S * per_m, MAX_COUNTS_S) / SPEED_UNIT),
    )
