"""Rollouts straight on Gymnasium's environments. The loop would take longer than most of them."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from numpy.random import Generator

from ...controller.forms import Form, flatten
from ...controller.interfaces import Floats, Spec
from ...policies.learner import Transitions
from ...policies.observers import DirectObserver
from ..rollouts import Rollouts, Trial


class VectorRollouts(Rollouts):
    """A vector environment spends a step on each reset. That step is invalid."""

    def __init__(
        self,
        envs: gymnasium.vector.VectorEnv[Any, Any, Any],
        spec: Spec,
        threshold: float,
        rng: Generator,
    ) -> None:
        self._envs, self._threshold = envs, threshold
        self._observer = DirectObserver(spec)
        self._earned, self._resetting = np.zeros(envs.num_envs), np.zeros(envs.num_envs, np.bool_)
        self.observations = self._observe(envs.reset(seed=int(rng.integers(2**63)))[0])
        self.trials: list[Trial] = []

    def step(self, commands: Floats) -> Transitions:
        seen, rewards, terminated, truncated, _ = self._envs.step(commands[:, 0].astype(np.int64))
        before, self.observations = self.observations, self._observe(seen)
        invalid, self._resetting = self._resetting, terminated | truncated
        self._earned += rewards
        if self._resetting.any():
            returns = self._earned[self._resetting].tolist()
            self.trials += [Trial(each, each >= self._threshold) for each in returns]
            self._earned[self._resetting] = 0
        return Transitions(
            before, commands, rewards, self.observations, terminated, self._resetting, invalid
        )

    def close(self) -> None:
        self._envs.close()

    def _observe(self, seen: Any) -> Floats:
        return self._observer.spread(flatten(seen, self._envs.num_envs))


class EnvRollouts(Rollouts):
    """One environment for each lane."""

    def __init__(
        self,
        envs: Sequence[gymnasium.Env[Any, Any]],
        spec: Spec,
        form: Form | None,
        threshold: float,
        rng: Generator,
    ) -> None:
        self._envs, self._active, self._threshold = envs, dict(enumerate(envs)), threshold
        self._observer, self._form, self._earned = DirectObserver(spec), form, [0.0] * len(envs)
        self._is_row = (shape := envs[0].observation_space.shape) is not None and len(shape) < 2
        self._seen = np.array(
            [flatten(env.reset(seed=int(rng.integers(2**63)))[0])[0] for env in envs]
        )
        self.observations = self._observer.spread(self._seen)
        self.trials: list[Trial] = []

    def step(self, commands: Floats) -> Transitions:
        before, seen, firsts = self.observations, self._seen.copy(), {}
        rewards, (terminated, done, invalid) = (
            np.zeros(len(seen)),
            np.zeros((3, len(seen)), np.bool_),
        )
        actions = (
            list(map(self._form.pack, commands))
            if self._form
            else commands[:, 0].astype(int).tolist()
        )
        for i, env in self._active.items():
            value, reward, has_terminated, is_truncated, _ = env.step(actions[i])
            seen[i], rewards[i] = self._row(value), reward
            self._earned[i] += float(reward)
            if has_terminated or is_truncated:
                terminated[i], done[i], firsts[i] = has_terminated, True, self._row(env.reset()[0])
                self.trials.append(Trial(self._earned[i], self._earned[i] >= self._threshold))
                self._earned[i] = 0.0
        self.observations = after = self._observer.spread(seen)
        if firsts:
            seen = seen.copy()
            for i, row in firsts.items():
                seen[i] = row
            self.observations = self._observer.spread(seen)
        self._seen = seen
        return Transitions(before, commands, rewards, after, terminated, done, invalid)

    def retire(self, lane: int) -> None:
        del self._active[lane]

    def close(self) -> None:
        for env in self._envs:
            env.close()

    def _row(self, value: Any) -> Any:
        return value if self._is_row else flatten(value)[0]
