"""Pictures of a hand from its measurements, by PyBullet's own renderer."""

import math
import weakref

import numpy as np
from numpy.typing import NDArray

from ...controller.hand.file import Hand
from ...controller.hand.sensing import Seen
from ...controller.interfaces import Floats
from ..engine import connect, pybullet
from .stage import PITCH_DEG, YAW_DEG, Stage

SIDE = 360  # pixels
FIELD_DEG = 25.0


class Camera:
    def __init__(self, hand: Hand) -> None:
        self._seen, self._client = Seen.of(hand.spec), connect(gui=False)
        weakref.finalize(self, pybullet.disconnect, self._client)
        self._stage = stage = Stage(hand, self._client)
        distance_m = 1.15 * stage.radius_m / math.tan(math.radians(FIELD_DEG / 2))
        self._view = pybullet.computeViewMatrixFromYawPitchRoll(
            stage.centre, distance_m, YAW_DEG, PITCH_DEG, 0, 2
        )
        self._lens = pybullet.computeProjectionMatrixFOV(
            FIELD_DEG, 1, distance_m / 4, 4 * distance_m
        )

    def picture(self, seen: Floats) -> NDArray[np.uint8]:
        """[row, column, colour]"""
        at, values = self._seen, seen.tolist()
        self._stage.show(*(values[i] for i in (at.position, at.orientation, at.angles, at.touch)))
        if values[at.goal_orientation]:
            self._stage.show_goal(values[at.goal_position], values[at.goal_orientation])
        pixels = pybullet.getCameraImage(
            SIDE,
            SIDE,
            self._view,
            self._lens,
            lightDirection=(0.8, -0.2, 1),
            lightAmbientCoeff=0.6,
            lightDiffuseCoeff=0.45,
            lightSpecularCoeff=0,
            renderer=pybullet.ER_TINY_RENDERER,
            flags=pybullet.ER_NO_SEGMENTATION_MASK,
            physicsClientId=self._client,
        )[2]
        return np.asarray(pixels, np.uint8).reshape(SIDE, SIDE, 4)[..., :3]
