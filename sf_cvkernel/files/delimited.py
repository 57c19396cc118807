"""Tables in text files, as people and their programs save them."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from ..errors import DataError
from .formulas import restore
from .layout import Layout, Row
from .numerals import is_number, to_floats
from .records import find_separator, holds_cells, join_quoted, split
from .table import Table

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
    """

    records: Sequence[str]
    lines: Sequence[int]
    separator: str
    fields: Sequence[int]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.records), len(self.fields)

    def place(self, row: int) -> str:
        return f"{self.source}:{self.lines[row]}"

    def _text(self, position: int) -> list[str]:
        field = self.fields[position]
        return [restore(row[field]) for row in split(self.records, self.separator)]

    def _floats(self, positions: Sequence[int]) -> np.ndarray:
        fields = [self.fields[position] for position in positions]
        # NumPy's parser is exact and quick, but knows only plain numbers and plain quoting.
        if fields and not any('"' in record for record in self.records):
            try:
                delimiter = None if self.separator == " " else self.separator
                return np.loadtxt(
                    self.records, delimiter=delimiter, usecols=fields, comments=None, ndmin=2
                )
            except ValueError:
                pass
        cells = [row[field] for row in split(self.records, self.separator) for field in fields]
        return to_floats(cells, self.separator).reshape(len(self), len(fields))


def parse_table(text: str, source: str, header: bool | None) -> TextTable:
    """The table in `text`, without titles, comments, empty rows and columns, and row names."""
    try:
        return _parse(text.split("\n"), source, header)
    except csv.Error as error:
        raise DataError(f"{source} has a quoted cell that cannot be read: {error}.") from None


def _parse(text: list[str], source: str, header: bool | None) -> TextTable:
    is_kept = list(map(holds_cells, text))
    records = list(compress(text, is_kept))
    lines = (np.flatnonzero(is_kept) + 1).tolist()
    if not records:
        raise DataError(f"{source} has no rows of data.")
    separator = find_separator(records)
    if any('"' in record for record in records):
        joined = [pair for pair in join_quoted(text, separator, source) if holds_cells(pair[1])]
        lines, records = [line for line, _ in joined], [record for _, record in joined]

    layout = Layout(source, records, lines, separator, header)
    names, start = layout.find()
    if names is None and header is None and lines[start] > 1:
        names = _commented_names(text[lines[start] - 2], layout)
    stop = len(records)
    while stop > start + 1 and _is_footnote(stop - 1, layout):
        stop -= 1
    records, lines = records[start:stop], lines[start:stop]
    if not records:
        raise DataError(f"{source} has no rows of data.")

    if names and len(names) == len(layout.sample[0]) - 1 and layout.sample[0][-1]:
        names = ["", *names]
    fields = _fields(layout, names, records)
    _check_widths(layout, fields[-1] + 1, records, lines)
    if names is None:
        return TextTable(source, None, records, lines, separator, fields)
    names += [""] * (fields[-1] + 1 - len(names))
    while len(fields) > 1 and _ROW_NAMES.fullmatch(names[fields[0]]):
        fields = fields[1:]
    return TextTable(
        source, tuple(restore(names[i]) for i in fields), records, lines, separator, fields
    )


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


def _check_widths(layout: Layout, width: int, records: Sequence[str], lines: Sequence[int]) -> None:
    """A row with a cell too many or too few would put its values in the wrong columns."""
    separator = layout.separator
    for record, line in zip(records, lines, strict=True):
        if separator == " " or '"' in record or record.count(separator) != width - 1:
            (row,) = split([record], separator)
            if len(row) < width or any(row[width:]):
                raise DataError(
                    f"{layout.source}:{line}: this row has {len(row)} cell(s), but the table "
                    f"has {width}: {record[:60]!r}."
                )
