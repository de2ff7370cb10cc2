"""Where a training stood, so that `--resume` can go on after a kill."""

import glob
from itertools import chain
from pathlib import Path
from typing import Any, Literal

import numpy as np
import safetensors
import safetensors.numpy
from pydantic import BaseModel

from ...controller.errors import BadInput
from ...controller.outputs import CHECKPOINT, Output, numbered
from ...policies.file import Origin, Validation
from ...policies.rule import Tensors


class Progress(BaseModel):
    steps: int = 0
    restarted: int = 0  # the steps at which the present learner took over
    trials: int = 0
    first_success: int | None = None  # the first practice episode that lasted its whole time
    curve: list[Validation] = []


class Checkpoint(BaseModel):
    format: Literal[2]
    origin: Origin  # without its curve
    progress: Progress
    best: Validation
    best_kind: str
    generators: list[dict[str, Any]]


class Checkpoints:
    """A training's own, among any that others have left under the same name or numbered ones."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._own: Output | None = None

    def take_up(self, origin: Origin) -> tuple[Checkpoint, Tensors] | None:
        """The latest that this command left. Refuses if there are only those of others."""
        pattern = f"{glob.escape(self.path.stem)}.[0-9]*{self.path.suffix}"
        paths = [each for each in (self.path, *self.path.parent.glob(pattern)) if each.is_file()]
        refusals = []
        for path in sorted(paths, key=lambda each: -each.stat().st_mtime_ns):
            try:
                found = _load(path, origin)
            except BadInput as error:
                refusals.append(error)
            else:
                self._own = Output(path, CHECKPOINT)
                self._own.adopt()
                return found
        if refusals:
            raise refusals[0]
        return None

    def save(self, checkpoint: Checkpoint, tensors: Tensors) -> None:
        free = (each for each in chain([self.path], numbered(self.path)) if not each.exists())
        self._own = self._own or Output(next(free), CHECKPOINT)
        arrays = {name: np.ascontiguousarray(tensor) for name, tensor in tensors.items()}
        self._own.write(safetensors.numpy.save(arrays, {"resume": checkpoint.model_dump_json()}))

    def discard(self) -> None:
        if self._own and self._own.is_ours:
            self._own.path.unlink()


def _load(path: Path, origin: Origin) -> tuple[Checkpoint, Tensors]:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            checkpoint = Checkpoint.model_validate_json((file.metadata() or {})["resume"])
        tensors = safetensors.numpy.load_file(path)
    except (OSError, KeyError, ValueError, safetensors.SafetensorError) as error:
        raise BadInput(
            f"{path} is no checkpoint of this polebox. Train without --resume."
        ) from error
    theirs, ours = (
        dict(o) | o.settings | {"settings": 0, "device": 0} for o in (checkpoint.origin, origin)
    )
    for name in ours:
        if theirs.get(name) != ours[name]:
            raise BadInput(
                f"{path} is from a training with another {name}. Repeat that command, or train "
                "without --resume."
            )
    return checkpoint, tensors
