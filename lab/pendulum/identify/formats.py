"""Each kind of file that a log comes in, as a Sheet."""

import re
import zipfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.io import loadmat

from ....controller.csv_log import (
    NUMBER,
    Sheet,
    TextSheet,
    first_lines,
    require_small,
    separator_of,
)
from ....controller.errors import BadInput
from ....controller.files import text_of
from ....controller.interfaces import Floats
from ...training.processes import Process

_STAMP = r"(?m)^(\d\d:\d\d:\d\d\.\d+) -> ?"  # as the Arduino IDE's monitor puts before each line
_VALUE = r"[-+]?\d*\.?\d+(?:[eE][-+]?\d+)?"
_PAIR = re.compile(
    rf"(?<![\w.])([^\W\d][\w ()\[\]/°%]*)[:=]\s*{_VALUE}(?![\d:])"
    r" ?((?:[muµn]?s|deg|rad|[cm]?m(?:/s)?|[°%])(?![\w:=]))?"
)
_MOST_NAMES = 50


def open_table(path: Path) -> Sheet:
    require_small(path)
    if path.suffix.lower() not in (".mat", ".npy", ".npz", ".xlsx"):
        return TextSheet(path, _as_columns(text_of(path)))
    try:
        if path.suffix.lower() in (".npz", ".xlsx"):
            with zipfile.ZipFile(path) as packed:
                require_small(path, sum(each.file_size for each in packed.infolist()))
        return _binary(path)
    except BadInput:
        raise
    except Exception as error:  # each library has errors of its own for a damaged file
        raise BadInput(f"cannot read {path} as a {path.suffix} file: {error}") from error


def _binary(path: Path) -> Sheet:
    match path.suffix.lower():
        case ".xlsx":
            sheets = pd.read_excel(path, sheet_name=None, header=None)
            name = max(sheets, key=lambda each: len(sheets[each]))
            table = TextSheet(path, sheets[name].to_csv(sep=";", header=False, index=False))
            if len(sheets) > 1:
                table.notes = (f"Of {path}, only the longest sheet was read: {name}.",)
            return table
        case ".mat":
            with closing(Process()) as apart:  # a damaged file can crash this reader
                return Arrays(path, apart.begin(partial(loadmat, simplify_cells=True), path)())
    loaded = np.load(path)
    return Arrays(path, {"": loaded} if isinstance(loaded, np.ndarray) else loaded)


class Arrays(Sheet):
    """The vectors of the usual length. A matrix's columns are NAME.1, NAME.2 and so on."""

    def __init__(self, path: Path, arrays: Mapping[str, Any]) -> None:
        vectors = dict(_vectors(arrays))
        if not vectors:
            raise BadInput(f"{path} holds no vector of numbers.")
        lengths = Counter(map(len, vectors.values()))
        rows = max(lengths, key=lambda length: (lengths[length] > 1, length))
        vectors = {name: each for name, each in vectors.items() if len(each) == rows}
        self.path, self._above, self._columns = path, [list(vectors)], list(vectors.values())
        self._width = self._widest = len(vectors)
        self.head = np.transpose([each[:2000] for each in self._columns]).astype(str).tolist()

    def _read(self, indexes: list[int], names: Sequence[str]) -> Floats:
        return np.array([self._columns[index] for index in indexes], np.float64)


def _vectors(arrays: Mapping[str, Any]) -> Iterator[tuple[str, Floats]]:
    for name, value in arrays.items():
        if isinstance(value, np.ndarray) and value.dtype.names:
            value = {field: value[field] for field in value.dtype.names}
        if isinstance(value, dict):  # a MATLAB struct
            yield from _vectors({f"{name}.{key}".lstrip("."): each for key, each in value.items()})
        elif (array := np.squeeze(value)).dtype.kind not in "iuf":
            continue
        elif array.ndim == 1:
            yield name, array
        elif array.ndim == 2 and min(array.shape) <= _MOST_NAMES:
            columns = array.T if len(array) > array.shape[1] else array
            yield from ((f"{name}.{n}", each) for n, each in enumerate(columns, 1))


def _as_columns(text: str) -> str:
    """A serial monitor's stamp becomes a last column, and `name:value` lines get a header."""
    lines = first_lines(text)
    is_stamped = sum(bool(re.match(_STAMP, line)) for line in lines) > len(lines) / 4
    bare = [re.sub(_STAMP, "", line) for line in lines]
    pairs = [_PAIR.findall(line) for line in bare]
    if sum(map(bool, pairs)) > sum(map(bool, bare)) / 2:
        counts = Counter((name.strip(), unit) for line in pairs for name, *_, unit in line)
        units = dict([each for each, n in counts.items() if n >= 5][:_MOST_NAMES])
        return _by_name(text, units, is_stamped)
    if not is_stamped:
        return text
    separator = separator_of(bare)

    def moved(line: re.Match[str]) -> str:
        stamp, rest = line.groups()
        return f"{rest}{separator}{stamp if NUMBER.match(rest.lstrip()) else 'stamp'}"

    return re.sub(_STAMP + r"(.*?)[ \t,;]*$", moved, text)


def _by_name(text: str, units: Mapping[str, str], is_stamped: bool) -> str:
    patterns = {name: rf".*?(?<!\w){re.escape(name)} *[:=][ \t]*({_VALUE})" for name in units}
    patterns |= {"stamp": _STAMP.removeprefix("(?m)^")} if is_stamped else {}
    blocks = [";".join(patterns), ";".join(units.get(name) or "-" for name in patterns)]
    for block in re.finditer(r"(?s:.{1,1000000}).*", text):  # whole lines, to save memory
        columns = (re.findall(rf"(?m)^(?:{each})?.*$", block[0]) for each in patterns.values())
        blocks.append("\n".join(map(";".join, zip(*columns, strict=True))))
    return "\n".join(blocks)
