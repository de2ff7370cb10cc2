"""A hand as its file describes it, and the geometry that follows from that."""

import math
from itertools import product
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from ..description import Description, Fraction, Section, check, read_table
from ..interfaces import Floats, Spec
from .sensing import FINGERS, hand_spec

FORMAT = 1
DEFAULT_HAND = "claw"
SHIPPED = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}
OVERTRAVEL_RAD = 0.1  # from the end of a joint's range to its hard stop

Length = Annotated[float, Field(ge=0.002, le=0.5)]
Mass = Annotated[float, Field(ge=0.001, le=5)]
Friction = Annotated[float, Field(ge=0, le=3)]
Angle = Annotated[float, Field(ge=-3, le=3)]


class Palm(Section):
    width_m: Length
    thickness_m: Length
    friction: Friction


class Fingers(Section):
    base_radius_m: Length
    radius_m: Length
    lower_length_m: Length
    upper_length_m: Length
    knuckle_mass_kg: Mass
    lower_mass_kg: Mass
    upper_mass_kg: Mass
    inertia_kg_m2: float = Field(ge=1e-8, le=0.1)
    friction: Friction


class Joints(Section):
    sway_rad: float = Field(gt=0, le=1.5)
    lean_min_rad: Angle
    lean_rest_rad: Angle
    lean_max_rad: Angle
    curl_min_rad: Angle
    curl_rest_rad: Angle
    curl_max_rad: Angle

    @model_validator(mode="after")
    def _possible(self) -> Self:
        for joint in "lean", "curl":
            low, rest, high = (getattr(self, f"{joint}_{at}_rad") for at in ("min", "rest", "max"))
            if not low <= rest <= high or low == high:
                raise ValueError(
                    f"{joint}_rest_rad = {rest:g} must lie in a range that rises from "
                    f"{joint}_min_rad = {low:g} to {joint}_max_rad = {high:g}"
                )
        return self


class Motors(Section):
    stall_torque_n_m: float = Field(gt=0, le=20)
    bandwidth_rad_s: float = Field(ge=1, le=200)


class Cube(Section):
    edge_m: Length
    mass_kg: Mass
    friction: Friction


class Control(Section):
    period_s: float = Field(ge=0.02, le=0.3)
    latency_s: float = Field(ge=0)


class Limits(Section):
    max_speed_rad_s: float = Field(default=3.0, gt=0, le=30)
    max_torque_n_m: float = Field(default=0.15, gt=0, le=20)


class Noise(Section):
    """Standard deviations."""

    joint_rad: float = Field(default=0.003, ge=0, le=0.03)
    position_m: float = Field(default=0.0003, ge=0, le=0.005)
    orientation_rad: float = Field(default=0.005, ge=0, le=0.1)


class Spread(Section):
    cube_mass: Fraction = 0.2
    cube_friction: Fraction = 0.2
    cube_size: Fraction = 0.05


class Simulation(Section):
    rate_hz: int = Field(default=120, ge=60, le=2000)
    solver_iterations: int = Field(default=20, ge=5, le=500)


class Hand(Description):
    name: str = Field(default="hand", max_length=200)
    palm: Palm
    fingers: Fingers
    joints: Joints
    motors: Motors
    cube: Cube
    control: Control
    limits: Limits = Limits()
    noise: Noise = Noise()
    spread: Spread = Spread()
    simulation: Simulation = Simulation()

    @model_validator(mode="after")
    def _drivable(self) -> Self:
        period_s, rate_hz = self.control.period_s, self.simulation.rate_hz
        if not math.isclose(period_s * rate_hz, self.substeps):
            raise ValueError(
                f"control.period_s = {period_s:g} is no whole number of steps at "
                f"simulation.rate_hz = {rate_hz}"
            )
        if self.control.latency_s > period_s / 2:
            raise ValueError(
                f"control.latency_s = {self.control.latency_s:g} is over half of "
                f"control.period_s = {period_s:g}"
            )
        if self.motors.bandwidth_rad_s > rate_hz:
            raise ValueError(
                f"motors.bandwidth_rad_s = {self.motors.bandwidth_rad_s:g} is too quick for "
                f"simulation.rate_hz = {rate_hz}"
            )
        return self

    @model_validator(mode="after")
    def _possible(self) -> Self:
        f, edge_m, size = self.fingers, self.cube.edge_m, self.spread.cube_size
        base = f"fingers.base_radius_m = {f.base_radius_m:g}"
        if f.base_radius_m * math.sqrt(2) <= 2 * f.radius_m:
            raise ValueError(
                f"fingers.radius_m = {f.radius_m:g} makes the fingers overlap at {base}"
            )
        if f.base_radius_m - f.radius_m < self.palm.width_m / 2:
            raise ValueError(
                f"{base} roots the fingers inside palm.width_m = {self.palm.width_m:g}"
            )
        if self.palm.width_m < edge_m / 2:
            raise ValueError(
                f"palm.width_m = {self.palm.width_m:g} is too narrow to carry "
                f"cube.edge_m = {edge_m:g}: it must be at least half of that"
            )
        corner_m, gap_m = edge_m * (1 + size) / math.sqrt(2), self._gap_m(self.rest[:3])
        if gap_m < corner_m:
            raise ValueError(
                f"cube.edge_m = {edge_m:g} does not fit between the fingers at rest: its corners "
                f"reach {corner_m:.3f} m from the middle, and they leave {max(0, gap_m):.3f} m"
            )
        bends = np.linspace(self.low[:3], self.high[:3], 9)
        gap_m = min(self._gap_m(np.array([0, *each])) for each in product(*bends.T[1:]))
        if gap_m > edge_m * (1 - size) / 2:
            raise ValueError(
                f"the fingers cannot reach cube.edge_m = {edge_m:g} from {base}: lengthen them, "
                "or widen the joints' ranges"
            )
        return self

    @classmethod
    def load(cls, source: str | Path | None = None) -> Self:
        source = source or DEFAULT_HAND
        return check(cls, read_table("hand", source, SHIPPED, FORMAT), str(source))

    @property
    def spec(self) -> Spec:
        return hand_spec(self.control.period_s)

    @property
    def substeps(self) -> int:
        return round(self.control.period_s * self.simulation.rate_hz)

    @property
    def low(self) -> Floats:
        j = self.joints
        return np.tile([-j.sway_rad, j.lean_min_rad, j.curl_min_rad], FINGERS)

    @property
    def rest(self) -> Floats:
        return np.tile([0.0, self.joints.lean_rest_rad, self.joints.curl_rest_rad], FINGERS)

    @property
    def high(self) -> Floats:
        j = self.joints
        return np.tile([j.sway_rad, j.lean_max_rad, j.curl_max_rad], FINGERS)

    def skeleton(self, angles: Floats) -> Floats:
        """The base, knee and tip of the finger on the x axis, for its sway, lean and curl."""
        f, (sway, lean, curl) = self.fingers, angles
        bends = np.array([lean, lean + curl])
        along = [-np.sin(bends), -math.sin(sway) * np.cos(bends), math.cos(sway) * np.cos(bends)]
        links = np.transpose(along) * [[f.lower_length_m], [f.upper_length_m]]
        return np.cumsum([[f.base_radius_m, 0, -self.palm.thickness_m / 2], *links], axis=0)

    def _gap_m(self, angles: Floats) -> float:
        """From the middle of the palm to the nearest part of a finger at the cube's height."""
        base, knee, tip = self.skeleton(angles)
        x_m, _, z_m = np.vstack([np.linspace(base, knee, 12), np.linspace(knee, tip, 12)]).T
        level = (z_m >= 0) & (z_m <= self.cube.edge_m + self.fingers.radius_m)
        return float(x_m[level].min(initial=math.inf)) - self.fingers.radius_m


def load_hand(source: str | Path = DEFAULT_HAND) -> Hand:
    """The hand in a file, or the shipped hand of that name."""
    return Hand.load(source)
