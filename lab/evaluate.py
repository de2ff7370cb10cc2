"""Evaluation: many episodes, on rigs and starts that training never saw."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean

from ..controller.interfaces import Outcome, Policy, Watcher
from ..controller.loop import Episode, run
from .plants import Operator, open_plant
from .problem import Problem, Purpose
from .registry import is_port


@dataclass(frozen=True)
class Evaluation:
    task: str
    on: str
    episodes: int
    successes: int | None  # None where nothing says what success is
    mean_return: float
    mean_steps: float
    trips: dict[str, int]  # by reason
    figures: dict[str, float | None]  # the task's own


def evaluate(
    policy: Policy,
    problem: Problem,
    on: str | None = None,
    episodes: int = 100,
    seed: int = 0,
    operator: Operator = Operator(),  # noqa: B008
    on_episode: Callable[[Episode], None] = lambda _: None,
    watchers: Sequence[Watcher] = (),
    imperfect: int | None = None,
) -> Evaluation:
    """On a real rig, a trip ends the evaluation."""
    played: list[Episode] = []
    purpose, real = Purpose.EVALUATION, bool(on and is_port(on))
    rng = purpose.rng(seed)
    with open_plant(problem, on, purpose, rng, operator, imperfect=imperfect) as plant:
        for _ in range(episodes):
            played.append(
                run(plant, policy, problem.task(rng=rng.spawn(1)[0]), problem.guard(), watchers)
            )
            on_episode(played[-1])
            if real and played[-1].outcome is Outcome.TRIPPED:
                break
    trips = Counter(e.reason.partition(":")[0] for e in played if e.outcome is Outcome.TRIPPED)
    return Evaluation(
        problem.name,
        on or problem.evaluates_on[0],
        len(played),
        sum(episode.completed for episode in played) if problem.has_success else None,
        fmean(episode.total_reward for episode in played),
        fmean(episode.steps for episode in played),
        dict(trips),
        problem.summarise(played),
    )
