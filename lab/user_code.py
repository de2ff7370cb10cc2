"""Imports what a user names in a call. No file that polebox reads ever gets here."""

import re
import sys
import traceback
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from ..controller.errors import BadInput

_REFERENCE = re.compile(r"(.+\.py):(\w+)", re.IGNORECASE)


def is_reference(text: object) -> bool:
    """Whether it reads FILE.py:NAME."""
    return isinstance(text, str | Path) and bool(_REFERENCE.fullmatch(str(text)))


def load_named(reference: str) -> Any:
    file, _, name = reference.rpartition(":")
    module = load_module(file)
    if not hasattr(module, name):
        own = [k for k, v in vars(module).items() if getattr(v, "__module__", 0) == module.__name__]
        raise BadInput(f"{file} has no {name}. It defines {', '.join(own) or 'nothing'}.")
    return getattr(module, name)


def load_module(name: str) -> ModuleType:
    """By its file's path, or by its name, which is also sought in the working folder."""
    is_file = name.lower().endswith(".py")
    if is_file and not Path(name).is_file():
        raise BadInput(f"no file {name}.")
    folder = str(Path(name).resolve().parent if is_file else Path.cwd())
    if folder not in sys.path:
        sys.path.append(folder)  # for its own imports; last, so that it shadows nothing
    try:
        return _run_file(Path(name)) if is_file else import_module(name)
    except Exception as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if folder in f.filename]
        where = f", line {frames[-1].lineno} of {Path(frames[-1].filename).name}" if frames else ""
        raise BadInput(f"cannot import {name}{where}: {type(error).__name__}: {error}") from error


def _run_file(path: Path) -> ModuleType:
    """It does not stay in sys.modules. So its classes travel to workers whole, and not by name."""
    module = ModuleType(f"polebox_user_{path.stem}")
    module.__file__ = str(path.resolve())
    sys.modules[module.__name__] = module  # dataclasses look for it there
    try:
        exec(compile(path.read_bytes(), module.__file__, "exec"), vars(module))
    finally:
        del sys.modules[module.__name__]
    return module
