"""What a hand holds. It stands on its own z axis, and its centre is that of its mass."""

import math
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from ..description import Section
from ..errors import BadInput
from .meshes import read_hulls
from .shapes import Friction, Length, Mass, Shape, points_of

_NEEDS = {
    "box": {"size_m"},
    "cylinder": {"diameter_m", "height_m"},
    "ball": {"diameter_m"},
    "mesh": {"file"},
}


class Object(Section):
    shape: Literal["box", "cylinder", "ball", "mesh"]
    size_m: Annotated[list[Length], Field(min_length=3, max_length=3)] | None = None
    diameter_m: Length | None = None
    height_m: Length | None = None
    file: str | None = None
    scale: float = Field(default=1.0, gt=0)  # of a mesh
    mass_kg: Mass
    friction: Friction = 1.0
    hulls: list[Shape] = Field(default=[])  # as read from the file

    @model_validator(mode="after")
    def _has_its_keys(self) -> Self:
        given = {key for keys in _NEEDS.values() for key in keys if getattr(self, key)}
        for key in sorted(given ^ _NEEDS[self.shape]):
            fault = "does not belong" if key in given else "is missing"
            needs = " and ".join(sorted(_NEEDS[self.shape]))
            raise ValueError(f"{key} {fault}: a {self.shape} has {needs}")
        if self.scale != 1 and not self.file:
            raise ValueError("scale is for a mesh alone")
        return self

    def with_hulls(self, folder: Path) -> Self:
        from scipy.spatial import ConvexHull

        path = folder / Path(str(self.file).replace("\\", "/")).expanduser()
        hulls = read_hulls(path, self.scale)
        size_m = np.ptp(np.vstack(hulls), axis=0)
        if size_m.min() < 0.002 or size_m.max() > 0.5:
            raise BadInput(
                f"the mesh {path} measures {' by '.join(f'{each:.3g}' for each in size_m)} m, and "
                "an object from 0.002 to 0.5 m. One in millimetres needs object.scale = 0.001"
            )
        # Each face and the hull's middle make a tetrahedron.
        faces = [h[ConvexHull(h, qhull_options="QJ").simplices] for h in hulls]
        middles = np.vstack([[h.mean(axis=0)] * len(f) for h, f in zip(hulls, faces, strict=True)])
        edges = np.vstack(faces) - middles[:, None]
        volumes = np.abs(np.linalg.det(edges)) + 1e-18
        centre = np.average(middles + edges.sum(axis=1) / 4, axis=0, weights=volumes)
        return self.changed(hulls=[Shape.hull(hull - centre) for hull in hulls])

    @property
    def shapes(self) -> list[Shape]:
        if self.shape == "mesh":
            return self.hulls
        across = self.diameter_m or 0.0
        size_m = self.size_m or [across, across, self.height_m or across]
        return [Shape(kind=self.shape, size_m=size_m)]

    @cached_property
    def extents_m(self) -> list[float]:
        if self.shape != "mesh":
            return self.shapes[0].size_m
        return list(np.ptp(points_of(self.shapes), axis=0).tolist())

    @property
    def width_m(self) -> float:
        return max(self.extents_m[:2])

    @property
    def foot_m(self) -> float:
        """How far it reaches below its centre."""
        if self.shape != "mesh":
            return self.extents_m[2] / 2
        return -float(points_of(self.shapes)[:, 2].min())

    @property
    def radius_m(self) -> float:
        """Of the circle that it sweeps as it spins."""
        return max(math.hypot(x, y) for x, y, _ in points_of(self.shapes))


class Cube(Section):
    edge_m: Length
    mass_kg: Mass
    friction: Friction

    def as_object(self) -> Object:
        size_m = [self.edge_m] * 3
        return Object(shape="box", size_m=size_m, mass_kg=self.mass_kg, friction=self.friction)
