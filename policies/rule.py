"""What a policy decides by, and how that is stored."""

from collections.abc import Mapping
from typing import Any, ClassVar, Protocol, Self

from numpy.typing import NDArray

from ..controller.interfaces import Floats

Tensors = dict[str, NDArray[Any]]


def nest(parts: Mapping[str, Tensors]) -> Tensors:
    return {f"{name}/{key}": t for name, tensors in parts.items() for key, t in tensors.items()}


def part(tensors: Tensors, name: str) -> Tensors:
    """One of the parts that `nest` joined."""
    prefix = f"{name}/"
    return {key.removeprefix(prefix): t for key, t in tensors.items() if key.startswith(prefix)}


class Rule(Protocol):
    kind: ClassVar[str]

    def reset(self) -> None:
        """New episodes begin. Most rules remember nothing."""
        return

    def command(self, observation: Floats) -> Floats:
        """The command for one observation, as quickly as possible."""

    def commands(self, observations: Floats) -> Floats:
        """The same for one observation a row."""

    def learned(self) -> "Rule":
        """The part that an agent made, if something else has been fitted around that."""
        return self

    def facts(self) -> dict[str, Any]:
        """Whatever of it is short enough to print."""
        return {}

    def tensors(self) -> Tensors: ...

    @classmethod
    def from_tensors(cls, tensors: Tensors) -> Self:
        """Raises KeyError or ValueError when they do not fit together."""
