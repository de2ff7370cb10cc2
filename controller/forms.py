"""Between flat rows of numbers and the nested values that a foreign environment uses."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from .interfaces import Floats


def flatten(value: Any, rows: int = 1) -> Floats:
    """[row, number], from arrays in any dicts and tuples. A dict goes by its sorted keys."""
    if isinstance(value, Mapping):
        value = tuple(value[key] for key in sorted(value))
    if isinstance(value, tuple):
        return np.hstack([flatten(each, rows) for each in value])
    return np.array(value, np.float64).reshape(rows, -1)


@dataclass(frozen=True)
class Form:
    """What a command is turned into: an array, or a dict or tuple of other Forms."""

    dtype: str = ""
    shape: tuple[int, ...] = ()
    parts: "dict[str, Form] | tuple[Form, ...]" = ()
    # With the values that each number may take, the command is an index among all combinations.
    levels: tuple[tuple[float, ...], ...] = ()

    def pack(self, command: Floats) -> Any:
        values = command.tolist()
        if self.levels:
            picks = np.unravel_index(round(values[0]), [len(each) for each in self.levels])
            values = [each[pick] for each, pick in zip(self.levels, picks, strict=True)]
        return self._take(iter(values))

    def _take(self, values: Iterator[float]) -> Any:
        if self.dtype:
            taken = list(islice(values, math.prod(self.shape)))
            return np.array(taken).astype(self.dtype).reshape(self.shape)[()]
        if isinstance(self.parts, dict):
            return {key: part._take(values) for key, part in self.parts.items()}
        return tuple(part._take(values) for part in self.parts)
