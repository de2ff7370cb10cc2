"""The hand in PyBullet, built from a hand file, as a Plant."""

import math
import time
from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from ...controller.hand.file import Hand
from ...controller.hand.rotations import turned
from ...controller.hand.sensing import FINGERS, JOINTS
from ...controller.interfaces import Floats, Plant, Sample
from ..engine import connect, pybullet
from .body import build_hand
from .window import Window

_JOINTS = list(range(len(JOINTS)))
_START_RAD = 0.1  # how far from rest a joint may begin
_SETTLING_S = 0.05
# Where these stand in one of PyBullet's contact points.
_OTHER_LINK, _DISTANCE, _FORCE = 4, 8, 9


class HandPlant(Plant):
    """With `varied`, an episode has a cube from the file's spread, and up to twice its latency."""

    def __init__(self, hand: Hand, rng: Generator, varied: bool = True, gui: bool = False) -> None:
        self.spec, self._hand, self._rng = hand.spec, hand, rng
        self._varied, self._client, self._connected = varied, connect(gui), True
        self._step_s = 1 / hand.simulation.rate_hz
        self._gains = [hand.motors.bandwidth_rad_s * self._step_s] * len(JOINTS)
        self._running = False
        self._build_world()
        self._body = build_hand(hand, self._client)
        self._cubes: dict[int, int] = {}  # shapes by size, since PyBullet never frees one
        self._cube: int | None = None
        self._window = Window(self._client, hand, self._body) if gui else None

    def start(self, ready: Callable[[Sample], bool]) -> Sample:
        hand, rng, s = self._hand, self._rng, self._hand.spread
        spread = np.array([s.cube_mass, s.cube_friction, s.cube_size, 1.0]) * self._varied
        mass, friction, size, latency = rng.uniform(1 - spread, 1 + spread)
        self._late_steps = round(latency * hand.control.latency_s / self._step_s)
        jitter = rng.uniform(-_START_RAD, _START_RAD, len(JOINTS))
        self._targets = (hand.rest + jitter).clip(hand.low, hand.high)
        for joint, angle in enumerate(self._targets):
            pybullet.resetJointState(self._body, joint, angle, 0.0, self._client)
        self._place_cube(mass, friction, size)
        self._drive(hand.limits.max_torque_n_m)
        self._advance(round(_SETTLING_S / self._step_s))
        self._running, self._tick, self._command = True, 0, np.zeros(len(self.spec.command))
        return self._sample()

    def submit(self, command: Floats) -> None:
        if not self._running:
            raise RuntimeError("the plant is stopped; start an episode first")
        self._command = command.copy()

    def collect(self) -> Sample:
        self._advance(self._late_steps)
        self._targets = self._targets + self._command[:-1] * self.spec.period_s
        self._drive(self._command[-1])
        self._advance(self._hand.substeps - self._late_steps)
        self._tick += 1
        return self._sample()

    def show(self, setpoint: Floats) -> None:
        if self._window:
            self._window.show(setpoint)

    def stop(self) -> None:
        self._running = False

    def close(self) -> None:
        self.stop()
        if self._connected and pybullet.isConnected(self._client):
            pybullet.disconnect(self._client)
        self._connected = False

    def _drive(self, torque_n_m: float) -> None:
        pybullet.setJointMotorControlArray(
            self._body,
            _JOINTS,
            pybullet.POSITION_CONTROL,
            targetPositions=self._targets.tolist(),
            positionGains=self._gains,
            forces=[min(max(0.0, torque_n_m), self._hand.motors.stall_torque_n_m)] * len(JOINTS),
            physicsClientId=self._client,
        )

    def _advance(self, steps: int) -> None:
        # One by one: PyBullet's own numSubSteps multiplies the motors' torque.
        for _ in range(steps):
            pybullet.stepSimulation(self._client)
            if self._window and self._cube is not None:
                self._window.follow(self._cube)

    def _sample(self) -> Sample:
        client, noise, draws = self._client, self._hand.noise, self._rng.standard_normal(18)
        position, orientation = pybullet.getBasePositionAndOrientation(self._cube, client)
        angles = [state[0] for state in pybullet.getJointStates(self._body, _JOINTS, client)]
        touch, deepest_m = np.zeros(FINGERS), 0.0
        for point in pybullet.getContactPoints(self._cube, physicsClientId=client):
            deepest_m = max(deepest_m, -point[_DISTANCE])
            if point[_OTHER_LINK] >= 0 and point[_FORCE] > 0:
                touch[point[_OTHER_LINK] // 3] = 1
        measured = (
            position + noise.position_m * draws[:3],
            turned(np.array(orientation), noise.orientation_rad * draws[3:6]),
            angles + noise.joint_rad * draws[6:],
            self._targets,
            touch,
        )
        return Sample(
            self._tick,
            self._tick * self.spec.period_s,
            time.perf_counter(),
            np.concatenate(measured),
            self._command.copy(),
            audit={"penetration_m": deepest_m},
        )

    def _build_world(self) -> None:
        pybullet.setGravity(0, 0, -9.81, self._client)
        pybullet.setPhysicsEngineParameter(
            fixedTimeStep=self._step_s,
            numSolverIterations=self._hand.simulation.solver_iterations,
            contactERP=0.3,
            deterministicOverlappingPairs=1,
            physicsClientId=self._client,
        )

    def _place_cube(self, mass: float, friction: float, size: float) -> None:
        """Each is a multiple of the file's value."""
        cube, client, rng = self._hand.cube, self._client, self._rng
        permille = round(1000 * size)
        half_m = cube.edge_m * permille / 2000
        if permille not in self._cubes:
            self._cubes[permille] = pybullet.createCollisionShape(
                pybullet.GEOM_BOX, halfExtents=[half_m] * 3, physicsClientId=client
            )
        if self._cube is not None:
            pybullet.removeBody(self._cube, client)
        self._cube = pybullet.createMultiBody(
            mass * cube.mass_kg,
            self._cubes[permille],
            basePosition=(*rng.uniform(-1, 1, 2) * cube.edge_m / 12, half_m),
            baseOrientation=pybullet.getQuaternionFromEuler((0, 0, rng.uniform(0, math.tau))),
            physicsClientId=client,
        )
        pybullet.changeDynamics(
            self._cube, -1, lateralFriction=friction * cube.friction, physicsClientId=client
        )
