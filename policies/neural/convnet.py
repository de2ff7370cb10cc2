"""A trained convolutional Q network, run with numpy alone."""

from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator
from numpy.typing import NDArray

from ...controller.interfaces import Floats
from ..observers import FRAMES
from ..rule import Rule, Tensors
from .network import Layer, Singles, layer_tensors, layers_in, random_layer

SMALLEST_SIDE = 8  # of a frame


class Contrast(NamedTuple):
    """A network's inputs: how each frame differs from the usual picture."""

    usual: Singles  # [row, column]
    gain: Singles  # [1]

    @classmethod
    def of(cls, frames: Floats) -> Self:
        """From some typical frames."""
        usual = np.median(frames, axis=0)
        gain = 4 / max(1.0, np.abs(frames - usual).max())
        return cls(usual.astype(np.float32), np.array([gain], np.float32))

    def __call__(self, observations: NDArray[Any]) -> Singles:
        frames = observations.astype(np.float32).reshape(len(observations), -1, *self.usual.shape)
        frames -= self.usual
        frames *= self.gain
        return frames


def stride(window: int) -> int:
    return window // 2


class Convnet(Rule):
    """Two convolutions, with weights [filter, channel, row, column], and two plain layers."""

    kind: ClassVar[str] = "convolutional network"

    def __init__(self, inputs: Contrast, layers: Sequence[Layer], actions: Floats) -> None:
        self.inputs, self.layers, self.actions = inputs, list(layers), actions

    @classmethod
    def random(cls, inputs: Contrast, width: int, actions: Floats, rng: Generator) -> Self:
        layers, sides, channels = [], np.array(inputs.usual.shape), FRAMES
        for filters, widest in (16, 6), (32, 4):
            window = widest if sides.min() >= 3 * widest else 3
            weights, bias = random_layer(channels * window**2, filters, rng)
            layers.append((weights.T.reshape(filters, channels, window, window).copy(), bias))
            sides, channels = (sides - window) // stride(window) + 1, filters
        layers.append(random_layer(channels * int(sides.prod()), width, rng))
        return cls(inputs, [*layers, random_layer(width, actions.size, rng)], actions)

    def with_layers(self, layers: Sequence[Layer]) -> Self:
        return type(self)(self.inputs, layers, self.actions)

    def values(self, observations: Floats) -> Singles:
        """[observation, channel, action]"""
        signal = self.inputs(observations)
        for i, (weights, bias) in enumerate(self.layers):
            if i:
                signal = np.maximum(signal, 0)
            if weights.ndim == 4:
                step = stride(weights.shape[-1])
                patches = sliding_window_view(signal, weights.shape[2:], (2, 3))[
                    :, :, ::step, ::step
                ]
                signal = np.tensordot(patches, weights, ((1, 4, 5), (1, 2, 3))) + bias
                signal = signal.transpose(0, 3, 1, 2)
            else:
                signal = signal.reshape(len(signal), -1).dot(weights) + bias
        return signal.reshape(len(signal), *self.actions.shape)

    def commands(self, observations: Floats) -> Floats:
        best = self.values(observations).argmax(-1)
        return np.asarray(self.actions[np.arange(len(self.actions)), best])

    def command(self, observation: Floats) -> Floats:
        return np.asarray(self.commands(observation[None])[0])

    def tensors(self) -> Tensors:
        return self.inputs._asdict() | layer_tensors(self.layers) | {"actions": self.actions}

    @classmethod
    def from_tensors(cls, tensors: Tensors) -> Self:
        inputs = Contrast(tensors["usual"], tensors["gain"])
        return cls(inputs, layers_in(tensors), tensors["actions"])
