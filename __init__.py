"""Train a controller in simulation, and run it on a real cart-pole.

Each name is imported when it is first used, so that importing this costs next to nothing.
"""

from polebox.cli.start import leave_quietly_if_interrupted

leave_quietly_if_interrupted()

from importlib import import_module
from typing import TYPE_CHECKING, Any

from polebox.lab.on_import import on_import
from polebox.lab.registry import register_environments

__version__ = "0.2.0.dev0"

if TYPE_CHECKING:
    from polebox.controller.description import Description as Description
    from polebox.controller.errors import BadInput as BadInput
    from polebox.controller.errors import RigError as RigError
    from polebox.controller.interfaces import Channel as Channel
    from polebox.controller.interfaces import Guard as Guard
    from polebox.controller.interfaces import Outcome as Outcome
    from polebox.controller.interfaces import Plant as Plant
    from polebox.controller.interfaces import Ruling as Ruling
    from polebox.controller.interfaces import Sample as Sample
    from polebox.controller.interfaces import Spec as Spec
    from polebox.controller.interfaces import Task as Task
    from polebox.controller.interfaces import Verdict as Verdict
    from polebox.controller.loop import run as run
    from polebox.controller.pendulum.rig import load_rig as load_rig
    from polebox.controller.recording import load_recording as load_recording
    from polebox.lab.api import deploy as deploy
    from polebox.lab.api import evaluate as evaluate
    from polebox.lab.api import open_plant as open_plant
    from polebox.lab.api import report as report
    from polebox.lab.api import train as train
    from polebox.lab.gym_env import ModelPolicy as ModelPolicy
    from polebox.lab.pendulum.problems import Balance as Balance
    from polebox.lab.pendulum.problems import Swingup as Swingup
    from polebox.lab.problem import Problem as Problem
    from polebox.lab.results import NoPolicy as NoPolicy
    from polebox.lab.training.lesson import Lesson as Lesson
    from polebox.policies.file import load_policy as load_policy
    from polebox.sim.model import ModelPlant as ModelPlant

_MODULES = {
    "controller.description": "Description",
    "controller.errors": "BadInput RigError",
    "controller.interfaces": "Channel Guard Outcome Plant Ruling Sample Spec Task Verdict",
    "controller.loop": "run",
    "controller.pendulum.rig": "load_rig",
    "controller.recording": "load_recording",
    "lab.api": "deploy evaluate open_plant report train",
    "lab.gym_env": "ModelPolicy",
    "lab.pendulum.problems": "Balance Swingup",
    "lab.problem": "Problem",
    "lab.results": "NoPolicy",
    "lab.training.lesson": "Lesson",
    "policies.file": "load_policy",
    "sim.model": "ModelPlant",
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'polebox' has no attribute {name!r}")
    return getattr(import_module(f"polebox.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


on_import("gymnasium", register_environments)
