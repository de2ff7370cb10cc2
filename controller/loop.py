"""The one control loop. It never sleeps: the plant is its clock."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from .interfaces import Guard, Outcome, Plant, Policy, Task, Verdict, Watcher


class Episode:
    """One episode, a step at a time. Leaving the `with` block, by any route, stops the plant."""

    def __init__(
        self, plant: Plant, task: Task, guard: Guard, watchers: Sequence[Watcher] = ()
    ) -> None:
        self._plant, self.task, self._guard, self._watchers = plant, task, guard, watchers
        self.outcome: Outcome | None = None
        self.reason = ""
        self.steps = 0
        self.total_reward = 0.0

    @property
    def completed(self) -> bool:
        return self.outcome is Outcome.COMPLETED

    @property
    def figures(self) -> dict[str, float]:
        return self.task.figures()

    @property
    def terminated(self) -> bool:
        """It has ended where nothing could follow, so that a learner values no future there."""
        return self.sample.final

    @property
    def truncated(self) -> bool:
        """It was cut short, as by a time limit or a broken link."""
        return self.outcome is not None and not self.terminated

    @property
    def valid(self) -> bool:
        """Whether the last step took place, and has anything to teach."""
        return self.sample.valid and (self.outcome is not Outcome.TRIPPED or self.terminated)

    def __enter__(self) -> Self:
        try:
            self.sample = self._plant.start(self.task.ready)
            self.task.reset(self.sample)
            self._guard.reset(self.sample)
            self._annotate(None)
        except BaseException:
            self._plant.stop()
            raise
        return self

    def step(self, command: ArrayLike) -> float:
        """Send one command through the guard, wait for the next sample, and return the reward."""
        if self.outcome is not None:
            raise RuntimeError("the episode is over; start a new one")
        try:
            requested = np.array(command, dtype=np.float64, ndmin=1)
        except (TypeError, ValueError):
            requested = np.array([math.nan])  # on which the guard trips
        sent, limited, trip = self._guard.check(self.sample, requested)
        if trip:
            self._end(Outcome.TRIPPED, trip)
            return 0.0
        self._plant.submit(sent)
        for watcher in self._watchers:
            watcher.step(self.sample, requested, sent)
        self.sample = self._plant.collect()
        self.steps += 1
        if self.sample.fault:
            self._annotate(None)
            self._end(Outcome.TRIPPED, self.sample.fault)
            return 0.0
        verdict = self.task.judge(self.sample, limited)
        self._annotate(verdict)
        self.total_reward += verdict.reward
        if verdict.outcome:
            self._end(verdict.outcome, verdict.reason)
        return verdict.reward

    def __exit__(self, kind: type[BaseException] | None = None, *_: object) -> None:
        if self.outcome is None:
            self._end(Outcome.INTERRUPTED, kind.__name__ if kind else "")

    def _annotate(self, verdict: Verdict | None) -> None:
        final, setpoint = self.sample.final, np.array(self.task.setpoint(), copy=None, ndmin=1)
        if verdict and verdict.outcome:
            final = verdict.outcome is Outcome.FAILED if verdict.final is None else verdict.final
        self.sample = self.sample._replace(verdict=verdict, setpoint=setpoint, final=final)
        if len(self.sample.setpoint):
            self._plant.show(self.sample.setpoint)

    def _end(self, outcome: Outcome, reason: str) -> None:
        self._plant.stop()
        self.outcome, self.reason = outcome, reason
        for watcher in self._watchers:
            watcher.end(self.sample, outcome, reason)


def run(
    plant: Plant, policy: Policy, task: Task, guard: Guard, watchers: Sequence[Watcher] = ()
) -> Episode:
    """Let the policy drive the plant for one episode, and return that episode, ended."""
    replace(policy.spec, setpoint=plant.spec.setpoint).require(plant.spec)  # those are the task's
    policy.reset()
    with Episode(plant, task, guard, watchers) as episode:
        while episode.outcome is None:
            episode.step(policy.act(episode.sample.seen))
    return episode
