"""What each of a table's boxes is worth under its policy, from runs or recordings."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...controller.errors import BadInput
from ...policies.file import TrainedPolicy
from ...policies.learner import Transitions, horizon, joined
from ...policies.pendulum.swing_up import SwingUp
from ...policies.tabular import passive
from ...policies.tabular.table import Table
from ..training.experience import from_recording


class Utility(NamedTuple):
    box: tuple[int, ...]  # its bin along each axis, from 1: in a maze, x and y
    visits: int
    model: float
    td: float


def table_of(policy: TrainedPolicy) -> Table:
    rule = policy.rule.balancer if isinstance(policy.rule, SwingUp) else policy.rule
    if not isinstance(rule, Table):
        raise BadInput(
            f"only a table has boxes to evaluate, and this policy is a {rule.kind} rule."
        )
    return rule


def recorded(policy: TrainedPolicy, path: Path) -> Transitions:
    """Refuses another policy's recording, whose utilities would not be this one's."""
    steps = from_recording(path, policy.spec, policy.origin.task)
    policy.reset()
    pairs = zip(steps.before, steps.applied, strict=True)
    same = sum(np.allclose(policy.rule.command(seen), did, atol=0.01) for seen, did in pairs)
    if same < 0.95 * len(steps.reward):
        raise BadInput(
            f"{path} is a run of another policy: this one agrees with only {same} of its "
            f"{len(steps.reward)} commands."
        )
    return steps


def utilities(policy: TrainedPolicy, episodes: Sequence[Transitions]) -> list[Utility]:
    """Of the boxes that were visited, as the first factor sees them, at the policy's discount."""
    boxes, steps = table_of(policy).boxes, joined(episodes)
    s = Transitions._make(column[~steps.invalid] for column in steps)
    walk = passive.Walk(
        boxes.find(s.before)[:, 0], s.reward, boxes.find(s.after)[:, 0], s.terminated
    )
    size, discount = int(boxes.bins.prod()), policy.origin.settings.get("discount", 0.98)
    halving = 3 * horizon(discount)  # visits: the further it looks, the longer it must listen
    model = passive.by_model(walk, size, discount)
    td = passive.by_td(walk, size, discount, lambda visits: 1 / (1 + visits / halving))
    visits = np.bincount(walk.box, minlength=size)
    bins = (1 + np.transpose(np.unravel_index(np.arange(size), tuple(boxes.bins)))).tolist()
    return [
        Utility(tuple(bins[box]), int(visits[box]), float(model[box]), float(td[box]))
        for box in np.flatnonzero(visits)
    ]
