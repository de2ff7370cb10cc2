"""A ReLU network under training, in numpy."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from .network import Layer, Singles


def split(flat: Singles, shapes: Sequence[tuple[int, ...]]) -> list[Singles]:
    ends = pairwise(np.cumsum([0, *map(math.prod, shapes)]))
    return [flat[a:b].reshape(shape) for (a, b), shape in zip(ends, shapes, strict=True)]


class Mlp:
    """Signals are [unit, sample]. A layer's bias is the weight of one more input, always 1.

    All weights are views of one flat array, and so are their slopes.
    """

    def __init__(self, layers: Sequence[Layer]) -> None:
        matrices = [np.column_stack([weights.T, bias]) for weights, bias in layers]
        self._shapes = [each.shape for each in matrices]
        self.flat = np.concatenate([each.ravel() for each in matrices], dtype=np.float32)
        self.weights = split(self.flat, self._shapes)
        self.slopes = split(np.zeros_like(self.flat), self._shapes)
        self._buffers: dict[int, list[tuple[Singles, Singles]]] = {}

    def layers(self, flat: Singles) -> list[Layer]:
        return [(each[:, :-1].T.copy(), each[:, -1].copy()) for each in split(flat, self._shapes)]

    def forward(self, inputs: Singles) -> Singles:
        """The last row of the inputs has to be ones."""
        self._signals = [inputs]
        for weights, (signal, zeros) in zip(
            self.weights, self._hidden(inputs.shape[1]), strict=False
        ):
            units = signal[:-1]
            np.matmul(weights, self._signals[-1], out=units)
            np.maximum(
                units, zeros, out=units
            )  # against an array, four times as quick as against 0
            self._signals.append(signal)
        return self.weights[-1] @ self._signals[-1]

    def backward(self, slope: Singles) -> None:
        """From the slope of the loss at the outputs of the last forward pass."""
        for i in reversed(range(len(self.weights))):
            np.matmul(slope, self._signals[i].T, out=self.slopes[i])
            if i:
                slope = self.weights[i][:, :-1].T @ slope
                slope *= self._signals[i][:-1] > 0

    def _hidden(self, samples: int) -> list[tuple[Singles, Singles]]:
        """Each hidden layer's buffer, and as many zeros."""
        if samples not in self._buffers:
            self._buffers[samples] = [
                (np.ones((units + 1, samples), np.float32), np.zeros((units, samples), np.float32))
                for units, _ in self._shapes[:-1]
            ]
        return self._buffers[samples]
