"""How a learner sees a plant of which nothing is known but its Spec and some observations."""

import math

import numpy as np

from ..controller.errors import BadInput
from ..controller.interfaces import Floats, Spec
from .neural.convnet import SMALLEST_SIDE, Contrast
from .neural.network import Inputs
from .observers import LONGEST_SIDE, DirectObserver, ImageObserver
from .tabular.table import Boxes

MOST_BOXES = 20_000


def inputs(spec: Spec, seen: Floats) -> Inputs:
    """Flags as they are, and the rest by their usual size."""
    is_flag = ~np.isnan(DirectObserver(spec).flagged)
    sizes = np.sqrt(np.square(seen).mean(axis=0))
    weights = np.diag(1 / np.where(is_flag | (sizes == 0), 1, sizes))
    return Inputs(weights, np.full(len(sizes), 20.0))


def contrast(spec: Spec, seen: Floats) -> Contrast:
    sides = ImageObserver(spec).sides
    if min(sides) < SMALLEST_SIDE:
        raise BadInput(
            f"the image is too narrow: shrunk to at most {LONGEST_SIDE} pixels a side, it has "
            f"{min(sides)} across, and needs {SMALLEST_SIDE}."
        )
    return Contrast.of(seen[:, -math.prod(sides) :].reshape(-1, *sides))


def boxes(spec: Spec, seen: Floats, about: int) -> Boxes:
    """A box for each value of an index, and for the rest, equally often visited bins."""
    observer, count = DirectObserver(spec), len(spec.measured)
    bins = min(12, max(2, int(about ** (1 / count))))
    sizes = [c.bounds[1] - c.bounds[0] + 1 if c.bounds else bins for c in spec.measured]
    if math.prod(sizes) > MOST_BOXES:
        raise BadInput("these observations are too many for a table. Use --agent dqn.")
    axes = []
    for i, channel in enumerate(spec.measured):
        weights = (observer.sources == i) * np.nan_to_num(observer.flagged, nan=1.0)
        if channel.bounds:
            edges = np.arange(*channel.bounds) + 0.5
        else:
            edges = np.quantile(seen @ weights, np.arange(1, bins) / bins)
        axes.append((weights.tolist(), edges.tolist()))
    return Boxes.cut(*axes)
