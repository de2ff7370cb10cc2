"""`gym:ID`: any Gymnasium environment with discrete actions, as a Problem."""

import math
from collections.abc import Sequence
from contextlib import closing
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.random import Generator

from ...controller.bounds import BoundsGuard
from ...controller.errors import BadInput
from ...controller.interfaces import (
    INDEX,
    Channel,
    Floats,
    Outcome,
    Plant,
    Sample,
    Spec,
    Task,
    Verdict,
)
from ...controller.loop import Episode
from ...policies.learner import Transitions
from ...policies.neural.convnet import SMALLEST_SIDE
from ...policies.observers import MOST_PIXELS, DirectObserver
from ...sim.gym import GymPlant
from ..extras import require_extra
from ..problem import Problem, Purpose, Recipe
from ..rollouts import LoopRollouts, Rollouts, Trial
from . import recipes as gym_recipes

MOST_STEPS = 1000  # in an episode, for an environment that sets no limit
MOST_GAME_STEPS = 27_000  # the same for one with images: half an hour of an Atari game
MOST_VALUES = 4096  # in an observation


def _parts(space: spaces.Space[Any]) -> list[tuple[Any, ...]]:
    """The unit, bounds and shape of each channel."""
    match space:
        case spaces.Discrete() if space.n <= MOST_VALUES:
            return [(INDEX, (float(space.start), float(space.start + space.n - 1)))]
        case spaces.Tuple() if all(isinstance(each, spaces.Discrete) for each in space):
            return [channel for each in space for channel in _parts(each)]
        case spaces.Box() if _is_image(space):
            return [("", None, space.shape)]
        case spaces.Box() if math.prod(space.shape) <= MOST_VALUES:
            return [("",)] * math.prod(space.shape)
    raise BadInput(
        f"the observation space {space} is not supported. It must be a Box or a Discrete of at "
        f"most {MOST_VALUES} values, a Tuple of Discretes, or a grey or RGB image of bytes with at "
        f"most {MOST_PIXELS:,} pixels."
    )


def _is_image(space: spaces.Box) -> bool:
    sides, colours = space.shape[:2], space.shape[2:]
    fits = len(sides) == 2 and min(sides) >= SMALLEST_SIDE and math.prod(sides) <= MOST_PIXELS
    return space.dtype == np.uint8 and fits and colours in ((), (1,), (3,))


class GymTask(Task):
    """An episode succeeds if its return reaches the environment's threshold."""

    def __init__(self, threshold: float, steps: float | None) -> None:
        self._threshold, self._steps = threshold, steps or math.inf

    def ready(self, sample: Sample) -> bool:
        return True

    def reset(self, sample: Sample) -> None:
        self._earned = 0.0

    def judge(self, sample: Sample, limited: bool) -> Verdict:
        assert sample.verdict
        reward, outcome, _, terminated, _ = sample.verdict
        self._earned += reward
        if outcome and self._earned < self._threshold:
            return Verdict(
                reward, Outcome.FAILED, f"the return was only {self._earned:g}", terminated
            )
        return Verdict(
            reward, Outcome.COMPLETED if sample.tick >= self._steps else outcome, final=terminated
        )


class GymRollouts(Rollouts):
    """A vector environment spends a step on each reset. That step is invalid."""

    def __init__(
        self, envs: gymnasium.vector.VectorEnv[Any, Any, Any], problem: "GymProblem", rng: Generator
    ) -> None:
        self._envs, self._threshold = envs, problem.threshold
        self._observer = DirectObserver(problem.spec)
        self._earned, self._resetting = np.zeros(envs.num_envs), np.zeros(envs.num_envs, np.bool_)
        self.observations = self._observe(envs.reset(seed=int(rng.integers(2**62)))[0])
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
        rows = np.column_stack(seen) if isinstance(seen, tuple) else seen
        return self._observer.spread(np.array(rows, np.float64).reshape(self._envs.num_envs, -1))


class GymProblem(Problem):
    rig = None
    trains_on: tuple[str, ...] = ("gym",)
    evaluates_on: tuple[str, ...] = ("gym",)

    def __init__(self, name: str) -> None:
        self.name, self._id = name, name.removeprefix("gym:")
        if self._id.startswith("ALE/"):
            require_extra("ale_py", "atari", "An Atari game")
            import ale_py

            ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
        try:
            # By its registered name alone: "module:ID" would let a policy file import code.
            registered = gymnasium.spec(self._id)
            with closing(gymnasium.make(self._id)) as env:
                seen, action = env.observation_space, env.action_space
        except (gymnasium.error.Error, ImportError) as error:
            raise BadInput(f"cannot make the environment {self._id}: {error}") from error
        if not isinstance(action, spaces.Discrete):
            raise BadInput(f"the action space {action} is not supported. It must be Discrete.")
        self._threshold = registered.reward_threshold
        self.threshold = -math.inf if self._threshold is None else self._threshold
        self.has_success = self._threshold is not None
        self._actions = np.arange(action.start, action.start + action.n, dtype=np.float64)[None]
        measured = (Channel(f"observation{i}", *each) for i, each in enumerate(_parts(seen)))
        self.spec = Spec(name, tuple(measured), (Channel("action", *_parts(action)[0]),), 1.0)
        self._sees_images = bool(self.spec.measured[0].shape)
        self._limit = registered.max_episode_steps or (
            MOST_GAME_STEPS if self._sees_images else MOST_STEPS
        )

    def task(self, seconds: float | None = None, rng: Generator | None = None) -> GymTask:
        return GymTask(self.threshold, seconds)

    def guard(self) -> BoundsGuard:
        return BoundsGuard(self.spec)

    def plant(self, on: str, purpose: Purpose, rng: Generator, gui: bool = False) -> Plant:
        env = gymnasium.make(self._id, self._limit)
        return GymPlant(env, self.spec, rng)

    def rollouts(self, on: str, purpose: Purpose, rng: Generator, lanes: int) -> Rollouts:
        if self._sees_images:  # each lane needs an observer of its own, to stack its frames
            plants = [self.plant(on, purpose, rng) for _ in range(lanes)]
            return LoopRollouts(plants, self.task, self.guard)
        envs = gymnasium.make_vec(self._id, lanes, max_episode_steps=self._limit)
        return GymRollouts(envs, self, rng)

    def recipe(self, agent: str, on: str) -> Recipe:
        seen, rewards = self._survey()
        return gym_recipes.recipe(agent, self.spec, self._actions, seen, rewards, self._threshold)

    def summarise(self, episodes: Sequence[Episode]) -> dict[str, float | None]:
        return {"threshold": self._threshold}

    def _survey(self) -> tuple[Floats, Floats]:
        """The observations and rewards that random actions meet, which set the scales."""
        rng, lanes = Purpose.TUNING.rng(0), 2 if self._sees_images else 16
        with closing(self.rollouts("gym", Purpose.TUNING, rng, lanes)) as rollouts:
            steps = [rollouts.step(rng.choice(self._actions.T, lanes)) for _ in range(200)]
        return np.vstack([s.after for s in steps]), np.hstack([s.reward[~s.invalid] for s in steps])
