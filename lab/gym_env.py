"""Our tasks as Gymnasium environments, over any plant, with the guard still in the way."""

from contextlib import ExitStack
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from ..controller.interfaces import Plant
from ..controller.loop import Episode
from ..hardware.plant import SerialPlant
from ..policies.neural.network import Singles
from ..policies.observers import observer_for
from .hand.problems import HandProblem
from .pendulum.bring_up.settle import HandsOff
from .pendulum.problems import CartPoleProblem
from .plants import Operator, open_plant
from .problem import Purpose
from .registry import Apparatus, find_problem


class PoleboxEnv(gymnasium.Env[Singles, Any]):
    """Observations and discrete actions are those that our own network gets.

    A real rig moves only with `yes=True`. After a fault there, `reset` raises unless it is given
    `options={"clear_fault": True}`. With `practice=True`, episodes are those that our learners
    train on, and not the task's own.
    """

    def __init__(
        self,
        task: str,
        on: str | None = None,
        rig: Apparatus = None,
        continuous: bool = False,
        practice: bool = False,
        yes: bool = False,
    ) -> None:
        problem = find_problem(task, rig)
        assert isinstance(problem, CartPoleProblem | HandProblem)
        self._problem, self._on, self._practice = problem, on or problem.trains_on[0], practice
        self._operator = Operator(print, lambda _: yes)
        self._inputs, self._actions = problem.network_view()
        self._observer = observer_for(self._problem.spec)
        limits = self._inputs.limits.astype(np.float32)
        self.observation_space = spaces.Box(-limits, limits)
        factors, choices = self._actions.shape
        if continuous:
            pairs = zip(problem.spec.command, self._actions, strict=True)
            low, high = np.array([c.bounds or row[[0, -1]] for c, row in pairs], np.float32).T
            self.action_space = spaces.Box(low, high)
        elif factors == 1:
            self.action_space = spaces.Discrete(choices)
        else:
            self.action_space = spaces.MultiDiscrete([choices] * factors)
        self._opened = ExitStack()
        self._episode: Episode | None = None
        self._plant: Plant | None = None
        self._plant_rng = np.random.default_rng()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Singles, dict[str, Any]]:
        super().reset(seed=seed)
        self._end_episode()
        purpose = Purpose.PRACTICE if self._practice else Purpose.EVALUATION
        dealt = purpose.rng(int(self.np_random.integers(2**63)))
        self._plant_rng.bit_generator.state = dealt.bit_generator.state
        if self._plant is None:
            opening = open_plant(self._problem, self._on, purpose, self._plant_rng, self._operator)
            self._plant = self._opened.enter_context(opening)
        elif (
            options
            and options.get("clear_fault")
            and isinstance(self._plant, SerialPlant | HandsOff)
        ):
            self._plant.connect()
        problem, rng = self._problem, self._plant_rng
        task = problem.practice_task(rng) if self._practice else problem.task(rng=rng)
        self._episode = Episode(self._plant, task, self._problem.guard()).__enter__()
        self._observer.reset()
        previous = np.zeros(len(self._actions))
        return self._inputs(self._observer.observe(self._episode.sample.seen, previous)), {}

    def step(self, action: Any) -> tuple[Singles, float, bool, bool, dict[str, Any]]:
        episode = self._episode
        if episode is None:
            raise gymnasium.error.ResetNeeded("call reset before step")
        try:
            command = self._command(action)
            reward = episode.step(command)
        except BaseException:
            self._end_episode()
            raise
        seen = self._inputs(self._observer.observe(episode.sample.seen, np.nan_to_num(command)))
        if episode.outcome is None:
            return seen, reward, False, False, {}
        info = {
            "outcome": episode.outcome,
            "reason": episode.reason,
            "is_success": episode.completed,
            **episode.figures,
        }
        terminated = episode.lost and episode.sample.final
        return seen, reward, terminated, not terminated, info

    def close(self) -> None:
        self._end_episode()
        self._opened.close()
        self._plant = None

    def _command(self, action: Any) -> Any:
        if isinstance(self.action_space, spaces.Box):
            return np.asarray(action, np.float64)
        if action not in self.action_space:  # or -1 would be full drive
            raise ValueError(f"{action!r} is not in {self.action_space}")
        return self._actions[np.arange(len(self._actions)), action]

    def _end_episode(self) -> None:
        if self._episode:
            self._episode.__exit__()
        self._episode = None
