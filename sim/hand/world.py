"""One PyBullet, with a hand and its object in it."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.random import Generator

from ...controller.hand.file import Hand, Start
from ...controller.hand.skeleton import PALM
from ...controller.interfaces import Floats
from ..engine import connect, pybullet
from .body import HandBody
from .models import write_hulls

JITTER_RAD = 0.1  # how far from its start a joint may begin
SETTLING_S, CLOSING_S = 0.05, 0.4
OVERLAP_M = 0.001  # less is a touch
# Where these stand in one of PyBullet's contact points.
BODY, OTHER_BODY, LINK, OTHER_LINK, DISTANCE, FORCE = 1, 2, 3, 4, 8, 9


class World:
    def __init__(self, hand: Hand) -> None:
        self._hand, self.client, self._connected = hand, connect(gui=False), True
        self.step_s = 1 / hand.simulation.rate_hz
        pybullet.setGravity(0, 0, -9.81, self.client)
        pybullet.setPhysicsEngineParameter(
            fixedTimeStep=self.step_s,
            numSolverIterations=hand.simulation.solver_iterations,
            contactERP=0.3,
            useSplitImpulse=0,  # with it, nothing pushes back a joint that has crept past its stop
            deterministicOverlappingPairs=1,
            physicsClientId=self.client,
        )
        with TemporaryDirectory() as folder:
            self.body = HandBody(hand, self.client, Path(folder))
        self._fingers, self._foot_m = hand.skeleton.fingers, hand.held.foot_m
        self._shapes: dict[int, int] = {}  # by size, since PyBullet never frees one
        self.held: int | None = None
        self.after_step: Callable[[], None] | None = None

    def begin(self, start: Start, rng: Generator, varied: bool) -> Floats:
        """Put a new object in the hand, a little off its start. Returns the servos' targets."""
        hand, s, skeleton = self._hand, self._hand.spread, self._hand.skeleton
        spread = np.array([s.cube_mass, s.cube_friction, s.cube_size]) * varied
        mass, friction, size = rng.uniform(1 - spread, 1 + spread)
        self._make_object(mass, friction, size)
        jitter = rng.uniform(-JITTER_RAD, JITTER_RAD, len(start.angles_rad))
        shift = np.append(rng.uniform(-1, 1, 2) * hand.held.width_m / 12, 0)
        upright = pybullet.getQuaternionFromEuler((0, 0, rng.uniform(0, math.tau)))
        standing = np.add(start.position_m or 0, [0, 0, (size - 1) * self._foot_m])
        for share in 1, 0.5, 0:  # as much as leaves the object free
            targets = (start.angles_rad + share * jitter).clip(skeleton.low, skeleton.high)
            self.body.pose(targets.tolist())
            self.place(position := standing + share * shift, upright)
            pybullet.performCollisionDetection(self.client)
            if self.contacts()[1] < OVERLAP_M:
                break
        if start.grip_rad:
            targets = self._close_on(position, upright, targets, np.array(start.grip_rad))
        self.body.drive(targets.tolist(), hand.limits.max_torque_n_m)
        self.advance(round(SETTLING_S / self.step_s))
        return np.asarray(targets)

    def advance(self, steps: int) -> None:
        # One by one: PyBullet's own numSubSteps multiplies the motors' torque.
        for _ in range(steps):
            pybullet.stepSimulation(self.client)
            if self.after_step:
                self.after_step()

    def place(self, position: Floats, orientation: Sequence[float]) -> None:
        pybullet.resetBasePositionAndOrientation(self.held, position, orientation, self.client)

    def where(self) -> tuple[Sequence[float], Sequence[float]]:
        position, orientation = pybullet.getBasePositionAndOrientation(self.held, self.client)
        return position, orientation

    def contacts(self) -> tuple[list[float], float]:
        """1 for each finger that presses on the object, and the deepest overlap with it."""
        touch, deepest_m = [0.0] * self._fingers, 0.0
        for point in pybullet.getContactPoints(self.held, physicsClientId=self.client):
            deepest_m = max(deepest_m, -point[DISTANCE])
            finger = self.body.fingers.get((point[OTHER_BODY], point[OTHER_LINK]), PALM)
            if finger != PALM and point[FORCE] > 0:
                touch[finger] = 1.0
        return touch, deepest_m

    def close(self) -> None:
        if self._connected:
            pybullet.disconnect(self.client)
        self._connected = False

    def _close_on(
        self, position: Floats, orientation: Sequence[float], opened: Floats, grip: Floats
    ) -> Floats:
        """The object is held still for the fingers, as by whoever puts it there."""
        for targets in np.linspace(opened, grip, round(CLOSING_S / self.step_s)):
            angles = np.array(self.body.angles())
            lead = targets - angles
            targets = angles + lead / max(1, np.abs(lead).max() / (self._hand.stride_rad / 2))
            self.body.drive(targets.tolist(), self._hand.limits.max_torque_n_m)
            self.advance(1)
            self.place(position, orientation)
        return np.asarray(targets.clip(self._hand.skeleton.low, self._hand.skeleton.high))

    def _make_object(self, mass: float, friction: float, size: float) -> None:
        """Each is a multiple of the file's value."""
        held, permille = self._hand.held, round(1000 * size)
        if permille not in self._shapes:
            self._shapes[permille] = self._shape(permille / 1000)
        if self.held is not None:
            pybullet.removeBody(self.held, self.client)
        self.held = pybullet.createMultiBody(
            mass * held.mass_kg, self._shapes[permille], physicsClientId=self.client
        )
        pybullet.changeDynamics(
            self.held, -1, lateralFriction=friction * held.friction, physicsClientId=self.client
        )

    def _shape(self, scale: float) -> int:
        held = self._hand.held
        half_m = [scale * each / 2 for each in held.extents_m]
        sizes: dict[str, object]
        with TemporaryDirectory() as folder:
            match held.shape:
                case "box":
                    kind, sizes = pybullet.GEOM_BOX, {"halfExtents": half_m}
                case "ball":
                    kind, sizes = pybullet.GEOM_SPHERE, {"radius": half_m[0]}
                case "cylinder":
                    kind = pybullet.GEOM_CYLINDER
                    sizes = {"radius": half_m[0], "height": 2 * half_m[2]}
                case "mesh":
                    file = write_hulls(held.hulls, Path(folder, "object.obj"))
                    kind, sizes = pybullet.GEOM_MESH, {"fileName": file, "meshScale": [scale] * 3}
            return int(pybullet.createCollisionShape(kind, **sizes, physicsClientId=self.client))
