"""What the workflows need to know of a TASK, whatever kind of plant it is set on."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from enum import IntEnum
from typing import Annotated, Any, NamedTuple, Protocol

import numpy as np
from numpy.random import Generator
from pydantic import Field, TypeAdapter, ValidationError

from ..controller.errors import BadInput
from ..controller.hand.file import Hand
from ..controller.interfaces import Guard, Plant, Spec, Task
from ..controller.loop import Episode
from ..controller.maze.file import Maze
from ..controller.pendulum.rig import Rig
from ..policies.file import Validation
from ..policies.learner import Count, Learner, Share
from ..policies.policy import Rule
from .rollouts import Rollouts

Steps = Annotated[int, Field(ge=0, le=10**12)]


class Purpose(IntEnum):
    """Each has random numbers of its own, so no seed evaluates on episodes that training saw."""

    LEARNER = 0
    PRACTICE = 1
    VALIDATION = 2
    EVALUATION = 3
    RUN = 4
    TUNING = 5

    def rng(self, seed: int) -> Generator:
        return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(self.value,)))


@dataclass(frozen=True)
class Budget:
    steps: Steps  # in all
    check_every: Count  # steps between validations
    restart_every: Count  # steps after which a fresh learner takes over
    validation: Annotated[int, Field(ge=1, le=1000)] = 300  # episodes
    enough: Share = 1.0  # training ends early once this share of them succeeds
    target: Share = 0.8  # and has failed if it ends below this share
    least_steps: Steps = 0  # but it does not end before these

    def score(self, check: Validation) -> tuple[float, ...]:
        return check.successes, check.mean_return

    def is_enough(self, check: Validation) -> bool:
        return check.steps >= self.least_steps and check.successes >= self.enough * check.episodes

    def is_reached(self, check: Validation) -> bool:
        return check.successes >= self.target * check.episodes


@dataclass(frozen=True)
class ReturnBudget(Budget):
    """Judges by the mean return, against a threshold if there is one."""

    threshold: float | None = None

    def score(self, check: Validation) -> tuple[float, ...]:
        return (check.mean_return,)

    def is_enough(self, check: Validation) -> bool:
        """So far above the threshold that fresh episodes will be above it too."""
        doubt = 4 * check.return_sd / math.sqrt(check.episodes)
        above = self.threshold is not None and check.mean_return - doubt >= self.threshold
        return above and super().is_enough(check)

    def is_reached(self, check: Validation) -> bool:
        return self.threshold is None or check.mean_return >= self.threshold


class Setup(NamedTuple):
    """What a learner is made from."""

    settings: Any
    steps: int  # that it will get
    rng: Generator
    start: Rule | None  # a trained rule to go on from
    taught: bool = False  # it will imitate a teacher first


class Recipe(NamedTuple):
    """How one agent goes about one problem."""

    settings: Any  # the agent's own dataclass
    budget: Budget
    make: Callable[[Setup], Learner | Rule]  # an agent that needs no practice gives its rule
    # An agent may practise another problem instead, and have its best rule fitted to the real one.
    proxy: "Problem | None" = None
    finish: Callable[[Rule, Generator], Rule] | None = None

    def adjusted(self, changes: Mapping[str, Any]) -> "Recipe":
        """With some fields of the settings or the budget changed. Values may be text."""
        known = asdict(self.settings) | asdict(self.budget)
        for name in changes.keys() - known.keys():
            raise BadInput(f"no setting {name!r}. This agent has {', '.join(known)}.")
        try:
            settings, budget = (
                TypeAdapter(type(part)).validate_python(known | dict(changes))
                for part in (self.settings, self.budget)
            )
        except ValidationError as error:
            first = error.errors()[0]
            raise BadInput(f"{first['loc'][0]} = {first['input']}: {first['msg']}.") from error
        return self._replace(settings=settings, budget=budget)


class Problem(Protocol):
    name: str
    spec: Spec
    trains_on: tuple[str, ...]  # the first is the default
    evaluates_on: tuple[str, ...]
    is_slow: bool = False  # so slow to step that its lanes are worth sharing among processes
    has_success: bool = True  # unlike an environment that has no threshold

    @property
    def rig(self) -> Rig | Hand | Maze | None: ...

    def task(self, seconds: float | None = None, rng: Generator | None = None) -> Task:
        """`rng` draws its goals, if it has any."""

    def guard(self) -> Guard: ...

    def plant(self, on: str, purpose: Purpose, rng: Generator, gui: bool = False) -> Plant:
        """A simulated or emulated plant, which runs as fast as it can."""

    def rollouts(self, on: str, purpose: Purpose, rng: Generator, lanes: int) -> Rollouts: ...

    def recipe(self, agent: str, on: str) -> Recipe: ...

    def summarise(self, episodes: Sequence[Episode]) -> dict[str, float | None]:
        """The task's own figures, over an evaluation."""
