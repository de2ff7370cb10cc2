"""Our tasks as Gymnasium environments, over any plant, with the guard still in the way."""

from contextlib import ExitStack
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, Protocol, cast

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from ..controller.description import Source
from ..controller.errors import BadInput
from ..controller.interfaces import Floats, Observer, Plant, Sample, Watcher
from ..controller.loop import Episode
from ..controller.outputs import numbered, require_writable
from ..controller.recording import Recorder
from ..policies.neural.network import Inputs, Singles
from .lookup import Arguments, Named, find_problem
from .plants import opened
from .problem import Played, Problem, Purpose
from .terminal import Operator, tell


class Adapter:
    """Between a problem's channels and an environment's spaces: the view of our own network."""

    def __init__(self, problem: Problem, continuous: bool) -> None:
        inputs, self._actions, *_ = problem.encoding().network()
        if not isinstance(inputs, Inputs):
            raise BadInput(f"{problem.name} sees images. Use its own environment.")
        self.spec, self.inputs = problem.spec, inputs
        self._rows, self._choices = list(self._actions.T), 0  # for a single factor
        limits, (factors, choices) = inputs.limits.astype(np.float32), self._actions.shape
        self.observation_space = spaces.Box(-limits, limits)
        self.action_space: spaces.Space[Any] = spaces.MultiDiscrete([choices] * factors)
        if continuous:
            pairs = zip(problem.spec.command, self._actions, strict=True)
            low, high = np.array([c.bounds or row[[0, -1]] for c, row in pairs], np.float32).T
            self.action_space = spaces.Box(low, high)
        elif factors == 1:
            self.action_space, self._choices = spaces.Discrete(choices), choices

    def command(self, action: Any) -> Floats:
        if type(action) in (int, np.int64) and 0 <= action < self._choices:
            return cast(
                Floats, self._rows[action]
            )  # the usual case, without Gymnasium's slow check
        if isinstance(self.action_space, spaces.Box):
            return np.array(action, np.float64, ndmin=1)
        if action not in self.action_space:  # or -1 would be full drive
            raise ValueError(f"{action!r} is not in {self.action_space}")
        return np.asarray(self._actions[np.arange(len(self._actions)), action])

    def commands(self, actions: Any, count: int) -> Floats:
        actions = np.reshape(actions, (count, len(self._actions)))
        if isinstance(self.action_space, spaces.Box):
            return np.asarray(actions, np.float64)
        if (
            actions.dtype.kind not in "iu"
            or actions.min() < 0
            or actions.max() >= self._actions.shape[1]
        ):
            raise ValueError(f"not all of these actions are in {self.action_space}")
        return np.asarray(self._actions[np.arange(len(self._actions)), actions])


class Stepped(Protocol):
    """An episode, with what an environment shows of it."""

    observation: Floats
    readings: Floats
    ended: Played | None
    terminated: bool

    @property
    def sample(self) -> Sample: ...
    def step(self, command: Floats) -> float: ...
    def close(self) -> None: ...


class LoopEpisode:
    def __init__(self, episode: Episode, problem: Problem) -> None:
        self._observer: Observer = problem.observer.make(problem.spec)
        self._episode, self._limit = episode.__enter__(), problem.learner_limit()
        self._observe(np.zeros(len(problem.spec.command)))

    @property
    def sample(self) -> Sample:
        return self._episode.sample

    def step(self, command: Floats) -> float:
        reward = self._episode.step(self._limit(self.observation, command))
        self._observe(np.nan_to_num(command) if self._episode.outcome else command)
        return reward

    def close(self) -> None:
        self._episode.__exit__()

    def _observe(self, previous: Floats) -> None:
        self.readings, self.terminated = self.sample.seen, self._episode.terminated
        self.observation: Floats = self._observer.observe(self.readings, previous)
        self.ended: Played | None = self._episode if self._episode.outcome else None


def final_info(ended: Played) -> dict[str, Any]:
    outcome = {"outcome": ended.outcome, "reason": ended.reason, "is_success": ended.completed}
    return outcome | ended.figures


class ModelPolicy(Adapter):
    """A Policy, from a model that was trained on one of our environments.

    The model has Stable-Baselines3's `predict`, or is a function from observation to action.
    """

    def __init__(
        self, model: Any, task: Named, rig: Source = None, continuous: bool | None = None
    ) -> None:
        if continuous is None:
            continuous = isinstance(getattr(model, "action_space", None), spaces.Box)
        problem = find_problem(task, rig)
        super().__init__(problem, continuous)
        self._observer: Observer = problem.observer.make(problem.spec)
        for name in "observation_space", "action_space":
            if (theirs := getattr(model, name, None)) not in (None, getattr(self, name)):
                raise BadInput(
                    f"the model's {name} is {theirs}, and this task's {getattr(self, name)}."
                )
        self._model, self._limit = model, problem.learner_limit()
        self.reset()
        self.act(np.zeros(len(self.spec.measured + self.spec.setpoint)))  # a first call is slow

    def reset(self) -> None:
        self._observer.reset()
        self._previous = np.zeros(len(self.spec.command))

    def act(self, measured: ArrayLike) -> Floats:
        observation = self._observer.observe(measured, self._previous)
        seen, model = self.inputs(observation), self._model
        action = (
            model.predict(seen, deterministic=True)[0] if hasattr(model, "predict") else model(seen)
        )
        self._previous = self.command(action)
        return self._limit(observation, self._previous)


class PoleboxEnv(gymnasium.Env[Singles, Any]):
    """A real rig moves only with `yes=True`.

    After a fault there, `reset` raises unless it is given `options={"clear_fault": True}`. With
    `practice=True`, episodes are those that our learners train on, and not the task's own.
    """

    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012 (Gymnasium shows those as "human")

    def __init__(
        self,
        task: Named,
        on: str | None = None,
        rig: Source = None,
        continuous: bool = False,
        practice: bool = False,
        yes: bool = False,
        render_mode: str | None = None,
        gui: bool = False,
        arg: Arguments = None,
        record: str | Path | None = None,
    ) -> None:
        self._problem = problem = find_problem(task, rig, arg)
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise BadInput(f"render_mode is rgb_array, and not {render_mode!r}.")
        self.render_mode, self._gui = render_mode, gui
        self.metadata = self.metadata | {"render_fps": round(1 / problem.spec.period_s) or 1}
        self._on = on or (self._gui and next(iter(problem.shown_on), None)) or problem.trains_on[0]
        self._practice, self._operator = practice, Operator(tell, lambda _: yes is True)
        self._record = Path(record) if record else None
        if self._record:
            require_writable(self._record)
        self._adapter = Adapter(problem, continuous)
        self.observation_space = self._adapter.observation_space
        self.action_space = self._adapter.action_space
        self._labels = [each.label for each in problem.spec.measured + problem.spec.setpoint]
        self._opened = ExitStack()
        self._episode: Stepped | None = None
        self._plant: Plant | None = None
        self._plant_rng = np.random.default_rng()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Singles, dict[str, Any]]:
        super().reset(seed=seed)
        self._end_episode()
        problem, rng = self._problem, self._plant_rng
        purpose = Purpose.PRACTICE if self._practice else Purpose.EVALUATION
        rng.bit_generator.state = purpose.rng(
            int(self.np_random.integers(2**63))
        ).bit_generator.state
        self._episode = (
            None if self._record or self._gui else problem.quick_episode(self._on, purpose, rng)
        )
        self._episode = self._episode or self._in_the_loop(purpose, options)
        return self._observe(self._episode)

    def _in_the_loop(self, purpose: Purpose, options: dict[str, Any] | None) -> Stepped:
        problem, rng = self._problem, self._plant_rng
        if self._plant is None:
            opening = opened(problem, self._on, purpose, rng, self._operator, self._gui)
            self._plant = self._opened.enter_context(opening)
        elif options and options.get("clear_fault") and hasattr(self._plant, "connect"):
            self._plant.connect()
        task = problem.practice_task(rng) if self._practice else problem.task(None, rng)
        episode = Episode(self._plant, task, problem.guard(), self._recorders())
        return LoopEpisode(episode, problem)

    def step(self, action: Any) -> tuple[Singles, float, bool, bool, dict[str, Any]]:
        episode = self._episode
        if episode is None:
            raise gymnasium.error.ResetNeeded("call reset before step")
        try:
            reward = episode.step(self._adapter.command(action))
        except BaseException:
            self._end_episode()
            raise
        seen, info = self._observe(episode)
        if episode.ended is None:
            return seen, reward, False, False, info
        return (
            seen,
            reward,
            episode.terminated,
            not episode.terminated,
            info | final_info(episode.ended),
        )

    def render(self) -> Any:
        if self.render_mode != "rgb_array" or self._episode is None:
            return None
        return np.asarray(self._problem.draw_frame(self._episode.sample))

    def close(self) -> None:
        self._end_episode()
        self._opened.close()
        self._plant = None

    def _observe(self, episode: Stepped) -> tuple[Singles, dict[str, Any]]:
        info = dict(zip(self._labels, episode.readings.tolist(), strict=True))
        return self._adapter.inputs(episode.observation), info

    def _recorders(self) -> list[Watcher]:
        """Each episode has a file of its own: run.csv, run.1.csv and so on."""
        if not self._record:
            return []
        paths = chain([self._record], numbered(self._record))
        path, about = next(p for p in paths if not p.exists()), self._problem.about()
        return [Recorder(path, self._problem.spec, about | {"on": self._on})]

    def _end_episode(self) -> None:
        if self._episode:
            self._episode.close()
        self._episode = None


def make_vector(
    task: Named, num_envs: int = 1, **options: Any
) -> gymnasium.vector.VectorEnv[Any, Any, Any]:
    """Compiled where the problem can be, and otherwise single environments side by side."""
    problem, on = find_problem(task, options.get("rig"), options.get("arg")), options.get("on")
    if options.keys() <= {"rig", "arg", "on", "continuous", "practice"}:
        purpose = Purpose.PRACTICE if options.get("practice") else Purpose.EVALUATION
        adapter = Adapter(problem, options.get("continuous", False))
        if quick := problem.quick_vector(on or problem.trains_on[0], purpose, adapter, num_envs):
            return cast(gymnasium.vector.VectorEnv[Any, Any, Any], quick)
    return gymnasium.vector.SyncVectorEnv([partial(PoleboxEnv, task, **options)] * num_envs)
