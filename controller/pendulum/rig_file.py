"""Reads rig files and hand files, and says what is wrong with one in its own terms."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..description import check, read_table
from .rig import FORMAT, Rig

DEFAULT_RIG = "pendule-pi"
SHIPPED = {path.stem: path for path in sorted((Path(__file__).parent / "rigs").glob("*.toml"))}


def load_rig(source: str | Path = DEFAULT_RIG) -> Rig:
    """The rig in a file, or the shipped rig of that name."""
    return check_rig(read_table("rig", source, SHIPPED, FORMAT), str(source))


def check_rig(table: Mapping[str, Any], source: str) -> Rig:
    return check(Rig, table, source)
