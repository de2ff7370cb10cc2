"""A task on a machine, with all that it takes to train for it, run it and report on it."""

import inspect
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import asdict
from enum import IntEnum
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np
from numpy.random import Generator
from pydantic import TypeAdapter, ValidationError

from ..controller.bounds import BoundsGuard
from ..controller.description import Description
from ..controller.errors import BadInput
from ..controller.forms import Form
from ..controller.interfaces import Floats, Guard, Outcome, Plant, Policy, Sample, Spec, Task
from ..controller.recording import Recording
from ..policies.encoding import Encoding
from ..policies.file import TrainedPolicy
from ..policies.generic_encoding import GenericEncoding, actions_for
from ..policies.learner import Learner, Transitions, joined
from ..policies.policy import FrozenPolicy
from ..policies.registry import Part
from ..policies.rule import Rule
from .budget import Budget
from .registry import AGENTS, PROBLEMS, resolve
from .rollouts import Limit, LoopRollouts, Rollouts, unlimited
from .terminal import Operator

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from PIL.Image import Image

    from .live.view import LiveView
    from .report.drawing import Drawing
    from .report.plots import Plots
    from .results import Result, Trained


UNSAVED = "(not saved)"  # stands for an argument that JSON cannot hold


class Purpose(IntEnum):
    """Each has random numbers of its own, so no seed evaluates on episodes that training saw."""

    LEARNER = 0
    PRACTICE = 1
    VALIDATION = 2
    EVALUATION = 3
    RUN = 4
    TUNING = 5
    SURVEY = 6  # steps at random, which set the scales

    def rng(self, seed: int) -> Generator:
        if seed < 0:
            raise BadInput(f"a seed is a whole number from 0 up, and not {seed}.")
        return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(self.value,)))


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

    def tuned(self, settings: Any, budget: Budget) -> "Recipe":
        return self._replace(settings=settings, budget=budget)

    def adjusted(self, changes: Mapping[str, Any]) -> "Recipe":
        """With some fields of the settings or the budget changed. Values may be text."""
        known = asdict(self.settings) | asdict(self.budget)
        if "steps" in changes:  # what lasted the whole training still does
            whole = [n for n in ("least_steps", "restart_every") if known[n] == known["steps"]]
            changes = dict.fromkeys(
                whole * (changes["steps"] not in (0, "0")), changes["steps"]
            ) | dict(changes)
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


class Expected(NamedTuple):
    earned: float
    completed: float


class Played(Protocol):
    """What is kept of an Episode."""

    @property
    def outcome(self) -> Outcome | None: ...
    @property
    def reason(self) -> str: ...
    @property
    def steps(self) -> int: ...
    @property
    def total_reward(self) -> float: ...
    @property
    def figures(self) -> dict[str, float]: ...
    @property
    def completed(self) -> bool: ...


class Opening(NamedTuple):
    """How a plant is to be opened, besides which."""

    tell: Callable[[str], None] = lambda _: None  # speaks to whoever stands at the rig
    gui: bool = False
    imperfect: int | None = None  # the seed of an emulated rig's flaws


class Problem(ABC):
    """A subclass needs `spec`, `plant` and `task`. All else has a default."""

    name: str  # by default, that of its class
    spec: Spec
    # The kind of file that `--rig` names. With one, the class is called with what that holds.
    description: ClassVar[type[Description] | None] = None
    rig: Any = None
    arguments: Mapping[str, Any]  # the others that it was called with

    # Its simulated plants, as `--on` names them. The first is the default.
    trains_on: tuple[str, ...] = ("fast",)
    evaluates_on: tuple[str, ...] = ("fast",)
    emulated_on: tuple[str, ...] = ()  # those that run a rig's firmware, and take --imperfect
    shown_on: tuple[str, ...] = ()  # those that take --gui

    # What a policy for it has around its rule.
    observer = Part("rates")
    limit: Part | None = None
    guards_limit = True  # its guard keeps to that as well, so that practice need not
    form: Form | None = None

    best_agent = "q-lambda"
    levels: int | None = None  # of each command, for a learner to choose among
    practice_s: float | None = None  # short episodes show a learner more starts
    is_slow = False  # so slow to step that its lanes are worth sharing among processes
    most_lanes = 1000  # beyond them, a validation plays several episodes in each
    has_success = True  # unlike an environment that has no threshold
    episodes_to_watch = 100  # for `polebox utilities`

    def __init_subclass__(cls) -> None:
        cls.name = vars(cls).get("name", cls.__name__)

    def __new__(cls, *given: Any, **named: Any) -> Self:
        self, parameters = super().__new__(cls), inspect.signature(cls.__init__).parameters.values()
        keywords = [
            p.name for p in parameters if p.kind is p.POSITIONAL_OR_KEYWORD and p.name != "self"
        ]
        called = dict(zip(keywords, given, strict=False)) | named
        self.arguments = {
            k: v for k, v in called.items() if not (cls.description and k in keywords[:1])
        }
        return self

    def __init__(self, rig: Any = None) -> None:
        self.rig = rig

    @abstractmethod
    def plant(self, on: str, purpose: Purpose, rng: Generator, gui: bool = False) -> Plant:
        """A simulated plant, which runs as fast as it can. `rng` draws its starts."""

    @abstractmethod
    def task(self, seconds: float | None = None, rng: Generator | None = None) -> Task:
        """`rng` draws its goals, if it has any."""

    def guard(self) -> Guard:
        return BoundsGuard(self.spec)

    def connect(self, port: str, tell: Callable[[str], None]) -> Plant:
        """The real machine on a port. Nothing may move before its `start`."""
        raise BadInput(
            f"{port} would lead to a real rig, and the {self.name} task has none. "
            f"Use --on {self.evaluates_on[0]}."
        )

    def emulate(
        self, on: str, purpose: Purpose, rng: Generator, how: Opening
    ) -> AbstractContextManager[Plant]:
        """One of `emulated_on`."""
        return self.plant(on, purpose, rng, how.gui)

    def relayed(self, plant: Plant, live: "LiveView") -> AbstractContextManager[None]:
        """Tells the live page what no episode's samples do: of the link, and of homing."""
        return nullcontext()

    def lasting_task(self, rng: Generator) -> Task:
        """For `run --forever`, which plays one after another."""
        return self.task(None, rng)

    def prepare_to_last(self, plant: Plant) -> Guard:
        """Readies the plant for all of them, and gives their guard."""
        return self.guard()

    def on_board(self, policy: TrainedPolicy) -> tuple[Policy, "Problem"]:
        """What the loop is to run, while the machine's own board runs this policy."""
        raise BadInput(f"--onboard needs a rig's board, and the {self.name} task has none.")

    def export_c(self, policy: TrainedPolicy, folder: Path) -> "Result":
        raise BadInput(f"--c writes a policy for a rig, and the {self.name} task has none.")

    def remade(self, rig: Description | None, **arguments: Any) -> Self:
        """The same on another rig, or with other arguments."""
        other = type(self)(*[rig] * bool(self.description), **{**self.arguments, **arguments})
        other.name = self.name
        return other

    @property
    def based_on(self) -> str | None:
        """The registered task that this is, or is a variant of."""
        rows = {f"polebox.lab.{row}": name for name, row in PROBLEMS.items()}
        paths = (f"{kind.__module__}:{kind.__name__}" for kind in type(self).__mro__)
        return next((rows[path] for path in paths if path in rows), None)

    def about(self) -> dict[str, Any]:
        """What a policy or a recording keeps of it."""
        return {
            "task": self.name,
            "rig": self.rig and self.rig.model_dump(),
            "arguments": json.loads(json.dumps(dict(self.arguments), default=lambda _: UNSAVED)),
            "based_on": self.based_on,
        }

    # Training

    def practice_task(self, rng: Generator) -> Task:
        return self.task(self.practice_s, rng)

    def validation_task(self, rng: Generator) -> Task:
        return self.task(None, rng)

    def rollouts(self, on: str, purpose: Purpose, rng: Generator, lanes: int) -> Rollouts:
        plants = [self.plant(on, purpose, rng) for _ in range(lanes)]
        task = self.practice_task if purpose is Purpose.PRACTICE else self.validation_task
        observer = partial(self.observer.make, self.spec)
        return LoopRollouts(plants, partial(task, rng), self.guard, observer, self.learner_limit())

    def learner_limit(self) -> Limit:
        """What of the policy's limit the guard lacks, so that a learner needs it too."""
        limit: Limit = self.limit.make() if self.limit and not self.guards_limit else unlimited
        return limit

    def expected(self, rule: Rule) -> Expected | None:
        """A rule's return and chance of success, where those can be worked out without playing."""
        return None

    def encoding(self) -> Encoding:
        """By default, scaled by what random commands meet."""
        actions, lanes = (
            actions_for(self.spec, self.levels),
            2 if self.spec.measured[0].shape else 16,
        )
        steps = self.survey(actions, lanes)
        rewards = steps.reward[~steps.invalid]
        encoding = GenericEncoding(self.spec, steps.after, rewards, self.levels)
        news = np.mean(rewards != np.median(rewards)) + np.mean(steps.terminated)
        encoding.is_sparse = bool(news < 0.003)
        return encoding

    def survey(self, actions: Floats, lanes: int) -> Transitions:
        """Some steps at random. Each lane keeps its commands for longer, and so gets further."""
        rng, channels = Purpose.SURVEY.rng(0), np.arange(len(actions))
        renewals, chosen, steps = (
            np.geomspace(1, 0.02, lanes)[:, None],
            np.zeros((lanes, 1), int),
            [],
        )
        with closing(self.rollouts(self.trains_on[0], Purpose.SURVEY, rng, lanes)) as rollouts:
            for step in range(200):
                is_new = rng.random((lanes, len(actions))) < (renewals if step else 1)
                chosen = np.where(is_new, rng.integers(actions.shape[1], size=is_new.shape), chosen)
                steps.append(rollouts.step(actions[channels, chosen]))
        return joined(steps)

    def recipe(self, agent: str, on: str) -> Recipe:
        """The agent's own, which a subclass may tune. Raises Unsuited."""
        if agent not in AGENTS:
            raise BadInput(f"no agent {agent!r}. The agents are {', '.join(AGENTS)}.")
        recipe: Recipe = resolve(AGENTS[agent])(self)
        return recipe

    def policy(self, rule: Rule) -> FrozenPolicy:
        return FrozenPolicy(self.spec, rule, self.observer, self.limit, self.form)

    def require_rule_of(self, policy: FrozenPolicy) -> None:
        """Refuse a policy whose rule would not understand this problem's observations."""
        policy.spec.require(self.spec)
        if policy.observer.kind != self.observer.kind:
            raise BadInput(
                f"the policy has a {policy.observer.kind} observer, and {self.name} a "
                f"{self.observer.kind} one."
            )

    def train_on_rig(
        self, agent: str, on: str, out: Path, operator: Operator, **options: Any
    ) -> "Trained":
        raise BadInput(
            f"the {self.name} task cannot be learned on a rig. Use --on {self.trains_on[0]}."
        )

    # Quicker ways to what our Gymnasium environments do through the loop: see gym_env.py

    def quick_episode(self, on: str, purpose: Purpose, rng: Generator) -> Any:
        return None

    def quick_vector(self, on: str, purpose: Purpose, adapter: Any, count: int) -> Any:
        return None

    # Results

    def play_at_once(
        self, policy: FrozenPolicy, on: str, episodes: int, rng: Generator
    ) -> Iterator[Played] | None:
        """An evaluation's episodes, if there is a quicker way to the same ones than the loop."""
        return None

    def summarise(self, episodes: Sequence[Played]) -> dict[str, float | None]:
        """The task's own figures, over an evaluation."""
        names = dict.fromkeys(name for episode in episodes for name in episode.figures)
        return {
            f"mean_{name}": fmean(each.figures[name] for each in episodes if name in each.figures)
            for name in names
        }

    def plots(self) -> "Plots":
        """How it is drawn, in a report and on the live page."""
        from .report.plots import Plots

        return Plots(self.spec)

    def draw_run(self, recording: Recording) -> "Drawing":
        return self.plots().run(recording)

    def draw_policy(self, policy: TrainedPolicy) -> "Drawing":
        return self.plots().policy(policy)

    def draw_frame(self, sample: Sample) -> "Image":
        """The machine as its sensors see it. By default, their readings."""
        return self.plots().frame(sample)

    def robustness(self, policy: TrainedPolicy, episodes: int, seed: int) -> tuple[Any, "Figure"]:
        """Its success as the machine strays from its description: as data, and drawn."""
        raise BadInput(f"--robustness varies a rig, and the {self.name} task has none.")
