"""A ReLU network under training, in torch.

Its gradient is written out: at this size, autograd's bookkeeping costs more than the sums.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from .convnet import stride
from .network import Layer


class Perceptron:
    """Its parameters are views of one flat tensor. Weights of four dimensions are a convolution.

    A dueling one has one more output, the value of the state, which is added to all the others.
    """

    def __init__(self, layers: Sequence[Layer], device: torch.device, dueling: bool) -> None:
        arrays = [array for layer in layers for array in layer]
        self._dueling = dueling
        if dueling:
            arrays[-2:] = (np.insert(array, array.shape[-1], 0, axis=-1) for array in arrays[-2:])
        self.flat = torch.tensor(np.concatenate([array.ravel() for array in arrays]), device=device)
        parts = self.flat.split([array.size for array in arrays])  # type: ignore[no-untyped-call]
        views = [part.view(array.shape) for part, array in zip(parts, arrays, strict=True)]
        self.layers: list[tuple[Tensor, Tensor]] = list(zip(views[::2], views[1::2], strict=True))

    def signals(self, inputs: Tensor) -> list[Tensor]:
        """What goes into each layer, and last what comes out of the network."""
        signals = [inputs]
        for i, (weights, bias) in enumerate(self.layers, 1):
            if weights.ndim == 4:
                signals[-1] = signals[-1].contiguous(memory_format=torch.channels_last)  # quicker
                signal = torch.conv2d(signals[-1], weights, bias, stride(weights.shape[-1]))
            else:
                signal = torch.addmm(bias, signals[-1].flatten(1), weights)
            signals.append(signal.relu_() if i < len(self.layers) else self._joined(signal))
        return signals

    def backpropagate(self, signals: list[Tensor], slope: Tensor, into: "Perceptron") -> None:
        """From the slope of the loss at the outputs to its gradient, laid out as `into`."""
        if self._dueling:
            slope = torch.cat([slope, slope.sum(1, keepdim=True)], 1)
        for i in reversed(range(len(self.layers))):
            weights, signal, (of_weights, of_bias) = self.layers[i][0], signals[i], into.layers[i]
            if weights.ndim == 4:
                slope, by_weights, by_bias = torch.ops.aten.convolution_backward(
                    slope, signal, weights, [len(weights)], [stride(weights.shape[-1])] * 2,
                    [0, 0], [1, 1], False, [0, 0], 1, [i > 0, True, True],
                )  # fmt: skip
                of_weights.copy_(by_weights)
                of_bias.copy_(by_bias)
            else:
                torch.mm(signal.flatten(1).T, slope, out=of_weights)
                torch.sum(slope, 0, out=of_bias)
                slope = slope.mm(weights.T).view(signal.shape) if i else slope
            if i:
                slope.mul_(signal.sign())

    def arrays(self) -> list[Layer]:
        """The layers of the plain network that gives the same values."""
        *hidden, (weights, bias) = self.layers
        layers = *hidden, (self._joined(weights), self._joined(bias))
        return [(w.cpu().numpy().copy(), b.cpu().numpy().copy()) for w, b in layers]

    def _joined(self, outputs: Tensor) -> Tensor:
        return outputs[..., :-1] + outputs[..., -1:] if self._dueling else outputs
