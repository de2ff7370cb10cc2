"""The convex solids that hands and objects are made of."""

import math
from collections.abc import Sequence
from itertools import product
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field

from ..description import Section
from ..interfaces import Floats
from .rotations import moved, pose_of, transform

Length = Annotated[float, Field(ge=0.002, le=0.5)]
Mass = Annotated[float, Field(ge=0.001, le=5)]
Friction = Annotated[float, Field(ge=0, le=3)]
Vector = Annotated[list[float], Field(min_length=3, max_length=3)]
Pose = Annotated[list[float], Field(min_length=6, max_length=6)]  # as `transform` takes it

_RING = [(math.cos(angle), math.sin(angle)) for angle in np.arange(24) * math.tau / 24]
_BALL = np.array(
    [
        (math.cos(latitude) * x, math.cos(latitude) * y, math.sin(latitude))
        for latitude in (np.arange(12) - 5.5) * math.pi / 12
        for x, y in _RING
    ]
)


class Shape(Section):
    """A cylinder or a capsule lies along its own z axis."""

    kind: Literal["box", "cylinder", "ball", "capsule", "hull"]
    size_m: Vector  # over all, along its own axes
    pose: Pose = Field(default=[0.0] * 6)
    corners_m: list[Vector] = Field(default=[])  # of a hull

    @classmethod
    def hull(cls, corners_m: Floats) -> Self:
        size_m = np.ptp(corners_m, axis=0).round(5).tolist()
        return cls(kind="hull", size_m=size_m, corners_m=corners_m.round(5).tolist())

    def placed(self, matrix: Floats) -> Self:
        return self.changed(pose=pose_of(matrix @ transform(self.pose)))

    def points(self) -> Floats:
        """Their convex hull is the shape, or near it."""
        half = np.divide(self.size_m, 2)
        match self.kind:
            case "box":
                own = half * list(product((-1, 1), repeat=3))
            case "cylinder":
                own = half * [(x, y, z) for x, y in _RING for z in (-1, 1)]
            case "ball" | "capsule":
                own = half[0] * _BALL + np.sign(_BALL) * [0, 0, half[2] - half[0]]
            case "hull":
                own = np.array(self.corners_m)
        return moved(own, transform(self.pose))


def points_of(shapes: Sequence[Shape]) -> Floats:
    return np.vstack([np.empty((0, 3)), *(shape.points() for shape in shapes)])
