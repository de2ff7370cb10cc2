"""Single rotations and poses. scipy's take longer to make than the physics takes to step."""

import math
from collections.abc import Sequence

import numpy as np

from ..interfaces import Floats

Numbers = Sequence[float]


def from_quaternion(xyzw: Numbers) -> tuple[Numbers, Numbers, Numbers]:
    """The rows of its matrix."""
    x, y, z, w = xyzw
    s = 2 / (x * x + y * y + z * z + w * w or 1.0)
    return (
        (1 - s * (y * y + z * z), s * (x * y - z * w), s * (x * z + y * w)),
        (s * (x * y + z * w), 1 - s * (x * x + z * z), s * (y * z - x * w)),
        (s * (x * z - y * w), s * (y * z + x * w), 1 - s * (x * x + y * y)),
    )


def turned(xyzw: Numbers, by: Numbers) -> list[float]:
    """An orientation after a further turn, whose length is its angle, about a fixed axis."""
    (x, y, z), angle = by, math.hypot(*by)
    scale = math.sin(angle / 2) / angle if angle else 0.0
    return _product((scale * x, scale * y, scale * z, math.cos(angle / 2)), xyzw)


def turn_between(start: Numbers, end: Numbers) -> list[float]:
    """The shortest turn that `turned` would need, from one quaternion to another."""
    x, y, z, w = start
    x, y, z, w = _product(end, (-x, -y, -z, w))
    sine = math.hypot(x, y, z)
    scale = math.copysign(2 * math.atan2(sine, abs(w)) / sine, w) if sine else 0.0
    return [scale * x, scale * y, scale * z]


def turn_upright(direction: Numbers) -> list[float]:
    """The shortest turn that points a direction along z."""
    x, y, z = direction
    sine = math.hypot(x, y)
    angle = math.atan2(sine, z)
    return [angle * y / sine, -angle * x / sine, 0.0] if sine else [angle, 0.0, 0.0]


def about(axis: Numbers, angle_rad: float | Floats) -> Floats:
    """The matrix of a turn about a unit vector, or one for each of several angles."""
    cross, angle = np.cross(np.eye(3), axis), np.asarray(angle_rad)[..., None, None]
    return np.asarray(np.eye(3) + np.sin(angle) * cross + (1 - np.cos(angle)) * (cross @ cross))


def about_z(angle_rad: float) -> Floats:
    return about((0, 0, 1), angle_rad)


def transform(pose: Numbers) -> Floats:
    """The 4 by 4 matrix of a pose as a URDF gives it: x, y, z, roll, pitch and yaw."""
    *position, roll, pitch, yaw = pose
    matrix = np.eye(4)
    matrix[:3, :3] = about_z(yaw) @ about((0, 1, 0), pitch) @ about((1, 0, 0), roll)
    matrix[:3, 3] = position
    return matrix


def pose_of(matrix: Floats) -> list[float]:
    yaw = math.atan2(matrix[1, 0], matrix[0, 0])
    rest = about_z(-yaw) @ matrix[:3, :3]
    roll, pitch = math.atan2(-rest[1, 2], rest[1, 1]), math.atan2(-rest[2, 0], rest[0, 0])
    return [round(float(each), 6) for each in (*matrix[:3, 3], roll, pitch, yaw)]


def moved(points: Floats, matrix: Floats) -> Floats:
    return np.asarray(points @ matrix[:3, :3].T + matrix[:3, 3])


def _product(first: Numbers, second: Numbers) -> list[float]:
    (a, b, c, d), (x, y, z, w) = first, second
    return [
        d * x + a * w + b * z - c * y,
        d * y + b * w + c * x - a * z,
        d * z + c * w + a * y - b * x,
        d * w - a * x - b * y - c * z,
    ]
