"""The turns and mirrors that leave a hand as it was, found from its skeleton."""

import math
from itertools import product
from typing import NamedTuple

import numpy as np

from ...controller.hand.file import Hand
from ...controller.hand.rotations import about_z, moved, turned
from ...controller.hand.sensing import HandObserver, Seen
from ...controller.hand.shapes import points_of
from ...controller.hand.skeleton import PALM
from ...controller.hand.working_range import working_range
from ...controller.interfaces import Floats, Ints

TOLERANCE = 0.01  # of a finger's length, a radian or a link's mass


class Image(NamedTuple):
    """Space is mirrored in the x axis, if at all, and then turned about the object's start."""

    is_mirrored: bool
    angle_rad: float
    sources: Ints  # for each driven joint, the one whose place it takes
    signs: Floats  # and whether its angle then runs the other way
    fingers: Ints  # the same, for each finger

    def of(self, hand: Hand, seen: Floats) -> Floats:
        """The measurements and the setpoint, as they would be in the image."""
        at, image, flip = Seen.of(hand.spec), seen.copy(), -1 if self.is_mirrored else 1
        space = _space(self.is_mirrored, self.angle_rad)
        middle = (hand.skeleton.low + hand.skeleton.high) / 2
        for part in at.position, at.goal_position:
            image[part] = hand.home + space @ (seen[part] - hand.home)
        for part in at.orientation, at.goal_orientation:
            image[part] = turned((seen[part] * [flip, 1, flip, 1]).tolist(), (0, 0, self.angle_rad))
        for part in at.angles, at.targets:
            image[part] = middle + self.signs * (seen[part] - middle)[self.sources]
        image[at.touch] = seen[at.touch][self.fingers]
        return image

    def observations(self, hand: Hand, observer: HandObserver) -> tuple[Floats, Floats]:
        """Rows at random, and their images. These are linear in them, and enough to say how."""
        size = len(hand.spec.measured) + len(hand.spec.setpoint)
        steps = np.random.default_rng(0).normal(size=(2 * observer.parts.goal.stop, size))
        found = []
        for rows in steps, [self.of(hand, seen) for seen in steps]:
            observer.reset()
            found.append(np.array([observer.observe(seen, np.empty(0)) for seen in rows]))
        return found[0], found[1]


def find_images(hand: Hand, mirrors: bool) -> list[Image]:
    """All but the hand itself. The palm's outline is left out of account."""
    skeleton, count = hand.skeleton, hand.skeleton.fingers
    x_m, y_m, _ = skeleton.bases[0] - hand.home
    found = []
    for is_mirrored, step in product([False, True][: 1 + mirrors], range(count)):
        angle_rad = step * math.tau / count + is_mirrored * 2 * math.atan2(y_m, x_m)
        if (is_mirrored or step) and (image := _match(hand, is_mirrored, angle_rad)):
            found.append(image)
    return found


def _space(is_mirrored: bool, angle_rad: float) -> Floats:
    return about_z(angle_rad) * [1, -1 if is_mirrored else 1, 1]


def _match(hand: Hand, is_mirrored: bool, angle_rad: float) -> Image | None:
    """Each link has to land on one like it, with all joints in the middle of their ranges."""
    skeleton, space = hand.skeleton, _space(is_mirrored, angle_rad)
    length_m, places, axes, sizes = skeleton.finger_length_m, [], [], []
    for link, frame in zip(
        skeleton.links, skeleton.frames((skeleton.low + skeleton.high) / 2), strict=True
    ):
        points = moved(points_of(link.shapes) if link.shapes else np.zeros((1, 3)), frame)
        places.append((np.array([frame[:3, 3], points.mean(axis=0)]) - hand.home) / length_m)
        axes.append(frame[:3, :3] @ link.axis)
        extent = np.linalg.norm(points - points.mean(axis=0), axis=1).max() / length_m
        sizes.append([extent, link.high_rad - link.low_rad, math.log(link.mass_kg)])
    # [link, the link that would land on it]
    aligned = np.array(axes) @ (np.linalg.det(space) * space) @ np.transpose(axes)
    apart = np.abs(np.array(places)[:, None] - np.array(places) @ space.T).max(axis=(2, 3))
    unlike = np.abs(np.array(sizes)[:, None] - sizes).max(axis=2)
    misfit = np.maximum.reduce([apart, unlike, np.arccos(np.abs(aligned).clip(max=1))])
    twins, driven = misfit.argmin(axis=1), skeleton.driven
    if misfit.min(axis=1).max() > TOLERANCE or sorted(twins[driven]) != sorted(driven):
        return None
    fingers = [
        skeleton.links[twins[skeleton.links_of(f)[0]]].finger for f in range(skeleton.fingers)
    ]
    if PALM in fingers:
        return None
    sources = np.array([driven.index(twin) for twin in twins[driven]])
    signs = np.sign(aligned[driven, twins[driven]])
    ends = np.array(working_range(hand)) - (skeleton.low + skeleton.high) / 2
    if np.abs(np.sort(signs * ends[:, sources], axis=0) - ends).max() > hand.stride_rad:
        return None
    return Image(is_mirrored, angle_rad, sources, signs, np.array(fingers))
