"""Every option that writes, against whatever may already stand at its path."""

import os
import shutil
from pathlib import Path

import pytest

from polebox import load_policy, load_rig
from polebox.controller.interfaces import Outcome
from polebox.controller.loop import Episode
from polebox.controller.recording import Recorder, load_recording
from polebox.lab.pendulum.problems import Balance
from polebox.lab.problem import Purpose
from polebox.lab.training.trainer import Training

QUICK = "--agent=lqr --set=validation=1"
WRITERS = {  # by the kind of file that they write
    "policy": f"train balance {QUICK} --out {{}}",
    "curve": f"train balance {QUICK} --out other --curve {{}}",
    "recording": "run balance --on=fast --seconds=0.1 --record {}",
    "rig": "rig setup --on=virtual --out {}",
    "page": "report {data}/recording-1.csv --out {}",
    "onnx": "export balance --onnx {}",
    "utilities": "utilities {data}/balance-q-1.safetensors --episodes=1 --on=fast --out {}",
    "picture": "identify swing {data}/logs/cp1252.csv --plot {}",
}
SAMPLES = {
    "policy": "balance-q-1.safetensors",
    "recording": "recording-1.csv",
    "rig": "rig-1.toml",
    "log": "logs/camera_skew.csv",
    "maze": "maze-1.txt",
    "hand": "hand-1.toml",
    "curve": b"steps,trials,successes\n1,2,3\n",
    "page": b"<!doctype html><p>My notes",
    "picture": b"\x89PNG my photograph",
    "utilities": b"box,visits,model,td\n",
    "onnx": b"\x08\x07\x12 my network",
}


def contents():
    return {path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize("writer", WRITERS)
def test_a_file_of_its_own_kind_is_kept_and_any_other_is_refused(cli, data, writer):
    command = WRITERS[writer].format("out.png", data=data).split()
    for kind, sample in sorted(SAMPLES.items(), key=lambda each: each[0] == writer):
        before = sample if isinstance(sample, bytes) else (data / sample).read_bytes()
        Path("out.png").write_bytes(before)
        ran = cli(*command)
        if kind == writer:
            assert (ran.status, "Kept the earlier out.png as out.1.png" in ran.err) == (0, True)
            assert Path("out.1.png").read_bytes() == before != Path("out.png").read_bytes()
        else:
            assert (ran.status, "out.png exists, and is no" in ran.err) == (2, True)
            assert Path("out.png").read_bytes() == before
    os.mkfifo("pipe.png")
    ran = cli(*WRITERS[writer].format("pipe.png", data=data).split())
    assert (ran.status, Path("pipe.png").is_fifo()) == (2, True)


@pytest.mark.parametrize("plot", ["a.png", "a.svg", "a.pdf"])
def test_what_polebox_derived_is_simply_replaced(cli, data, plot):
    for log in "cp1252.csv", "bob_xy.txt":
        assert cli("identify", "swing", data / "logs" / log, "--plot", plot).status == 0
    for source in "recording-1.csv", "balance-q-1.safetensors":
        assert cli("report", data / source, "--out=a.html").status == 0
    assert sorted(os.listdir()) == ["a.html", plot]


@pytest.mark.parametrize("step", ["fsync", "first move", "second move"])
def test_a_kill_at_any_step_of_a_write_loses_nothing(cli, data, monkeypatch, step):
    old = Path(shutil.copy(data / "balance-q-1.safetensors", "p")).read_bytes()
    policy, replace, moves = load_policy("balance"), Path.replace, []

    def move(*paths):
        moves.append(paths)
        if step == ("first move", "second move")[len(moves) - 1]:
            os._exit(0)
        return replace(*paths)

    if not (child := os.fork()):
        monkeypatch.setattr(os, "fsync", lambda _: step == "fsync" and os._exit(0))
        monkeypatch.setattr(Path, "replace", move)
        policy.save("p")
        os._exit(1)
    assert os.waitpid(child, 0)[1] == 0
    assert old in contents()


def test_a_policy_that_failed_or_was_cut_short_leaves_a_good_one_in_place(cli, data, monkeypatch):
    good = Path(shutil.copy(data / "balance-q-1.safetensors", "p.safetensors")).read_bytes()
    ran = cli("train", "balance", "--agent=q", "--set=steps=100", "--out=p.safetensors")
    assert "Saved p.unfinished.safetensors" in ran.out
    assert "The good policy in p.safetensors was left in place" in ran.out
    run = Training.run
    monkeypatch.setattr(Training, "run", lambda self, *rest: self.interrupt() or run(self, *rest))
    ran = cli("train", "balance", *QUICK.split(), "--out=p.safetensors", "--json")
    assert (ran.json["interrupted"], ran.json["policy"]) == (True, "p.unfinished.safetensors")
    assert Path("p.safetensors").read_bytes() == good


def test_another_trainings_checkpoint_survives_and_can_be_resumed(cli, monkeypatch):
    train = "train balance --agent=q --out=p --set=check_every=500 --set=validation=2"
    train = *train.split(), "--set=steps=1500", "--json"
    with monkeypatch.context() as patch:
        store = Training._store
        patch.setattr(
            Training, "_store", lambda self, *rest: store(self, *rest) or self.interrupt()
        )
        cli(*train)
        cli(*train, "--seed=1")
    first = Path("p.resume").read_bytes()
    cli(*train, "--seed=2")
    assert "Resuming at step 500" in cli(*train, "--seed=1", "--resume").err
    assert [(path.name, path.read_bytes()) for path in Path().glob("*.resume")] == [
        ("p.resume", first)
    ]


def test_two_runs_that_record_to_one_name_each_get_a_whole_file(rig, tmp_path):
    def begin(note):
        problem, recorder = Balance(rig), Recorder(tmp_path / "run.csv", rig.spec, {"note": note})
        plant = problem.plant("fast", Purpose.RUN, Purpose.RUN.rng(0))
        return Episode(plant, problem.task(), problem.guard(), [recorder])

    with begin("a") as one, begin("b") as other:
        for _ in range(5):
            one.step([0])
            other.step([0])
    found = [load_recording(tmp_path / name) for name in ("run.1.csv", "run.csv")]
    assert [(r.about["note"], r.about["outcome"], len(r.columns["tick"])) for r in found] == [
        (note, Outcome.INTERRUPTED, 6) for note in "ab"
    ]


def test_setup_on_an_emulated_rig_emulates_the_owners_file(cli, rig_file):
    mine = rig_file("[motor]", "[motor]\nsign = -1", "0.632", "0.9", name="mine.toml")
    assert cli("rig", "setup", "--on=virtual", "--out=mine.toml").status == 0
    motor = load_rig(mine).motor
    assert (motor.sign, motor.no_load_speed_m_s) == (-1, pytest.approx(0.9, rel=0.02))


def test_a_second_sweep_keeps_the_first_together(cli):
    sweep = "sweep grid --agent=q --seeds=1 --episodes=1 --set=steps=100 --set=validation=2"
    Path("sweep").mkdir()
    Path("sweep/notes.txt").write_text("mine")
    cli(*sweep.split())
    before = contents()
    assert "Kept the earlier results in sweep/earlier-1" in cli(*sweep.split(), "--seed=1").err
    assert before < contents()
    assert sorted(os.listdir("sweep/earlier-1")) == ["results.csv", "run-000.safetensors"]
