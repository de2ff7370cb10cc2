"""How results show themselves in a notebook."""

import base64
import html
import io
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def as_html(heading: str, facts: Mapping[str, Any], below: str = "") -> str:
    """All is escaped but `below`."""
    rows = "".join(
        f"<tr><th>{html.escape(name)}</th><td>{html.escape(brief(value))}</td></tr>"
        for name, value in facts.items()
        if value not in (None, "", {}, [])
    )
    return f"<p><b>{html.escape(heading)}</b></p><table>{rows}</table>{below}"


def brief(value: Any) -> str:
    if isinstance(value, Mapping):
        return ", ".join(f"{name} {brief(each)}" for name, each in value.items())
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def as_image(figure: "Figure", dpi: int = 80) -> str:
    """The source for an HTML image."""
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=dpi)
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
