"""What a network pre-trains on: a teacher policy's runs, or recordings."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from ...controller.errors import BadInput
from ...controller.interfaces import Floats
from ...controller.recording import is_recording
from ...policies.file import TrainedPolicy
from ...policies.learner import Transitions, joined, nearest
from ...policies.rule import Rule
from ..lookup import find_policy
from ..problem import Problem
from ..rollouts import Rollouts
from .experience import from_recording


class Teachers:
    def __init__(self, teachers: Sequence[Path | TrainedPolicy], problem: Problem) -> None:
        self._recorded: list[Transitions] = []
        self._rules: list[Rule] = []
        for path in teachers:
            if isinstance(path, Path) and is_recording(path):
                self._recorded.append(
                    from_recording(path, problem.spec, problem.observer, problem.name)
                )
            elif isinstance(path, Path) and path.suffix.lower() == ".csv":
                raise BadInput(f"{path} is not a recording. `polebox run --record` makes one.")
            else:
                policy = find_policy(path).for_rig(problem.rig)
                problem.require_rule_of(policy)
                self._rules.append(policy.rule)

    def lessons(
        self, lanes: int, steps: int, actions: Floats, practice: Callable[[], Rollouts]
    ) -> Iterator[Transitions]:
        """A policy drives for so many steps, by the learner's actions nearest to its own."""
        for rule in self._rules:
            with closing(practice()) as rollouts:
                rule.reset()
                for _ in range(0, steps, lanes):
                    chosen = nearest(actions, rule.commands(rollouts.observations))
                    step = rollouts.step(actions[np.arange(len(actions)), chosen])
                    yield step
            yield step._replace(invalid=np.ones(lanes, np.bool_))  # what comes next does not follow
        if self._recorded:
            yield from _side_by_side(joined(self._recorded), lanes)


def _side_by_side(steps: Transitions, lanes: int) -> Iterator[Transitions]:
    """Each lane replays a stretch of its own. Invalid steps fill the last ones."""
    count = len(steps.reward)
    length = -(-count // lanes)
    for time in range(length):
        rows = length * np.arange(lanes) + time
        step = Transitions(*(column[rows.clip(max=count - 1)] for column in steps))
        yield step._replace(invalid=step.invalid | (rows >= count))
