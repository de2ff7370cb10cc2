"""Options that several commands share."""

import ast
import json
import math
import os
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from ..controller.errors import BadInput
from ..lab.registry import AGENTS


def positive(value: float | None) -> float | None:
    if value is not None and not 0 < value < math.inf:
        raise typer.BadParameter("it must be a positive number.")
    return value


Json = Annotated[bool, Option("--json", help="Print one JSON object, and nothing else.")]
Yes = Annotated[bool, Option("--yes", help="Move a real rig without asking first.")]
Gui = Annotated[bool, Option("--gui", help="Watch in PyBullet's window.")]
Live = Annotated[bool, Option("--live", help="Watch in a browser, with a Stop button.")]
Onboard = Annotated[bool, Option("--onboard", help="The board runs it, and the host watches.")]
Stored = Annotated[
    str | None,
    Option("--policy", metavar="POLICY", help="For the board to keep, and run by itself."),
]
Seed = Annotated[
    int, Option(min=0, max=2**32 - 1, metavar="N", help="The same seed, the same result.")
]
Imperfect = Annotated[
    int | None,
    Option(min=0, max=2**32 - 1, metavar="SEED", help="Give an emulated rig ordinary flaws."),
]
RigPlant = Annotated[str, Option("--on", metavar="PLANT", help="A serial port, virtual or avr.")]
RigName = Annotated[
    str | None, Option("--rig", metavar="RIG", help="The machine's file, or a shipped one's name.")
]
PolicyPath = Annotated[
    Path, Argument(metavar="POLICY", help="A policy file, or a shipped one's name.")
]
Driver = Annotated[
    str,
    Argument(
        metavar="POLICY", help="A policy file, a shipped one's name, or your own FILE.py:NAME."
    ),
]
Task = Annotated[str | None, Option("--task", metavar="TASK", help="By default, the policy's own.")]
Agent = Annotated[
    str | None,
    Option("--agent", metavar="AGENT", help=f"{', '.join(AGENTS)}; by default the task's best"),
]
Arguments = Annotated[
    list[str] | None,
    Option("--arg", metavar="NAME=VALUE", help="For an environment or a task that takes any."),
]
Seconds = Annotated[
    float | None,
    Option(callback=positive, metavar="S", help="How long; by default as the task says."),
]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", help="Change one of the agent's settings."),
]
Curve = Annotated[Path | None, Option(metavar="FILE.csv", help="Write the learning curve.")]
TensorBoard = Annotated[Path | None, Option(metavar="FOLDER", help="The same, for TensorBoard.")]
Jobs = Annotated[int, Option(min=1, max=1024, metavar="N", help="Local processes.")]
Ray = Annotated[str | None, Option(metavar="ADDRESS", help="Work on this Ray cluster.")]
CORES = os.cpu_count() or 1
PLANTS = "fast, pybullet, virtual, avr, or a serial port"


def parse_pairs(option: str, pairs: list[str] | None) -> dict[str, str]:
    found: dict[str, str] = {}
    for pair in pairs or []:
        name, equals, value = pair.partition("=")
        if not equals or name in found:
            raise BadInput(f"{option} takes NAME=VALUE, each name once, and not {pair!r}.")
        found[name] = value
    return found


def parse_arguments(pairs: list[str] | None) -> dict[str, Any]:
    """Each value is read as Python would, or else as JSON, or else as text."""

    def value(text: str) -> Any:
        for read in ast.literal_eval, json.loads:
            with suppress(ValueError, SyntaxError):
                return read(text)
        return text

    return {name: value(text) for name, text in parse_pairs("--arg", pairs).items()}
