"""A Gymnasium environment as a Plant."""

import time
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from numpy.random import Generator

from ..controller.interfaces import Floats, Outcome, Plant, Sample, Spec, Verdict


class GymPlant(Plant):
    def __init__(self, env: gymnasium.Env[Any, Any], spec: Spec, rng: Generator) -> None:
        self.spec, self._env, self._running = spec, env, False
        self._seed: int | None = int(rng.integers(2**63))
        self._dtype = np.uint8 if spec.measured[0].shape else np.float64

    def start(self, ready: Callable[[Sample], bool]) -> Sample:
        self._running, self._tick, self._action = True, 0, 0
        seed, self._seed = self._seed, None  # later episodes go on with the environment's generator
        return self._sample(self._env.reset(seed=seed)[0], None)

    def submit(self, command: Floats) -> None:
        if not self._running:
            raise RuntimeError("the plant is stopped; start an episode first")
        self._action = round(command.item())

    def collect(self) -> Sample:
        seen, reward, terminated, truncated, _ = self._env.step(self._action)
        self._tick += 1
        outcome = Outcome.COMPLETED if terminated or truncated else None
        return self._sample(seen, Verdict(float(reward), outcome, final=bool(terminated)))

    def stop(self) -> None:
        self._running = False

    def close(self) -> None:
        self._env.close()

    def _sample(self, seen: Any, verdict: Verdict | None) -> Sample:
        measured: Any = np.array(seen, self._dtype).ravel()
        applied = np.array([float(self._action)])
        now_s = time.perf_counter()
        return Sample(self._tick, float(self._tick), now_s, measured, applied, verdict=verdict)
