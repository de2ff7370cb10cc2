"""`train`."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ..controller.errors import BadInput
from ..controller.outputs import require_writable
from ..lab.pendulum.emulation import EMULATED, require_emulated
from ..lab.pendulum.problems import RigProblem
from ..lab.pendulum.recipes import AGENTS
from ..lab.plants import open_rig
from ..lab.problem import ReturnBudget
from ..lab.registry import TASKS, find_problem, is_port
from ..lab.studies.export import CurveLog
from ..lab.training.keeping import PolicyOutput
from ..lab.training.trainer import Training
from ..policies.file import Validation, load_policy
from ..policies.tabular.exploration import WAYS
from . import options as o
from .console import Result, finish, on_signal, operator, progress, tell

if TYPE_CHECKING:
    from ..lab.pendulum.learn_on_rig import RigTraining


def train(
    task: Annotated[str, Argument(metavar="TASK", help=", ".join(TASKS))],
    agent: Annotated[str, Option("--agent", metavar="AGENT", help=", ".join(AGENTS))],
    out: Annotated[Path, Option(metavar="POLICY", help="The policy file to write.")],
    rig: o.RigName = None,
    on: Annotated[
        str | None, Option(metavar="PLANT", help=f"{o.PLANTS}; by default the quickest")
    ] = None,
    seed: o.Seed = 0,
    init: Annotated[Path | None, Option(metavar="POLICY", help="Go on from this one.")] = None,
    explore: Annotated[str | None, Option(metavar="WAY", help=", ".join(WAYS))] = None,
    teacher: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="For dqn: first imitate this policy or recording."),
    ] = None,
    resume: Annotated[bool, Option("--resume", help="Go on after a kill or Ctrl-C.")] = False,
    device: Annotated[str | None, Option(metavar="NAME", help="For dqn: cpu, cuda, ...")] = None,
    minutes: Annotated[
        float, Option(callback=o.positive, metavar="M", help="On a rig: start nothing after this.")
    ] = 15.0,
    jobs: Annotated[
        int | None,
        Option(min=1, max=1024, metavar="N", help="For a hand: processes; one a core by default."),
    ] = None,
    ray: o.Ray = None,
    settings: o.Settings = None,
    curve: o.Curve = None,
    tensorboard: o.TensorBoard = None,
    imperfect: o.Imperfect = None,
    yes: o.Yes = False,
    as_json: o.Json = False,
) -> None:
    """Train a policy. Ctrl-C keeps the best one so far."""
    inputs = rig, *(teacher or ())
    require_writable(out, *inputs)
    require_emulated(on, imperfect)
    start = load_policy(init) if init else None
    problem = find_problem(task, rig or (start.origin.rig if start else None))
    named = {"device": device, "explore": explore}
    changes = o.parse_settings(settings) | {name: value for name, value in named.items() if value}
    if on and (on in EMULATED or is_port(on)) and isinstance(problem, RigProblem):
        from ..lab.pendulum.learn_on_rig import RigTraining

        if teacher or ray:
            raise BadInput("on a rig, training takes neither --teacher nor --ray.")
        if resume or curve or tensorboard:
            raise BadInput("on a rig, go on with --init, and get the curve with `polebox export`.")
        on_rig = RigTraining(
            problem, agent, out, seed=seed, settings=changes, init=start, minutes=minutes, tell=tell
        )
        finish(lambda: _train_on_rig(on_rig, on, yes, imperfect), as_json)
        return
    checkpoint = out.with_name(f"{out.name}.resume")
    training = Training(
        problem,
        agent,
        on=on,
        seed=seed,
        settings=changes,
        init=start,
        teachers=teacher or (),
        checkpoint=checkpoint,
        jobs=jobs,
        ray_address=ray,
    )
    output, log = PolicyOutput(out, curve), CurveLog(curve, tensorboard, init, *inputs)
    if resume:
        found = training.resume()
        tell(
            f"Resuming at step {training.progress.steps:,}."
            if found
            else f"No {checkpoint}: starting."
        )
    finish(lambda: train_to(training, output, log), as_json)


def train_to(training: Training, out: PolicyOutput, log: CurveLog | None = None) -> Result:
    began_s, title = time.perf_counter(), f"Training {training.agent}"

    def stop() -> None:
        tell("Stopping, with the best policy so far. A second Ctrl-C would lose it.")
        training.interrupt()

    with progress(title, training.budget.steps) as show, on_signal(stop):

        def on_check(check: Validation) -> None:
            show(check.steps, f"best: {_score(training)}")
            if log:
                log.write(training.progress.curve)

        policy = training.run(on_check)
        if policy:
            out.save(policy, training.reached and not training.interrupted)
        if not training.interrupted:
            training.discard_checkpoint()
    seconds, done = round(time.perf_counter() - began_s, 2), training.progress
    text = f"Saved {out.path}: {_score(training)}, after {done.steps:,} steps and {seconds:.0f} s."
    lines = [text if policy else "Nothing was saved.", *out.note]
    if training.interrupted:
        lines.append("Training was interrupted. The same command with --resume goes on.")
    if training.diverged:
        lines.append("Training diverged: its values stopped being numbers.")
    elif not training.reached:
        lines.append("That is short of the target. Try another --seed, or more steps with --set.")
        if isinstance(budget := training.budget, ReturnBudget):
            lines.append(f"The target is a return of {budget.threshold:g}: see --set threshold.")
    validation = training.best[0]._asdict() if training.best else None
    if validation and not training.problem.has_success:
        validation["successes"] = done.first_success = None
    data = {
        "policy": str(out.path) if policy else None,
        "reached_target": training.reached,
        "interrupted": training.interrupted,
        "diverged": training.diverged,
        "steps": done.steps,
        "trials": done.trials,
        "trials_to_first_success": done.first_success,
        "validation": validation,
        "seconds": seconds,
    }
    return Result(data, "\n".join(lines), training.reached)


def _score(training: Training) -> str:
    if training.best is None:
        return "none"
    check = training.best[0]
    share = f"{check.successes} of " if training.problem.has_success else ""
    return f"{share}{check.episodes} validation episodes, return {check.mean_return:.1f}"


def _train_on_rig(training: "RigTraining", on: str, yes: bool, imperfect: int | None) -> Result:
    with open_rig(training.problem.rig, on, operator(yes), imperfect=imperfect) as plant:
        training.run(plant)
    out = training.out.path
    best, minutes = training.best, training.rig_time_s / 60
    lines = [f"Stopped: {training.stopped_by}."] if training.stopped_by else []
    if best:
        lines.append(
            f"Saved the {'new' if best.is_new else 'old'} policy as {out}: {best.successes} of "
            f"{len(best.episodes)} episodes, after {minutes:.1f} minutes on the rig."
        )
    else:
        lines.append(f"No policy finished an episode on the rig, so {out} was not written.")
    lines += training.out.note
    lines.append(f"The episodes and the fitted rig file are in {training.folder}.")
    data = {
        "policy": str(out) if best else None,
        "reached_target": training.reached,
        "stopped_by": training.stopped_by or None,
        "tried": [
            {"new": each.is_new, "successes": each.successes, "episodes": len(each.episodes)}
            for each in training.contenders
        ],
        "rig_time_s": training.rig_time_s,
        "steps": training.steps,
        "missed_deadlines": training.missed_deadlines,
    }
    return Result(data, "\n".join(lines), training.reached and not training.stopped_by)
