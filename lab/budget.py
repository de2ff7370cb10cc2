"""How long a training goes on, and how its policies are ranked."""

import math
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from ..policies.file import Validation
from ..policies.learner import Count, Share

K, M = 1000, 1_000_000


Steps = Annotated[int, Field(ge=0, le=10**12)]


@dataclass(frozen=True, kw_only=True)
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

    def advice(self, best: Validation, steps: int) -> str:
        """For a training that has ended short of the target."""
        return "Try another --seed, or more steps with --set."

    def is_reached(self, check: Validation) -> bool:
        return check.successes >= self.target * check.episodes


@dataclass(frozen=True, kw_only=True)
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

    def advice(self, best: Validation, steps: int) -> str:
        target = f"The target is a return of {self.threshold:g}: see --set threshold."
        if 2 * best.steps <= steps:
            return f"It stopped improving after {best.steps:,} steps. {target}"
        return f"{super().advice(best, steps)} {target}"
