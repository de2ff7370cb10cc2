"""Policies: a frozen one is an observer, and a rule from observations to commands."""

import math
from collections.abc import Callable
from itertools import count
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from ..controller.errors import BadInput
from ..controller.forms import Form
from ..controller.interfaces import Floats, Observer, Spec
from .registry import Part
from .rule import Rule


class FrozenPolicy:
    """With a limit it keeps to that by itself, since a user's own loop has no guard."""

    def __init__(
        self,
        spec: Spec,
        rule: Rule,
        observer: Part,
        limit: Part | None = None,
        form: Form | None = None,
    ) -> None:
        self.spec, self.rule = spec, rule
        self.observer, self.limit, self.form = observer, limit, form
        self._observer: Observer = observer.make(spec)
        self._limit = limit.make() if limit else None
        self._is_index = len(spec.command) == 1 and bool(spec.command[0].choices)
        self.reset()

    def reset(self) -> None:
        self._observer.reset()
        self.rule.reset()
        self._previous = np.zeros(len(self.spec.command))

    def command(self, measured: ArrayLike) -> Floats:
        """In the channels of the Spec."""
        observation = self._observer.observe(measured, self._previous)
        if not math.isfinite(sum(observation.tolist())):
            self.reset()
            raise ValueError(f"the measurements must be finite numbers, but are {measured!r}")
        self._previous = command = self.rule.command(observation)
        return self._limit(observation, command) if self._limit else command.copy()

    def act(self, measured: ArrayLike) -> Any:
        """The command as an array or, for a Gymnasium environment, as its own action."""
        command = self.command(measured)
        if self.form:
            return self.form.pack(command)
        return int(command[0]) if self._is_index else command


class Controller:
    """The Policy that a user's object or function stands for. It needs no Spec of its own.

    One that has no `reset` is made anew for each episode.
    """

    def __init__(self, spec: Spec, make: Callable[[], Any]) -> None:
        self._make = make
        self._take(make())
        self.spec: Spec = getattr(self._theirs, "spec", spec)

    @property
    def frozen(self) -> FrozenPolicy | None:
        """What it stands for, if that is a policy of ours."""
        return self._theirs if isinstance(self._theirs, FrozenPolicy) else None

    def reset(self) -> None:
        if hasattr(self._theirs, "reset"):
            self._theirs.reset()
        else:
            self._take(self._make())

    def act(self, measured: ArrayLike) -> ArrayLike:
        return self._act(np.array(measured))  # a copy, which cannot alter what the guard sees

    def _take(self, theirs: Any) -> None:
        act = theirs.command if isinstance(theirs, FrozenPolicy) else getattr(theirs, "act", theirs)
        if not callable(act):
            raise BadInput(f"a controller needs a method act(measured), and {theirs!r} has none.")
        self._theirs, self._act = theirs, cast(Callable[[ArrayLike], ArrayLike], act)


class Script:
    """The Policy that is a plain function of the time and the measurements."""

    def __init__(self, spec: Spec, command: Callable[[float, Floats], ArrayLike]) -> None:
        self.spec, self._command = spec, command
        self.reset()

    def reset(self) -> None:
        self._ticks = count()

    def act(self, measured: ArrayLike) -> Floats:
        time_s = next(self._ticks) * self.spec.period_s
        return np.array(self._command(time_s, np.asarray(measured)), np.float64, ndmin=1)
