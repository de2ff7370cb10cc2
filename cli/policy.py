"""`eval` and `run`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Option

from ..controller.errors import BadInput
from ..controller.interfaces import Outcome
from ..controller.loop import Episode
from ..controller.outputs import require_writable
from ..lab.deploy import Run, deploy
from ..lab.evaluate import evaluate
from ..lab.problem import Problem
from ..lab.registry import problem_of
from ..policies.file import TrainedPolicy, load_policy
from . import options as o
from .console import Result, StatusLine, finish, operator, progress


def eval_(
    path: o.PolicyPath,
    on: Annotated[
        str | None, Option(metavar="PLANT", help=f"{o.PLANTS}; pybullet by default")
    ] = None,
    rig: o.RigName = None,
    episodes: Annotated[int, Option(min=1, max=10**6, metavar="N", help="How many.")] = 100,
    seed: o.Seed = 0,
    imperfect: o.Imperfect = None,
    yes: o.Yes = False,
    as_json: o.Json = False,
) -> None:
    """Count a policy's successes on varied rigs."""
    policy = load_policy(path)
    problem = problem_of(policy, rig)
    finish(lambda: evaluate_on(policy, problem, on, episodes, seed, yes, imperfect), as_json)


def evaluate_on(
    policy: TrainedPolicy,
    problem: Problem,
    on: str | None,
    episodes: int,
    seed: int,
    yes: bool,
    imperfect: int | None = None,
) -> Result:
    held: list[bool] = []
    with progress("Evaluating", episodes) as show:

        def count(episode: Episode) -> None:
            held.append(episode.completed)
            show(len(held), f"{sum(held)} of {len(held)}" if problem.has_success else "")

        e = evaluate(policy, problem, on, episodes, seed, operator(yes), count, imperfect=imperfect)
    text = (
        f"{e.successes} of {e.episodes} episodes of {e.task} succeeded on {e.on}, "
        f"with a mean return of {e.mean_return:.1f}."
    )
    if e.successes is None:
        text = (
            f"{e.episodes} episodes of {e.task} had a mean return of {e.mean_return:.1f}. "
            "It has no threshold to count successes by."
        )
    trips = "".join(f"\n{count} tripped with {reason}." for reason, count in e.trips.items())
    figures = "".join(f"\n{name}: {v:.3g}" for name, v in e.figures.items() if v is not None)
    data = {name: value for name, value in asdict(e).items() if name != "figures"} | e.figures
    return Result(data, text + figures + trips, e.episodes == episodes)


def run(
    path: o.PolicyPath,
    on: Annotated[str, Option(metavar="PLANT", help=o.PLANTS)],
    rig: o.RigName = None,
    seconds: o.Seconds = None,
    record: Annotated[Path | None, Option(metavar="FILE.csv", help="Record every step.")] = None,
    note: Annotated[str | None, Option(metavar="TEXT", help="To keep in the recording.")] = None,
    gui: o.Gui = False,
    seed: o.Seed = 0,
    imperfect: o.Imperfect = None,
    yes: o.Yes = False,
    as_json: o.Json = False,
) -> None:
    """Let a policy drive a plant for one episode."""
    policy = load_policy(path)
    problem = problem_of(policy, rig)
    if note and len(note) > 2000:
        raise BadInput("--note may have at most 2000 characters.")
    if record:
        require_writable(record, path, rig)

    def work() -> Result:
        return describe_run(
            deploy(
                policy, problem, on, seconds=seconds, seed=seed, record=record, note=note, gui=gui,
                imperfect=imperfect, operator=operator(yes), watchers=[StatusLine(problem.spec)],
            )
        )  # fmt: skip

    finish(work, as_json)


def describe_run(r: Run) -> Result:
    text = f"{r.outcome.capitalize()} after {r.seconds:g} s" + (
        f": {r.reason}." if r.reason else "."
    )
    if r.score:
        text += "\nScore: " + ", ".join(f"{k} {value:.4g}" for k, value in r.score.items()) + "."
    if r.steps:
        text += (
            f"\n{r.steps} steps, {r.missed_deadlines} missed deadlines. Sample to command: "
            "{p50:.2f} ms median, {p99:.2f} ms at p99, {max:.2f} ms at most.".format(**r.latency_ms)
        )
    if r.slow_steps:
        text += f"\nThe controller took longer than a period over {r.slow_steps} of its steps."
    return Result(asdict(r), text, r.outcome is Outcome.COMPLETED)
