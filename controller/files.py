"""Reading text, however it was saved."""

from collections.abc import Mapping
from pathlib import Path

from .errors import BadInput

MAX_TEXT_BYTES = 100_000
_ENCODINGS = ["utf-8", "cp1252", "latin-1"]  # in turn, unless a byte order mark names one


def read_text(kind: str, source: str | Path, shipped: Mapping[str, Path]) -> tuple[Path, str]:
    """A file that describes a plant, or the shipped one of that name."""
    path = shipped.get(str(source), Path(source))
    if not path.is_file():
        names = f" The shipped {kind}s are {', '.join(shipped)}." if shipped else ""
        raise BadInput(f"no {kind} file {source}.{names}")
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise BadInput(f"{path} is no {kind} file: it is larger than {MAX_TEXT_BYTES // 1000} kB.")
    return path, text_of(path)


def text_of(path: Path, most_bytes: int = -1) -> str:
    from bs4.dammit import UnicodeDammit  # slow to import, and a run reads no text

    try:
        with path.open("rb") as file:
            content = file.read(most_bytes)
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}.") from error
    text = (content and UnicodeDammit(content, user_encodings=_ENCODINGS).unicode_markup) or ""
    return text.replace("\r\n", "\n").replace("\r", "\n")
