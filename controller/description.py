"""Reads the file that describes a machine, and says what is wrong with it in its own terms."""

import difflib
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from .errors import BadInput
from .files import read_text

S = TypeVar("S", bound="Section")
Fraction = Annotated[float, Field(ge=0, le=0.5)]


class Section(BaseModel):
    """Upper bounds here are far beyond any bench rig: they catch millimetres and grams."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)

    def changed(self, **values: Any) -> Self:
        """Unchecked. Unlike `model_copy`, it keeps nothing that was derived from the old ones."""
        kept = {name: getattr(self, name) for name in type(self).model_fields}
        return self.model_construct(**kept | values)


class Description(Section):
    """A whole file. `--rig` names one, and policies and recordings keep a copy of it."""

    format: Literal[1] = 1
    name: str = Field(default="rig", max_length=200)

    @classmethod
    def load(cls, source: str | Path | None = None) -> Self:
        """With no source, all is as by default."""
        table = read_table(cls.__name__.lower(), source, {}, newest=1) if source else {}
        return cls.parse(table, str(source))

    @classmethod
    def parse(cls, table: Mapping[str, Any], source: str) -> Self:
        """A description that comes in several kinds chooses among them here."""
        return check(cls, table, source)

    @classmethod
    def of(cls, source: "Source") -> Self:
        if isinstance(source, cls):
            return source
        if isinstance(source, Description):
            return cls.parse(source.model_dump(), repr(source.name))
        if isinstance(source, Mapping):
            return cls.parse(source, f"the stored {source.get('name')!r}")
        return cls.load(source)


Source = Description | Mapping[str, Any] | str | Path | None


def read_table(
    kind: str, source: str | Path, shipped: Mapping[str, Path], newest: int
) -> dict[str, Any]:
    """The keys of a TOML file, unchecked but for its format."""
    path, text = read_text(kind, source, shipped)
    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise BadInput(
            f"{path} is not valid TOML: {error}. A line reads like `length_m = 0.846`, "
            "with a decimal point and no unit."
        ) from error
    version = table.get("format", newest)
    if isinstance(version, int) and version > newest:
        raise BadInput(
            f"{path} has {kind} format {version}, newer than this polebox's {newest}. "
            "Upgrade polebox."
        )
    return {"name": path.stem} | table


def check(model: type[S], table: Mapping[str, Any], source: str) -> S:
    try:
        return model.model_validate(table)
    except ValidationError as error:
        needed = [name for name, field in model.model_fields.items() if field.is_required()]
        foreign = [key for key in table if key not in model.model_fields]
        if 2 * len(table.keys() & needed) < len(needed) and len(foreign) > 1:
            kind = model.model_config.get("title") or model.__name__.lower()
            raise BadInput(
                f"{source} describes no {kind}: it has {', '.join(foreign[:8])}, and a {kind} "
                f"file has {', '.join(needed)}."
            ) from error
        # A misspelt key is also a missing one, and the misspelling is the cause.
        first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        raise BadInput(f"{source}: {_explain(model, first)}.") from error


def _explain(model: type[Section], error: Mapping[str, Any]) -> str:
    key = ".".join(map(str, error["loc"]))
    match error["type"]:
        case "extra_forbidden":
            return f"unknown key {key}; the nearest known one is {_nearest(model, key)}"
        case "missing":
            return f"{key} is missing"
        case "model_type":
            return f"{key} must be a section, written [{key}]"
        case "value_error":
            return f"{key}{'.' if key else ''}{error['ctx']['error']}"
        case _:
            return f"{key} = {error['input']!r}, but it {error['msg'].removeprefix('Input ')}"


def keys_of(model: type[Section]) -> list[str]:
    known = []
    for name, field in model.model_fields.items():
        known.append(name)
        for kind in (field.annotation, *get_args(field.annotation)):  # it may be optional
            if isinstance(kind, type) and issubclass(kind, Section):
                known += [f"{name}.{inner}" for inner in kind.model_fields]
    return known


def _nearest(model: type[Section], key: str) -> str:
    known = keys_of(model)
    misplaced = [each for each in known if each.split(".")[-1] == key.split(".")[-1]]
    return difflib.get_close_matches(key.lower(), misplaced or known, n=1, cutoff=0)[0]
