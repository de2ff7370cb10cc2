"""How a Perceptron goes down its gradient."""

import numpy as np
import torch
from torch.optim.adam import adam  # the Adam class imports the compiler, which takes seconds

from ...controller.errors import BadInput
from .mlp import split
from .perceptron import Perceptron
from .soap import Soap


class Adam:
    def __init__(self, network: Perceptron, gradient: Perceptron) -> None:
        self._weights, self._slopes = network.flat, gradient.flat
        self._mean, self._square = torch.zeros(2, len(network.flat), device=network.flat.device)
        self._count = torch.zeros((), device=network.flat.device)

    def descend(self, rate: float) -> None:
        adam(
            [self._weights], [self._slopes], [self._mean], [self._square], [], [self._count],
            lr=rate, fused=True,
            beta1=0.9, beta2=0.999, eps=1e-8, weight_decay=0, amsgrad=False, maximize=False,
        )  # fmt: skip

    def tensors(self) -> dict[str, torch.Tensor]:
        """All of its state, to copy from or into."""
        return {"mean": self._mean, "square": self._square, "count": self._count[None]}


class TorchSoap:
    """It works in numpy, on what are the same arrays unless they are on another device."""

    def __init__(self, network: Perceptron, gradient: Perceptron) -> None:
        if any(weights.ndim != 2 for weights, _ in network.layers):
            raise BadInput("the optimiser soap takes no convolutions. Use adam.")
        self._theirs = network.flat, gradient.flat
        self._ours = network.flat.cpu(), gradient.flat.cpu()
        shapes = [(len(weights) + 1, len(bias)) for weights, bias in network.layers]
        self._soap = Soap(*(split(flat.numpy(), shapes) for flat in self._ours))
        self._count = np.zeros(1, np.int64)

    def descend(self, rate: float) -> None:
        for ours, theirs in zip(self._ours, self._theirs, strict=True):
            ours.copy_(theirs)
        self._soap.descend(rate, int(self._count[0]))
        self._count += 1
        self._theirs[0].copy_(self._ours[0])

    def tensors(self) -> dict[str, torch.Tensor]:
        arrays = self._soap.arrays() | {"count": self._count}
        return {name: torch.from_numpy(array) for name, array in arrays.items()}


OPTIMISERS: dict[str, type[Adam | TorchSoap]] = {"adam": Adam, "soap": TorchSoap}
