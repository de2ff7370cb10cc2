"""What each of a table's boxes is worth under its policy, from runs or recordings."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...controller.errors import BadInput
from ...controller.outputs import UTILITIES, Output
from ...policies.file import TrainedPolicy, load_policy
from ...policies.learner import Transitions, horizon, joined
from ...policies.policy import Controller
from ...policies.tabular import passive
from ...policies.tabular.table import Table
from ..evaluate import evaluate
from ..lookup import problem_of
from ..problem import Problem
from ..results import Result
from ..terminal import Operator, operator, progress
from ..training.experience import TransitionLog, from_recording

SHOWN = 20  # boxes


class Utility(NamedTuple):
    box: tuple[int, ...]  # its bin along each axis, from 1
    visits: int
    model: float
    td: float


def table_of(policy: TrainedPolicy) -> Table:
    rule = policy.rule.learned()
    if not isinstance(rule, Table):
        raise BadInput(
            f"only a table has boxes to evaluate, and this policy is a {rule.kind} rule."
        )
    return rule


def recorded(policy: TrainedPolicy, path: Path) -> Transitions:
    """Refuses another policy's recording, whose utilities would not be this one's."""
    steps = from_recording(path, policy.spec, policy.observer, policy.origin.task)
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


def watch(
    policy: TrainedPolicy,
    problem: Problem,
    on: str | None,
    episodes: int | None,
    seed: int,
    operator: Operator,
) -> list[Transitions]:
    log, count = TransitionLog(policy.spec, policy.observer), episodes or problem.episodes_to_watch
    with progress("Watching", count) as show:

        def tick(_: object) -> None:
            if len(log.episodes) % (1 + count // 200) == 0:
                show(len(log.episodes), "")

        controller = Controller(policy.spec, lambda: policy)
        evaluate(controller, problem, on, count, seed, operator, tick, [log])
    return log.episodes


def tabulate(policy: TrainedPolicy, episodes: Sequence[Transitions], out: Output | None) -> Result:
    found = utilities(policy, episodes)
    if out:
        rows = (f"{' '.join(map(str, u.box))},{u.visits},{u.model},{u.td}\n" for u in found)
        out.write(f"box,visits,model,td\n{''.join(rows)}".encode())
    busiest = sorted(sorted(found, key=lambda u: -u.visits)[:SHOWN])
    lines = [f"{u.box!s:>20} {u.visits:>8} {u.model:8.3f} {u.td:8.3f}" for u in busiest]
    if len(found) > SHOWN:
        lines.append(f"These are the busiest of {len(found)} boxes. --out writes them all.")
    text = "\n".join([f"{'box':>20} {'visits':>8} {'model':>8} {'td':>8}", *lines])
    return Result({"episodes": len(episodes), "boxes": [u._asdict() for u in found]}, text)


def estimate_utilities(
    path: Path, recordings: Sequence[Path], on: str | None, task: str | None, rig: str | None,
    episodes: int | None, out: Path | None, seed: int, yes: bool,
) -> Result:  # fmt: skip
    policy = load_policy(path)
    table_of(policy)
    if recordings and (on or rig):
        raise BadInput("give recordings, or a plant to run on, but not both.")
    table = Output(out, UTILITIES, path, rig, *recordings) if out else None
    if recordings:
        return tabulate(policy, [recorded(policy, each) for each in recordings], table)
    problem = problem_of(policy, rig, task)
    return tabulate(policy, watch(policy, problem, on, episodes, seed, operator(yes)), table)
