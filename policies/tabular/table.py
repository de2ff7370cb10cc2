"""Tables: the observation space cut into boxes, with a value for each action in each box.

Each command channel is a factor. It looks along axes of its own, and picks its own action. Factors
that are alike may share a table.
"""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.random import Generator

from ...controller.interfaces import Floats, Ints
from ...controller.pure import pure
from ..learner import Transitions, nearest
from ..rule import Rule, Tensors


class Boxes(NamedTuple):
    axes: Floats  # [factor, axis, observation]: each axis is a weighted sum of the observation
    edges: Floats  # [axis, edge], rising, padded with infinity
    bins: Ints  # [axis]
    tables: Ints  # [factor]: which one it uses. Their boxes are numbered one after another

    @classmethod
    def cut(cls, *axes: tuple[Sequence[float], Sequence[float]]) -> Self:
        """For one factor, from the weights and the edges of each axis."""
        most = max(len(edges) for _, edges in axes)
        return cls(
            np.array([[weights for weights, _ in axes]], dtype=np.float64),
            np.array([[*edges, *[np.inf] * (most - len(edges))] for _, edges in axes]),
            np.array([len(edges) + 1 for _, edges in axes]),
            np.zeros(1, np.int64),
        )

    @property
    def size(self) -> int:
        return int(self.bins.prod() * (self.tables.max() + 1))

    def find(self, observations: Floats) -> Ints:
        """[observation, factor]"""
        found = self.tables
        along = np.moveaxis(self.axes @ observations.T, 0, -1)
        for values, edges, bins in zip(along, self.edges, self.bins, strict=True):
            found = found * bins + edges.searchsorted(values, "right")
        return found

    def finder(self) -> Callable[[Floats], list[int]]:
        """`find` for one observation, in the form that is quickest without a compiler."""
        project, tables = self.axes.dot, self.tables.tolist()
        cuts = [row[: n - 1].tolist() for row, n in zip(self.edges, self.bins, strict=True)]

        def find(observation: Floats) -> list[int]:
            found = []
            for box, values in zip(tables, project(observation).tolist(), strict=True):
                for value, edges in zip(values, cuts, strict=True):
                    box = box * (len(edges) + 1) + bisect_right(edges, value)
                found.append(box)
            return found

        return find


@pure
def find_box(boxes: Boxes, observation: Sequence[float] | Floats) -> int:
    """`find` for the first factor, for compiled code."""
    box = 0
    for axis in range(len(boxes.bins)):
        value = 0.0
        for i in range(len(observation)):
            value += boxes.axes[0, axis, i] * observation[i]
        box *= boxes.bins[axis]
        for edge in range(boxes.bins[axis] - 1):
            box += value >= boxes.edges[axis, edge]
    return box


@pure
def best_action(values: Floats, box: int) -> int:
    best = 0
    for action in range(1, values.shape[1]):
        if values[box, action] > values[box, best]:
            best = action
    return best


class Table(Rule):
    """The Rule that takes each box's best action."""

    kind: ClassVar[str] = "table"

    def __init__(self, boxes: Boxes, values: Floats, actions: Floats) -> None:
        if values.shape != (boxes.size, actions.shape[1]) or len(actions) != len(boxes.tables):
            raise ValueError(f"{values.shape} values for {boxes.size} boxes")
        self.boxes, self.values, self.actions = boxes, values, actions
        self._best, self._factors = values.argmax(axis=1), np.arange(len(actions))
        self._find = boxes.finder()

    @classmethod
    def blank(cls, boxes: Boxes, actions: Floats) -> Self:
        return cls(boxes, np.zeros((boxes.size, actions.shape[1])), actions)

    def command(self, observation: Floats) -> Floats:
        return np.asarray(self.actions[self._factors, self._best.take(self._find(observation))])

    def commands(self, observations: Floats) -> Floats:
        return np.asarray(self.actions[self._factors, self._best[self.boxes.find(observations)]])

    def tensors(self) -> Tensors:
        return self.boxes._asdict() | {"values": self.values, "actions": self.actions}

    @classmethod
    def from_tensors(cls, tensors: Tensors) -> Self:
        boxes = Boxes(*(tensors[name] for name in Boxes._fields))
        return cls(boxes, tensors["values"], tensors["actions"])


class Step(NamedTuple):
    """One transition as a table sees it, with a box and an action for each factor."""

    lane: int
    boxes: Sequence[int]
    actions: Sequence[int]
    reward: float
    next_boxes: Sequence[int]
    terminated: bool  # nothing follows
    done: bool


class Method(NamedTuple):
    """A tabular algorithm, as pure functions over its own memory, so that it can be compiled."""

    choose: Callable[[Any, int, Generator], int]  # a factor's action, from the memory and its box
    update: Callable[[Any, Step], None]
    abandon: Callable[[Any, int], None] = lambda memory, lane: None  # forget a lane's episode
    frozen: Callable[[Any], Floats] = lambda memory: memory.values.copy()  # a Table's values


@pure
def _choose_best(values: Floats, box: int, rng: Generator) -> int:
    return best_action(values, box)


@pure
def _learn_nothing(values: Floats, step: Step) -> None:
    pass


FROZEN = Method(_choose_best, _learn_nothing)  # whose memory is a Table's values


class TableLearner:
    """The Learner for every Method. Each memory has `values`, by box and action."""

    def __init__(
        self, method: Method, memory: Any, like: Table, rng: Generator, lanes: int = 1
    ) -> None:
        self.method, self.memory, self.rng, self.lanes = method, memory, rng, lanes
        self.boxes, self.actions, self._find = like.boxes, like.actions, like.boxes.finder()
        self._choices = self.actions.tolist()
        self._seen: Floats | None = None  # the observations whose boxes were last found
        self._commands: list[list[float]] = []

    def explore(self, observations: Floats) -> Floats:
        choose, memory, rng = self.method.choose, self.memory, self.rng
        self._chosen = [
            [choose(memory, box, rng) for box in boxes] for boxes in self._boxes(observations)
        ]
        self._commands = [list(map(list.__getitem__, self._choices, each)) for each in self._chosen]
        return np.array(self._commands)

    def learn(self, transitions: Transitions) -> None:
        before, applied, rewards, after, *flags = transitions
        is_as_chosen = before is self._seen and applied.tolist() == self._commands
        actions = self._chosen if is_as_chosen else nearest(self.actions, applied).tolist()
        columns = self._boxes(before), actions, rewards.tolist(), self._boxes(after)
        for lane, (*step, invalid) in enumerate(
            zip(*columns, *(each.tolist() for each in flags), strict=True)
        ):
            if invalid:
                self.method.abandon(self.memory, lane)
            else:
                self.method.update(self.memory, Step(lane, *step))

    def _boxes(self, observations: Floats) -> list[list[int]]:
        """A step mostly begins where the last one ended."""
        if observations is not self._seen:
            self._seen, self._found = observations, list(map(self._find, observations))
        return self._found

    def rule(self) -> Table:
        return Table(self.boxes, self.method.frozen(self.memory), self.actions)

    def snapshot(self) -> Tensors:
        return {k: v for k, v in self.memory._asdict().items() if isinstance(v, np.ndarray)}

    def restore(self, snapshot: Tensors) -> None:
        self.memory = self.memory._replace(**snapshot)

    def abandon_episodes(self) -> None:
        for lane in range(self.lanes):
            self.method.abandon(self.memory, lane)
