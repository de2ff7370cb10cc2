"""A Gymnasium environment as a Plant."""

import time
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from numpy.random import Generator

from ..controller.forms import Form, flatten
from ..controller.interfaces import Floats, Outcome, Plant, Sample, Spec, Verdict


class GymPlant(Plant):
    def __init__(
        self, env: gymnasium.Env[Any, Any], spec: Spec, form: Form | None, rng: Generator
    ) -> None:
        """Without a Form, its action is one integer."""
        self.spec, self._env, self._form, self._running = spec, env, form, False
        self._seed: int | None = int(rng.integers(2**63))

    def start(self, ready: Callable[[Sample], bool]) -> Sample:
        self._running, self._tick, self._command = True, 0, np.zeros(len(self.spec.command))
        seed, self._seed = self._seed, None  # later episodes go on with the environment's generator
        return self._sample(self._env.reset(seed=seed)[0], None)

    def submit(self, command: Floats) -> None:
        if not self._running:
            raise RuntimeError("the plant is stopped; start an episode first")
        self._command = command.copy()

    def collect(self) -> Sample:
        action = self._form.pack(self._command) if self._form else round(self._command.item())
        seen, reward, terminated, truncated, _ = self._env.step(action)
        self._tick += 1
        outcome = Outcome.COMPLETED if terminated or truncated else None
        return self._sample(seen, Verdict(float(reward), outcome, final=bool(terminated)))

    def stop(self) -> None:
        self._running = False

    def close(self) -> None:
        self._env.close()

    def _sample(self, seen: Any, verdict: Verdict | None) -> Sample:
        is_image = self.spec.measured[0].shape
        measured: Any = np.array(seen, np.uint8).ravel() if is_image else flatten(seen)[0]
        applied, now_s = self._command.copy(), time.perf_counter()
        return Sample(self._tick, float(self._tick), now_s, measured, applied, verdict=verdict)
