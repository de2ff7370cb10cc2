"""What a rig's encoders, limit switches and link do to readings and commands."""

import math
from typing import NamedTuple, Self

from ...controller.cartpole import State
from ...controller.pendulum.rig import Rig
from ...controller.pure import pure


class Sensors(NamedTuple):
    """A resolution of 0 is an ideal sensor."""

    cart_count_m: float
    pole_count_rad: float
    switch_m: float

    @classmethod
    def of(cls, rig: Rig) -> Self:
        cart, pole = rig.encoders.cart_counts_per_m, rig.encoders.pole_counts_per_rev
        return cls(1 / cart, math.tau / pole, rig.switch_m)


@pure
def sense(sensors: Sensors, state: State) -> tuple[float, float, bool]:
    """The encoders' readings, and whether a limit switch is open."""
    return (
        _quantise(state.x_m, sensors.cart_count_m),
        _quantise(state.theta_rad, sensors.pole_count_rad),
        abs(state.x_m) >= sensors.switch_m,
    )


@pure
def _quantise(value: float, count: float) -> float:
    return math.floor(value / count + 0.5) * count if count else value


@pure
def delayed(
    duties: tuple[float, float, float], latency_s: float, period_s: float
) -> tuple[float, float, float]:
    """Of the last three duties sent, which acts first in this period, which next, and from when.

    The latency may be up to two periods.
    """
    if latency_s <= period_s:
        return duties[1], duties[2], latency_s
    return duties[0], duties[1], latency_s - period_s
