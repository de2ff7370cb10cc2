"""`demo`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from .. import options as o
from ..console import finish


def demo(
    out: Annotated[Path, Option(metavar="FOLDER", help="For its files.")] = Path("polebox-demo"),
    rig: o.RigName = None,
    seconds: o.Seconds = 10.0,
    seed: o.Seed = 0,
    as_json: o.Json = False,
) -> None:
    """Train, evaluate and run a Q table. No rig is needed."""
    from ...lab.pendulum.demo import demo

    finish(lambda: demo(out, rig, seconds, seed), as_json)
