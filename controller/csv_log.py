"""Columns of numbers from a log, as loggers and spreadsheets really write them."""

import csv
import io
import re
import warnings
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from .errors import BadInput
from .files import text_of
from .interfaces import Floats

MAX_BYTES = 500_000_000  # an hour at 1 kHz, with rows of up to 138 characters
NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_CLOCK = re.compile(r"(?<![\d:+])(?:(\d\d?):)?(\d\d?):(\d\d(?:[.,]\d+)?)")
_UNIT = re.compile(r"|[mun]?s|sec|rad|deg|[cm]?m( s)?|counts?|\d+")
_HEAD_LINES = 2000
_CHUNK_ROWS = 100_000
_SEPARATORS = ";", "\t", ",", "|", " "
_MISSING = ["", "-", "--", "?", "n.a.", "ovf"]  # besides pandas's NA, NaN, null and the like
_DAY_S = 86_400

Shape = tuple[int, int]  # of a row: its cells, and how many of them begin like a number


def require_small(path: Path, size: int | None = None) -> None:
    if not path.is_file():
        raise BadInput(f"no file {path}.")
    if (size or path.stat().st_size) > MAX_BYTES:
        raise BadInput(f"{path} is over the limit of {MAX_BYTES // 10**6} MB. Use a part.")


class Sheet(ABC):
    path: Path
    head: list[list[str]]  # some whole rows from the top
    notes: tuple[str, ...] = ()  # of what was left out
    _above: list[list[str]]  # the rows over the numbers
    _width: int  # of most rows
    _widest: int

    @abstractmethod
    def _read(self, indexes: list[int], names: Sequence[str]) -> Floats: ...

    @property
    def header(self) -> list[str]:
        """The names of the columns, each with its unit if a row under them gives that."""
        rows = [row for row in self._above if len(row) >= self._width][-2:]
        if len(rows) == 2 and all(map(_UNIT.fullmatch, map(plain, rows[1]))) and all(rows[0][:2]):
            return [
                name if unit in "-" else f"{name} ({unit})"
                for name, unit in zip(*rows, strict=False)
            ]
        return rows[-1] if rows else []

    def is_clock(self, index: int) -> bool:
        """Such a column holds times of day, perhaps with dates, and is read as seconds."""
        cells = [row[index] for row in self.head[:50] if index < len(row)]
        return bool(cells) and all(map(_CLOCK.search, cells))

    def find(self, column: str) -> int:
        """The index of a column, from its name or its 1-based number."""
        for row in reversed([self.header, *self._above]):
            for names, wanted in (row, column), ([plain(name) for name in row], plain(column)):
                if wanted in names and not column.isdecimal():
                    return self._named(row, names, wanted)
        if column.isdecimal() and 1 <= int(column) <= self._widest:
            return int(column) - 1
        raise BadInput(f"{self.path} has no column {column!r}. It has {self.describe()}.")

    def describe(self) -> str:
        header = self.header
        return f"the columns {', '.join(header)}" if header else f"{self._widest} unnamed columns"

    def read(self, columns: Sequence[str]) -> Floats:
        """[column, row], with NaN for what is missing."""
        indexes = [self.find(column) for column in columns]
        if len(set(indexes)) < len(indexes):
            raise BadInput(f"the columns {', '.join(columns)} must all be different ones.")
        return self._read(indexes, columns)

    def _named(self, header: list[str], names: list[str], wanted: str) -> int:
        if names.count(wanted) > 1:
            raise BadInput(f"{self.path} has several columns {wanted!r}. Give one's number.")
        if len(header) < self._width:
            raise BadInput(
                f"{self.path} has {len(header)} names over {self._width} columns. If its commas "
                "are also decimal marks, save it with semicolons; or give the columns' numbers."
            )
        if names.index(wanted) >= self._widest:
            raise BadInput(
                f"{self.path}: column {wanted!r} is empty as far as line {_HEAD_LINES}, "
                "or the rows have fewer cells than the header."
            )
        return names.index(wanted)


class TextSheet(Sheet):
    def __init__(self, path: Path, text: str) -> None:
        self.path, text = path, text.replace("\N{MINUS SIGN}", "-").replace("\0", "")
        lines = first_lines(text)
        self._separator = separator_of(lines)
        rows = [_split(line, self._separator) for line in lines]
        shapes = [_shape(line, row) for line, row in zip(lines, rows, strict=True)]
        counts = Counter(shape for shape in shapes if shape[1])
        if not counts:
            raise BadInput(f"{path} has no rows of numbers.")
        # Signals may take turns, and a last column may be mostly empty.
        usual = max(counts, key=lambda shape: counts[shape] * min(shape[1], 2) ** 4)
        self._width, numbers = usual
        least = {shape: 5 if shape[1] > numbers else counts[usual] / 5 for shape in counts}
        data = {
            s for s in counts if s[0] >= usual[0] and (s[1] == numbers or counts[s] >= least[s])
        }
        self._first = _first_row(shapes, data, usual)
        self._widest = max(width for width, found in shapes[self._first :] if found >= numbers)
        self._above = [self._names_in(line.lstrip("# ")) for line in lines[: self._first]]
        self.head = [row for row, shape in zip(rows, shapes, strict=True) if shape == usual]
        self._is_quoted = any(
            '"' in line for line, s in zip(lines, shapes, strict=True) if s in data
        )
        body = text[sum(len(line) + 1 for line in lines[: self._first]) :]
        body = re.sub(r"(?m)^[ \t]*#(?!N/A).*$", "", body) if "#" in body else body
        is_cut = body.count('"', body.rstrip().rfind("\n") + 1) % 2
        self._body = body.rstrip() + '"' if is_cut else body

    @classmethod
    def of(cls, path: Path) -> Self:
        require_small(path)
        return cls(path, text_of(path))

    def cells_beginning(self, start: str) -> list[str]:
        rows = (_split(line, self._separator) for line in self._body.splitlines() if start in line)
        return [cell for row in rows for cell in row if cell.startswith(start)]

    def _names_in(self, line: str) -> list[str]:
        """A header that was typed by hand may not have the separator of the rows."""
        rows = [_split(line, each) for each in (self._separator, *_SEPARATORS)]
        fitting = (row for row in rows if len(row) == self._width)
        return rows[0] if len(rows[0]) > 1 else next(fitting, rows[0])

    def _read(self, indexes: list[int], names: Sequence[str]) -> Floats:
        sample = self._sample()
        for index, name in zip(indexes, names, strict=True):
            self._refuse_thousands([row[index] for row in sample if index < len(row)], name)
        commas = any("," in row[i] for row in self.head for i in indexes if i < len(row))
        parts, unread = [], dict[str, list[str]]((name, []) for name in names)
        noisy = np.zeros(0, np.int64)
        for chunk in self._chunks(indexes, decimal="," if commas else "."):
            values = np.array([_numbers(chunk[i], self.is_clock(i)) for i in indexes])
            for index, name, column in zip(indexes, names, values, strict=True):
                cells = chunk[index][np.isnan(column)].dropna().astype(str).str.strip()
                cells = cells[~cells.isin(_MISSING)]
                unread[name] += cells.tolist()
                noisy = np.union1d(noisy, cells.index)
            parts.append(values)
        values = np.hstack(parts)
        values = np.delete(values, noisy[np.isnan(values[:, noisy]).all(axis=0)], axis=1)
        if len(noisy):
            self.notes += (f"Lines of noise skipped in {self.path}: {len(noisy)}.",)
        for index, name, column in zip(indexes, names, values, strict=True):
            self._refuse_unread(unread[name], np.isfinite(column).sum(), name)
            if self.is_clock(index):
                known = np.isfinite(column)
                column[known] = np.unwrap(column[known], period=_DAY_S)
        return values

    def _chunks(self, indexes: list[int], decimal: str) -> "list[pd.DataFrame]":
        """In chunks, so that a line of noise makes text of only the numbers near it."""
        width = max(self._width, max(indexes) + 1)
        blank = self._separator.join(["NA"] * width)  # pandas sizes its table by the first row
        try:
            with warnings.catch_warnings(action="ignore", category=pd.errors.ParserWarning):
                reader = pd.read_csv(
                    io.BytesIO(f"{blank}\n{self._body}".encode(errors="replace")),
                    sep=r"\s+" if self._separator == " " else self._separator,
                    header=None,
                    names=range(width),
                    usecols=indexes,
                    index_col=False,
                    decimal="." if decimal == self._separator else decimal,
                    quoting=csv.QUOTE_MINIMAL if self._is_quoted else csv.QUOTE_NONE,
                    skipinitialspace=True,
                    na_values=_MISSING,
                    chunksize=_CHUNK_ROWS,
                    low_memory=False,
                )
                return list(reader)
        except ValueError as error:
            raise BadInput(f"cannot read {self.path} as a table: {error}") from error

    def _sample(self) -> list[list[str]]:
        """Rows from all over the file."""
        step = max(1000, len(self._body) // 300)
        lines = self._body.splitlines() if step == 1000 else []
        for at in range(0, len(self._body) * (not lines), step):
            lines += self._body[at : at + 1000].split("\n")[1:-1]
        return [_split(line, self._separator) for line in lines]

    def _refuse_thousands(self, cells: list[str], name: str) -> None:
        cells = [cell for cell in cells if NUMBER.match(cell)]
        for mark in ",.":
            marked = [cell for cell in cells if mark in cell]
            grouped = re.compile(rf"[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+").fullmatch
            if 0 < len(marked) < len(cells) - 1 and all(map(grouped, marked)):
                raise self._refusal(marked[0], name, "may have a decimal mark or a thousands mark")

    def _refuse_unread(self, cells: list[str], numbers: int, name: str) -> None:
        """Repeated headers and boot messages are noise. A number in another form is not."""
        if len(cells) < numbers:
            cells = [cell for cell in cells if re.match(r"\W{0,2}\d", cell)]
        if len(cells) > max(3, numbers / 200):
            raise self._refusal(cells[0], name, "is not a plain number")

    def _refusal(self, cell: str, name: str, why: str) -> BadInput:
        line = self._first + self._body.count("\n", 0, self._body.find(cell)) + 1
        return BadInput(
            f"{self.path}, line {line}, column {name}: {cell[:40]!r} {why}. Save plain numbers, "
            "without units or thousands marks."
        )


def _first_row(shapes: list[Shape], data: set[Shape], usual: Shape) -> int:
    """A preamble may hold lines that look like data. The true ones have the header over them."""
    starts = [i for i, shape in enumerate(shapes) if shape in data][:20]
    above = [next((s for s in reversed(shapes[:i]) if s[0]), (0, 0)) for i in starts]
    headed = (i for i, (w, n) in zip(starts, above, strict=True) if w >= usual[0] and not n)
    first = starts[0]
    while first and shapes[first - 1][0] >= usual[0] and 0 < shapes[first - 1][1] == usual[1] - 1:
        first -= 1  # a row with one bad cell
    is_headed = any(w >= usual[0] and not n for w, n in shapes[max(0, first - 2) : first])
    return first if is_headed else next(headed, first)


def _numbers(cells: pd.Series, is_clock: bool) -> Floats:
    if is_clock:
        dates = pd.to_datetime(cells, format="ISO8601", errors="coerce", utc=True)
        if dates.notna().mean() > 0.5:  # ten times as quick as the pattern
            return np.asarray((dates - dates.dt.normalize()).dt.total_seconds())
        parts = cells.astype(str).str.replace(",", ".").str.extract(_CLOCK).astype(float)
        return np.asarray(parts[0].fillna(0) * 3600 + parts[1] * 60 + parts[2])
    if cells.dtype.kind not in "iuf":
        cells = pd.to_numeric(cells.astype(str).str.strip().str.replace(",", "."), errors="coerce")
    return np.asarray(cells.to_numpy(np.float64, na_value=np.nan))


def first_lines(text: str) -> list[str]:
    return text[: _HEAD_LINES * 1000].split("\n", _HEAD_LINES)[:_HEAD_LINES]


def separator_of(lines: list[str]) -> str:
    """The right one gives several cells a row, and leaves the most of them numbers."""

    def fitness(separator: str) -> tuple[bool, float]:
        rows = [_split(line, separator) for line in lines[-200:] if line and line[0] != "#"]
        cells = [cell for row in rows for cell in row]
        numbers = sum(bool(NUMBER.fullmatch(cell)) for cell in cells)
        return len(cells) > 1.5 * sum(map(bool, rows)), numbers / max(1, len(cells))

    return max(_SEPARATORS, key=fitness)


def plain(name: str) -> str:
    return re.sub(r"[\W_]+", " ", name.casefold().replace("\N{GREEK SMALL LETTER MU}", "u")).strip()


def _split(line: str, separator: str) -> list[str]:
    line = line[:100_000].strip(" ") if separator != " " else " ".join(line[:100_000].split())
    cells = [
        cell.strip()
        for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    ]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _shape(line: str, row: list[str]) -> Shape:
    if line.lstrip().startswith("#"):
        return 0, 0
    return len(row), sum(bool(NUMBER.match(cell)) for cell in row)
