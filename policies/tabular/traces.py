"""Eligibility traces, kept as trails: the cells of a table that were last used, newest first.

A cell's eligibility fades by a factor with each step of its age. A trail ends where that falls
below 1%, so the work of a step does not grow with the table.
"""

import math

import numpy as np

from ...controller.interfaces import Floats, Ints
from ...controller.pure import pure

NONE = -1
LONGEST = 200


def blank_trails(lanes: int, factors: int, fade: float) -> Ints:
    """[lane, factor, age]"""
    length = 1 if fade == 0 else 1 + math.log(0.01) / math.log(min(fade, 0.999))
    return np.full((lanes, factors, min(LONGEST, int(length))), NONE)


@pure
def extend(trail: Ints, cell: int, replacing: bool) -> None:
    """A replacing trace forgets the cell's earlier uses, and an accumulating one adds to them."""
    for age in range(len(trail) - 1, 0, -1):
        trail[age] = NONE if replacing and trail[age - 1] == cell else trail[age - 1]
    trail[0] = cell


@pure
def clear(trail: Ints) -> None:
    for age in range(len(trail)):
        trail[age] = NONE


@pure
def credit(table: Floats, trail: Ints, amount: float, fade: float) -> None:
    """Add to each cell by its eligibility. Cells are counted along the table's rows."""
    for cell in trail:
        if cell != NONE:
            table[cell // table.shape[1], cell % table.shape[1]] += amount
        amount *= fade
