"""Tables in text files. We find the layout, and pandas splits the rows and converts the cells."""

import csv
import io
import re
import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice, takewhile
from pathlib import Path
from typing import Any

import numpy as np
import pandas

from ..errors import DataError, LimitError
from ..limits import TABLE_COLUMNS, require_memory
from .formulas import restore
from .layout import TableLayout
from .numerals import decimal_mark, is_missing, is_number, to_floats
from .separators import Row, find_separator, resemble_decimals, rows
from .table import Cells, Table

_BYTES_PER_STRING = 150
_ROW_NAMES = re.compile(r"|Unnamed: 0(?:\.\d+)?|\.\.\.1")
"""The heading of the row names that pandas and R write, and its forms once read and saved again."""

_GAPS: dict[str, Any] = {"keep_default_na": False, "na_values": ["", "NA", "NaN", "nan", "?"]}
"""The commonest signs for no value. Any other makes its column text, which is only slower."""

_PANDAS_VERSION = tuple(map(int, pandas.__version__.split(".")[:2]))
_CAREFUL = (
    {"float_precision": "round_trip", "low_memory": False} if _PANDAS_VERSION < (3, 1) else {}
)
"""Older versions otherwise miss a float's last bit, and a row too long at the start of a chunk."""


_WORTH_THREADS = 2**22
"""Bytes. From version 3.1, pandas reads a larger file on all cores, but only by its name."""


@dataclass(frozen=True)
class Body:
    """Rows of data: all of `content` from the offset `start` on."""

    content: bytes
    start: int
    width: int
    separator: str
    decimal: str

    def read(self, path: str | None = None, **options: Any) -> pandas.DataFrame:
        """Split and convert the rows. `path` may name a file that holds the `content`."""
        source: Any = io.BytesIO(self.content)
        source.seek(self.start)
        above = self.content[: self.start].replace(b"\r\n", b"\n")
        if path and b'"' not in above and b"\r" not in above:  # Otherwise lines are not rows.
            source, options["skiprows"] = path, above.count(b"\n")
        # A column whose chunks differ in type is read again as text.
        with warnings.catch_warnings(action="ignore", category=pandas.errors.DtypeWarning):
            return pandas.read_csv(
                source,
                sep=r"\s+" if self.separator == " " else self.separator,
                decimal=self.decimal,
                names=range(self.width),
                index_col=False,
                compression=None,
                skipinitialspace=self.holds(b" "),  # It slows pandas down.
                **_CAREFUL,
                **options,
            )

    def holds(self, character: bytes) -> bool:
        return self.content.find(character, self.start) >= 0


@dataclass(frozen=True, eq=False)
class TextTable(Table):
    """A table that pandas has read. Cells that are not plain numbers are read again as text.

    Attributes
    ----------
    fields
        Where each of the table's columns is among those of the file and of `parsed`.
    content
        The whole file, in which a row's line is looked up when a message needs it.
    """

    parsed: pandas.DataFrame
    fields: Sequence[int]
    body: Body
    content: bytes

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.parsed), len(self.fields)

    def place(self, row: int) -> str:
        return f"{self.source}:{self._lines[len(self.preamble) + row]}"

    @cached_property
    def _lines(self) -> list[int]:
        """The line on which each row starts. Only messages need it."""
        return [row.line for row in rows(self.content, self.body.separator)]

    def holds_text(self, position: int) -> bool:
        if _is_numeric(self.parsed[self.fields[position]]):
            return False
        (cells,) = self._cells([position])
        numbers = cells.map(is_number, bool).sum()
        words = len(self) - numbers - cells.map(is_missing, bool).sum()
        return bool(words > numbers)

    def _cells(self, positions: Sequence[int]) -> list[Cells]:
        size = _BYTES_PER_STRING * len(self) * len(positions)
        require_memory(size, f"Reading {self.source}", "Save it as .npy instead.")
        fields = [self.fields[position] for position in positions]
        frame = self.parsed
        if not all(_is_as_typed(frame[field]) for field in fields):
            frame = self.body.read(usecols=fields, dtype=object, na_filter=False)
        columns = []
        for field in fields:
            codes, distinct = frame[field].factorize()
            columns.append(Cells([restore(cell.strip()) for cell in distinct], codes))
        return columns

    def _floats(self, positions: Sequence[int]) -> np.ndarray:
        columns = [self.parsed[self.fields[position]] for position in positions]
        # pandas may take a point for a decimal mark even where it was told that a comma is.
        has_points = self.body.decimal == "," and self.body.holds(b".")
        if has_points or not all(map(_is_numeric, columns)):
            texts = self._cells(positions)
            mark: str | None = ","
            if self.body.decimal != ",":
                spellings = chain.from_iterable(cells.spellings for cells in texts)
                mark = decimal_mark(spellings, self.body.separator)
            columns = [to_floats(cells.spellings, mark)[cells.codes] for cells in texts]
        return np.array(columns, dtype=float).reshape(len(columns), len(self)).T


def _is_numeric(column: pandas.Series) -> bool:
    return column.dtype.kind in "biuf"


def _is_as_typed(column: pandas.Series) -> bool:
    """Whether pandas kept every cell's text, and took none for a number or a gap."""
    if column.dtype == "category" and not column.hasnans:
        column = column.cat.categories
    return pandas.api.types.infer_dtype(np.asarray(column), skipna=False) == "string"


def parse_table(content: bytes, source: str, header: bool | None, integers: bool) -> TextTable:
    """The table in UTF-8 text, without titles, comments, empty rows and columns, and row names."""
    try:
        return _parse(content, source, header, integers)
    except (csv.Error, pandas.errors.ParserError) as error:
        raise DataError(f"{source} has a quoted cell that cannot be read: {error}.") from None


def _parse(content: bytes, source: str, header: bool | None, integers: bool) -> TextTable:
    separator, first_rows = find_separator(content)
    layout = TableLayout(source, first_rows, separator, integers)
    if layout.width > TABLE_COLUMNS:
        raise LimitError(f"{source} is past the limit of {TABLE_COLUMNS} columns.")
    heading, start, has_units = layout.find(header)
    data = layout.rows[start:]
    if not data:
        raise DataError(f"{source} has no rows of data.")

    names = None if heading is None else layout.rows[heading].cells
    if header is None and names is None:
        names = _commented_names(content[: data[0].offset], layout)
    if names is None and separator == "," and not integers and resemble_decimals(data):
        raise DataError(
            f"{source}:{data[0].line}: {data[0].text!r} could be one number with a decimal comma, "
            "or two integers. Write decimal points, or name the two columns in a first line: a,b"
        )
    if names and len(names) == layout.width - 1 == layout.filled[-1]:
        names = ["", *names]  # R gives its row names no heading.

    # A column counts if it has a value, or a name. An instrument's header may go on to settings.
    fields = set(layout.filled)
    if names and not has_units:
        fields.update(column for column, name in enumerate(names[: layout.width]) if name)
    body, parsed = _read_body(content, layout, start, max(fields))
    for column in set(range(layout.width)) - fields:
        if parsed[column].notna().any():
            fields.add(column)
    preamble = tuple(row.cells for row in layout.rows[:start])
    empty = layout.width - len(fields)
    table = TextTable(
        source, None, parsed, sorted(fields), body, content, preamble=preamble, empty_columns=empty
    )
    return table if names is None else _with_header(table, names, has_units)


def _with_header(table: TextTable, names: list[str], has_units: bool) -> TextTable:
    """The table under its header, without the columns of row names."""

    def picked(cells: list[str], fields: Sequence[int]) -> tuple[str, ...]:
        return tuple(restore(cells[field]) if field < len(cells) else "" for field in fields)

    row_names = list(takewhile(_ROW_NAMES.fullmatch, picked(names, table.fields[:-1])))
    fields = table.fields[len(row_names) :]
    units = picked(table.preamble[-1], fields) if has_units else None
    return replace(table, names=picked(names, fields), units=units, fields=fields)


def _commented_names(above: bytes, layout: TableLayout) -> list[str] | None:
    """The header that ``np.savetxt`` writes as a comment, on the line above the data."""
    for line in above.splitlines()[-1:]:
        for row in rows(line.lstrip(b"# "), layout.separator):
            is_whole = line.startswith(b"#") and len(row.cells) == layout.width and all(row.cells)
            if is_whole and layout.is_heading(row.cells):
                return row.cells
    return None


def _read_body(
    content: bytes, layout: TableLayout, start: int, last: int
) -> tuple[Body, pandas.DataFrame]:
    """The rows from `start` on, which must reach the column `last`.

    pandas first gets the file as it is. A comment, a note, an empty row or a short one would leave
    a gap in the last column, or text in the first. Only then do we go through the rows ourselves.
    """
    numbers = [cells[column] for cells in layout.sample for column in layout.numeric]
    has_commas = layout.separator != "," and decimal_mark(numbers, layout.separator) == ","
    first = layout.rows[start]
    body = Body(content, first.offset, layout.width, layout.separator, "," if has_commas else ".")
    if len(first.cells) <= layout.width:
        with suppress(pandas.errors.ParserError):
            classes = dict.fromkeys(layout.classes, "category")
            parsed = body.read(_large_file(layout.source, content), dtype=classes, **_GAPS)
            is_all_data = _is_numeric(parsed[0]) or (last and not body.holds(b"#"))
            if is_all_data and not parsed[last].hasnans:
                return body, parsed
    lines = _checked_lines(islice(rows(content, layout.separator), start, None), layout, last)
    body = replace(body, content="\n".join(lines).encode(), start=0)
    return body, body.read(usecols=range(layout.width), **_GAPS)


def _large_file(source: str, content: bytes) -> str | None:
    """The whole path of a large file, which pandas cannot take for a URL. None for a pipe."""
    if len(content) < _WORTH_THREADS or not Path(source).is_file():
        return None
    return str(Path(source).resolve())


def _checked_lines(data: Iterable[Row], layout: TableLayout, last: int) -> list[str]:
    """The text of each row but the notes under the table, with every cell in its own column."""
    lines: list[str] = []
    notes: list[Row] = []
    previous_line = 0
    for row in data:
        is_apart = row.line > previous_line + 1
        previous_line = row.line
        is_prose = " " in row.text.strip() and layout.filled[0] in layout.numeric
        if lines and (is_apart or is_prose) and layout.is_remark(row.cells):
            notes.append(row)
            continue
        for checked in (*notes, row):  # What looked like a note is a faulty row if data follow.
            _check_row(checked, layout, last)
            lines.append(checked.text + layout.separator * (layout.width - len(checked.cells)))
        notes.clear()
    return lines


def _check_row(row: Row, layout: TableLayout, last: int) -> None:
    if len(row.text.splitlines()) > 1 and row.text.count('"') % 2:
        raise DataError(f"{layout.source}:{row.line}: a quotation mark is never closed.")
    if len(row.cells) <= last or any(row.cells[layout.width :]):
        raise DataError(
            f"{layout.source}:{row.line}: this row has {len(row.cells)} cell(s), but the table "
            f"has {last + 1}: {row.text[:60]!r}."
        )
