"""Finding the way out."""

from ..interfaces import Outcome, Sample, Task, Verdict
from .file import Cell


def is_fall(exits: dict[Cell, float], cell: Cell) -> bool:
    return exits[cell] < min(0, max(exits.values()))


class Escape(Task):
    """A step earns the reward of the cell that it leaves. Success is an exit that costs nothing."""

    def __init__(self, exits: dict[Cell, float], step: float, steps: float) -> None:
        self._exits, self._step, self._steps = exits, step, steps

    def reset(self, sample: Sample) -> None:
        self._cell, self._fell = tuple(sample.measured.tolist()), False

    def judge(self, sample: Sample, limited: bool) -> Verdict:
        left, self._cell = self._cell, tuple(sample.measured.tolist())
        if left in self._exits:
            reward = self._exits[left]
            self._fell = is_fall(self._exits, left)
            if self._fell:
                return Verdict(reward, Outcome.FAILED, f"it left by an exit worth {reward:g}")
            return Verdict(reward, Outcome.COMPLETED, final=True)
        if sample.tick >= self._steps:
            return Verdict(self._step, Outcome.FAILED, "it found no exit in time", final=False)
        return Verdict(self._step)

    def figures(self) -> dict[str, float]:
        return {"falls": self._fell}
