"""Which of a file's first rows names the columns, and where its data begin."""

import re
from collections.abc import Sequence
from itertools import takewhile

import numpy as np

from ..errors import DataError
from .numerals import decimal_mark, is_integer, is_missing, is_number, to_floats
from .separators import Row, main_block

LABEL_NAMES = {"label", "labels", "class", "target", "y", "category", "species"}

_CLASS_CODES = {"-1", "0", "1", "2"}
_UNIT = re.compile(
    r"|-|\(.*\)|\[.*\]|%|°C?|[kcmµμunp]?(?:[msgVAW]|Hz)|deg|rad|dB|a\.u\."
    r"|(?i:seconds?|volts?|sequence)"
)


class TableLayout:
    """The reading of a file's first rows.

    Attributes
    ----------
    sample
        Rows that are taken to be data, and that the rows above are compared with.
    filled, numeric, classes
        The columns of the sample that hold something, mostly numbers, and words that recur.
    """

    def __init__(
        self, source: str, first_rows: Sequence[Row], separator: str, integers: bool
    ) -> None:
        self.source, self.rows, self.separator = source, first_rows, separator
        self.may_have_decimals = not integers
        block = main_block(first_rows)
        self.sample = block[len(block) // 2 :]
        self.width = len(block[0])
        self.filled, self.numeric, self.classes = [], [], []
        for column, cells in enumerate(zip(*self.sample, strict=True)):
            present = [cell for cell in cells if not is_missing(cell)]
            if any(cells):
                self.filled.append(column)
            if present and 2 * sum(map(is_number, present)) >= len(present):
                self.numeric.append(column)
            elif 0 < 2 * len(set(present)) <= len(present):
                self.classes.append(column)
        if not self.filled:
            raise DataError(f"{source} has no rows of data.")

    def find(self, header: bool | None) -> tuple[int | None, int, bool]:
        """The indices of the header and of the first row of data, and if units are between."""
        top = list(takewhile(lambda row: not self._is_data(row.cells), self.rows))
        if header is not False:
            for index in reversed(range(len(top))):
                if index and self._is_units(top[index].cells) and self._is_full(top[index - 1]):
                    return index - 1, index + 1, True
                if self.is_heading(top[index].cells) and not self._follows_header(index):
                    return index, index + 1, False
        start = len(list(takewhile(lambda row: self.is_remark(row.cells), top)))
        if start == len(self.rows):
            raise DataError(f"{self.source} has no rows of data.")
        if header is None:
            header = self._names_columns(start)
            if start and not header:
                self._check_title(self.rows[start - 1])
        if header is None:
            raise DataError(
                f"{self.source}:{self.rows[start].line}: {self.rows[start].text[:40]!r} could be "
                "column names or data. Name the columns in words, or pass --header or --no-header."
            )
        return (start, start + 1, False) if header else (None, start, False)

    def is_heading(self, cells: list[str]) -> bool:
        """Whether the row has words above the numbers. R gives its row names no heading."""
        if len(cells) == self.width - 1 > 1 and self.has_row_names():
            cells = ["", *cells]
        if len(cells) <= self.filled[-1] or any(cells[self.width :]) or self._has_label(cells):
            return False
        above = [
            cells[column] for column in self.numeric if cells[column] or column != self.filled[0]
        ]
        words = [cell for cell in above if cell and not is_number(cell)]
        is_worded = len(words) == len(above) or (len(words) > 1 and not any(map(is_number, above)))
        return is_worded and not all(map(is_missing, words))

    def is_remark(self, cells: list[str]) -> bool:
        """Whether the row is text that cannot be a row of the table, such as a title."""
        words = list(filter(None, cells))
        if not words or is_missing(words[0]) or len(words) == len(self.filled):
            return False
        if len(cells) == self.width and self._has_label(cells):
            return False  # A row whose values are missing.
        if all(map(is_number, re.split(r"[\s,;|]+", words[0]))):
            return False  # A row of numbers, perhaps with another separator.
        numbers = sum(map(is_number, words))
        # Cut at its spaces, a title may show a year.
        return 2 * numbers < len(words) if self.separator == " " else numbers == 0

    def has_row_names(self) -> bool:
        """Whether the first column could be the names of the rows."""
        names = [cells[0] for cells in self.sample]
        is_plain = all(name.isdigit() or not is_number(name) for name in names)
        return is_plain and len(set(names)) == len(names)

    def _is_data(self, cells: list[str]) -> bool:
        if not self.numeric:
            return not self.is_remark(cells)
        if len(cells) <= self.numeric[-1]:
            return False
        values = [cells[column] for column in self.numeric if not is_missing(cells[column])]
        return bool(values) and all(map(is_number, values))

    def _is_full(self, row: Row) -> bool:
        return len(row.cells) > self.filled[-1] and all(row.cells[k] for k in self.filled[1:])

    def _is_units(self, cells: list[str]) -> bool:
        units = cells[: self.filled[-1] + 1]
        is_aligned = len(units) > self.filled[-1] and not self._has_label(cells)
        return is_aligned and all(map(_UNIT.fullmatch, units))

    def _has_label(self, cells: list[str]) -> bool:
        """Whether one of the row's words is also in the data below it."""
        for column, cell in enumerate(cells[: self.width]):
            is_word = column not in self.numeric and not is_missing(cell)
            if is_word and any(row[column] == cell and row is not cells for row in self.sample):
                return True
        return False

    def _follows_header(self, index: int) -> bool:
        """Whether a row of words lies right under another that is no title. It is then bad data."""
        above, row = self.rows[index - 1], self.rows[index]
        if not index or row.line > above.line + 1 or " " in above.text.strip():
            return False
        return self.is_heading(above.cells)

    def _check_title(self, row: Row) -> None:
        """Names directly above the data are a header that does not fit, rather than a title."""
        count = sum(map(bool, row.cells))
        are_names = count > 1 and " " not in row.text.strip()
        could_be_decimals = (
            self.may_have_decimals and self.separator == "," and len(self.filled) == 2
        )
        could_be_decimals &= all(is_integer(cell) for cells in self.sample for cell in cells)
        if are_names or (count == 1 and could_be_decimals):
            raise DataError(
                f"{self.source}:{row.line}: the header has {count} name(s), but the rows have "
                f"{len(self.filled)} cells. If commas are decimal marks, write points instead."
            )

    def _names_columns(self, index: int) -> bool | None:
        """Whether a first row that has no words above numbers is a header. None if it may be."""
        first = self.rows[index].cells
        body = [row.cells for row in self.rows[index + 1 :] if len(row.cells) == len(first)]
        if not body or len(first) <= self.filled[-1]:
            return not self.numeric
        below = list(zip(*body, strict=True))
        words = [k for k in self.filled if not is_missing(first[k]) and not is_number(first[k])]
        lone = [k for k in words if first[k] not in below[k]]
        if not self.numeric:
            return lone == words
        if any(first[k].lower() in LABEL_NAMES for k in lone):
            return True
        is_odd = any(k in self.numeric or 2 * len(set(below[k])) <= len(body) for k in lone)
        columns = [(first[k], *below[k]) for k in self.numeric if is_number(first[k])]
        numbers = [column[0] for column in columns]
        if numbers and numbers == list(map(str, range(len(numbers)))):
            if not first[0]:  # As in ",0,1" above row names. pandas leaves no column empty.
                counts_rows = all(cells[0] == str(row) for row, cells in enumerate(body[:5]))
                return counts_rows or (len(numbers) > 1 and all(below[0]) and self.has_row_names())
            if is_odd:  # As in "0,1,outcome".
                return True if len(numbers) > 1 else None
            return _is_pandas_header(columns)
        # Years or wavelengths rise, and are whole numbers where the data are not.
        is_apart = min(len(numbers), len(body)) > 2 and all(map(is_integer, numbers))
        is_apart = is_apart and not any(is_integer(cell) for c in columns for cell in c[1:])
        return None if (is_apart or is_odd) and _steps_if_rising(numbers).size else False


def _is_pandas_header(columns: Sequence[Sequence[str]]) -> bool | None:
    """Whether a first row 0, 1, 2, ... is the header that pandas gives to unnamed columns."""
    spellings = [set(map(is_integer, column[1:])) for column in columns]
    is_mixed = any(len(spelling) > 1 for spelling in spellings)  # pandas spells a column one way.
    is_whole = all(spelling == {True} for spelling in spellings)
    if len(columns) > 2 and not is_whole:
        return None if is_mixed else True
    are_codes = len(columns) < 3 and set().union(*columns) <= _CLASS_CODES
    return False if is_mixed or are_codes or _is_axis(columns[0]) else None


def _is_axis(cells: Sequence[str]) -> bool:
    """Whether the values rise in even steps or round ones, as those that are only sorted do not."""
    steps = _steps_if_rising(cells)
    is_round = all(len(cell.strip("0.,")) <= 1 or cell[-2:] in (".5", ",5") for cell in cells)
    return len(steps) > 1 and bool(is_round or steps.max() < 1.1 * steps.min())


def _steps_if_rising(cells: Sequence[str]) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        steps = np.diff(to_floats(cells, decimal_mark(cells, ";")))
    return steps if (steps > 0).all() else steps[:0]
