"""What a learner is given, and what it must offer."""

from collections.abc import Callable, Iterable, Sequence
from typing import Annotated, NamedTuple, Protocol, runtime_checkable

import numpy as np
from pydantic import Field

from ..controller.interfaces import Flags, Floats, Ints
from .rule import Rule, Tensors

# Bounds for settings, checked when a user changes one.
Share = Annotated[float, Field(ge=0, le=1)]
Discount = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(ge=1e-12, le=1e12)]
Count = Annotated[int, Field(ge=1, le=10**12)]
Lanes = Annotated[int, Field(ge=1, le=4096)]


class Transitions(NamedTuple):
    """One step in each of several simultaneous episodes, a row each."""

    before: Floats  # observation
    applied: Floats  # the command that took effect, which after a lost frame is an older one
    reward: Floats
    after: Floats
    terminated: (
        Flags  # nothing follows, as after a failure. A time limit or a link fault bootstraps
    )
    done: Flags  # for whatever reason
    invalid: Flags  # no real step, with nothing to learn: a lost link, or an environment's reset


def joined(parts: Sequence[Transitions]) -> Transitions:
    return Transitions(*map(np.concatenate, zip(*parts, strict=True)))


@runtime_checkable
class Learner(Protocol):
    lanes: int  # how many simultaneous episodes it wants

    def explore(self, observations: Floats) -> Floats:
        """The commands to try next."""

    def learn(self, transitions: Transitions) -> None: ...

    def rule(self) -> Rule:
        """A frozen copy of what it knows, without exploration."""

    def snapshot(self) -> Tensors:
        """All that it takes to go on from here, but for the random generator."""

    def restore(self, snapshot: Tensors) -> None: ...

    def abandon_episodes(self) -> None:
        """The next transitions will not follow on from the last."""


@runtime_checkable
class Imitator(Learner, Protocol):
    """A Learner that can begin by imitating a teacher."""

    actions: Floats

    def imitate(self, lessons: Iterable[Transitions]) -> None: ...


@runtime_checkable
class Replayer(Learner, Protocol):
    """A Learner whose `learn` is these two in turn. The second can run while the plants do."""

    def remember(self, transitions: Transitions) -> None: ...

    def replay(self) -> None:
        """Take the training steps that are due."""


def horizon(discount: float) -> float:
    """The steps that a discount looks ahead. Undiscounted episodes are taken to pay once."""
    return 1 / (1 - discount) if discount < 1 else 1.0


def nearest(actions: Floats, commands: Floats) -> Ints:
    """For each command's channels, the index of the closest of that channel's actions."""
    return np.asarray(np.abs(commands[..., None] - actions).argmin(axis=-1))


class Diverged(Exception):
    """A learner's values have stopped being numbers."""


# From some steps and the learner's discount, the rewards and discounts to learn by instead.
Shaping = Callable[[Transitions, float], tuple[Floats, Floats | float]]
