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

from ..errors import DataError
from ..files import PathLike, Table, interpreting, read_table
from ..files.reading import parse_array, read_bytes
from ..files.table import plain_name
from ..limits import require_memory

_HEADING = re.compile(r"(.*?)(?:[(\[/]|(?:^|\s)in\s)\s*(\w+|°)\s*[)\]]?", re.IGNORECASE)
"""A name and its unit, as in "Time (ns)", "t [s]", "x/µs" or "C1 in V"."""

_SCOPE_CHANNEL = re.compile(r"(?:c|ch|channel)?\d|channel[a-h]|ampl")
"""The names that oscilloscopes give their channels."""

_WIDEST_MATRIX = 3
"""A lone matrix with so few columns is a table, since no frame of a trace is so short."""


@dataclass(frozen=True, eq=False)
class RecordColumn:
    """One column. `read` gives it as a vector, or as (frames, points).

    Attributes
    ----------
    stated_unit
        From a row of units under the headings.
    has_settings
        Whether the file has more than a row of headings above its data.
    """

    heading: str
    read: Callable[[], np.ndarray]
    stated_unit: str = ""
    has_settings: bool = False

    @property
    def name(self) -> str:
        return split_heading(self.heading)[0]

    @property
    def unit(self) -> str:
        return split_heading(self.heading)[1] or plain_name(self.stated_unit.strip("()[]"))

    @property
    def is_exported_trace(self) -> bool:
        """Whether it is headed as only an oscilloscope heads a channel."""
        return bool(_SCOPE_CHANNEL.fullmatch(self.name) and (self.unit or self.has_settings))


def split_heading(heading: str) -> tuple[str, str]:
    """The name and the unit, without case or spaces.

    >>> split_heading("Time (ns)"), split_heading("in s"), split_heading("Channel A")
    (('time', 'ns'), ('', 's'), ('channela', ''))
    """
    match = _HEADING.fullmatch(unicodedata.normalize("NFKC", heading).strip())
    if match is None:
        return plain_name(heading), ""
    return plain_name(match[1]), plain_name(match[2])


def read_columns(path: PathLike) -> list[RecordColumn]:
    """Every column of a file, in its order. Without a header, their headings are empty."""
    suffix = Path(path).suffix.lower()
    if suffix == ".npz":
        return _of_arrays(_read_npz(path), path)
    if suffix == ".mat":
        return _of_arrays(_read_mat(path), path)
    table = read_table(path)
    with interpreting(path, "oscilloscope"):
        if any({"start", "increment"} <= set(map(plain_name, row)) for row in table.preamble):
            return _of_rigol(table)
        is_bare = table.names is None and table.shape[1] > 3
        if is_bare and plain_name(table.text(0)[0]) == "recordlength":
            return _of_tektronix_tds(table)
    return _of_table(table)


def _of_table(table: Table) -> list[RecordColumn]:
    """The usual layout. It serves Keysight, LeCroy, PicoScope, Rohde & Schwarz and Tektronix."""
    blank = [""] * table.shape[1]
    headings, units = table.names or blank, table.units or blank

    def column(k: int) -> RecordColumn:
        has_settings = len(table.preamble) > 1
        return RecordColumn(headings[k], lambda: table.numbers([k])[:, 0], units[k], has_settings)

    return list(map(column, range(table.shape[1])))


def _of_rigol(table: Table) -> list[RecordColumn]:
    """The first column counts the points. Their start and step are in the row of units."""
    *_, headings, units = table.preamble
    settings = dict(zip(map(plain_name, headings), units, strict=False))
    start, step = (float(settings[name].replace(",", ".")) for name in ("start", "increment"))
    points, *others = _of_table(table)
    return [RecordColumn("time", lambda: start + step * points.read()), *others]


def _of_tektronix_tds(table: Table) -> list[RecordColumn]:
    """One channel. Its settings stand beside the data, in the first two columns."""
    settings = dict(zip(map(plain_name, table.text(0)), table.text(1), strict=True))
    if len(table) < float(settings["recordlength"].replace(",", ".")):
        raise DataError(f"{table.source} is truncated: it is shorter than its Record Length.")
    *_, times, signal = _of_table(table)
    return [
        RecordColumn("time", times.read),
        RecordColumn(settings.get("source", "signal"), signal.read),
    ]


def _read_npz(path: PathLike) -> dict[str, np.ndarray]:
    content = io.BytesIO(read_bytes(path, copies=4))
    try:
        with interpreting(path, "record"), zipfile.ZipFile(content) as archive:
            _require_room(sum(member.file_size for member in archive.infolist()), path)
            arrays = {}
            for name in archive.namelist():
                array = parse_array(archive.read(name), f"{path}: {name}")
                arrays[name.removesuffix(".npy")] = array
            return arrays
    except (zlib.error, OSError) as error:
        raise DataError(f"{path} is a damaged record file: {error}.") from None


def _read_mat(path: PathLike) -> dict[str, np.ndarray]:
    """MATLAB's numeric arrays. Single numbers, text and structures are settings, not channels."""
    from scipy.io.matlab import MatReadError, loadmat, whosmat  # It is slow to import.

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

    def column(heading: str, array: np.ndarray) -> RecordColumn:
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
        return [column("", values) for values in first.T]
    return [column(heading, array) for heading, array in arrays.items()]
