"""What the loop asks of a plant, a policy, a task and a guard."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .errors import BadInput

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]

INDEX = "index"  # the unit of a channel that counts among discrete choices
NO_SETPOINT: Floats = np.empty(0)


@dataclass(frozen=True)
class Channel:
    name: str
    unit: str
    bounds: tuple[float, float] | None = None
    shape: tuple[int, ...] = ()  # of an image, which is a plant's only measurement and stays bytes

    def __post_init__(self) -> None:
        if self.bounds:  # as a file gives them back
            object.__setattr__(self, "bounds", tuple(map(float, self.bounds)))

    @property
    def choices(self) -> range:
        """The values of an index. Any other channel has none."""
        low, high = self.bounds if self.unit == INDEX and self.bounds else (0, -1)
        return range(round(low), round(high) + 1)

    @property
    def label(self) -> str:
        return f"{self.name}_{self.unit}" if self.unit else self.name

    def __str__(self) -> str:
        extent = self.bounds or self.shape
        return f"{self.label} in {list(extent)}" if extent else self.label


@dataclass(frozen=True)
class Spec:
    """What a plant measures, what it can be told, and how often."""

    kind: str
    measured: tuple[Channel, ...]
    command: tuple[Channel, ...]
    period_s: float
    setpoint: tuple[Channel, ...] = ()  # what a task asks for; a policy gets it after `measured`

    @property
    def tracked(self) -> dict[int, int]:
        """For each setpoint, the next measurement in its unit, if any: both by their places."""
        free, found = list(self.measured), {}
        for i, wanted in enumerate(self.setpoint):
            if match := next((c for c in free if c.unit == wanted.unit and not c.choices), None):
                free.remove(match)
                found[i] = self.measured.index(match)
        return found

    def require(self, plant: "Spec") -> None:
        """Refuse a plant that differs from this, a policy's Spec, naming the difference."""
        for ours, theirs in zip(self._describe(), plant._describe(), strict=True):
            if ours != theirs:
                raise BadInput(
                    f"the policy was made for {ours}, but here it would meet {theirs}. "
                    "Train a policy for this plant."
                )

    def _describe(self) -> tuple[str, ...]:
        return (
            f"a {self.kind} plant",
            f"a period of {self.period_s * 1000:g} ms",
            f"measurements ({', '.join(map(str, self.measured))})",
            f"commands ({', '.join(map(str, self.command))})",
            f"setpoints ({', '.join(map(str, self.setpoint))})",
        )


class Sample(NamedTuple):
    """One reading of a plant: only what real sensors could give."""

    tick: int  # periods since the episode began
    time_s: float  # the same, on the plant's clock
    host_time_s: float  # time.perf_counter() when it reached this process
    measured: Floats
    applied: Floats  # the command in force when it was taken
    fault: str | None = None  # why the plant has stopped itself
    missed: int = 0  # periods since the previous sample that got no command in time
    audit: dict[str, float] | None = None  # a simulator on itself, for no policy and no reward
    # The loop adds these from the Task. A foreign environment brings a verdict of its own.
    verdict: "Verdict | None" = None  # on the step that led here
    setpoint: Floats = NO_SETPOINT
    # Nothing follows it. A plant says so of a fault that is the policy's doing, unlike a broken
    # link or sensor. The loop says so of a task's end.
    final: bool = False

    @property
    def seen(self) -> Floats:
        """All that a policy is given."""
        return np.append(self.measured, self.setpoint) if len(self.setpoint) else self.measured

    @property
    def valid(self) -> bool:
        """Whether the step that led here has anything to teach."""
        return self.final if self.fault else not (self.verdict and self.verdict.void)


class Plant(Protocol):
    """Something to control. It owns time, knows no reward, and never restarts by itself.

    A step is `submit` and then `collect`, so that the loop can do its bookkeeping while the
    command is already on its way.
    """

    spec: Spec

    def start(self, ready: Callable[[Sample], bool]) -> Sample:
        """Begin an episode. A plant that cannot place itself waits until `ready` agrees."""

    def submit(self, command: Floats) -> None:
        """Send a command without waiting. Raises RuntimeError outside an episode."""

    def collect(self) -> Sample:
        """Wait for the next sample."""

    def show(self, setpoint: Floats) -> None:
        """Draw what the task asks for, if there is a window to draw it in."""
        return

    def stop(self) -> None:
        """End the episode in the safe state. Harmless at any time, and never raises."""

    def close(self) -> None:
        """Stop, and release whatever the plant holds."""
        self.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Observer(Protocol):
    """Turns measurements into what a policy decides on, estimating what no sensor gives."""

    def reset(self) -> None:
        """Forget the previous episode."""

    def observe(self, measured: ArrayLike, previous: Floats) -> Floats:
        """This period's observation. `previous` is the command that the policy last asked for."""


class Policy(Protocol):
    spec: Spec

    def reset(self) -> None:
        """Forget the previous episode."""

    def act(self, measured: ArrayLike) -> ArrayLike:
        """The command for this period."""


class Outcome(StrEnum):
    COMPLETED = "completed"  # ran its time with the task held
    FAILED = "failed"  # lost the task
    TRIPPED = "tripped"  # stopped by the guard or by the plant
    INTERRUPTED = "interrupted"  # stopped from outside: a signal or an exception


class Verdict(NamedTuple):
    reward: float
    outcome: Outcome | None = None
    reason: str = ""
    final: bool | None = None  # whether nothing could follow; by default, so after a failure
    void: bool = False  # the task has moved its setpoint, so that the step has nothing to teach


class Task(Protocol):
    """Reward and outcome from samples alone, so that it runs on hardware too."""

    def ready(self, sample: Sample) -> bool:
        """Whether an episode may begin. Sees each sample while the plant waits."""
        return True

    def reset(self, sample: Sample) -> None:
        """An episode begins with this sample."""
        return

    def judge(self, sample: Sample, limited: bool) -> Verdict:
        """What the step that led to this sample was worth, and whether the guard stepped in."""

    def setpoint(self) -> Floats:
        """What it asks for now, if that changes."""
        return NO_SETPOINT

    def figures(self) -> dict[str, float]:
        """Whatever else is worth knowing of the episode so far."""
        return {}


class Ruling(NamedTuple):
    command: Floats  # what may be sent
    limited: bool = False  # the guard held the command back to keep the plant safe
    trip: str | None = None  # why the episode must end


class Guard(Protocol):
    """Stands between every policy and every plant. Does no I/O."""

    def reset(self, sample: Sample) -> None:
        """An episode begins with this sample."""

    def check(self, sample: Sample, command: Floats) -> Ruling:
        """Pass the command, limit it, or trip."""


class Watcher(Protocol):
    """Records or displays an episode, after each command has left."""

    def step(self, sample: Sample, requested: Floats, sent: Floats) -> None: ...

    def end(self, sample: Sample, outcome: Outcome, reason: str) -> None: ...
