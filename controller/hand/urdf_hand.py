"""A hand file that names a URDF."""

from pathlib import Path
from typing import Any, Self, cast

import numpy as np
from pydantic import Field, model_validator

from ..description import Section
from ..errors import BadInput
from .file import Hand, Limits
from .rigging import Rigging, palm_normal, turned_up
from .shapes import Friction, Vector
from .skeleton import Skeleton
from .urdf import MOST_SIZE_M, read_urdf

SHIPPED = {path.stem: path for path in Path(__file__).parent.glob("*.urdf")}
GRAVITY = 9.81
TORQUE_MARGIN = 1.5


class Model(Section):
    file: str
    joints: list[str] = Field(default=[])
    fingertips: list[str] = Field(default=[])
    rest_rad: dict[str, float] | list[float] = Field(default={})
    up: Vector | None = None
    friction: Friction = 1.0
    palm_friction: Friction = 0.5
    skeleton: Skeleton | None = None  # as read from the file

    @model_validator(mode="before")
    @classmethod
    def _rests_at_angles(cls, table: Any) -> Any:
        rest = table.get("rest_rad", []) if isinstance(table, dict) else []
        angles = list(rest.values()) if isinstance(rest, dict) else rest
        if not isinstance(angles, list) or not all(isinstance(a, int | float) for a in angles):
            raise ValueError("rest_rad takes a list of angles, or a table of them by joint")
        return table

    @model_validator(mode="after")
    def _has_a_way_up(self) -> Self:
        if self.up and not any(self.up):
            raise ValueError(f"up = {self.up} is no direction")
        return self

    def with_skeleton(self, folder: Path) -> Self:
        path = SHIPPED.get(self.file) or folder / Path(self.file.replace("\\", "/")).expanduser()
        rigging = Rigging(read_urdf(path), self.joints, self.fingertips, self.rest_rad)
        skeleton = rigging.skeleton(self.friction, self.palm_friction)
        if (length_m := skeleton.finger_length_m) > MOST_SIZE_M:
            raise BadInput(f"{path} has a finger {length_m:.3g} m long. A URDF is in metres")
        up = self.up or palm_normal(skeleton)
        return self.changed(up=up, skeleton=turned_up(skeleton, up))


class UrdfHand(Hand):
    urdf: Model

    @property
    def skeleton(self) -> Skeleton:
        return cast(Skeleton, self.urdf.skeleton)

    def completed(self, folder: Path) -> Self:
        hand = super().completed(folder)
        if self.urdf.skeleton:
            return hand
        hand = hand.changed(urdf=self.urdf.with_skeleton(folder))
        given = self.limits.model_dump(exclude_unset=True)
        return hand.changed(limits=hand._natural_limits().changed(**given))

    def _natural_limits(self) -> Limits:
        """A finger can lift itself and the object, and its tip crosses half of that in a period."""
        skeleton, length_m = self.skeleton, self.skeleton.finger_length_m
        finger_kg = max(
            sum(skeleton.links[i].mass_kg for i in skeleton.links_of(finger))
            for finger in range(skeleton.fingers)
        )
        torque = TORQUE_MARGIN * GRAVITY * length_m * (self.held.mass_kg + finger_kg / 3)
        speed = self.held.width_m / 2 / length_m / self.control.period_s
        efforts, speeds = np.transpose([(j.effort_n_m, j.speed_rad_s) for j in skeleton.joints])
        torque = min(torque, efforts.max(), self.motors.stall_torque_n_m)
        return Limits(
            max_speed_rad_s=float(f"{min(speed, speeds.min()):.3g}"),
            max_torque_n_m=float(f"{torque:.3g}"),
        )
