"""The hand in PyBullet, as a Plant."""

import time
from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from ...controller.hand.file import Hand
from ...controller.hand.rotations import turned
from ...controller.hand.sensing import Seen
from ...controller.interfaces import Floats, Plant, Sample
from .start import with_start
from .window import Window
from .world import World


class HandPlant(Plant):
    """With `varied`, each object is from the file's spread, and the latency up to double."""

    def __init__(self, hand: Hand, rng: Generator, varied: bool = True, gui: bool = False) -> None:
        self.spec, self._hand, self._rng, self._varied = hand.spec, with_start(hand), rng, varied
        self.world = World(hand)
        self._window = Window(self._hand, self.world) if gui else None
        self._running, self._substeps = False, hand.substeps
        seen, self._noise = Seen.of(hand.spec), np.zeros(len(hand.spec.measured))
        self._noise[seen.position] = hand.noise.position_m
        self._noise[seen.angles] = hand.noise.joint_rad

    def start(self, ready: Callable[[Sample], bool]) -> Sample:
        latency_s = self._hand.control.latency_s * (self._rng.uniform(0, 2) if self._varied else 1)
        self._late_steps = round(latency_s / self.world.step_s)
        self._targets = self.world.begin(self._hand.start, self._rng, self._varied)
        self._running, self._tick, self._command = True, 0, np.zeros(len(self.spec.command))
        return self._sample()

    def submit(self, command: Floats) -> None:
        if not self._running:
            raise RuntimeError("the plant is stopped; start an episode first")
        self._command = command.copy()

    def collect(self) -> Sample:
        self.world.advance(self._late_steps)
        self._targets += self._command[:-1] * self.spec.period_s
        self.world.body.drive(self._targets.tolist(), self._command.item(-1))
        self.world.advance(self._substeps - self._late_steps)
        self._tick += 1
        return self._sample()

    def show(self, setpoint: Floats) -> None:
        if self._window:
            self._window.show(setpoint)

    def stop(self) -> None:
        self._running = False

    def close(self) -> None:
        self.stop()
        self.world.close()
        if self._window:
            self._window.close()
            self._window = None

    def _sample(self) -> Sample:
        (position, orientation), (touch, deepest_m) = self.world.where(), self.world.contacts()
        draws = self._rng.standard_normal(3 + len(self._noise))
        orientation = turned(orientation, (self._hand.noise.orientation_rad * draws[:3]).tolist())
        true = [*position, *orientation, *self.world.body.angles(), *self._targets.tolist(), *touch]
        return Sample(
            self._tick,
            self._tick * self.spec.period_s,
            time.perf_counter(),
            self._noise * draws[3:] + true,
            self._command.copy(),
            audit={"penetration_m": deepest_m},
        )
