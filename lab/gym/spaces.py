"""Gymnasium's spaces as channels."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium import spaces

from ...controller.errors import BadInput
from ...controller.forms import Form
from ...controller.interfaces import INDEX, Channel
from ...policies.neural.convnet import SMALLEST_SIDE
from ...policies.observers import MOST_PIXELS

MOST_VALUES = 4096  # in an observation, and among an action's combinations
Space = spaces.Space[Any]


def measured_channels(space: Space) -> tuple[Channel, ...]:
    if isinstance(space, spaces.Box) and _is_image(space):
        return (Channel("observation0", "", None, space.shape),)
    ranges = _ranges(space, "observation")
    if sum(len(each) if isinstance(each, range) else 1 for each in ranges) > MOST_VALUES:
        raise _too_large(space, "observation")
    return tuple(
        _index(f"observation{i}", each)
        if isinstance(each, range)
        else Channel(f"observation{i}", "")
        for i, each in enumerate(ranges)
    )


def command_channels(space: Space) -> tuple[tuple[Channel, ...], Form | None]:
    """A Box keeps its channels. Any other compound becomes one index among its combinations."""
    ranges = _ranges(space, "action")
    if not np.isfinite([(each[0], each[-1]) for each in ranges]).all():
        raise BadInput(f"the action space {space} has no bounds to choose levels within.")
    if (
        isinstance(space, spaces.Discrete)
        and isinstance(ranges[0], range)
        and space.n <= MOST_VALUES
    ):
        return (_index("action", ranges[0]),), None
    if isinstance(space, spaces.Box) and np.issubdtype(space.dtype or float, np.floating):
        channels = (Channel(f"action{i}", "", (r[0], r[-1])) for i, r in enumerate(ranges))
        return tuple(channels), _form(space)
    levels = [
        each if isinstance(each, range) else np.linspace(*each, 3).tolist() for each in ranges
    ]
    if (combinations := math.prod(map(len, levels))) > MOST_VALUES:
        raise _too_large(space, "action")
    form = replace(_form(space), levels=tuple(map(tuple, levels)))
    return (_index("action", range(combinations)),), form


def _ranges(space: Space, role: str) -> list[range | tuple[float, float]]:
    """For each number in it, its choices or its bounds; in the order of `flatten`."""
    match space:
        case spaces.Dict():
            return [each for key in sorted(space) for each in _ranges(space[key], role)]
        case spaces.Tuple():
            return [each for part in space for each in _ranges(part, role)]
        case _ if math.prod(space.shape or ()) > MOST_VALUES:
            raise _too_large(space, role)
        case spaces.Discrete():
            return [range(space.start, space.start + space.n)]
        case spaces.MultiDiscrete():
            pairs = zip(space.start.flat, space.nvec.flat, strict=True)
            return [range(start, start + count) for start, count in pairs]
        case spaces.MultiBinary():
            return [range(2)] * math.prod(space.shape)
        case spaces.Box():
            bounds = zip(space.low.ravel().tolist(), space.high.ravel().tolist(), strict=True)
            is_whole = role == "action" and not np.issubdtype(space.dtype or float, np.floating)
            return [range(low, high + 1) if is_whole else (low, high) for low, high in bounds]
    raise BadInput(
        f"the {role} space {space} is not supported. It must be a Box, Discrete, MultiDiscrete or "
        "MultiBinary, or a Dict or Tuple of those."
    )


def _form(space: Space) -> Form:
    if isinstance(space, spaces.Dict):
        return Form(parts={key: _form(space[key]) for key in sorted(space)})
    if isinstance(space, spaces.Tuple):
        return Form(parts=tuple(map(_form, space)))
    return Form(str(space.dtype), space.shape or ())


def _index(name: str, choices: range) -> Channel:
    return Channel(name, INDEX, (float(choices[0]), float(choices[-1])))


def _too_large(space: Space, role: str) -> BadInput:
    image = f", or be nothing but a grey or RGB image of bytes with at most {MOST_PIXELS:,} pixels"
    return BadInput(
        f"the {role} space {str(space)[:200]} is too large. It may have at most {MOST_VALUES} "
        f"values{image * (role == 'observation')}."
    )


def _is_image(space: spaces.Box) -> bool:
    sides, colours = space.shape[:2], space.shape[2:]
    fits = len(sides) == 2 and min(sides) >= SMALLEST_SIDE and math.prod(sides) <= MOST_PIXELS
    return space.dtype == np.uint8 and fits and colours in ((), (1,), (3,))
