"""The observers that need no knowledge of the plant."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..controller.angles import wrap
from ..controller.forms import flatten
from ..controller.interfaces import Floats, Spec

FRAMES = 3  # of an image in one observation
LONGEST_SIDE = 56  # of a frame
MOST_PIXELS = 4_000_000  # of an image


class DirectObserver:
    """The measurements as they are, but with each index spread into one flag for each value."""

    def __init__(self, spec: Spec) -> None:
        columns: list[tuple[int, float]] = []  # a measurement, and the value flagged if any
        for i, channel in enumerate(spec.measured + spec.setpoint):
            columns += [(i, value) for value in channel.choices] or [(i, math.nan)]
        self.sources, self.flagged = map(np.array, zip(*columns, strict=True))
        self._plain = np.isnan(self.flagged)
        self._has_flags = not self._plain.all()

    def reset(self) -> None:
        pass

    def observe(self, measured: ArrayLike, previous: Floats) -> Floats:
        return self.spread(flatten(measured)[0])

    def spread(self, measured: Floats) -> Floats:
        """Takes one row or many."""
        if not self._has_flags:
            return measured
        picked = measured[..., self.sources]
        return np.where(self._plain, picked, picked == self.flagged)


class RatesObserver(DirectObserver):
    """The same, and after it how fast each measurement changed over the last period."""

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        self._period_s = spec.period_s
        self._smooth = [(i, c.unit) for i, c in enumerate(spec.measured) if not c.choices]
        self.reset()

    def reset(self) -> None:
        self._before: list[float] = []

    def observe(self, measured: ArrayLike, previous: Floats) -> Floats:
        values = flatten(measured)[0]
        now = values.tolist()
        before, self._before = self._before or now, now
        changes = ((now[i] - before[i], unit) for i, unit in self._smooth)
        rates = [(wrap(by) if unit == "rad" else by) / self._period_s for by, unit in changes]
        return np.concatenate([self.spread(values), rates])


class ImageObserver:
    """The last frames, oldest first: grey, and shrunk by averaging. At first all are the same."""

    def __init__(self, spec: Spec, frames: int = FRAMES, longest_side: int = LONGEST_SIDE) -> None:
        self._shape, self._count = spec.measured[0].shape, frames
        if not 1 <= frames <= 100:
            raise ValueError(f"it stacks {frames} frames")
        if math.prod(self._shape[:2]) > MOST_PIXELS:
            raise ValueError(f"an image may have at most {MOST_PIXELS:,} pixels")
        self._factor = math.ceil(max(self._shape[:2]) / longest_side)
        self.sides = [math.ceil(side / self._factor) for side in self._shape[:2]]
        self.reset()

    def reset(self) -> None:
        self._frames: list[NDArray[np.uint8]] = []

    def observe(self, measured: ArrayLike, previous: Floats) -> Floats:
        from PIL import Image  # slow to import, and few plants give images

        pixels = np.asarray(measured, np.uint8).reshape(self._shape).squeeze()
        frame = np.asarray(Image.fromarray(pixels).convert("L").reduce(self._factor)).ravel()
        self._frames = [*(self._frames or [frame] * self._count)[1:], frame]
        return np.concatenate(self._frames, dtype=np.float64)
