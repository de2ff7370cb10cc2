"""What there is to see of a hand, in PyBullet's window or through its camera."""

import math
from collections.abc import Sequence

import numpy as np

from ...controller.hand.file import Hand
from ...controller.hand.shapes import Shape, points_of
from ...controller.hand.skeleton import PALM
from ...controller.interfaces import Floats
from ..engine import pybullet

YAW_DEG, PITCH_DEG = 55.0, -38.0
# Each side of the object has a colour, by its normal in the object's own frame.
SIDES = {
    (1, 0, 0): (0.95, 0.5, 0.1),
    (-1, 0, 0): (0.85, 0.18, 0.18),
    (0, 1, 0): (0.15, 0.45, 0.85),
    (0, -1, 0): (0.2, 0.7, 0.38),
    (0, 0, 1): (1.0, 0.82, 0.16),
    (0, 0, -1): (0.62, 0.38, 0.8),
}
PALM_COLOUR, FINGER_COLOUR, TOUCHING_COLOUR = (
    (0.85, 0.85, 0.87),
    (0.7, 0.72, 0.78),
    (0.3, 0.32, 0.4),
)
HIDDEN = 0, 0, -1e3
BADGE = 0.45  # the size of the object's copy that shows the goal


class Stage:
    """It shows the shapes that collide, and a strut to each finger that stands off the palm.

    None of its bodies collides.
    """

    def __init__(self, hand: Hand, client: int) -> None:
        self._skeleton, self._client = hand.skeleton, client
        skeleton, self.centre = hand.skeleton, np.array(hand.home)
        reached = skeleton.tips(skeleton.poses(64)).reshape(-1, 3) - self.centre
        self.radius_m = float(np.quantile(np.linalg.norm(reached, axis=1), 0.9))
        self.radius_m = max(self.radius_m, 1.6 * hand.rim_m(hand.home), *hand.held.extents_m)
        if fixed := [*(shape.points() for shape in skeleton.palm), *self._struts()]:
            self._body(_triangles(fixed), PALM_COLOUR)
        self._links = {
            i: self._body(_triangles([s.points() for s in link.shapes]), FINGER_COLOUR)
            for i, link in enumerate(skeleton.links)
            if link.shapes
        }
        self._held, self._badge = (self._sides(hand.held.shapes, size) for size in (1, BADGE))
        head = _ball(hand.held.width_m / 10) + np.array([0, 0, 0.9 * max(hand.held.extents_m)])
        pin = np.vstack([head, np.zeros(3)])  # at the goal's position, if the object is not
        self._position: Sequence[float] = hand.home
        self._touch: Sequence[float] = [0.0] * skeleton.fingers
        self._near_m = 0.001 + 4 * hand.noise.position_m
        self._pin = self._body(_triangles([pin]), (0.1, 0.1, 0.1))
        self._move([*self._badge, self._pin], HIDDEN, (0, 0, 0, 1))
        yaw_rad = np.radians(YAW_DEG)
        right = np.array([np.cos(yaw_rad), np.sin(yaw_rad), 0])
        self.badge_at = self.centre + self.radius_m * (0.72 * right + [0, 0, 0.85])

    def show(
        self,
        position: Sequence[float],
        orientation: Sequence[float],
        angles: Sequence[float],
        touch: Sequence[float],
    ) -> None:
        from scipy.spatial.transform import Rotation

        frames = self._skeleton.frames(np.array(angles))
        turns = Rotation.from_matrix(frames[:, :3, :3]).as_quat()
        for i, body in self._links.items():
            self._move([body], frames[i, :3, 3].tolist(), turns[i])
            finger = self._skeleton.links[i].finger
            if finger != PALM and touch[finger] != self._touch[finger]:  # a window is slow at it
                colour = *(TOUCHING_COLOUR if touch[finger] else FINGER_COLOUR), 1
                pybullet.changeVisualShape(body, -1, rgbaColor=colour, physicsClientId=self._client)
        self._move(self._held, position, orientation)
        self._position, self._touch = position, touch

    def show_goal(self, position: Sequence[float], orientation: Sequence[float]) -> None:
        self._move(self._badge, self.badge_at.tolist(), orientation)
        is_elsewhere = math.dist(position, self._position) > self._near_m
        self._move([self._pin], position if is_elsewhere else HIDDEN, (0, 0, 0, 1))

    def _move(self, bodies: list[int], position: Sequence[float], turn: Sequence[float]) -> None:
        for body in bodies:
            pybullet.resetBasePositionAndOrientation(body, position, turn, self._client)

    def _struts(self) -> list[Floats]:
        bases, across_m = self._skeleton.bases, 1.6 * self._skeleton.finger_radius_m
        ball, palm = _ball(across_m), points_of(self._skeleton.palm)
        is_apart = (bases < palm.min(0, initial=np.inf)) | (bases > palm.max(0, initial=-np.inf))
        return [np.vstack([ball + base, ball + bases.mean(0)]) for base in bases[is_apart.any(1)]]

    def _sides(self, shapes: Sequence[Shape], size: float) -> list[int]:
        triangles = size * _triangles([shape.points() for shape in shapes])
        facing = (_normals(triangles) @ np.transpose(list(SIDES)) + 1e-6 * np.arange(6)).argmax(1)
        return [
            self._body(triangles[facing == side], colour)
            for side, colour in enumerate(SIDES.values())
            if side in facing
        ]

    def _body(self, triangles: Floats, colour: Sequence[float]) -> int:
        shape = pybullet.createVisualShape(
            pybullet.GEOM_MESH,
            vertices=triangles.reshape(-1, 3).tolist(),
            indices=list(range(3 * len(triangles))),
            normals=_normals(triangles).repeat(3, axis=0).tolist(),
            rgbaColor=(*colour, 1),
            physicsClientId=self._client,
        )
        return int(pybullet.createMultiBody(0, -1, shape, physicsClientId=self._client))


def _ball(across_m: float) -> Floats:
    return Shape(kind="ball", size_m=[across_m] * 3).points()


def _triangles(clouds: Sequence[Floats]) -> Floats:
    """[triangle, corner, 3] of each cloud's convex hull, anticlockwise from outside."""
    from scipy.spatial import ConvexHull

    found = []
    for points in clouds:
        hull = ConvexHull(points, qhull_options="QJ")
        triangles = points[hull.simplices]
        is_inwards = (_normals(triangles) * hull.equations[:, :3]).sum(axis=1) < 0
        found.append(np.where(is_inwards[:, None, None], triangles[:, ::-1], triangles))
    return np.vstack(found)


def _normals(triangles: Floats) -> Floats:
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    return np.asarray(normals / (np.linalg.norm(normals, axis=1, keepdims=True) + 1e-18))
