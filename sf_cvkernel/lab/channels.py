"""The columns of a record's file: a table, an oscilloscope's export, a ``.npz`` or a ``.mat``."""

from __future__ import annotations

import io
import math
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.io import loadmat, whosmat
from scipy.io.matlab import MatReadError

from ..errors import DataError
from ..files import PathLike, Table, interpreting, read_table
from ..files.reading import parse_array, read_bytes
from ..files.table import plain_name
from ..limits import require_memory

_HEADING = re.compile(r"(.*?)(?:[(\[/]|(?:^|\s)in\s)\s*(\w+|°)\s*[)\]]?", re.IGNORECASE)
"""A name and its unit, as in "Time (ns)", "t [s]", "x/µs" or "C1 in V"."""

_WIDEST_MATRIX = 3
"""A lone matrix with so few columns is a table, since no frame of a trace is so short."""


@dataclass(frozen=True, eq=False)
class RecordColumn:
    """One column. `read` gives it as a vector, or as (frames, points)."""

    heading: str
    read: Callable[[], np.ndarray]
    stated_unit: str = ""
    """From a row of units under the headings."""

    @property
    def name(self) -> str:
        return split_heading(self.heading)[0]

    @property
    def unit(self) -> str:
        return split_heading(self.heading)[1] or plain_name(self.stated_unit.strip("()[]"))


def split_heading(heading: str) -> tuple[str, str]:
    """The name and the unit, without case or spaces.

    >>> split_heading("Time (ns)"), split_heading("in s"), split_heading("Channel A")
    (('time', 'ns'), ('', 's'), ('channela', ''))
    """
    match = _HEADING.fullmatch(unicodedata.normalize("NFKC", heading).strip())
    if match is None:
        return plain_name(heading), ""
    return plain_name(match[1]), plain_name(match[2])


def read_channels(path: PathLike) -> list[RecordColumn]:
    """Every column of a file, in its order. Without a header, their headings are empty."""
    suffix = Path(path).suffix.lower()
    if suffix == ".npz":
        return _of_arrays(_read_npz(path), path)
    if suffix == ".mat":
        return _of_arrays(_read_mat(path), path)
    table = read_table(path)
    for is_theirs, channels_of in _LAYOUTS.values():
        if is_theirs(table):
            with interpreting(path, "oscilloscope"):
                return channels_of(table)
    return _columns(table)


def _columns(table: Table) -> list[RecordColumn]:
    """The usual layout. It serves Keysight, LeCroy, PicoScope, Rohde & Schwarz and Tektronix."""
    blank = [""] * table.shape[1]

    def column(position: int) -> RecordColumn:
        heading, unit = (table.names or blank)[position], (table.units or blank)[position]
        return RecordColumn(heading, lambda: table.numbers([position])[:, 0], unit)

    return list(map(column, range(table.shape[1])))


def _is_rigol(table: Table) -> bool:
    return any({"start", "increment"} <= set(map(plain_name, row)) for row in table.preamble)


def _rigol(table: Table) -> list[RecordColumn]:
    """The first column counts the points. Their start and step are in the row of units."""
    *_, headings, units = table.preamble
    settings = dict(zip(map(plain_name, headings), units, strict=False))
    start, step = (float(settings[name].replace(",", ".")) for name in ("start", "increment"))
    points, *others = _columns(table)
    return [RecordColumn("time", lambda: start + step * points.read()), *others]


def _is_tektronix_tds(table: Table) -> bool:
    return table.names is None and table.shape[1] > 3 and table.text(0)[0] == "Record Length"


def _tektronix_tds(table: Table) -> list[RecordColumn]:
    """One channel. Its settings stand beside the data, in the first two columns."""
    settings = dict(zip(table.text(0), table.text(1), strict=True))
    if len(table) < float(settings["Record Length"].replace(",", ".")):
        raise DataError(f"{table.source} is truncated: it is shorter than its Record Length.")
    *_, times, signal = _columns(table)
    return [
        RecordColumn("time", times.read),
        RecordColumn(settings.get("Source", "signal"), signal.read),
    ]


_LAYOUTS = {
    "Rigol": (_is_rigol, _rigol),
    "Tektronix TDS": (_is_tektronix_tds, _tektronix_tds),
}
"""The exports that are more than headed columns: how to know each, and how to read it."""


def _read_npz(path: PathLike) -> dict[str, np.ndarray]:
    content = io.BytesIO(read_bytes(path, copies=4))
    arrays = {}
    try:
        with interpreting(path, "record"), zipfile.ZipFile(content) as archive:
            _require_room(sum(member.file_size for member in archive.infolist()), path)
            for name in archive.namelist():
                arrays[name.removesuffix(".npy")] = parse_array(
                    archive.read(name), f"{path}: {name}"
                )
    except (zlib.error, OSError) as error:
        raise DataError(f"{path} is a damaged record file: {error}.") from None
    return arrays


def _read_mat(path: PathLike) -> dict[str, np.ndarray]:
    """MATLAB's numeric arrays. Single numbers, text and structures are settings, not channels."""
    content = io.BytesIO(read_bytes(path, copies=4))
    try:
        sizes = {}
        for name, shape, kind in whosmat(content):
            if math.prod(shape) > 1 and re.fullmatch(r"double|single|u?int\d+", kind):
                sizes[name] = math.prod(shape)
        _require_room(8 * sum(sizes.values()), path)
        variables = loadmat(content, variable_names=list(sizes))
        return {name: variables[name] for name in sizes}
    except NotImplementedError:
        raise DataError(f"{path} is a MATLAB 7.3 file. Save it with the option -v7.") from None
    except (MatReadError, zlib.error, OSError, LookupError, TypeError, ValueError) as error:
        raise DataError(f"{path} cannot be read as a MATLAB file: {error}.") from None


def _require_room(size: int, path: PathLike) -> None:
    require_memory(8 * size, f"Reading {path}", "Split it into smaller files.")


def _of_arrays(arrays: dict[str, np.ndarray], path: PathLike) -> list[RecordColumn]:
    if not arrays:
        raise DataError(f"{path} holds no arrays.")

    def channel(heading: str, array: np.ndarray) -> RecordColumn:
        def read() -> np.ndarray:
            values = np.squeeze(array)
            is_table = values.dtype.kind in "fiu" and values.ndim in (1, 2) and values.size
            if not (is_table and np.isfinite(values).all()):
                raise DataError(
                    f"{path}: {heading or 'each column'!r} must hold finite real numbers, as a "
                    "vector or as (frames, points)."
                )
            return values.astype(float)

        return RecordColumn(heading, read)

    first, *others = arrays.values()
    if not others and first.ndim == 2 and first.shape[1] <= _WIDEST_MATRIX:
        return [channel("", column) for column in first.T]
    return [channel(heading, array) for heading, array in arrays.items()]
