"""The least that any guard does."""

import math

import numpy as np

from .interfaces import Floats, Ruling, Sample, Spec


class BoundsGuard:
    """Trips on anything that is not a number, and clips commands to the Spec's bounds."""

    def __init__(self, spec: Spec) -> None:
        self._bounds = [channel.bounds or (-math.inf, math.inf) for channel in spec.command]
        self._shape = (len(spec.command),)

    def reset(self, sample: Sample) -> None:
        pass

    def check(self, sample: Sample, command: Floats) -> Ruling:
        if command.shape != self._shape:
            return self._trip(f"bad_command: its shape is {command.shape}, not {self._shape}")
        values = command.tolist()  # for so few values, plain floats are quicker than numpy
        if not all(map(math.isfinite, values)):
            return self._trip(f"bad_command: the policy asked for {values}")
        if not np.isfinite(sample.measured).all():
            return self._trip(f"bad_measurement: the plant reported {sample.measured.tolist()}")
        for value, (low, high) in zip(values, self._bounds, strict=True):
            if not low <= value <= high:
                return Ruling(np.clip(command, *np.transpose(self._bounds)))
        return Ruling(command)

    def _trip(self, reason: str) -> Ruling:
        return Ruling(np.zeros(self._shape), trip=reason)
