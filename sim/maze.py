"""A maze as a Plant, and its exact utilities."""

from collections.abc import Mapping

import numpy as np
from numpy.random import Generator

from ..controller.interfaces import Floats
from ..controller.maze.file import MOVES, Cell, Maze
from .model import ModelPlant


class GridPlant(ModelPlant):
    """In an exit it stays put, whatever the move. That step is the one that leaves the maze."""

    def __init__(self, maze: Maze, rng: Generator) -> None:
        super().__init__(maze.spec, rng)
        self._slip, self._ways = maze.slip, maze.reachable()

    def reset(self) -> None:
        self._cell = next(iter(self._ways))

    def advance(self, command: Floats) -> None:
        draw = self.rng.random()
        veer = 0 if draw >= self._slip else 1 if draw < self._slip / 2 else -1
        self._cell = self._ways[self._cell][(round(command.item()) + veer) % len(MOVES)]

    def measure(self) -> Cell:
        return self._cell


def most_steps(maze: Maze) -> int:
    return max(100, 10 * len(maze.reachable()))


def solve(
    maze: Maze, moves: Mapping[Cell, int] | None = None, pay: Mapping[Cell, float] | None = None
) -> dict[Cell, tuple[float, int]]:
    """Each cell's utility and move: the best ones, or under the given moves. By value iteration.

    `pay` stands in for the rewards of the exits, and then steps are free.
    """
    ways, exits = maze.reachable(), maze.exits()
    number = {cell: i for i, cell in enumerate(ways)}
    leads_to = np.array([[number[cell] for cell in ahead] for ahead in ways.values()])
    rewards = np.array([[pay.get(c, 0) if pay else exits.get(c, maze.step)] for c in ways])
    goes_on = np.array([[cell not in exits] for cell in ways])
    turns_out = np.array([[maze.chances(m).get(n, 0) for m in range(4)] for n in range(4)])
    given = np.array([moves[cell] for cell in ways]) if moves else None
    utilities = gain = np.zeros(len(ways))
    # For as long as an episode lasts, so that going in circles has a utility too.
    for left in reversed(range(most_steps(maze))):
        values = rewards + goes_on * (utilities[leads_to] @ turns_out)
        chosen = values.argmax(axis=1) if given is None else given
        latest = values[np.arange(len(ways)), chosen]
        before, gain, utilities = gain, latest - utilities, latest
        if np.abs(gain).max() < 1e-10:
            break
        if given is not None and left * np.abs(gain - before).max() < 1e-9:  # it circles for good
            utilities = utilities + left * gain
            break
    return {cell: (float(utilities[i]), int(chosen[i])) for cell, i in number.items()}
