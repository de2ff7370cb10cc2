"""A ReLU network under training, in numpy, with Adam."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from .network import Layer, Singles

BETAS = 0.9, 0.99
TINY = 1e-16  # keeps a dead unit's moments from 0, and from slow subnormal numbers


class Mlp:
    """Signals are [unit, sample]. A layer's bias is the weight of one more input, always 1.

    All weights are views of one flat array, so that a step of Adam is a few calls in all.
    """

    def __init__(self, layers: Sequence[Layer]) -> None:
        matrices = [np.column_stack([weights.T, bias]) for weights, bias in layers]
        self._shapes = [each.shape for each in matrices]
        self.flat = np.concatenate([each.ravel() for each in matrices], dtype=np.float32)
        self._gradient, self.mean, self.square = np.zeros((3, len(self.flat)), np.float32)
        self._weights, self._slopes = self._split(self.flat), self._split(self._gradient)
        self._buffers: dict[int, list[tuple[Singles, Singles]]] = {}

    def layers(self, flat: Singles) -> list[Layer]:
        return [(each[:, :-1].T.copy(), each[:, -1].copy()) for each in self._split(flat)]

    def forward(self, inputs: Singles) -> Singles:
        """The last row of the inputs has to be ones."""
        self._signals = [inputs]
        for weights, (signal, zeros) in zip(
            self._weights, self._hidden(inputs.shape[1]), strict=False
        ):
            units = signal[:-1]
            np.matmul(weights, self._signals[-1], out=units)
            np.maximum(
                units, zeros, out=units
            )  # against an array, four times as quick as against 0
            self._signals.append(signal)
        return self._weights[-1] @ self._signals[-1]

    def backward(self, slope: Singles) -> None:
        """From the slope of the loss at the outputs of the last forward pass."""
        for i in reversed(range(len(self._weights))):
            np.matmul(slope, self._signals[i].T, out=self._slopes[i])
            if i:
                slope = self._weights[i][:, :-1].T @ slope
                slope *= self._signals[i][:-1] > 0

    def descend(self, rate: float, updates: int) -> None:
        """A step of Adam, which has taken so many before."""
        first, second = BETAS
        self.mean += (1 - first) * (self._gradient + TINY - self.mean)
        self.square += (1 - second) * (self._gradient * self._gradient + TINY - self.square)
        rate *= math.sqrt(1 - second ** (updates + 1)) / (1 - first ** (updates + 1))
        self.flat -= rate * self.mean / np.sqrt(self.square)

    def _split(self, flat: Singles) -> list[Singles]:
        ends = np.cumsum([0, *map(math.prod, self._shapes)])
        return [
            flat[a:b].reshape(shape)
            for (a, b), shape in zip(pairwise(ends), self._shapes, strict=True)
        ]

    def _hidden(self, samples: int) -> list[tuple[Singles, Singles]]:
        """Each hidden layer's buffer, and as many zeros."""
        if samples not in self._buffers:
            self._buffers[samples] = [
                (np.ones((units + 1, samples), np.float32), np.zeros((units, samples), np.float32))
                for units, _ in self._shapes[:-1]
            ]
        return self._buffers[samples]
