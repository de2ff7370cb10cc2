"""`compare` and `utilities`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..lab.results import Shown
from . import options as o
from .console import finish


def compare(
    task: Annotated[str, Argument(metavar="TASK")],
    methods: Annotated[
        list[str],
        Argument(metavar="METHOD...", help="An agent, or one like q:explore=ucb,trace=0.7"),
    ],
    out: Annotated[Path, Option(metavar="FOLDER", help="For the results.")] = Path("compare"),
    seeds: Annotated[int, Option(min=2, metavar="N", help="How many, from --seed on.")] = 10,
    seed: o.Seed = 0,
    steps: Annotated[
        int | None,
        Option(min=1, metavar="N", help="For each run; the shortest method's by default."),
    ] = None,
    rig: o.RigName = None,
    arg: o.Arguments = None,
    jobs: o.Jobs = o.CORES,
    ray: o.Ray = None,
    as_json: o.Json = False,
) -> None:
    """Draw several methods' learning curves, over seeds."""
    from ..lab.lookup import find_problem
    from ..lab.studies import compare as comparing
    from ..lab.studies.sweep import Job

    def work() -> Shown:
        base = Job(find_problem(task, rig, o.parse_arguments(arg)), "", seed, {}, episodes=0)
        planned = comparing.plan(base, methods, range(seed, seed + seeds), steps)
        return comparing.compare(methods, planned, out, jobs, ray)

    finish(work, as_json)


def utilities(
    path: o.PolicyPath,
    recordings: Annotated[
        list[Path] | None, Argument(metavar="[RECORDING]...", help="Instead of live runs.")
    ] = None,
    on: Annotated[str | None, Option(metavar="PLANT", help=o.PLANTS)] = None,
    task: o.Task = None,
    rig: o.RigName = None,
    episodes: Annotated[
        int | None,
        Option(min=1, max=10**5, metavar="N", help="Live ones; by default as the task says."),
    ] = None,
    out: Annotated[Path | None, Option(metavar="FILE.csv", help="Write every box.")] = None,
    seed: o.Seed = 0,
    yes: o.Yes = False,
    as_json: o.Json = False,
) -> None:
    """Estimate what each box is worth under a table policy."""
    from ..lab.studies.utilities import estimate_utilities

    def work() -> Shown:
        return estimate_utilities(path, recordings or (), on, task, rig, episodes, out, seed, yes)

    finish(work, as_json)
