"""Changes values in a rig file, and leaves its comments, its layout and its other keys alone."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit

from ..description import check
from ..files import text_of
from ..outputs import Kind, Output
from .rig import FORMAT, Rig, load_rig

RIG_FILE = Kind("rig file", rb"cart_counts_per_m['\"]?\s*=")
Values = Mapping[str, Any]  # by "section.key"


def changed(rig: Rig, values: Values, source: str = "the fitted rig") -> Rig:
    table = rig.model_dump()
    for key, value in values.items():
        section, name = key.split(".")
        table[section][name] = value
    return check(Rig, table, source)


def owners_edits(rig: Rig) -> set[str]:
    """The fitted values that someone has changed since."""
    return {key for key, value in rig.fitted.items() if value_of(rig, key) != value}


def value_of(rig: Rig, key: str) -> Any:
    section, _, name = key.partition(".")
    return getattr(getattr(rig, section, None), name, None)


def write_rig(path: Path, values: Values, fitted: Values) -> Rig:
    """Sets `values`, and notes `fitted` as what a fit last found. An impossible rig is refused."""
    if path.exists():
        load_rig(path)
        document = tomlkit.parse(text_of(path))
    else:
        document = tomlkit.document()
        document.update(format=FORMAT, name=path.stem)
    for key, value in values.items():
        section, name = key.split(".")
        document.setdefault(section, tomlkit.table())[name] = rounded(value)
    if fitted:
        note = tomlkit.table().add(tomlkit.comment("What was last fitted, to tell your edits by."))
        document.setdefault("fitted", note).update({k: rounded(v) for k, v in fitted.items()})
    rig = check(Rig, {"name": path.stem} | document.unwrap(), f"{path} would become impossible")
    Output(path, RIG_FILE).write(tomlkit.dumps(document).encode())
    return rig


def rounded(value: Any) -> Any:
    return float(f"{value:.6g}") if isinstance(value, float) else value


def as_file(rig: Rig) -> bytes:
    return tomlkit.dumps(rig.model_dump()).encode()
