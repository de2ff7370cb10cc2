"""HTML from templates, which escape all text."""

from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup


def render(template: Path, **values: Any) -> Markup:
    source: jinja2.Template = jinja2.Template(template.read_text("utf-8"), autoescape=True)
    return Markup(source.render(values))
