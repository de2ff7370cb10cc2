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
        return check.successes / check.episodes, check.mean_return

    def is_enough(self, check: Validation) -> bool:
        return check.steps >= self.least_steps and check.successes >= self.enough * check.episodes

    def most_failures(self, steps: int) -> int:
        """After more, a validation may stop: it has shown that training has to go on."""
        may_end = self.least_steps <= steps < self.steps
        return max(5, round((1 - self.enough) * self.validation)) if may_end else self.validation

    def is_enough_twice(self, before: Validation, check: Validation) -> bool:
        """Whether two checks in a row show what neither does alone."""
        return False

    def restarts(self, best: Validation) -> bool:
        """Whether a fresh learner is worth its time, when that is due."""
        return True

    def waiting_for(self) -> str:
        if self.least_steps >= self.steps:
            return "its last step"
        wanted = f"{math.ceil(self.enough * self.validation)} of {self.validation}"
        return wanted + f", after {self.least_steps:,} steps" * bool(self.least_steps)

    def advice(self, best: Validation, steps: int) -> str:
        """For a training that has ended short of the target."""
        return "Try another --seed, or more steps with --set."

    def is_reached(self, check: Validation) -> bool:
        return check.successes >= self.target * check.episodes


@dataclass(frozen=True, kw_only=True)
class ReturnBudget(Budget):
    """Judges by the mean return, against a threshold if there is one."""

    threshold: float | None = None
    enough: Share = 0.0

    def score(self, check: Validation) -> tuple[float, ...]:
        return (check.mean_return,)

    def is_enough(self, check: Validation) -> bool:
        """So far above the threshold that fresh episodes will be above it too."""
        return self._is_above(check, errors=3)

    def is_enough_twice(self, before: Validation, check: Validation) -> bool:
        return self._is_above(before, errors=1) and self._is_above(check, errors=1)

    def most_failures(self, steps: int) -> int:
        return self.validation

    def restarts(self, best: Validation) -> bool:
        return self.threshold is None or not self.is_reached(best)

    def waiting_for(self) -> str:
        if self.threshold is None or self.least_steps >= self.steps:
            return "its last step"
        return f"a return clearly above {self.threshold:g}"

    def _is_above(self, check: Validation, errors: float) -> bool:
        least = check.mean_return - errors * check.return_sd / math.sqrt(check.episodes)
        is_due = check.steps >= self.least_steps and check.successes >= self.enough * check.episodes
        return is_due and self.threshold is not None and least >= self.threshold

    def is_reached(self, check: Validation) -> bool:
        return self.threshold is None or check.mean_return >= self.threshold

    def advice(self, best: Validation, steps: int) -> str:
        target = f"The target is a return of {self.threshold:g}: see --set threshold."
        if 2 * best.steps <= steps:
            return f"It stopped improving after {best.steps:,} steps. {target}"
        return f"{super().advice(best, steps)} {target}"
