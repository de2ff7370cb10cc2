import os

import pytest

from polebox import BadInput
from polebox.lab.lookup import find_problem
from polebox.lab.studies.sweep import Job, plan, sweep, train_and_evaluate

JOB = Job(find_problem("gym:FrozenLake-v1"), "q", 0, {}, episodes=5)
JOBS = plan(JOB, [0, 1], {"steps": ["3000"], "validation": ["5"], "epsilon": ["0.5"]})


class Fatal:
    """Kills the worker that unpickles it."""

    def __reduce__(self):
        return os._exit, (1,)


def test_processes_and_ray_agree_and_a_dead_worker_loses_only_its_run(tmp_path, ray_address):
    jobs = [JOBS[0], JOBS[0]._replace(problem=Fatal()), JOBS[1]]
    expected = [train_and_evaluate(job) for job in JOBS]
    assert expected[0][1] != expected[1][1]
    for name, address in ("local", None), ("ray", ray_address):
        (tmp_path / name).mkdir()
        first, lost, last = sweep(jobs, tmp_path / name, 2, address)
        assert (lost["status"], lost["policy"]) == ("lost", None)
        for row, (found, policy) in zip((first, last), expected, strict=True):
            assert row.items() >= found.items()
            assert (tmp_path / name / row["policy"]).read_bytes() == policy
        assert len((tmp_path / name / "results.csv").read_text().splitlines()) == 4


def test_a_wrong_value_is_refused_before_any_run():
    with pytest.raises(BadInput, match="epsilon = 7"):
        plan(JOB, [0], {"epsilon": ["0.1", "7"]})


def test_the_robustness_map_shows_where_a_policy_gives_out(cli, tmp_path, data):
    policy = data / "balance-lqr-1.safetensors"
    ran = cli("sweep", policy, "--robustness", "--episodes=2", "--json")
    mass_and_strength = ran.json["maps"][2]["success"]
    assert (mass_and_strength[3][3], mass_and_strength[0][6]) == (1, 0)
    assert (tmp_path / ran.json["picture"]).read_bytes().startswith(b"\x89PNG")
