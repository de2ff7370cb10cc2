"""Random actions that last, so that they get somewhere (after Dabney and others, 2021)."""

from typing import Annotated

import numpy as np
from numpy.random import Generator
from pydantic import Field

from ...controller.interfaces import Ints

Persistence = Annotated[float, Field(ge=1, le=1e6)]  # the mean steps that a random action lasts


class Wandering:
    def __init__(
        self, shape: tuple[int, int], choices: int, persistence: float, rng: Generator
    ) -> None:
        self.actions = np.full(shape, -1)  # where none is under way
        self._choices, self._persistence, self._rng = choices, persistence, rng

    def over(self, chosen: Ints, epsilon: float) -> Ints:
        """These actions, but random ones for that share of the time."""
        draws, epsilon = self._rng.random(chosen.shape) * self._persistence, max(epsilon, 1e-12)
        drawn = np.where(draws < epsilon, draws * (self._choices / epsilon), -1)
        np.copyto(self.actions, drawn, "unsafe", where=draws < 1)
        return np.where(self.actions < 0, chosen, self.actions)
