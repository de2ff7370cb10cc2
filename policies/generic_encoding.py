"""The encoding of a plant of which nothing is known but its Spec and what it does at random."""

import math

import numpy as np

from ..controller.errors import BadInput, Unsuited
from ..controller.interfaces import Floats, Spec
from .encoding import Encoding, View
from .neural.convnet import SMALLEST_SIDE, Contrast
from .neural.network import Inputs
from .observers import LONGEST_SIDE, DirectObserver, ImageObserver
from .tabular.table import Boxes, Table

MOST_BOXES = 20_000
MOST_BINS = 20  # along one axis
MOST_DEVIATIONS = 20.0  # from its centre, where an input saturates


def actions_for(spec: Spec, levels: int | None = None) -> Floats:
    """Each value of an index. By default others get five levels, or three if there are several."""
    rows = []
    for channel in spec.command:
        if not channel.bounds:
            raise Unsuited(f"the command {channel.name} has no bounds to choose within")
        even = np.linspace(*channel.bounds, levels or (5 if len(spec.command) == 1 else 3))
        rows.append(list(channel.choices) or even.tolist())
    if len(set(map(len, rows))) > 1:
        raise Unsuited("its commands have different numbers of choices")
    return np.array(rows, np.float64)


class GenericEncoding(Encoding):
    def __init__(
        self, spec: Spec, seen: Floats, rewards: Floats, levels: int | None = None
    ) -> None:
        """`seen` has some typical observations, a row each."""
        self._spec, self._seen, self._actions = spec, seen, actions_for(spec, levels)
        # A setpoint is seen as how far its measurement is from it.
        self._mix, self._errors = np.eye(seen.shape[1] if spec.setpoint else 0), list[int]()
        for i, j in spec.tracked.items():
            sources = DirectObserver(spec).sources.tolist()
            self._errors.append(len(spec.measured) + i)
            self._mix[sources.index(j), sources.index(self._errors[-1])] = -1
        self.usual_reward = float(rewards.mean())
        self.largest_reward = float(np.abs(rewards).max()) or 1.0

    def network(self) -> View:
        """Flags as they are, and the rest less their mean, over their standard deviation."""
        if self._spec.measured[0].shape:
            return View(self._contrast(), self._actions)
        flagged, is_flag = DirectObserver(self._spec).flagged, np.zeros(self._seen.shape[1], bool)
        is_flag[: len(flagged)] = ~np.isnan(flagged)
        mix = self._mix if self._errors else np.eye(len(is_flag))
        mixed = self._seen @ mix if self._errors else self._seen
        centre, sizes = self._seen.mean(axis=0) * ~is_flag, mixed.std(axis=0)
        sizes[is_flag | (np.ptp(mixed, axis=0) == 0)] = 1
        limits = np.full(len(sizes), MOST_DEVIATIONS)
        return View(Inputs(mix / sizes, limits, centre), self._actions)

    def table(self, coarse: bool = False) -> Table:
        """A box for each value of an index, and bins for the rest: finer where it is busy."""
        if self._spec.measured[0].shape:
            raise Unsuited("a table cannot hold images")
        observer, (_, width) = DirectObserver(self._spec), self._seen.shape
        channels, direct = self._spec.measured + self._spec.setpoint, len(observer.sources)
        choices = [channel.choices for channel in channels] + [range(0)] * (width - direct)
        bins = min(MOST_BINS, max(2, int((300 if coarse else 2000) ** (1 / len(choices)))))
        if (
            math.prod(
                10 if i in self._errors else len(each) or bins for i, each in enumerate(choices)
            )
            > MOST_BOXES
        ):
            raise Unsuited("its observations are too many for a table")
        sources = np.append(observer.sources, np.arange(len(channels), len(choices)))
        values = np.append(np.nan_to_num(observer.flagged, nan=1.0), np.ones(width - direct))
        axes = []
        for i, each in enumerate(choices):
            weights = (sources == i) * values
            along, shares = self._seen @ weights, np.arange(1, bins) / bins
            even = along.min() + (2 * shares - 0.5) * np.ptp(
                along
            )  # skill goes further than chance
            edges = (np.quantile(along, shares) + even) / 2
            if i in self._errors:  # finest where it matters, about zero
                weights = self._mix @ weights
                side = np.std(self._seen @ weights) / 2.5 ** np.arange(4)
                edges = np.sort([*-side, 0, *side])
            axes.append(
                (weights.tolist(), [n + 0.5 for n in each[:-1]] if each else edges.tolist())
            )
        cut, factors = Boxes.cut(*axes), len(self._actions)
        cut = cut._replace(axes=cut.axes.repeat(factors, axis=0), tables=np.arange(factors))
        return Table.blank(cut, self._actions)

    def _contrast(self) -> Contrast:
        sides = ImageObserver(self._spec).sides
        if min(sides) < SMALLEST_SIDE:
            raise BadInput(
                f"the image is too narrow: shrunk to at most {LONGEST_SIDE} pixels a side, it has "
                f"{min(sides)} across, and needs {SMALLEST_SIDE}."
            )
        return Contrast.of(self._seen[:, -math.prod(sides) :].reshape(-1, *sides))
