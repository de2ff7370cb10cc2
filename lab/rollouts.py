"""Simultaneous episodes for a learner to practise on."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.random import Generator

from ..controller.interfaces import Floats, Guard, Observer, Plant, Task
from ..controller.loop import Episode
from ..controller.pure import pure
from ..policies.learner import Learner, Transitions
from ..policies.rule import Rule, Tensors

Limit = Callable[[Floats, Floats], Floats]  # from an observation and a command, the one to give


def unlimited(observation: Floats, command: Floats) -> Floats:
    return command


class Trial(NamedTuple):
    earned: float
    completed: bool


class Payoff(NamedTuple):
    """Brings a reward of any size and sign to about the range from 0 to 1, for a learner alone."""

    least: float = 0.0
    span: float = 1.0

    @classmethod
    def of(cls, typical: Transitions) -> Self:
        """Where every step costs, a learner would rather fail at once. So none is left to."""
        rewards = typical.reward[~typical.terminated & ~typical.invalid]
        least = min(0.0, float(rewards.min(initial=0)))
        return cls(least, float(rewards.max(initial=least)) - least or 1.0)


@pure
def paid(payoff: Payoff, reward: Any, terminated: Any) -> Any:
    """For one step, or for arrays."""
    return (reward - payoff.least * (1 - terminated)) / payoff.span


class Rollouts(Protocol):
    """Lanes of episodes. One that ends is followed by the next, so these are for simulators."""

    observations: Floats  # a row a lane
    trials: list[Trial]  # every episode that has ended
    payoff: Payoff = Payoff()

    def step(self, commands: Floats) -> Transitions: ...

    def stagger(self, rng: Generator) -> None:
        """Cut the first episodes short at random, so that the lanes do not all end at once."""
        return

    def practise(self, learner: Learner, steps: int) -> bool:
        """Take so many steps with a learner at once, if there is a quicker way to do that."""
        return False

    def try_out(self, rule: Rule, most_failures: int) -> list[Trial] | None:
        """Each lane's first episode, if there is a quicker way than `play`.

        It may stop short, once there are more failures than these.
        """
        return None

    def retire(self, lane: int) -> None:
        """Nothing more is wanted of this lane, so that it need not be stepped."""
        return

    def snapshot(self) -> Tensors:
        """The episodes under way, if they can be stored."""
        return {}

    def restore(self, snapshot: Tensors) -> bool:
        """Returns whether the stored episodes go on."""
        return False

    def close(self) -> None: ...


class _Lane:
    def __init__(self, plant: Plant, task: Task, guard: Guard, observer: Observer) -> None:
        self.plant, self._task, self._guard, self._observer = plant, task, guard, observer

    def begin(self) -> Floats:
        self.episode = Episode(self.plant, self._task, self._guard).__enter__()
        self._observer.reset()
        return self.observe(np.zeros(len(self.plant.spec.command)))

    def observe(self, previous: Floats) -> Floats:
        return self._observer.observe(self.episode.sample.seen, previous)


class LoopRollouts(Rollouts):
    """Rollouts on any plants, each through the one loop."""

    def __init__(
        self,
        plants: Sequence[Plant],
        task: Callable[[], Task],
        guard: Callable[[], Guard],
        observer: Callable[[], Observer],
        limit: Limit = unlimited,
    ) -> None:
        self._limit = limit
        self._lanes = [_Lane(plant, task(), guard(), observer()) for plant in plants]
        self.observations = np.array([lane.begin() for lane in self._lanes])
        self.trials: list[Trial] = []
        self._active = dict(enumerate(self._lanes))

    def retire(self, lane: int) -> None:
        del self._active[lane]

    def step(self, commands: Floats) -> Transitions:
        before, applied = self.observations, commands.copy()
        after, self.observations, rewards = before.copy(), before.copy(), np.zeros(len(before))
        terminated, done, invalid = np.zeros((3, len(before)), dtype=np.bool_)
        for i, lane in self._active.items():
            episode = lane.episode
            command = self._limit(before[i], commands[i])
            rewards[i] = paid(self.payoff, episode.step(command), episode.terminated)
            # What the guard makes of a command is part of its consequences. What the link loses
            # is not: then the step belongs to the command that was really in force.
            if episode.sample.missed:
                applied[i] = episode.sample.applied
            after[i] = self.observations[i] = lane.observe(commands[i])
            invalid[i] = not episode.valid
            if episode.outcome:
                done[i], terminated[i] = True, episode.terminated
                self.trials.append(Trial(episode.total_reward, episode.completed))
                self.observations[i] = lane.begin()
        return Transitions(before, applied, rewards, after, terminated, done, invalid)

    def close(self) -> None:
        for lane in self._lanes:
            lane.plant.close()


def play(
    rule: Rule, rollouts: Rollouts, poll: Callable[[], None] = lambda: None, rounds: int = 1
) -> list[Trial]:
    """The first episodes of each lane."""
    played: list[list[Trial]] = [[] for _ in rollouts.observations]
    left = rounds * len(played)
    rule.reset()
    while left:
        poll()
        done = rollouts.step(rule.commands(rollouts.observations)).done
        if rollouts.trials:
            for lane, trial in zip(np.flatnonzero(done).tolist(), rollouts.trials, strict=True):
                if len(played[lane]) < rounds:
                    played[lane].append(trial)
                    left -= 1
                    if len(played[lane]) == rounds:
                        rollouts.retire(lane)
            rollouts.trials.clear()
    return [trial for trials in played for trial in trials]
