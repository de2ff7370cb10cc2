"""What release 0.1.0 documents has to stay where it is."""

from pkgutil import resolve_name

import gymnasium
import pytest
from typer.main import get_command

from polebox.cli.main import app

NAMES = {
    "": "load_policy load_rig run BadInput RigError",
    ".controller.interfaces": "Channel Spec Sample Plant Observer Policy Outcome Verdict Task "
    "Ruling Guard Watcher Floats Ints Flags INDEX NO_SETPOINT",
    ".controller.loop": "Episode run",
    ".controller.cartpole": "estimate",
    ".controller.guard": "RigGuard",
    ".controller.tasks": "CartPoleTask balance",
    ".controller.recording": "load_recording",
    ".controller.hand.sensing": "HandObserver",
    ".hardware.injection": "Injection",
    ".hardware.protocol": "Cue",
    ".lab.contract": "PlantContract",
    ".lab.problem": "Problem Recipe",
    ".policies.gait": "ScriptedGait",
}
OPTIONS = {
    "demo": "out rig seconds seed json",
    "train": "agent out rig on seed init explore teacher resume device minutes jobs ray set curve "
    "tensorboard yes json",
    "eval": "on rig episodes seed yes json",
    "run": "on rig seconds record note gui seed yes json",
    "report": "out rig json",
    "sweep": "out agent seeds seed set rig episodes jobs ray robustness json",
    "compare": "out seeds seed steps rig jobs ray json",
    "utilities": "on rig episodes out seed yes json",
    "export": "onnx curve tensorboard json",
    "rig ports": "json",
    "rig flash": "on json",
    "rig serve": "link rig avr inject gui seed json",
    "rig setup": "on out cart-counts-per-m pole-counts-per-rev track-length-m cart-mass-kg "
    "pole-mass-kg driver switch-inset-m period-s rig yes json",
    "rig test": "on rig yes json",
    "identify swing": "time angle rig plot json",
    "identify drive": "time position command rig plot json",
}
IDS = "Classic Balance Swingup HandSlide HandTurn HandPivot HandSpin HandGait"


@pytest.mark.parametrize("module", NAMES)
def test_names(module):
    found = resolve_name(f"polebox{module}:")
    assert [name for name in NAMES[module].split() if not hasattr(found, name)] == []


@pytest.mark.parametrize("words", OPTIONS)
def test_options(words):
    command = get_command(app)
    for word in words.split():
        command = command.commands[word]
    taken = {name for option in command.params for name in option.opts}
    assert {f"--{name}" for name in OPTIONS[words].split()} <= taken


def test_gymnasium_ids():
    assert {f"polebox/{name}-v0" for name in IDS.split()} <= set(gymnasium.registry)
