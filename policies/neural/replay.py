"""Experience replay over simultaneous episodes, with n-step returns."""

from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ...controller.interfaces import Flags, Ints
from ..learner import Transitions
from ..observers import FRAMES
from ..rule import Tensors
from .convnet import Contrast
from .dqn_settings import Settings
from .network import Inputs, Singles

_CANDIDATES = 16  # for each place in a prioritised batch


class Batch(NamedTuple):
    before: Singles
    action: Ints  # [sample, channel]
    gain: Singles  # the discounted rewards of up to n steps
    after: Singles  # where those steps led
    discount: Singles  # of the value there: 0 where nothing follows
    weight: Singles  # in the loss


class Store(Protocol):
    """How observations are remembered: each as a short row of numbers."""

    width: int
    dtype: type[np.floating[Any]]

    def keep(self, step: Transitions, follows: Flags) -> tuple[NDArray[Any], NDArray[Any]]:
        """The rows for before and after. `follows` marks lanes that go on from their last step."""

    def recall(self, rows: NDArray[Any]) -> Singles:
        """The network's inputs."""

    def has(self, rows: NDArray[Any]) -> Flags | bool:
        return True

    def arrays(self) -> Tensors:
        return {}


class InputStore(Store):
    """The row is the network's inputs."""

    dtype = np.float32

    def __init__(self, inputs: Inputs) -> None:
        self._inputs, self.width = inputs, len(inputs.limits)

    def keep(self, step: Transitions, follows: Flags) -> tuple[Singles, Singles]:
        return self._inputs(step.before), self._inputs(step.after)

    def recall(self, rows: Singles) -> Singles:
        return rows


class FrameStore(Store):
    """Each frame is kept once, as bytes, in a ring. The row is the numbers of an observation's."""

    width, dtype = FRAMES, np.float64

    def __init__(self, inputs: Contrast, capacity: int, lanes: int) -> None:
        self._inputs, self._size = inputs, inputs.usual.size
        self._frames = np.zeros((capacity + 100 * lanes, self._size), np.uint8)
        self._latest, self._count = np.zeros((lanes, FRAMES), np.int64), np.zeros(1, np.int64)

    def keep(self, step: Transitions, follows: Flags) -> tuple[Ints, Ints]:
        before = self._latest.copy()
        before[~follows] = self._put(step.before[~follows]).reshape(-1, FRAMES)
        self._latest[:] = np.column_stack([before[:, 1:], self._put(step.after[:, -self._size :])])
        return before, self._latest

    def recall(self, rows: NDArray[Any]) -> Singles:
        return self._inputs(self._frames.take(rows.astype(np.int64) % len(self._frames), axis=0))

    def has(self, rows: NDArray[Any]) -> Flags:
        """An episode's start takes extra frames, so the oldest rows can outlive theirs."""
        return np.asarray(rows[:, 0] >= self._count - len(self._frames))

    def arrays(self) -> Tensors:
        return {"frames": self._frames, "latest": self._latest, "frame_count": self._count}

    def _put(self, pixels: NDArray[Any]) -> Ints:
        numbers = self._count + np.arange(pixels.size // self._size)
        self._frames[numbers % len(self._frames)] = pixels.reshape(-1, self._size)
        self._count += len(numbers)
        return numbers


class Replay:
    """A ring of transitions. Each waits n steps, gathering its return, before it joins the ring."""

    def __init__(self, inputs: Inputs | Contrast, channels: int, settings: Settings) -> None:
        s, capacity = settings, max(settings.replay, settings.lanes)
        self._store: Store = (
            InputStore(inputs)
            if isinstance(inputs, Inputs)
            else FrameStore(inputs, capacity, s.lanes)
        )
        self._discount, self._priority = np.float32(s.discount), s.priority
        self._largest_error = s.huber
        # A row is: before, after, action, gain, discount. Side by side they are one memory fetch.
        self._ring = np.zeros((capacity, 2 * self._store.width + channels + 2), self._store.dtype)
        self._td_errors = np.zeros(capacity, np.float32)  # each row's latest error
        self._waiting = np.zeros((s.n_step, s.lanes, self._ring.shape[1]), self._store.dtype)
        self._real, self._open = np.zeros((2, s.n_step, s.lanes), np.bool_)
        self._counts = np.zeros(2, np.int64)  # of steps, and of rows that have joined the ring

    def __len__(self) -> int:
        return min(int(self._counts[1]), len(self._ring))

    def add(self, step: Transitions, action: Ints) -> None:
        n, steps, waiting = self._store.width, int(self._counts[0]), self._waiting
        newest, oldest = steps % len(waiting), (steps + 1) % len(waiting)
        before, after = self._store.keep(step, follows=self._open[newest - 1])
        row = waiting[newest]
        row[:, :n], row[:, 2 * n : -2], row[:, -2], row[:, -1] = before, action, 0, 1
        self._real[newest] = self._open[newest] = ~step.invalid

        going = self._open & ~step.invalid
        np.copyto(waiting[..., n : 2 * n], after, where=going[..., None])
        waiting[..., -2] += waiting[..., -1] * step.reward * going
        waiting[..., -1] *= np.where(going, self._discount * ~step.terminated, 1)
        self._open[:] = going & ~step.done

        self._join(waiting[oldest][self._real[oldest]])
        self._real[oldest] = False
        self._counts[0] += 1

    def flush(self) -> None:
        """End the episodes, and let all that waits join the ring."""
        self._join(self._waiting[self._real])
        self._real[:] = self._open[:] = False

    def _join(self, rows: NDArray[Any]) -> None:
        places = (self._counts[1] + np.arange(len(rows))) % len(self._ring)
        self._ring[places], self._td_errors[places] = rows, self._largest_error
        self._counts[1] += len(rows)

    def end_episodes(self) -> None:
        self._open[:] = False

    def sample(self, count: int, rng: Generator, beta: float = 1.0) -> tuple[Batch, Ints]:
        """A batch and its places in the ring. At `beta` 1, weights undo the priorities."""
        if self._priority:
            # Choosing by priority among random candidates is near enough, and needs no sum tree.
            candidates = rng.integers(len(self), size=_CANDIDATES * count)
            odds = (self._td_errors[candidates] + 1e-3) ** self._priority
            picked = odds.cumsum().searchsorted(rng.random(count) * 0.99999 * odds.sum())
            places, weight = candidates[picked], (odds[picked] / odds.mean()) ** -beta
        else:
            places, weight = rng.integers(len(self), size=count), np.ones(count, np.float32)
        store, n, rows = self._store, self._store.width, self._ring.take(places, axis=0)
        gain, discount = rows[:, -2:].T.astype(np.float32)
        before, after = store.recall(rows[:, :n]), store.recall(rows[:, n : 2 * n])
        action = rows[:, 2 * n : -2].astype(np.int64)
        return Batch(before, action, gain, after, discount, weight * store.has(rows)), places

    def note_errors(self, places: Ints, errors: Singles) -> None:
        self._td_errors[places] = np.abs(errors)

    def arrays(self) -> Tensors:
        """All of its state, to copy from or into."""
        names = "_ring", "_td_errors", "_waiting", "_real", "_open", "_counts"
        return {name: getattr(self, name) for name in names} | self._store.arrays()
