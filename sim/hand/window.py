"""A hand in PyBullet's window, as it moves."""

import time

from ...controller.hand.file import Hand
from ...controller.interfaces import Floats
from ..engine import pybullet
from .stage import PITCH_DEG, YAW_DEG, Stage
from .world import World

FRAME_S = 1 / 40


class Window:
    """It shows a stage, in place of the bodies that the world simulates."""

    def __init__(self, hand: Hand, world: World) -> None:
        self._world, self._stage, client = world, Stage(hand, world.client), world.client
        self._unshown_s = self._due_s = 0.0
        world.after_step = self._follow
        pybullet.configureDebugVisualizer(pybullet.COV_ENABLE_SHADOWS, 0, physicsClientId=client)
        distance_m = 1.8 * self._stage.radius_m
        pybullet.resetDebugVisualizerCamera(distance_m, YAW_DEG, PITCH_DEG, hand.home, client)

    def show(self, goal: Floats) -> None:
        self._stage.show_goal(goal[:3].tolist(), goal[3:].tolist())

    def _follow(self) -> None:
        """It takes its time, or a period would be one jump."""
        world = self._world
        self._unshown_s += world.step_s
        if self._unshown_s > FRAME_S - 1e-9:
            time.sleep(max(0.0, self._due_s - time.perf_counter()))
            self._due_s, self._unshown_s = time.perf_counter() + 0.9 * self._unshown_s, 0.0
            self._stage.show(*world.where(), world.body.angles(), world.contacts()[0])
