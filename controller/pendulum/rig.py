"""A cart-pole rig as its file describes it, and the constants that follow from that."""

import math
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from ..cartpole import GRAVITY_M_S2, cartpole_spec
from ..description import Description, Fraction, Section, check, read_table
from ..interfaces import Spec

FORMAT = 1
DEFAULT_RIG = "pendule-pi"
SHIPPED = {path.stem: path for path in sorted(Path(__file__).parent.glob("rigs/*.toml"))}
MAX_COUNTS_S = 40_000  # that a board is rated to count, on each encoder
LEAST_INSET_M = 0.005
NO_CURRENT_LIMIT = 2.0  # times the stall current, which is what a reversal at top speed draws

Sign = Literal[1, -1]
Driver = Literal["in1_in2", "pwm_dir", "dual_pwm"]


class Track(Section):
    length_m: float = Field(gt=0, le=10)
    switch_inset_m: float = Field(default=0.02, ge=LEAST_INSET_M, le=0.5)


class Cart(Section):
    mass_kg: float = Field(ge=0.01, le=50)
    friction_n: float = Field(ge=0)
    stiction_n: float = Field(default=0.0, ge=0)


class Pole(Section):
    mass_kg: float = Field(ge=0.001, le=10)
    length_m: float = Field(ge=0.02, le=5)
    com_m: float = Field(ge=0.005)
    inertia_kg_m2: float = Field(gt=0)
    damping_n_m_s: float = Field(ge=0)
    friction_n_m: float = Field(default=0.0, ge=0)

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if self.com_m > self.length_m:
            raise ValueError(
                f"com_m = {self.com_m:g} lies beyond the tip, at length_m = {self.length_m:g}"
            )
        least, most = self.mass_kg * self.com_m**2, self.mass_kg * self.length_m**2
        if not least * 0.999 <= self.inertia_kg_m2 <= most * 1.001:
            raise ValueError(
                f"inertia_kg_m2 = {self.inertia_kg_m2:g} is impossible: about the pivot it lies "
                f"between mass_kg * com_m^2 = {least:.4g} and mass_kg * length_m^2 = {most:.4g}"
            )
        critical = 2 * math.sqrt(self.inertia_kg_m2 * self.mass_kg * self.com_m * GRAVITY_M_S2)
        if self.damping_n_m_s >= critical:
            raise ValueError(
                f"damping_n_m_s = {self.damping_n_m_s:g} would keep the pole from swinging at "
                f"all; it must be well below {critical:.3g}"
            )
        if self.friction_n_m > (most_n_m := 0.1 * self.mass_kg * self.com_m * GRAVITY_M_S2):
            raise ValueError(
                f"friction_n_m = {self.friction_n_m:g} would hold the pole over 5 degrees from "
                f"hanging; it must be below {most_n_m:.3g}"
            )
        return self


class Motor(Section):
    max_force_n: float = Field(gt=0, le=2000)
    no_load_speed_m_s: float = Field(ge=0.01, le=20)
    rotor_mass_kg: float = Field(default=0.0, ge=0, le=500)
    drop: Fraction = 0.0
    dead_time: Fraction = 0.0
    current_limit: float = Field(default=NO_CURRENT_LIMIT, ge=0.2, le=NO_CURRENT_LIMIT)
    driver: Driver = "in1_in2"
    sign: Sign = 1


class Encoders(Section):
    cart_counts_per_m: float = Field(ge=1000, le=500_000)
    pole_counts_per_rev: int = Field(ge=400, le=100_000)
    cart_sign: Sign = 1
    pole_sign: Sign = 1


class Control(Section):
    period_s: float = Field(ge=0.005, le=0.05)
    latency_s: float = Field(ge=0)

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if not math.isclose(self.period_s * 1000, round(self.period_s * 1000)):
            raise ValueError(f"period_s = {self.period_s:g} is no whole number of milliseconds")
        if self.latency_s > self.period_s:
            raise ValueError(
                f"latency_s = {self.latency_s:g} is longer than period_s = {self.period_s:g}, "
                "so every command would be late"
            )
        return self


class Limits(Section):
    max_duty: float = Field(default=1.0, gt=0, le=1)
    margin_m: float = Field(default=0.005, ge=0)


class Spread(Section):
    """How far the real rig may lie from its file, either way, as a fraction of each value."""

    cart_mass: Fraction = 0.2
    force: Fraction = 0.2
    back_emf: Fraction = 0.2
    friction: Fraction = 0.2
    pole_damping: Fraction = 0.2
    pole_com: Fraction = 0.06
    pole_inertia: Fraction = 0.06


class Rig(Description):
    track: Track
    cart: Cart
    pole: Pole
    motor: Motor
    encoders: Encoders
    control: Control
    limits: Limits = Limits()
    spread: Spread = Spread()
    fitted: dict[str, float] = Field(default={}, exclude=True)  # what `rig setup` last wrote

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if self.dead_band >= self.limits.max_duty:
            raise ValueError(
                f"cart.friction_n = {self.cart.friction_n:g} holds the cart against all that "
                f"motor.max_force_n = {self.motor.max_force_n:g} and its driver give at "
                f"limits.max_duty = {self.limits.max_duty:g}"
            )
        if self.travel_m < 0.1 * self.track.length_m:
            raise ValueError(
                f"track.length_m = {self.track.length_m:g} leaves the cart no room: "
                f"{self.track.length_m / 2 - self.travel_m:.3f} m must stay clear at each end"
            )
        if self.stopping_time_s > 2:
            raise ValueError(
                f"motor.max_force_n = {self.motor.max_force_n:g} is too weak to brake "
                f"{self.mass_kg:g} kg of cart and pole: it would roll on for "
                f"{self.stopping_time_s:.1f} s, and the limit is 2 s"
            )
        return self

    @classmethod
    def load(cls, source: str | Path | None = None) -> Self:
        source = source or DEFAULT_RIG
        return check(cls, read_table("rig", source, SHIPPED, FORMAT), str(source))

    @property
    def spec(self) -> Spec:
        return cartpole_spec(self.control.period_s)

    @property
    def driven_kg(self) -> float:
        """The cart, and the motor's rotor as the belt feels it."""
        return self.cart.mass_kg + self.motor.rotor_mass_kg

    @property
    def mass_kg(self) -> float:
        return self.driven_kg + self.pole.mass_kg

    @property
    def back_emf_n_s_m(self) -> float:
        return self.motor.max_force_n / self.motor.no_load_speed_m_s

    @property
    def dead_band(self) -> float:
        """The duty that friction and the driver use up before the cart gets any."""
        motor = self.motor
        return self.cart.friction_n / motor.max_force_n + motor.drop + motor.dead_time

    @property
    def starting_duty(self) -> float:
        """The duty that moves a cart at rest."""
        return self.dead_band + self.cart.stiction_n / self.motor.max_force_n

    @property
    def top_speed_m_s(self) -> float:
        return self.motor.no_load_speed_m_s * (self.limits.max_duty - self.dead_band)

    @property
    def countable_m_s(self) -> float:
        """The speed at which the cart's encoder gives all that the board can count."""
        return MAX_COUNTS_S / self.encoders.cart_counts_per_m

    @property
    def pendulum_m(self) -> float:
        """The length of the simple pendulum that swings like this pole."""
        return self.pole.inertia_kg_m2 / (self.pole.mass_kg * self.pole.com_m)

    @property
    def natural_rad_s(self) -> float:
        return math.sqrt(GRAVITY_M_S2 / self.pendulum_m)

    @property
    def sway_m(self) -> float:
        """How far a level pole puts the centre of mass of cart and pole from the cart."""
        return self.pole.mass_kg * self.pole.com_m / self.mass_kg

    @property
    def stopping_time_s(self) -> float:
        """Braking distance over speed, for the heaviest cart and weakest brake in the spread."""
        heaviest_kg = self.mass_kg + self.driven_kg * self.spread.cart_mass
        time_s = heaviest_kg / (self.back_emf_n_s_m * (1 - self.spread.back_emf))
        friction = self.cart.friction_n * (1 - self.spread.friction) / self.motor.max_force_n
        return time_s * _overrun(self.motor.drop, self.motor.current_limit, friction)

    @property
    def switch_m(self) -> float:
        """Where the limit switches open, either side of mid-track."""
        return self.track.length_m / 2 - self.track.switch_inset_m

    @property
    def dragged_m(self) -> float:
        """How far a whirling pole drags a braked cart to and fro; the lightest cart furthest."""
        lightest_kg = self.mass_kg - self.driven_kg * self.spread.cart_mass
        sway_m = self.sway_m * (1 + self.spread.pole_com) * self.mass_kg / lightest_kg
        unbraked_m = self.motor.drop * self.motor.no_load_speed_m_s * self.stopping_time_s
        # A cart that nothing brakes goes the whole way from one side of its swing to the other.
        return sway_m + min(sway_m, unbraked_m)

    @property
    def travel_m(self) -> float:
        """How far from mid-track the cart may be made to stop. docs/safety.md derives this."""
        clear_m = max(self.track.switch_inset_m, self.dragged_m) + self.limits.margin_m
        return self.track.length_m / 2 - clear_m


def load_rig(source: str | Path = DEFAULT_RIG) -> Rig:
    """The rig in a file, or the shipped rig of that name."""
    return Rig.load(source)


@cache
def _overrun(drop: float, current_limit: float, friction: float) -> float:
    """How many times as far as by an ideal brake a cart may roll, from the worst of all speeds.

    A driver passes no braking current until the back-EMF exceeds its drop, and none beyond its
    limit. Speeds here are shares of the no-load speed, and forces of the stall force.
    """
    if drop and not friction:
        return math.inf
    speeds = [(n + 0.5) / 100 for n in range(round(100 * (1 - drop)))]
    slopes = (v / (min(max(0.0, v - drop), current_limit) + friction) for v in speeds)
    return max(1.0, *(total / n for n, total in enumerate(accumulate(slopes), 1)))
