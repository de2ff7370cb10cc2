"""Several methods on one task, over the same seeds and the same steps."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from ...controller.errors import BadInput
from ...controller.interfaces import Floats
from ...controller.outputs import picture
from ...policies.file import Validation, load_policy
from ..report.pictures import save
from ..results import Result
from .sweep import CURVES, MOST_RUNS, Job, Row, sweep_with_progress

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


def compare(
    methods: Sequence[str], jobs: Sequence[Job], folder: Path, workers: int, ray: str | None
) -> Result:
    if folder.is_dir():
        picture(folder / CURVES)
    rows = sweep_with_progress(jobs, folder, workers, ray)
    learned, drawn = curves(methods, rows, folder), folder / CURVES
    save(_draw(learned, jobs[0].problem.name), picture(drawn), dpi=130)
    found, lines = [], []
    for method, steps, returns in learned:
        returns = returns[:, steps > 0]  # only a taught learner has a point before practice
        last, whole = map(Interval.of, (returns[:, -1], returns.mean(axis=1)))
        found.append(
            {"method": method, "seeds": len(returns)}
            | {"last": last._asdict(), "over_the_curve": whole._asdict()}
        )
        lines.append(
            f"{method}: return {last.mean:.4g} ± {last.margin:.2g} at the end, "
            f"{whole.mean:.4g} ± {whole.margin:.2g} over the curve"
        )
    if lost := len(rows) - sum(len(curve.returns) for curve in learned):
        lines.append(f"{lost} runs are left out: see {folder / 'results.csv'}.")
    text = "\n".join([*lines, f"Look at {drawn}."])
    return Result({"methods": found, "picture": str(drawn)}, text, not lost)


def _draw(curves: Sequence[Curve], task: str) -> Figure:
    figure = Figure(figsize=(8, 4.5), layout="constrained")
    plot = figure.subplots()
    for method, steps, returns in curves:
        mean, margin = Interval.of(returns)
        (line,) = plot.plot(steps, mean, "o-", markersize=3, label=method)
        plot.fill_between(
            steps, mean - margin, mean + margin, color=line.get_color(), alpha=0.18, linewidth=0
        )
    plot.set(xlabel="steps", ylabel="validation return")
    plot.xaxis.set_major_formatter(EngFormatter())
    plot.set_title(f"{task}: the mean over seeds, and its 95% confidence band", parse_math=False)
    for text in plot.legend().get_texts() if curves else ():
        text.set_parse_math(False)
    return figure
