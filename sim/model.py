"""A simulated Plant from three short methods, for a machine of one's own."""

import time
from abc import abstractmethod
from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from ..controller.interfaces import Floats, Plant, Sample, Spec


class ModelPlant(Plant):
    """It keeps the clock and the promises of a Plant. A subclass keeps the state."""

    def __init__(self, spec: Spec, rng: Generator) -> None:
        self.spec, self.rng, self._running = spec, rng, False

    @abstractmethod
    def reset(self) -> None:
        """Take a new episode's starting state, drawn with `self.rng`."""

    @abstractmethod
    def advance(self, command: Floats) -> None:
        """Let one period pass."""

    @abstractmethod
    def measure(self) -> ArrayLike:
        """What its sensors read, in the order of `spec.measured`."""

    def start(self, ready: Callable[[Sample], bool]) -> Sample:
        self.reset()
        self._running, self._tick, self._command = True, 0, np.zeros(len(self.spec.command))
        return self._sample()

    def submit(self, command: Floats) -> None:
        if not self._running:
            raise RuntimeError("the plant is stopped; start an episode first")
        self._command = command.copy()

    def collect(self) -> Sample:
        self.advance(self._command)
        self._tick += 1
        return self._sample()

    def stop(self) -> None:
        self._running = False

    def _sample(self) -> Sample:
        measured, time_s = (
            np.array(self.measure(), np.float64, ndmin=1),
            self._tick * self.spec.period_s,
        )
        return Sample(self._tick, time_s, time.perf_counter(), measured, self._command.copy())
