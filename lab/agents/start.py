"""Going on from a trained rule."""

from typing import TypeVar

from ...controller.errors import BadInput
from ...policies.rule import Rule
from ..problem import Setup

R = TypeVar("R", bound=Rule)


def start_from(setup: Setup, blank: R) -> R:
    if setup.start is None:
        return blank
    if not isinstance(setup.start, type(blank)):
        raise BadInput(f"this agent learns a {blank.kind}, and --init holds a {setup.start.kind}.")
    return setup.start
