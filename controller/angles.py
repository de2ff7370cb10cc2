"""Angles, whatever turns through them."""

import math

from .pure import pure


@pure
def wrap(angle_rad: float) -> float:
    """The same angle within half a turn of zero."""
    return (angle_rad + math.pi) % math.tau - math.pi
