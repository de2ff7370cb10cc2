"""Train a controller in simulation, and run it on a real cart-pole."""

from polebox.cli.start import leave_quietly_if_interrupted

leave_quietly_if_interrupted()

import polebox.lab.gym_ids  # noqa: F401
from polebox.controller.errors import BadInput, RigError
from polebox.controller.loop import run
from polebox.controller.pendulum.rig_file import load_rig
from polebox.policies.file import load_policy

__all__ = ["BadInput", "RigError", "load_policy", "load_rig", "run"]
