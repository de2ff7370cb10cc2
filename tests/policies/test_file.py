import json
import math
import os
import pickle

import numpy as np
import pytest
import safetensors.numpy
from safetensors import safe_open

from polebox import BadInput, load_policy, load_rig
from polebox.lab.evaluate import evaluate
from polebox.lab.lookup import problem_of

AGENTS = ["boxes", "q", "dqn", "lqr"]


@pytest.fixture(params=AGENTS)
def path(request, data):
    return data / f"balance-{request.param}-1.safetensors"


def rewritten(path, target, header=lambda _: None, tensors=lambda _: None):
    with safe_open(path, "numpy") as file:
        head = json.loads(file.metadata()["polebox"])
    body = safetensors.numpy.load_file(path)
    header(head), tensors(body)
    safetensors.numpy.save_file(body, target, {"polebox": json.dumps(head)})
    return target


def test_a_format_1_policy_opens_whole_and_still_balances(path):
    policy = load_policy(path)
    assert problem_of(policy).rig == load_rig("pendule-pi")
    assert policy.origin.seed == 0
    assert policy.origin.settings
    assert evaluate(policy, problem_of(policy), "fast", episodes=2).successes == 2


def test_saving_and_loading_changes_no_command(path, tmp_path):
    policy = load_policy(path)
    policy.save(tmp_path / "copy")
    copy, rng = load_policy(tmp_path / "copy"), np.random.default_rng(0)
    assert (copy.spec, copy.origin) == (policy.spec, policy.origin)
    for x, theta in rng.normal(0, 0.004, (200, 2)).cumsum(axis=0):
        assert copy.act([x, theta + 2 * math.tau]) == pytest.approx(policy.act([x, theta]))


def test_one_command_and_many_agree(path):
    rule, seen = load_policy(path).rule, np.random.default_rng(0).normal(0, 0.1, (200, 7))
    assert rule.commands(seen) == pytest.approx(np.array([rule.command(row) for row in seen]))


def test_no_command_comes_of_a_measurement_that_is_no_number(path):
    with pytest.raises(ValueError, match="finite"):
        load_policy(path).act([math.nan, 0])


@pytest.mark.parametrize("change", [{"shape": [10**5, 10**5]}, {"bounds": [0, 1e12]}])
def test_a_policy_that_declares_a_huge_shape_is_refused(data, tmp_path, change):
    source = data / "frozenlake-q-1.safetensors"
    with safetensors.safe_open(source, "numpy") as file:
        header = json.loads(file.metadata()["polebox"])
    header["spec"]["measured"][0] |= change
    tensors = safetensors.numpy.load_file(source)
    safetensors.numpy.save_file(tensors, tmp_path / "p", {"polebox": json.dumps(header)})
    with pytest.raises(BadInput, match="it declares"):
        load_policy(tmp_path / "p")


def test_a_failed_save_leaves_the_old_file(data, tmp_path, monkeypatch):
    old = (data / "balance-lqr-1.safetensors").read_bytes()
    (tmp_path / "policy").write_bytes(old)
    monkeypatch.setattr(os, "fsync", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        load_policy(data / "balance-q-1.safetensors").save(tmp_path / "policy")
    assert [(each.name, each.read_bytes()) for each in tmp_path.iterdir()] == [("policy", old)]


@pytest.mark.parametrize("keep", [0, 5, 100, -1])
def test_a_cut_file_is_refused(path, tmp_path, keep):
    (tmp_path / "cut").write_bytes(path.read_bytes()[:keep])
    with pytest.raises(BadInput, match="cut short"):
        load_policy(tmp_path / "cut")


def test_foreign_files_are_refused(tmp_path):
    safetensors.numpy.save_file({"weights": np.ones(3)}, tmp_path / "other")
    (tmp_path / "pickle").write_bytes(pickle.dumps({"weights": [1]}))
    for name, message in ("other", "no polebox policy"), ("pickle", "is no policy file"):
        with pytest.raises(BadInput, match=message):
            load_policy(tmp_path / name)


def test_a_newer_file_is_refused(path, tmp_path):
    with pytest.raises(BadInput, match="format 3, newer"):
        load_policy(rewritten(path, tmp_path / "new", lambda head: head.update(format=3, spec=0)))


@pytest.mark.parametrize(
    "damage", [lambda t: t * math.nan, lambda t: t[..., :-1].copy()], ids=["nan", "shape"]
)
def test_damaged_tensors_are_refused(path, tmp_path, damage):
    def change(tensors):
        largest = max(tensors, key=lambda name: tensors[name].size)
        tensors[largest] = damage(tensors[largest])

    with pytest.raises(BadInput, match="damaged"):
        load_policy(rewritten(path, tmp_path / "bad", tensors=change))


def test_a_format_2_policy_keeps_its_own_constants(data, tmp_path):
    def commands(path):
        policy = load_policy(path)
        return [policy.act([0.1 + 0.001 * i, 0.0001 * i**2]).item() for i in range(5)]

    def changed(part, **values):
        return rewritten(path, tmp_path / "p", lambda head: head[part]["parameters"].update(values))

    path = data / "balance-lqr-2.safetensors"
    assert commands(path) == pytest.approx(commands(data / "balance-lqr-1.safetensors"))
    assert commands(changed("observer", smoothing_s=0.1)) != commands(path)
    assert max(commands(changed("limit", travel_m=0.05))) <= 0 < min(commands(path))


@pytest.mark.parametrize(
    "observer", [{"kind": "os:system"}, {"kind": "cart-pole", "parameters": {"size": 1}}]
)
def test_an_unknown_observer_is_refused(data, tmp_path, observer):
    path = rewritten(
        data / "balance-lqr-2.safetensors",
        tmp_path / "p",
        lambda head: head.update(observer=observer),
    )
    with pytest.raises(BadInput, match="damaged"):
        load_policy(path)
