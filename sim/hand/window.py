"""What PyBullet's window adds to a hand: colours on the cube's faces, and the goal."""

import time

import numpy as np

from ...controller.hand.file import Hand
from ...controller.hand.sensing import FACES, JOINTS
from ...controller.interfaces import Floats
from ..engine import pybullet


class Window:
    """None of its bodies collides. A pale cube marks the goal, and a small one repeats it above."""

    def __init__(self, client: int, hand: Hand, body: int) -> None:
        self._client, self._edge_m = client, hand.cube.edge_m
        self._step_s, self._due_s = 1 / hand.simulation.rate_hz, 0.0
        self._skin = self._coloured_cube(1 + hand.spread.cube_size, 1.0)
        self._ghost, self._badge = self._coloured_cube(1.1, 0.25), self._coloured_cube(0.4, 1.0)
        for link in range(-1, len(JOINTS)):
            pybullet.changeVisualShape(
                body, link, rgbaColor=(0.7, 0.7, 0.75, 1), physicsClientId=client
            )
        pybullet.configureDebugVisualizer(pybullet.COV_ENABLE_SHADOWS, 0, physicsClientId=client)
        distance_m = 3 * hand.fingers.base_radius_m
        pybullet.resetDebugVisualizerCamera(distance_m, 40, -30, (0, 0, self._edge_m), client)

    def follow(self, cube: int) -> None:
        """After each step of the physics. It takes its time, or a period would be one jump."""
        time.sleep(max(0.0, self._due_s - time.perf_counter()))
        self._due_s = time.perf_counter() + 0.9 * self._step_s
        pose = pybullet.getBasePositionAndOrientation(cube, self._client)
        pybullet.resetBasePositionAndOrientation(self._skin, *pose, self._client)

    def show(self, goal: Floats) -> None:
        for body, position in (self._ghost, goal[:3]), (self._badge, (0, 0, 2.2 * self._edge_m)):
            pybullet.resetBasePositionAndOrientation(body, position, goal[3:], self._client)

    def _coloured_cube(self, size: float, opacity: float) -> int:
        half_m, count, no_turn = size * self._edge_m / 2, len(FACES), (0, 0, 0, 1)
        plates = [
            pybullet.createVisualShape(
                pybullet.GEOM_BOX,
                halfExtents=half_m * (1 - 0.99 * np.abs(normal)),
                rgbaColor=(*np.divide(colour, 255), opacity),
                physicsClientId=self._client,
            )
            for normal, colour in FACES.items()
        ]
        body: int = pybullet.createMultiBody(
            linkMasses=[0] * count,
            linkCollisionShapeIndices=[-1] * count,
            linkVisualShapeIndices=plates,
            linkPositions=[half_m * np.array(normal) for normal in FACES],
            linkOrientations=[no_turn] * count,
            linkInertialFramePositions=[(0, 0, 0)] * count,
            linkInertialFrameOrientations=[no_turn] * count,
            linkParentIndices=[0] * count,
            linkJointTypes=[pybullet.JOINT_FIXED] * count,
            linkJointAxis=[(0, 0, 1)] * count,
            physicsClientId=self._client,
        )
        return body
