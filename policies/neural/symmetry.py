"""A plant's symmetries turn each remembered step into others that could have happened."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...controller.interfaces import Flags, Ints
from .network import Singles
from .replay import Batch


class Symmetry(NamedTuple):
    inputs: Singles  # the matrix that takes a row of inputs to its image
    sources: Ints  # for each command channel, the one whose action it takes over
    reversed: Flags  # and whether that action then counts from the other end


def spread_over(batch: Batch, symmetries: Sequence[Symmetry], choices: int) -> None:
    """Replace an equal share of the batch by its image under each, and leave a share as it is."""
    share = len(batch.gain) // (len(symmetries) + 1)
    for i, symmetry in enumerate(symmetries):
        rows = slice(i * share, (i + 1) * share)
        for inputs in batch.before, batch.after:
            inputs[rows] = inputs[rows].dot(symmetry.inputs)
        action = batch.action[rows].take(symmetry.sources, axis=1)
        batch.action[rows] = np.where(symmetry.reversed, choices - 1 - action, action)
