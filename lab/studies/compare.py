"""Several methods on one task, over the same seeds and the same steps."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...controller.errors import BadInput
from ...controller.interfaces import Floats
from ...policies.file import Validation, load_policy
from .sweep import MOST_RUNS, Job, Row

POINTS = 10  # on each curve


class Curve(NamedTuple):
    """A method's validation returns."""

    method: str
    steps: Floats
    returns: Floats  # [seed, point]


class Interval(NamedTuple):
    mean: Floats
    margin: Floats  # half of the 95% confidence interval

    @classmethod
    def of(cls, by_seed: Floats) -> "Interval":
        from scipy.stats import t

        seeds = len(by_seed)
        return cls(by_seed.mean(0), t.ppf(0.975, seeds - 1) * by_seed.std(0, ddof=1) / seeds**0.5)


def _job(base: Job, method: str) -> Job:
    """From `AGENT` or `AGENT:NAME=VALUE,...`, where a name is a setting's or `teacher`."""
    agent, _, rest = method.partition(":")
    pairs = [each.partition("=") for each in rest.split(",") if rest]
    settings = {name.strip(): value.strip() for name, _, value in pairs}
    if len(settings) < len(pairs) or not all(settings.values()):
        raise BadInput(f"a method reads like q:explore=ucb,trace=0.7, and not like {method!r}.")
    teachers = (Path(settings.pop("teacher")),) if "teacher" in settings else ()
    return base._replace(agent=agent, settings=settings, teachers=teachers, comparable=True)


def plan(base: Job, methods: Sequence[str], seeds: Sequence[int], steps: int | None) -> list[Job]:
    """One learner for each run, with no early stop. By default, the shortest method's steps."""
    if len(methods) * len(seeds) > MOST_RUNS:
        raise BadInput(f"a comparison may have at most {MOST_RUNS} runs.")
    jobs = [_job(base, method) for method in methods]
    budgets = [job.training().budget.steps for job in jobs]
    if not all(budgets):
        raise BadInput(f"{methods[budgets.index(0)]} takes no steps, and so has no learning curve.")
    steps = steps or min(budgets)
    same = dict.fromkeys(["steps", "least_steps", "restart_every"], str(steps))
    same["check_every"] = str(-(-steps // POINTS))
    return [
        job._replace(seed=seed, settings={**same, **job.settings, "steps": str(steps)})
        for job in jobs
        for seed in seeds
    ]


def curves(methods: Sequence[str], rows: Sequence[Row], folder: Path) -> list[Curve]:
    """Of the methods of which two or more runs came to their end."""
    found, seeds = [], len(rows) // len(methods)
    for i, method in enumerate(methods):
        ended = [
            r for r in rows[i * seeds : (i + 1) * seeds] if r["status"] in ("reached", "short")
        ]
        runs: list[list[Validation]] = [
            load_policy(folder / r["policy"]).origin.curve for r in ended
        ]
        if len(runs) >= 2:
            steps = np.array([float(check.steps) for check in runs[0]])
            returns = np.array([[check.mean_return for check in run] for run in runs])
            found.append(Curve(method, steps, returns))
    return found
