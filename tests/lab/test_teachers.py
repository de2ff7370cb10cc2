from pathlib import Path

import numpy as np
import pytest

from polebox import load_policy
from polebox.lab.api import deploy, open_plant
from polebox.lab.lookup import find_problem
from polebox.lab.training.experience import TransitionLog, from_recording
from polebox.lab.training.trainer import Training

BALANCE = find_problem("balance")


def first_return(*teachers):
    settings = {"steps": 64, "validation": 20, "teacher_steps": 6000, "teacher_updates": 600}
    return (
        Training(BALANCE, "dqn", settings=settings, teachers=teachers)
        .run()
        .origin.curve[0]
        .mean_return
    )


def test_a_network_learns_from_a_policy_before_it_practises(data):
    assert first_return(data / "balance-lqr-1.safetensors") > 10 * first_return()


def test_a_network_learns_from_recordings_before_it_practises(tmp_path, data):
    files, teacher = (
        [tmp_path / f"{i}.csv" for i in range(20)],
        load_policy(data / "balance-q-1.safetensors"),
    )
    for seed, file in enumerate(files):
        deploy(teacher, "fast", seconds=3, seed=seed, record=file)
    assert first_return(*files) > 10 * first_return()


@pytest.mark.parametrize("name", ["swingup", "hand-turn"])
def test_a_recording_gives_the_transitions_of_its_run(tmp_path, name):
    problem, path = find_problem(name), Path(tmp_path / "run.csv")
    log = TransitionLog(problem.spec, problem.observer)
    with open_plant(problem, "pybullet") as bench:
        bench.run(name, seconds=1, record=path, watchers=[log])
    for live, read in zip(
        log.episodes[0], from_recording(path, problem.spec, problem.observer, name), strict=True
    ):
        assert np.allclose(live, read, atol=1e-3)

    lines = path.read_text().splitlines()
    path.write_text("\n".join(lines[:5] + lines[6:]))
    assert np.flatnonzero(
        from_recording(path, problem.spec, problem.observer, name).invalid
    ).tolist() == [3]
