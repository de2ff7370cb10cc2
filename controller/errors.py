"""The ways in which polebox declines to go on. Each message is meant for the user."""

import math


class BadInput(Exception):
    """A file, port or option cannot be used. Nothing has moved and nothing was written."""


class RigError(Exception):
    """The rig could not be brought to the start of an episode. Its motor is braked."""


class Unsuited(BadInput):
    """An agent cannot learn a problem. The message is the reason alone."""


def require_positive(**values: float | None) -> None:
    for name, value in values.items():
        if value is not None and not 0 < value < math.inf:
            raise BadInput(f"{name} must be a positive number, and is {value}.")
