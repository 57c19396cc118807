"""Tables in text files, as people and their programs save them."""

import csv
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import takewhile
from operator import itemgetter

import numpy as np

from ..errors import DataError
from ..limits import require_memory
from .formulas import restore
from .layout import Layout, Row
from .numerals import is_number, to_floats
from .records import (
    filled_lines,
    find_separator,
    has_open_quote,
    join_quoted,
    resemble_decimals,
    split,
    widths,
)
from .table import Table

_BYTES_PER_STRING = 150
_SPACED_QUOTE = re.compile(r'"(?<= ")')
_ROW_NAMES = re.compile(r"|Unnamed: 0(?:\.\d+)?|\.\.\.1")
"""The heading of the row names that pandas and R write, and its forms once read and saved again."""


@dataclass(frozen=True, eq=False)
class TextTable(Table):
    """A table that keeps its rows as text, and parses the columns that are asked for.

    Attributes
    ----------
    lines
        The line of the file on which each row starts, from 1.
    fields
        Where each column is among a record's cells.
    is_plain
        Whether any quotes are used in a way that NumPy reads as the csv module does.
    """

    records: Sequence[str]
    lines: np.ndarray
    separator: str
    fields: Sequence[int]
    is_plain: bool

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.records), len(self.fields)

    def place(self, row: int) -> str:
        return f"{self.source}:{self.lines[row]}"

    def _text(self, position: int) -> list[str]:
        field = self.fields[position]
        if self.is_plain:
            cells = map(str.strip, self._load(self.records, [field], object)[:, 0])
        else:
            cells = map(itemgetter(field), split(self.records, self.separator))
        return [restore(cell) if "'" in cell else cell for cell in cells]

    def _floats(self, positions: Sequence[int]) -> np.ndarray:
        fields = [self.fields[position] for position in positions]
        if fields and self.is_plain:
            # NumPy's parser is exact and quick, but knows only plain numbers.
            with suppress(ValueError):
                return self._load(self._with_decimal_points(), fields, float)
        _require_room(len(self) * len(fields), self.source)
        cells = [row[field] for row in split(self.records, self.separator) for field in fields]
        return to_floats(cells, self.separator).reshape(len(self), len(fields))

    def _load(self, records: Iterable[str], fields: Sequence[int], dtype: type) -> np.ndarray:
        delimiter = None if self.separator == " " else self.separator
        return np.loadtxt(
            records,
            dtype,
            delimiter=delimiter,
            usecols=fields,
            comments=None,
            quotechar='"',
            ndmin=2,
        )

    def _with_decimal_points(self) -> Iterable[str]:
        if self.separator != ";" or any("." in record for record in self.records):
            return self.records
        return (record.replace(",", ".") for record in self.records)


def parse_table(text: str, source: str, header: bool | None) -> TextTable:
    """The table in `text`, without titles, comments, empty rows and columns, and row names."""
    try:
        return _parse(text, source, header)
    except csv.Error as error:
        raise DataError(f"{source} has a quoted cell that cannot be read: {error}.") from None


def _parse(text: str, source: str, header: bool | None) -> TextTable:
    _require_room(text.count("\n"), source)
    records, lines = filled_lines(text)
    if not records:
        raise DataError(f"{source} has no rows of data.")
    separator, is_quoted = find_separator(records), '"' in text
    is_plain = not is_quoted or not (has_open_quote(records) or _SPACED_QUOTE.search(text))
    if not is_plain:
        records, lines = join_quoted(text, lines, separator, source)

    layout = Layout(source, records, lines, separator, header)
    names, start = layout.find()
    stop = len(records)
    while stop > start + 1 and _is_footnote(stop - 1, layout):
        stop -= 1
    records, lines = records[start:stop], lines[start:stop]
    if not records:
        raise DataError(f"{source} has no rows of data.")
    if names is None and header is None and lines[0] > 1:
        names = _commented_names(text.split("\n", lines[0] - 1)[-2], layout)
    if names and len(names) == len(layout.sample[0]) - 1 and layout.sample[0][-1]:
        names = ["", *names]  # R gives its row names no heading.
    if names is None and separator == "," and resemble_decimals(records):
        raise DataError(
            f"{source}:{lines[0]}: {records[0][:40]!r} could be one number with a decimal comma, "
            "or two integers. Write decimal points, or name the two columns in a first line: a,b"
        )

    fields = _fields(layout, names, records)
    table = TextTable(source, None, records, lines, separator, fields, is_plain)
    _check_widths(table, is_quoted)
    return table if names is None else _with_names(table, names)


def _require_room(strings: int, source: str) -> None:
    """A short string takes many times its length in memory."""
    require_memory(_BYTES_PER_STRING * strings, f"Reading {source}", "Save it as .npy instead.")


def _with_names(table: TextTable, header: Row) -> TextTable:
    """The table under its header, without the columns of row names."""
    fields = table.fields
    names = [restore(header[i]) if i < len(header) else "" for i in fields]
    count = len(list(takewhile(_ROW_NAMES.fullmatch, names[:-1])))
    return replace(table, names=tuple(names[count:]), fields=fields[count:])


def _commented_names(line: str, layout: Layout) -> Row | None:
    """The header that ``np.savetxt`` writes as a comment."""
    if not line.startswith("#"):
        return None
    (row,) = split([line.lstrip("# ")], layout.separator)
    return (
        row if len(row) == len(layout.sample[0]) and all(row) and layout.is_heading(row) else None
    )


def _is_footnote(index: int, layout: Layout) -> bool:
    """Whether a last record is a remark below the table, rather than a row cut short."""
    (row,) = split([layout.records[index]], layout.separator)
    is_apart = layout.lines[index] > layout.lines[index - 1] + 1
    is_prose = " " in layout.records[index].strip() and not is_number(row[-1])
    return layout.is_remark(row) and (is_apart or (is_prose and layout.filled[0] in layout.numeric))


def _fields(layout: Layout, names: Row | None, records: Sequence[str]) -> list[int]:
    """The columns that have a name or a value."""
    used = {*layout.filled, *(i for i, name in enumerate(names or ()) if name)}
    if unused := set(range(len(layout.sample[0]))) - used:
        for row in split(records, layout.separator):
            used.update(i for i in unused if i < len(row) and row[i])
    if not used:
        raise DataError(f"{layout.source} has no rows of data.")
    return sorted(used)


def _check_widths(table: TextTable, is_quoted: bool) -> None:
    """A row with a cell too many or too few would put its values in the wrong columns."""
    width, found = table.fields[-1] + 1, widths(table.records, table.separator, is_quoted)
    if len(found) != len(table):
        raise DataError(f"{table.source}: a quotation mark is never closed.")
    for index in np.flatnonzero(found != width).tolist():
        (row,) = split([table.records[index]], table.separator)
        if len(row) < width or any(row[width:]):
            raise DataError(
                f"{table.place(index)}: this row has {len(row)} cell(s), but the table has "
                f"{width}: {table.records[index][:60]!r}."
            )
