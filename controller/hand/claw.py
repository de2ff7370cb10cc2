"""A hand that needs no URDF: a ring of like fingers around a square palm."""

import math
from functools import cached_property
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from ..description import Section
from .file import MOST_SPEED_RAD_S, Hand
from .shapes import Friction, Length, Mass, Shape
from .skeleton import PALM, Link, Skeleton

OVERTRAVEL_RAD = 0.1

Angle = Annotated[float, Field(ge=-3, le=3)]


class Palm(Section):
    width_m: Length
    thickness_m: Length
    friction: Friction


class Fingers(Section):
    count: int = Field(default=4, ge=2, le=8)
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


class Claw(Hand):
    """Finger 0 stands on the x axis, and the others follow anticlockwise."""

    palm: Palm
    fingers: Fingers
    joints: Joints

    @model_validator(mode="after")
    def _possible(self) -> Self:
        f = self.fingers
        base = f"fingers.base_radius_m = {f.base_radius_m:g}"
        if f.base_radius_m * math.sin(math.pi / f.count) <= f.radius_m:
            raise ValueError(
                f"fingers.radius_m = {f.radius_m:g} makes the fingers overlap at {base}"
            )
        if f.base_radius_m - f.radius_m < self.palm.width_m / 2:
            raise ValueError(
                f"{base} roots the fingers inside palm.width_m = {self.palm.width_m:g}"
            )
        return self

    @cached_property
    def skeleton(self) -> Skeleton:
        f, j, p = self.fingers, self.joints, self.palm
        slab = Shape(
            kind="box",
            size_m=[p.width_m, p.width_m, p.thickness_m],
            pose=[0, 0, -p.thickness_m / 2, 0, 0, 0],
        )
        return Skeleton(
            palm=[slab],
            links=[link for finger in range(f.count) for link in self._links(finger)],
            driven=list(range(3 * f.count)),
            rest_rad=[0, j.lean_rest_rad, j.curl_rest_rad] * f.count,
            overtravel_rad=OVERTRAVEL_RAD,
            friction=f.friction,
            palm_friction=p.friction,
        )

    def _links(self, finger: int) -> list[Link]:
        f, j, yaw_rad = self.fingers, self.joints, finger * math.tau / self.fingers.count
        x_m, y_m = f.base_radius_m * math.cos(yaw_rad), f.base_radius_m * math.sin(yaw_rad)
        base = [x_m, y_m, -self.palm.thickness_m / 2, 0, 0, yaw_rad]
        rows = (
            ("sway", base, -j.sway_rad, j.sway_rad, f.knuckle_mass_kg, 0.0),
            ("lean", _up(0), j.lean_min_rad, j.lean_max_rad, f.lower_mass_kg, f.lower_length_m),
            ("curl", _up(f.lower_length_m), j.curl_min_rad, j.curl_max_rad, f.upper_mass_kg,
             f.upper_length_m),
        )  # fmt: skip
        return [
            Link(
                joint=f"{name}{finger}",
                parent=3 * finger + i - 1 if i else PALM,
                finger=finger,
                pose=pose,
                axis=[0, -1, 0] if i else [1, 0, 0],
                low_rad=low,
                high_rad=high,
                effort_n_m=self.motors.stall_torque_n_m,
                speed_rad_s=MOST_SPEED_RAD_S,
                driver=3 * finger + i,
                mass_kg=mass_kg,
                centre_m=[0, 0, length_m / 2],
                inertia_kg_m2=(f.inertia_kg_m2 * np.eye(3)).tolist(),
                shapes=[self._capsule(length_m)] if length_m else [],
            )
            for i, (name, pose, low, high, mass_kg, length_m) in enumerate(rows)
        ]

    def _capsule(self, length_m: float) -> Shape:
        across_m = 2 * self.fingers.radius_m
        size_m = [across_m, across_m, length_m + across_m]
        return Shape(kind="capsule", size_m=size_m, pose=_up(length_m / 2))


def _up(height_m: float) -> list[float]:
    return [0, 0, height_m, 0, 0, 0]
