"""`compare` and `utilities`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..controller.errors import BadInput
from ..controller.outputs import UTILITIES, Output, picture
from ..lab.evaluate import evaluate
from ..lab.registry import find_problem, problem_of
from ..lab.studies import compare as comparing
from ..lab.studies.sweep import CURVES, MOST_RUNS, Job
from ..lab.training.experience import TransitionLog
from ..policies.file import load_policy
from . import options as o
from .console import Result, finish, operator, progress
from .study import sweep_with_progress

_SHOWN = 20  # boxes


def compare(
    task: Annotated[str, Argument(metavar="TASK")],
    methods: Annotated[
        list[str],
        Argument(metavar="METHOD...", help="An agent, or one like q:explore=ucb,trace=0.7"),
    ],
    out: Annotated[Path, Option(metavar="FOLDER", help="For the results.")] = Path("compare"),
    seeds: Annotated[
        int, Option(min=2, max=MOST_RUNS, metavar="N", help="How many, from --seed on.")
    ] = 10,
    seed: o.Seed = 0,
    steps: Annotated[
        int | None,
        Option(min=1, metavar="N", help="For each run; the shortest method's by default."),
    ] = None,
    rig: o.RigName = None,
    jobs: o.Jobs = o.CORES,
    ray: o.Ray = None,
    as_json: o.Json = False,
) -> None:
    """Train several methods over seeds, and draw their learning curves with confidence bands."""
    base = Job(task, find_problem(task, rig).rig, "", seed, {}, episodes=0)
    planned = comparing.plan(base, methods, range(seed, seed + seeds), steps)
    if out.is_dir():
        picture(out / CURVES)

    def work() -> Result:
        from ..lab.report.pictures import compared, save

        rows = sweep_with_progress(planned, out, jobs, ray)
        curves, drawn = comparing.curves(methods, rows, out), out / CURVES
        save(compared(curves, task), picture(drawn), dpi=130)
        found, lines = [], []
        for method, steps_at, returns in curves:
            returns = returns[:, steps_at > 0]  # only a taught learner has a point before practice
            last, whole = map(comparing.Interval.of, (returns[:, -1], returns.mean(axis=1)))
            found.append(
                {"method": method, "seeds": len(returns)}
                | {"last": last._asdict(), "over_the_curve": whole._asdict()}
            )
            lines.append(
                f"{method}: return {last.mean:.4g} ± {last.margin:.2g} at the end, "
                f"{whole.mean:.4g} ± {whole.margin:.2g} over the curve"
            )
        if lost := len(rows) - sum(len(curve.returns) for curve in curves):
            lines.append(f"{lost} runs are left out: see {out / 'results.csv'}.")
        text = "\n".join([*lines, f"Look at {drawn}."])
        return Result({"methods": found, "picture": str(drawn)}, text, not lost)

    finish(work, as_json)


def utilities(
    path: o.PolicyPath,
    recordings: Annotated[
        list[Path] | None, Argument(metavar="[RECORDING]...", help="Instead of live runs.")
    ] = None,
    on: Annotated[str | None, Option(metavar="PLANT", help=o.PLANTS)] = None,
    rig: o.RigName = None,
    episodes: Annotated[
        int | None,
        Option(min=1, max=10**5, metavar="N", help="Live ones: 100, or 20,000 in a maze."),
    ] = None,
    out: Annotated[Path | None, Option(metavar="FILE.csv", help="Write every box.")] = None,
    seed: o.Seed = 0,
    yes: o.Yes = False,
    as_json: o.Json = False,
) -> None:
    """Interval what each box is worth under a table policy, by a counted model and by TD."""
    from ..lab.studies import utilities as passive

    policy = load_policy(path)
    passive.table_of(policy)
    if recordings and (on or rig):
        raise BadInput("give recordings, or a plant to run on, but not both.")
    table = Output(out, UTILITIES, path, rig, *recordings or ()) if out else None

    def work() -> Result:
        watched_live = TransitionLog(policy.spec)
        if not recordings:
            count = episodes or (20_000 if policy.origin.task == "grid" else 100)
            with progress("Watching", count) as show:

                def tick(_: object) -> None:
                    if len(watched_live.episodes) % (1 + count // 200) == 0:
                        show(len(watched_live.episodes), "")

                evaluate(
                    policy, problem_of(policy, rig), on, count, seed, operator(yes),
                    tick, [watched_live],
                )  # fmt: skip
        watched = watched_live.episodes + [
            passive.recorded(policy, each) for each in recordings or ()
        ]
        found = passive.utilities(policy, watched)
        if table:
            rows = (f"{' '.join(map(str, u.box))},{u.visits},{u.model},{u.td}\n" for u in found)
            table.write(f"box,visits,model,td\n{''.join(rows)}".encode())
        busiest = sorted(sorted(found, key=lambda u: -u.visits)[:_SHOWN])
        lines = [f"{u.box!s:>20} {u.visits:>8} {u.model:8.3f} {u.td:8.3f}" for u in busiest]
        if len(found) > _SHOWN:
            lines.append(f"These are the busiest of {len(found)} boxes. --out writes them all.")
        text = "\n".join([f"{'box':>20} {'visits':>8} {'model':>8} {'td':>8}", *lines])
        return Result({"episodes": len(watched), "boxes": [u._asdict() for u in found]}, text)

    finish(work, as_json)
