"""A trained Q network, run with numpy alone."""

from collections.abc import Sequence
from itertools import count, pairwise, takewhile
from typing import ClassVar, NamedTuple, Self

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ...controller.interfaces import Floats, Ints
from ..rule import Rule, Tensors

Singles = NDArray[np.float32]
Layer = tuple[Singles, Singles]  # weights and bias


def random_layer(fan_in: int, fan_out: int, rng: Generator) -> Layer:
    drawn = (rng.uniform(-1, 1, (fan_in + 1, fan_out)) / fan_in**0.5).astype(np.float32)
    return drawn[:-1], drawn[-1]


def layer_tensors(layers: Sequence[Layer]) -> Tensors:
    tensors: Tensors = {}
    for i, (weights, bias) in enumerate(layers):
        tensors |= {f"{i}.weights": weights, f"{i}.bias": bias}
    return tensors


def layers_in(tensors: Tensors) -> list[Layer]:
    present = takewhile(lambda i: f"{i}.weights" in tensors, count())
    return [(tensors[f"{i}.weights"], tensors[f"{i}.bias"]) for i in present]


class Inputs(NamedTuple):
    """Weighted sums, each saturating at its limit.

    Their terms are the observation less its centre, and then the products of some pairs of it.
    """

    weights: Floats  # [term, input]
    limits: Floats  # [input]
    centre: Floats  # [observation]
    pairs: Ints = np.empty((2, 0), np.int64)

    @classmethod
    def of(cls, *inputs: tuple[Sequence[float], float]) -> Self:
        weights, limits = zip(*inputs, strict=True)
        columns = np.array(weights, dtype=np.float64).T.copy()
        return cls(columns, np.array(limits, dtype=np.float64), np.zeros(len(columns)))

    def __call__(self, observations: Floats) -> Singles:
        """Takes one or many."""
        if observations.ndim > 1:
            return np.ascontiguousarray(self.by_column(observations).T)
        terms = observations - self.centre
        if self.pairs.size:
            terms = np.append(terms, observations[self.pairs].prod(axis=0))
        limited = np.minimum(np.maximum(terms.dot(self.weights), -self.limits), self.limits)
        return np.asarray(limited, np.float32)

    def by_column(self, observations: Floats) -> Singles:
        """[input, observation], in which order numpy's loops are long ones."""
        size, (first, second) = len(self.centre), self.pairs
        terms = np.empty((len(self.weights), len(observations)))
        terms[:size] = observations.T
        np.multiply(terms[first], terms[second], out=terms[size:])
        terms[:size] -= self.centre[:, None]
        limits = self.limits[:, None]
        return np.asarray(
            np.minimum(np.maximum(self.weights.T @ terms, -limits), limits), np.float32
        )


class Network(Rule):
    """The Rule that takes, for each command channel, the action that a ReLU network values most."""

    kind: ClassVar[str] = "network"

    def __init__(self, inputs: Inputs, layers: Sequence[Layer], actions: Floats) -> None:
        if len(layers[-1][1]) != actions.size:
            raise ValueError(f"{len(layers[-1][1])} outputs for {actions.size} actions")
        self.inputs, self.layers, self.actions = inputs, list(layers), actions
        self._channels = np.arange(len(actions))
        # For one observation, what takes the time is the number of numpy calls. So each layer
        # gets one more unit, which is always 1, and the biases become its weights.
        self._weights = np.pad(inputs.weights, ((0, 0), (0, 1))).T.copy()
        self._low, self._high = np.append(-inputs.limits, 1), np.append(inputs.limits, 1)
        self._folded = [
            np.block([[w.T, b[:, None]], [np.zeros(len(w)), 1]]).astype(np.float32)
            for w, b in layers
        ]
        self._zero, self._is_centred = np.zeros((), np.float32), inputs.centre.any()
        self._pairs = inputs.pairs.T.tolist()
        self._centre = np.pad(inputs.centre, (0, len(self._pairs)))

    @classmethod
    def random(cls, inputs: Inputs, width: int, actions: Floats, rng: Generator) -> Self:
        """Untrained, with two hidden layers."""
        sizes = pairwise((len(inputs.limits), width, width, actions.size))
        return cls(inputs, [random_layer(*each, rng) for each in sizes], actions)

    def with_layers(self, layers: Sequence[Layer]) -> Self:
        return type(self)(self.inputs, layers, self.actions)

    def values(self, observations: Floats) -> Singles:
        """[observation, channel, action]"""
        signal = np.ones((len(self._low), len(observations)), np.float32)
        signal[:-1] = self.inputs.by_column(observations)
        for i, layer in enumerate(self._folded):
            signal = layer @ (np.maximum(signal, np.zeros_like(signal)) if i else signal)
        return signal[:-1].T.reshape(-1, *self.actions.shape)

    def commands(self, observations: Floats) -> Floats:
        return np.asarray(self.actions[self._channels, self.values(observations).argmax(-1)])

    def command(self, observation: Floats) -> Floats:
        if self._pairs:
            seen = observation.tolist()
            observation = np.array(seen + [seen[i] * seen[j] for i, j in self._pairs])
        if self._is_centred:
            observation = observation - self._centre
        sums = np.minimum(np.maximum(self._weights.dot(observation), self._low), self._high)
        signal = self._folded[0].dot(sums.astype(np.float32))
        for layer in self._folded[1:]:
            signal = layer.dot(np.maximum(signal, self._zero))
        if len(self.actions) == 1:
            return self.actions[:, signal[:-1].argmax()]
        best = signal[:-1].reshape(self.actions.shape).argmax(1)
        return np.asarray(self.actions[self._channels, best])

    def tensors(self) -> Tensors:
        inputs = {f"inputs.{name}": value for name, value in self.inputs._asdict().items()}
        return inputs | layer_tensors(self.layers) | {"actions": self.actions}

    @classmethod
    def from_tensors(cls, tensors: Tensors) -> Self:
        inputs = Inputs(*(tensors[f"inputs.{name}"] for name in Inputs._fields))
        return cls(inputs, layers_in(tensors), tensors["actions"])
