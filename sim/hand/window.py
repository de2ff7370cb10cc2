"""A hand in PyBullet's window, as it moves."""

import time
from functools import partial

from ...controller.hand.file import Hand
from ...controller.interfaces import Floats
from ..engine import connect, pybullet
from .stage import PITCH_DEG, YAW_DEG, Stage
from .world import World

FRAME_S = 1 / 40


class Window:
    """A PyBullet of its own, whose stage follows the world."""

    def __init__(self, hand: Hand, world: World) -> None:
        self._client = client = connect(gui=True)
        switch = partial(pybullet.configureDebugVisualizer, physicsClientId=client)
        switch(pybullet.COV_ENABLE_SHADOWS, False)
        switch(pybullet.COV_ENABLE_RENDERING, False)  # or each new body would wait for a frame
        self._world, self._stage = world, Stage(hand, client)
        switch(pybullet.COV_ENABLE_RENDERING, True)
        self._unshown_s = self._due_s = 0.0
        world.after_step = self._follow
        distance_m = 1.8 * self._stage.radius_m
        pybullet.resetDebugVisualizerCamera(distance_m, YAW_DEG, PITCH_DEG, hand.home, client)

    def show(self, goal: Floats) -> None:
        self._stage.show_goal(goal[:3].tolist(), goal[3:].tolist())

    def close(self) -> None:
        if pybullet.isConnected(self._client):
            pybullet.disconnect(self._client)

    def _follow(self) -> None:
        """It takes its time, or a period would be one jump."""
        world = self._world
        self._unshown_s += world.step_s
        if self._unshown_s > FRAME_S - 1e-9:
            time.sleep(max(0.0, self._due_s - time.perf_counter()))
            self._due_s, self._unshown_s = time.perf_counter() + 0.9 * self._unshown_s, 0.0
            self._stage.show(*world.where(), world.body.angles(), world.contacts()[0])
