"""An agent learning one trial at a time, to be watched."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from ...controller.description import Source
from ...controller.errors import BadInput
from ...policies.file import Origin, TrainedPolicy
from ...policies.learner import Learner
from ..lookup import Named, find_problem
from ..problem import Purpose, Setup
from .trainer import find_recipe


class Lesson:
    """It has no validation, restart or early stop: only the agent and its trials."""

    def __init__(
        self,
        task: Named,
        agent: str,
        *,
        rig: Source = None,
        seed: int = 0,
        set: Mapping[str, Any] | None = None,
    ) -> None:
        problem = find_problem(task, rig)
        on, changes = problem.trains_on[0], dict(set or {})
        recipe = find_recipe(problem, agent, on)
        recipe = recipe.adjusted(
            changes | ({"lanes": 1} if hasattr(recipe.settings, "lanes") else {})
        )
        learner = recipe.make(
            Setup(recipe.settings, recipe.budget.steps, Purpose.LEARNER.rng(seed), None)
        )
        if not isinstance(learner, Learner):
            raise BadInput(f"{agent} is designed at once, and has no trials to watch.")
        self._problem, self._learner = recipe.proxy or problem, learner
        self._rollouts = self._problem.rollouts(on, Purpose.PRACTICE, Purpose.PRACTICE.rng(seed), 1)
        self._about = {"agent": agent, "on": on, "seed": seed, "settings": asdict(recipe.settings)}
        self.lengths: list[int] = []  # of each trial so far, in steps

    def trial(self) -> int:
        """Practise one episode, and return its steps."""
        learner, rollouts, steps = self._learner, self._rollouts, 0
        rollouts.trials.clear()
        while not rollouts.trials:
            learner.learn(rollouts.step(learner.explore(rollouts.observations)))
            steps += 1
        self.lengths.append(steps)
        return steps

    @property
    def rule(self) -> Any:
        """What it knows now. A table has `boxes`, and `values` by box and action."""
        return self._learner.rule()

    @property
    def policy(self) -> TrainedPolicy:
        origin = Origin.model_validate(self._problem.about() | self._about | {"reached": False})
        return TrainedPolicy(self._problem.policy(self.rule), origin)
