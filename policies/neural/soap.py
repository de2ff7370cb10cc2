"""Adam in the eigenbasis of each layer's gradients: SOAP (Vyas and others, 2024).

On networks this small, one pass with it teaches about as much as three with plain Adam.
"""

import math
from collections.abc import Sequence
from itertools import chain

import numpy as np

from ..learner import Diverged
from ..rule import Tensors, nest
from .mlp import split
from .network import Singles

BETAS = 0.9, 0.99
NOTE_EVERY, KEPT = 4, 0.95  # updates between notes of the gradients' covariance, and its decay
TURN_EVERY = 48  # updates between new eigenbases
TINY = 1e-16  # keeps a dead unit's moments from 0, and from slow subnormal numbers


class _Basis:
    """Along one side of a matrix of weights."""

    def __init__(self, size: int) -> None:
        self.covariance, self.axes = (
            np.zeros((size, size), np.float32),
            np.eye(size, dtype=np.float32),
        )

    def note(self, slopes: Singles) -> None:
        self.covariance *= KEPT
        self.covariance += slopes @ slopes.T

    def turn(self, mean: Singles, square: Singles) -> None:
        """To the latest eigenvectors, with Adam's moments."""
        if not np.isfinite(self.covariance).all():
            raise Diverged
        axes = np.linalg.eigh(self.covariance)[1]
        change, self.axes[:] = axes.T @ self.axes, axes
        mean[:], square[:] = change @ mean, (change * change) @ square


class Soap:
    def __init__(self, weights: Sequence[Singles], slopes: Sequence[Singles]) -> None:
        """It changes these matrices in place, by what those hold at the time."""
        self._weights, self._slopes = weights, slopes
        self._shapes = [each.shape for each in weights]
        size = sum(each.size for each in weights)
        self._turned, self._mean, self._square = np.zeros((3, size), np.float32)
        self._turned_layers = split(self._turned, self._shapes)
        self._bases = [(_Basis(rows), _Basis(columns)) for rows, columns in self._shapes]

    def descend(self, rate: float, updates: int) -> None:
        """It has taken so many steps before."""
        first, second = BETAS
        if updates % NOTE_EVERY == 0:
            for (left, right), slopes in zip(self._bases, self._slopes, strict=True):
                left.note(slopes)
                right.note(slopes.T)
        if updates % TURN_EVERY == 0:
            moments = split(self._mean, self._shapes), split(self._square, self._shapes)
            for (left, right), mean, square in zip(self._bases, *moments, strict=True):
                left.turn(mean, square)
                right.turn(mean.T, square.T)

        layers = list(
            zip(self._bases, self._turned_layers, self._slopes, self._weights, strict=True)
        )
        for (left, right), turned, slopes, _ in layers:
            np.matmul(left.axes.T @ slopes, right.axes, out=turned)
        self._mean += (1 - first) * (self._turned + TINY - self._mean)
        self._square += (1 - second) * (self._turned * self._turned + TINY - self._square)
        rate *= math.sqrt(1 - second ** (updates + 1)) / (1 - first ** (updates + 1))
        np.divide(rate * self._mean, np.sqrt(self._square), out=self._turned)
        for (left, right), turned, _, weights in layers:
            weights -= left.axes @ turned @ right.axes.T

    def arrays(self) -> Tensors:
        """All of its state, to copy from or into."""
        bases = {str(i): vars(basis) for i, basis in enumerate(chain(*self._bases))}
        return {"mean": self._mean, "square": self._square} | nest(bases)
