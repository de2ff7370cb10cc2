"""Passive evaluation: what each box is worth under a policy that stays as it is."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array, eye_array
from scipy.sparse.linalg import spsolve

from ...controller.interfaces import Flags, Floats, Ints


class Walk(NamedTuple):
    """Steps among boxes, in the order in which they were taken."""

    box: Ints
    reward: Floats
    next_box: Ints
    terminated: Flags


def by_model(walk: Walk, size: int, discount: float) -> Floats:
    """Count the transitions, and solve U = R + discount P U."""
    visits, goes_on = np.maximum(1, np.bincount(walk.box, minlength=size)), ~walk.terminated
    rewards = np.bincount(walk.box, walk.reward, size) / visits
    box, next_box = walk.box[goes_on], walk.next_box[goes_on]
    chances = coo_array((1 / visits[box], (box, next_box)), (size, size))
    # A hair under 1, or a loop that the policy never leaves would leave no solution at all.
    return np.atleast_1d(
        spsolve((eye_array(size) - min(discount, 1 - 1e-9) * chances).tocsc(), rewards)
    )


def by_td(walk: Walk, size: int, discount: float, rate: Callable[[int], float]) -> Floats:
    """Move each utility towards the reward and the next one's, at a rate set by its past visits."""
    utilities, visits = [0.0] * size, [0] * size
    for box, reward, next_box, terminated in zip(
        *(column.tolist() for column in walk), strict=True
    ):
        outcome = reward if terminated else reward + discount * utilities[next_box]
        utilities[box] += rate(visits[box]) * (outcome - utilities[box])
        visits[box] += 1
    return np.array(utilities)
