"""A hand's links and joints, whatever they were described by.

The frame is the palm's, with z up.
"""

from functools import cached_property
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from ..description import Section
from ..interfaces import Floats
from .rotations import about, transform
from .shapes import Friction, Pose, Shape, Vector, points_of

PALM = -1  # as a link's parent, and as the finger of a link that belongs to none
MOST_LINKS = 64


class Link(Section):
    """A rigid body, and the hinge that carries it."""

    joint: str
    parent: int
    finger: int
    pose: Pose  # in its parent's frame, at an angle of 0
    axis: Vector
    low_rad: float
    high_rad: float
    effort_n_m: float
    speed_rad_s: float
    # Its angle is that of one of the driven joints, times the ratio, plus the offset.
    driver: int
    ratio: float = 1.0
    offset_rad: float = 0.0
    mass_kg: float
    centre_m: Vector  # of its mass
    inertia_kg_m2: Annotated[list[Vector], Field(min_length=3, max_length=3)]  # about that
    shapes: list[Shape]


class Skeleton(Section):
    palm: list[Shape]
    links: list[Link] = Field(min_length=1, max_length=MOST_LINKS)  # each after its parent
    driven: list[int] = Field(min_length=1)  # links, in the order of the commands
    rest_rad: list[float]
    overtravel_rad: float = 0.0  # from the end of a joint's range to its hard stop
    friction: Friction
    palm_friction: Friction

    @model_validator(mode="after")
    def _is_a_tree(self) -> Self:
        links, count = self.links, len(self.driven)
        if not (
            all(PALM <= a.parent < i and 0 <= a.driver < count for i, a in enumerate(links))
            and {a.finger for a in links if a.shapes} - {PALM} == set(range(self.fingers))
            and set(self.driven) <= set(range(len(links)))
            and len(self.rest_rad) == count
        ):
            raise ValueError("links do not fit together")
        return self

    @property
    def fingers(self) -> int:
        return 1 + max(link.finger for link in self.links)

    @property
    def joints(self) -> list[Link]:
        return [self.links[i] for i in self.driven]

    @property
    def low(self) -> Floats:
        return np.array([link.low_rad for link in self.joints])

    @property
    def high(self) -> Floats:
        return np.array([link.high_rad for link in self.joints])

    def links_of(self, finger: int) -> list[int]:
        return [i for i, link in enumerate(self.links) if link.finger == finger]

    def joints_of(self, finger: int) -> list[int]:
        """Their places among the driven ones."""
        return [i for i, link in enumerate(self.joints) if link.finger == finger]

    def frames(self, angles: Floats) -> Floats:
        """[link, ..., 4, 4], for one row of the driven joints' angles or for many."""
        frames = np.tile(np.eye(4), (len(self.links), *angles.shape[:-1], 1, 1))
        for link, frame in zip(self.links, frames, strict=True):
            angle_rad = link.ratio * angles[..., link.driver] + link.offset_rad
            frame[..., :3, :3] = about(link.axis, angle_rad)
            above = np.eye(4) if link.parent == PALM else frames[link.parent]
            frame[:] = above @ transform(link.pose) @ frame
        return frames

    def tips(self, angles: Floats) -> Floats:
        """[finger, ..., 3]"""
        frames = self.frames(angles)
        return np.array([(frames[link] @ [*tip, 1])[..., :3] for link, tip in self._tips])

    @cached_property
    def bases(self) -> Floats:
        """Where each finger's first joint is."""
        frames = self.frames(np.array(self.rest_rad))
        return np.array([frames[self.links_of(f)[0], :3, 3] for f in range(self.fingers)])

    @cached_property
    def finger_radius_m(self) -> float:
        return max(min(s.size_m) / 2 for link, _ in self._tips for s in self.links[link].shapes)

    @cached_property
    def finger_length_m(self) -> float:
        """The furthest that a tip gets from its base."""
        tips = self.tips(self.poses(256))
        return float(np.linalg.norm(tips - self.bases[:, None], axis=-1).max())

    def poses(self, count: int) -> Floats:
        """Angles all over the ranges. They are always the same, and alike for each finger."""
        shares = np.random.default_rng(0).random((MOST_LINKS, count))
        places = [self.joints_of(link.finger).index(i) for i, link in enumerate(self.joints)]
        return np.asarray(self.low + shares[places].T * (self.high - self.low))

    @property
    def _tips(self) -> list[tuple[int, Floats]]:
        """Each finger's last solid link, and the middle of that one's far end."""
        found = []
        for finger in range(self.fingers):
            last = max(i for i in self.links_of(finger) if self.links[i].shapes)
            points = points_of(self.links[last].shapes)
            away = np.linalg.norm(points, axis=1)
            found.append((last, points[away > 0.9 * away.max()].mean(axis=0)))
        return found
