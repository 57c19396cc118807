"""Where a table's titles end, which row names its columns, and where its data begin."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

import numpy as np

from ..errors import DataError, LimitError
from ..limits import TABLE_COLUMNS
from .numbered_header import is_numbered_header
from .numerals import is_integer, is_missing, is_number
from .records import probe, split, usual_width

Row = list[str]

_PREAMBLE_ROWS = 200
_UNIT = re.compile(r"|-|\(.*\)|\[.*\]|%|°C?|[kcmµμunp]?(?:[msgVAW]|Hz)|deg|rad|dB|a\.u\.")


@dataclass(frozen=True)
class Layout:
    """The reading of a file's first records.

    Attributes
    ----------
    header
        Whether the file has a header, if the user has said.
    """

    source: str
    records: Sequence[str]
    lines: np.ndarray
    separator: str
    header: bool | None

    @cached_property
    def sample(self) -> list[Row]:
        """Rows that are taken to be data, and that the first rows are compared with."""
        rows = list(split(probe(self.records), self.separator))
        width = usual_width(reversed(rows))
        if width > TABLE_COLUMNS:
            raise LimitError(f"{self.source} is past the limit of {TABLE_COLUMNS} columns.")
        return [row for row in rows if len(row) == width]

    @cached_property
    def filled(self) -> list[int]:
        """The columns that hold something."""
        return [i for i, cells in enumerate(zip(*self.sample, strict=True)) if any(cells)]

    @cached_property
    def numeric(self) -> list[int]:
        """The columns that hold numbers, for the most part."""
        present = ([row[i] for row in self.sample if not is_missing(row[i])] for i in self.filled)
        return [
            i
            for i, cells in zip(self.filled, present, strict=True)
            if cells and 2 * sum(map(is_number, cells)) >= len(cells)
        ]

    def find(self) -> tuple[Row | None, int]:
        """The header's cells, if there is one, and the index of the first record of data."""
        top = list(takewhile(lambda row: not self._is_data(row), self._rows(0, _PREAMBLE_ROWS)))
        if self.header is not False:
            for index, row in enumerate(top):
                below = top[index + 1 : index + 2]
                if self.is_heading(row) and not (below and self._is_title_of(index, *below)):
                    return row, index + 1 + bool(below and self._is_units(*below))
        start = len(list(takewhile(self.is_remark, top)))
        if start == len(self.records):
            raise DataError(f"{self.source} has no rows of data.")
        (first,) = self._rows(start, start + 1)
        if self.header or (self.header is None and self._names_columns(first, start)):
            return first, start + 1
        if start and self.header is None:
            self._check_title(start - 1)
        return None, start

    def is_heading(self, row: Row) -> bool:
        """Whether the row has words above the numbers. A column of row names may lack one."""
        if len(row) == len(self.sample[0]) - 1 > 1 and self.has_row_names:
            row = ["", *row]
        if len(row) <= max(self.filled, default=0) or any(row[len(self.sample[0]) :]):
            return False
        cells = [row[i] for i in self.numeric if row[i] or i != self.filled[0]]
        words = [cell for cell in cells if cell and not is_number(cell)]
        is_full = len(words) == len(cells) or (len(words) > 1 and not any(map(is_number, cells)))
        return is_full and not all(map(is_missing, words))

    def is_remark(self, row: Row) -> bool:
        """Whether the row is text that cannot be a row of the table, such as a title."""
        cells = [cell for cell in row if cell]
        if not self.numeric or not cells or is_number(cells[0]) or is_missing(cells[0]):
            return False
        if self._is_label((self.filled[0], cells[0])) and len(row) == len(self.sample[0]):
            return False  # A row whose values are missing.
        if self.separator == " ":  # A title falls into words, and one may be a year.
            is_text = sum(not is_number(cell) for cell in cells) > len(cells) / 2
        else:
            is_text = not any(map(is_number, cells))
        # Nor is a row of numbers that has another separator than the rest.
        is_text &= not all(map(is_number, re.split(r"[\s,;|]+", cells[0])))
        return is_text and len(cells) != len(self.filled)

    @cached_property
    def has_row_names(self) -> bool:
        """Whether the first column could be the row names that R writes without a heading."""
        cells = [row[0] for row in self.sample]
        is_quoted = probe(self.records)[-1].startswith('"')
        is_plain = all(cell.isdigit() or not is_number(cell) for cell in cells)
        return len(set(cells)) == len(cells) and (is_quoted or is_plain)

    def _rows(self, start: int, stop: int) -> Iterator[Row]:
        return split(self.records[start:stop], self.separator)

    def _is_data(self, row: Row) -> bool:
        return all(i < len(row) and is_number(row[i]) for i in self.numeric)

    def _is_label(self, placed: tuple[int, str]) -> bool:
        """Whether the data have this text in this column too."""
        column, cell = placed
        return bool(cell) and any(row[column : column + 1] == [cell] for row in self.sample)

    def _is_units(self, row: Row) -> bool:
        return all(map(_UNIT.fullmatch, row)) and not any(map(self._is_label, enumerate(row)))

    def _is_title_of(self, index: int, below: Row) -> bool:
        """Whether a row that could be the header is a title, with the header under it."""
        is_apart = self.lines[index + 1] > self.lines[index] + 1
        is_prose = " " in self.records[index].strip()
        is_labelled = any(map(self._is_label, enumerate(below)))
        is_header = self.is_heading(below) and not self._is_units(below) and not is_labelled
        return (is_apart or is_prose) and is_header

    def _check_title(self, index: int) -> None:
        """Names directly above the data are a header that does not fit, rather than a title."""
        record = self.records[index]
        (row,) = self._rows(index, index + 1)
        count = sum(map(bool, row))
        could_be_decimals = self.separator == "," and len(self.filled) == 2
        could_be_decimals &= all(is_integer(cell) for row in self.sample for cell in row)
        if (count > 1 and " " not in record) or (count == 1 and could_be_decimals):
            raise DataError(
                f"{self.source}:{self.lines[index]}: the header has {count} name(s), but the rows "
                f"have {len(self.filled)} cells. If commas are decimal marks, write points instead."
            )

    def _names_columns(self, row: Row, index: int) -> bool:
        """Whether a first row that is not plainly a header is one all the same."""
        if not self.numeric:
            return True
        below = self._rows(index + 1, index + 1 + max(len(self.sample), 10))
        body = [other for other in below if len(other) == len(row)]
        if not body or len(row) <= self.filled[-1]:
            return False
        words = [i for i in self.filled if row[i] and not is_number(row[i])][:20]
        lone = [i for i in words if self._occurs_once(row[i], i, index)]
        verdict = is_numbered_header(row, body, self.numeric, lone)
        if verdict is None:
            raise DataError(
                f"{self.source}:{self.lines[index]}: {self.records[index][:40]!r} could be column "
                "names or data. Name the columns in words, or pass --header or --no-header."
            )
        return verdict

    def _occurs_once(self, cell: str, column: int, index: int) -> bool:
        rows = split((r for r in self.records[index + 1 :] if cell in r), self.separator)
        return not any(row[column : column + 1] == [cell] for row in rows)
