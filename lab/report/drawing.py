"""What a Problem adds to a report."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from ...controller.recording import Recording

if TYPE_CHECKING:
    from markupsafe import Markup
    from matplotlib.figure import Figure


class Exhibit(NamedTuple):
    heading: str
    explanation: str
    content: "Figure | bytes | Markup"  # a plot, a GIF, or HTML that is safe


class Drawing(NamedTuple):
    exhibits: Sequence[Exhibit] = ()
    facts: Mapping[str, Any] = {}

    @classmethod
    def of(cls, recording: Recording) -> Self:
        return cls(
            [Exhibit("Traces", "What was measured, and what was commanded.", recording.plot())]
        )
