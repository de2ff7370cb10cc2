"""`sweep`, `export` and `report`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..controller.errors import BadInput
from ..controller.outputs import ONNX, PAGE, Output, make_folder, picture
from ..controller.pendulum.rig_file import load_rig
from ..lab.pendulum.problems import RigProblem
from ..lab.registry import find_problem, problem_of
from ..lab.studies import sweep as sweeps
from ..lab.studies.export import CurveLog, to_onnx
from ..policies.file import load_policy
from . import options as o
from .console import Result, finish, progress


def sweep(
    subject: Annotated[str, Argument(metavar="TASK", help="Or, with --robustness, a POLICY.")],
    out: Annotated[Path, Option(metavar="FOLDER", help="For the results.")] = Path("sweep"),
    agent: Annotated[str, Option("--agent", metavar="AGENT", help="To train.")] = "dqn",
    seeds: Annotated[
        int, Option(min=1, max=sweeps.MOST_RUNS, metavar="N", help="How many, from --seed on.")
    ] = 5,
    seed: o.Seed = 0,
    settings: Annotated[
        list[str] | None, Option("--set", metavar="NAME=A,B,...", help="Try each value.")
    ] = None,
    rig: o.RigName = None,
    episodes: Annotated[int, Option(min=1, max=1000, metavar="N", help="To judge each by.")] = 20,
    jobs: o.Jobs = o.CORES,
    ray: o.Ray = None,
    robustness: Annotated[
        bool, Option("--robustness", help="Map a policy against latency, mass and motor strength.")
    ] = False,
    as_json: o.Json = False,
) -> None:
    """Train over seeds and settings in parallel, or map how robust a policy is."""
    if robustness:
        finish(lambda: _robustness(subject, rig, episodes, seed, out), as_json)
        return
    choices = {name: values.split(",") for name, values in o.parse_settings(settings).items()}
    first = sweeps.Job(subject, find_problem(subject, rig).rig, agent, seed, {}, episodes)
    planned = sweeps.plan(first, range(seed, seed + seeds), choices)

    def work() -> Result:
        rows = sweep_with_progress(planned, out, jobs, ray)
        lines = [
            "  ".join(
                f"{k} {v:.1f}" if isinstance(v, float) else f"{k} {v}" for k, v in row.items()
            )
            for row in rows
        ]
        text = "\n".join([*lines, f"Saved {out / 'results.csv'} and the policies."])
        return Result({"runs": rows}, text, all(row["status"] == "reached" for row in rows))

    finish(work, as_json)


def sweep_with_progress(
    planned: list[sweeps.Job], out: Path, jobs: int, ray: str | None
) -> list[sweeps.Row]:
    done: list[sweeps.Row] = []
    with progress("Training", len(planned)) as show:

        def count(row: sweeps.Row) -> None:
            done.append(row)
            show(len(done), f"{len(done)} of {len(planned)} runs")

        return sweeps.sweep(planned, out, jobs, ray, count)


def _robustness(path: str, rig: str | None, episodes: int, seed: int, out: Path) -> Result:
    from ..lab.pendulum import robustness
    from ..lab.report.pictures import save

    policy = load_policy(path)
    problem = problem_of(policy, rig)
    if not isinstance(problem, RigProblem):
        raise BadInput(f"--robustness varies a rig, and the {problem.name} task has none.")
    make_folder(out)
    drawn = picture(out / "robustness.png")
    maps = robustness.survey(policy.rule, problem, episodes, seed)
    save(robustness.draw(maps, f"{policy.origin.agent} on {problem.name}"), drawn)
    data = [
        {m.across.name: m.across.values.tolist(), m.up.name: m.up.values.tolist()}
        | {"success": m.success.tolist()}
        for m in maps
    ]
    return Result({"picture": str(drawn.path), "maps": data}, f"Look at {drawn.path}.")


def export(
    path: o.PolicyPath,
    onnx: Annotated[Path | None, Option(metavar="FILE", help="Write the network as ONNX.")] = None,
    curve: o.Curve = None,
    tensorboard: o.TensorBoard = None,
    as_json: o.Json = False,
) -> None:
    """Write a policy's network or learning curve for other tools."""
    policy = load_policy(path)
    files = [str(each) for each in (onnx, curve, tensorboard) if each]
    if not files:
        raise BadInput("nothing to export. Give --onnx, --curve or --tensorboard.")

    def work() -> Result:
        network = Output(onnx, ONNX, path) if onnx else None
        log = CurveLog(curve, tensorboard, path, onnx)
        if network:
            network.write(to_onnx(policy))
        log.write(policy.origin.curve)
        return Result({"files": files}, f"Saved {', '.join(files)}.")

    finish(work, as_json)


def report(
    path: Annotated[Path, Argument(metavar="RECORDING", help="A recording, or a policy file.")],
    out: Annotated[Path | None, Option(metavar="FILE.html", help="By default, beside it.")] = None,
    rig: Annotated[
        str | None, Option("--rig", metavar="RIG", help="Predict with this, not the recorded rig.")
    ] = None,
    as_json: o.Json = False,
) -> None:
    """Write one self-contained HTML page about a run or a policy."""
    from ..lab.report.pages import report as make_page

    def work() -> Result:
        html = make_page(path, load_rig(rig) if rig else None)
        page = Output(out or path.with_suffix(".html"), PAGE, path, rig)
        page.write(html.encode(errors="replace"))
        return Result({"report": str(page.path)}, f"Open {page.path} in a browser.")

    finish(work, as_json)
