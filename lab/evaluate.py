"""Evaluation: many episodes, on rigs and starts that training never saw."""

from collections import Counter
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from ..controller.interfaces import Outcome, Policy, Watcher
from ..controller.loop import run
from ..policies.policy import FrozenPolicy
from .plants import is_port, opened
from .problem import Played, Problem, Purpose
from .results import Shown
from .terminal import NOBODY, Operator


@dataclass(frozen=True)
class Evaluation(Shown):
    task: str
    on: str
    episodes: int
    successes: int | None  # None where nothing says what success is
    mean_return: float
    mean_steps: float
    trips: dict[str, int]  # by reason
    figures: dict[str, float | None]  # the task's own
    wanted: int  # episodes; on a real rig, a trip leaves the rest unplayed

    @property
    def data(self) -> dict[str, Any]:
        return {
            k: v for k, v in vars(self).items() if k not in ("figures", "wanted")
        } | self.figures

    @property
    def ok(self) -> bool:
        return self.episodes == self.wanted

    def __str__(self) -> str:
        episodes, mean = f"{self.episodes} episodes of {self.task}", f"{self.mean_return:.1f}"
        lines = [
            f"{episodes} had a mean return of {mean}. It has no threshold to count successes by."
            if self.successes is None
            else f"{self.successes} of {episodes} succeeded on {self.on}, "
            f"with a mean return of {mean}."
        ]
        lines += [f"{name}: {v:.3g}" for name, v in self.figures.items() if v is not None]
        lines += [f"{count} tripped with {reason}." for reason, count in self.trips.items()]
        return "\n".join(lines)


def evaluate(
    policy: Policy,
    problem: Problem,
    on: str | None = None,
    episodes: int = 100,
    seed: int = 0,
    operator: Operator = NOBODY,
    on_episode: Callable[[Played], None] = lambda _: None,
    watchers: Sequence[Watcher] = (),
    imperfect: int | None = None,
) -> Evaluation:
    """On a real rig, a trip ends the evaluation."""
    played: list[Played] = []
    purpose, real, on = Purpose.EVALUATION, bool(on and is_port(on)), on or problem.evaluates_on[0]
    rng = purpose.rng(seed)

    def in_turn() -> Generator[Played, None, None]:
        with opened(problem, on, purpose, rng, operator, imperfect=imperfect) as plant:
            for _ in range(episodes):
                task = problem.task(None, rng.spawn(1)[0])
                yield run(plant, policy, task, problem.guard(), watchers)

    frozen, at_once = getattr(policy, "frozen", policy), None
    if isinstance(frozen, FrozenPolicy) and not watchers and imperfect is None:
        at_once = problem.play_at_once(frozen, on, episodes, rng)
    with closing(in_turn()) as looped:
        for episode in at_once or looped:
            played.append(episode)
            on_episode(episode)
            if real and episode.outcome is Outcome.TRIPPED:
                break
    trips = Counter(e.reason.partition(":")[0] for e in played if e.outcome is Outcome.TRIPPED)
    return Evaluation(
        problem.name,
        on,
        len(played),
        sum(episode.completed for episode in played) if problem.has_success else None,
        fmean(episode.total_reward for episode in played),
        fmean(episode.steps for episode in played),
        dict(trips),
        problem.summarise(played),
        episodes,
    )
