"""`demo`: the whole path, with the same steps as `train`, `eval` and `run`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from ...controller.outputs import RECORDING, Output, make_folder, picture
from ...controller.pendulum.rig_file import DEFAULT_RIG, load_rig
from ...controller.recording import load_recording
from ...lab.deploy import deploy
from ...lab.pendulum.problems import Balance
from ...lab.training.keeping import PolicyOutput
from ...lab.training.trainer import Training
from ...policies.file import load_policy
from .. import options as o
from ..console import Result, StatusLine, finish, operator, tell
from ..policy import describe_run, evaluate_on
from ..train import train_to


def demo(
    out: Annotated[Path, Option(metavar="FOLDER", help="For its files.")] = Path("polebox-demo"),
    rig: o.RigName = None,
    seconds: o.Seconds = 10.0,
    seed: o.Seed = 0,
    as_json: o.Json = False,
) -> None:
    """Train a Q table, evaluate it in PyBullet, and run it over a serial port. No rig needed."""
    problem = Balance(load_rig(rig or DEFAULT_RIG))
    make_folder(out)
    finish(lambda: _demo(problem, out, seconds, seed), as_json)


def _demo(problem: Balance, out: Path, seconds: float | None, seed: int) -> Result:
    from ...lab.report import pictures

    names = "balance.safetensors", "run.csv", "run.png", "run.gif"
    policy_file, record, plot, animation = files = [out / name for name in names]
    Output(record, RECORDING)
    saved, drawn, animated = PolicyOutput(policy_file), picture(plot), picture(animation)

    tell(f"1. Training a Q table for the rig {problem.rig.name!r}")
    training = Training(problem, "q", seed=seed)
    trained = train_to(training, saved)
    if training.interrupted or not trained.ok:
        return Result({"train": trained.data}, trained.text, ok=False)
    tell(f"{trained.text}\n\n2. Evaluating it on varied rigs in PyBullet")
    policy = load_policy(policy_file)
    evaluated = evaluate_on(policy, problem, "pybullet", 20, seed, yes=False)
    tell(f"{evaluated.text}\n\n3. Running it in real time, over a serial port, on the virtual rig")
    run = deploy(
        policy, problem, "virtual", seconds=seconds, seed=seed, record=record,
        operator=operator(yes=False), watchers=[StatusLine(problem.spec)],
    )  # fmt: skip
    ran = describe_run(run)
    data = {"train": trained.data, "eval": evaluated.data, "run": ran.data}
    if not run.steps:
        return Result(data, ran.text, ok=False)
    recording = load_recording(record)
    pictures.save(pictures.traces(recording, problem.rig), drawn)
    animated.write(pictures.animate(recording, problem.rig))
    text = f"{ran.text}\n\nLook at {plot} and {animation}."
    return Result({**data, "files": list(map(str, files))}, text, ran.ok)
