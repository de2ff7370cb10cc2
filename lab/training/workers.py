"""Shares the lanes of slow rollouts among local processes or Ray's actors.

Each lane has a seed of its own, so the result is the same however many workers there are.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.random import Generator
from threadpoolctl import threadpool_limits

from ...controller.interfaces import Floats
from ...policies.learner import Transitions, joined
from ..rollouts import Rollouts, Trial
from .cluster import connected_ray
from .processes import Process, WorkerLost

Maker = Callable[[Generator, int], Rollouts]  # it has to survive pickling
Stepped = tuple[Transitions, Floats, list[Trial]]
Worker = Callable[..., Callable[[], Any]]  # begins a call to a Host, and gives what awaits it


def _joined(parts: Sequence[Stepped]) -> Stepped:
    steps, observations, trials = zip(*parts, strict=True)
    transitions = joined(steps)
    return transitions, np.concatenate(observations), [each for some in trials for each in some]


class Host:
    """One worker's lanes, of each set of rollouts that is open."""

    def __init__(self) -> None:
        self._lanes: dict[int, list[Rollouts]] = {}

    def call(self, method: str, *arguments: Any) -> Any:
        return getattr(self, method)(*arguments)

    def open(self, key: int, make: Maker, seeds: Sequence[int]) -> Floats:
        self._lanes[key] = [make(np.random.default_rng(seed), 1) for seed in seeds]
        return np.concatenate([lane.observations for lane in self._lanes[key]])

    def step(self, key: int, commands: Floats) -> Stepped:
        parts = []
        for lane, command in zip(self._lanes[key], commands, strict=True):
            parts.append((lane.step(command[None]), lane.observations, lane.trials.copy()))
            lane.trials.clear()
        return _joined(parts)

    def close(self, key: int) -> None:
        for lane in self._lanes.pop(key):
            lane.close()


@cache
def _own_host() -> Host:
    threadpool_limits(1)
    return Host()


def _call_own_host(*call: Any) -> Any:
    return _own_host().call(*call)


class SharedRollouts(Rollouts):
    def __init__(self, workers: Sequence[Worker], make: Maker, rng: Generator, lanes: int) -> None:
        self._workers = workers[:lanes]
        self._shares = np.array_split(np.arange(lanes), len(self._workers))
        seeds = rng.integers(2**63, size=lanes)
        self.observations = np.concatenate(self._ask("open", lambda share: (make, seeds[share])))
        self.trials: list[Trial] = []

    def step(self, commands: Floats, meanwhile: Callable[[], None] = lambda: None) -> Transitions:
        parts = self._ask("step", lambda share: (commands[share],), meanwhile)
        transitions, self.observations, trials = _joined(parts)
        self.trials += trials
        return transitions

    def close(self) -> None:
        with suppress(OSError):
            self._ask("close", lambda share: ())

    def _ask(
        self,
        method: str,
        arguments: Callable[[Any], tuple[Any, ...]],
        meanwhile: Callable[[], None] = lambda: None,
    ) -> list[Any]:
        pairs = zip(self._workers, self._shares, strict=True)
        try:
            waits = [worker(method, id(self), *arguments(share)) for worker, share in pairs]
            try:
                meanwhile()
            finally:  # or a later call would be given these answers
                answers = [wait() for wait in waits]
            return answers
        except WorkerLost as error:
            raise OSError(
                "a rollout worker died. The same command with --resume goes on."
            ) from error


@contextmanager
def started(jobs: int | None, most: int, ray_address: str | None = None) -> Iterator[list[Worker]]:
    """So many workers, or one for each core. Without Ray, this process is the first of them."""
    with ExitStack() as stack:
        if ray_address:
            ray = stack.enter_context(connected_ray(ray_address))
            cores = max(1, int(ray.cluster_resources().get("CPU", 1)))
            yield [_actor(ray) for _ in range(min(jobs or cores, cores, most))]
        else:
            here: Worker = partial(partial, Host().call)  # works while the others do, when awaited
            others = min(jobs or os.cpu_count() or 1, most) - 1
            processes = [stack.enter_context(closing(Process())) for _ in range(others)]
            yield [here, *(partial(each.begin, _call_own_host) for each in processes)]


def _actor(ray: Any) -> Worker:
    actor = ray.remote(Host).remote()

    def wait(pending: Any) -> Any:
        try:
            return ray.get(pending)
        except ray.exceptions.RayActorError as error:
            raise WorkerLost from error

    return lambda *call: partial(wait, actor.call.remote(*call))
