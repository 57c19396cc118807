"""A table that has been read, and its columns as numbers, text or labels."""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..errors import DataError, suggest
from .numerals import is_missing, is_number

Column = str | int
"""A column's name, or its position from 0. Negative positions count from the end."""

_NO_LABEL = {"", "nan", "nat", "n/a", "#n/a", "<na>", "?"}
"""Not "NA" or "None", which are real classes as often as not."""

_CODE = re.compile(r"0\d+|\d{16,}|true|false", re.IGNORECASE)
"""Labels that would come back spelled otherwise if they were read as numbers."""


class Cells(NamedTuple):
    """A column as text: row i holds ``spellings[codes[i]]``. Each spelling is judged only once."""

    spellings: list[str]
    codes: np.ndarray

    def counts(self) -> Counter[str]:
        """How many rows hold each spelling."""
        counts: Counter[str] = Counter()
        for spelling, count in zip(self.spellings, np.bincount(self.codes).tolist(), strict=True):
            counts[spelling] += count
        return counts

    def map(self, function: Callable[[str], Any], dtype: type = object) -> np.ndarray:
        """``function(cell)`` for each row."""
        return np.fromiter(map(function, self.spellings), dtype)[self.codes]


@dataclass(frozen=True, eq=False)
class Table(ABC):
    """Rows and columns. Make one with `read_table`.

    Attributes
    ----------
    source
        The file, for messages.
    names
        The columns' names, or None if there is no header.
    units
        Each column's cell in the row of units under the header, or None if there is no such row.
    preamble
        The cells of each row above the data: titles, settings, the header and the units.
    empty_columns
        How many of the file's columns were left out because they hold nothing.
    """

    source: str
    names: tuple[str, ...] | None
    units: tuple[str, ...] | None = field(default=None, kw_only=True)
    preamble: tuple[list[str], ...] = field(default=(), kw_only=True)
    empty_columns: int = field(default=0, kw_only=True)

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and columns."""

    def place(self, row: int) -> str:
        """Where a row is, such as "data.csv:12"."""
        return f"{self.source}, row {row}"

    def holds_text(self, position: int) -> bool:
        """Whether a column is one of words, rather than one of numbers with perhaps a typo."""
        return False

    @abstractmethod
    def _cells(self, positions: Sequence[int]) -> list[Cells]:
        """Each of these columns as text."""

    @abstractmethod
    def _floats(self, positions: Sequence[int]) -> np.ndarray:
        """These columns as a new array, with NaN for each cell that is no number."""

    def __len__(self) -> int:
        return self.shape[0]

    def find(self, name: str) -> int | None:
        """The position of a named column. Failing an exact match, case and spacing may differ."""
        names = self.names or ()
        matches = [i for i, known in enumerate(names) if known == name] or [
            i for i, known in enumerate(names) if plain_name(known) == plain_name(name)
        ]
        if len(matches) > 1:
            raise DataError(f"{self.source} has {len(matches)} columns named {name!r}.")
        return matches[0] if matches else None

    def position(self, column: Column) -> int:
        """A column's position. Text that is no column's name may spell a position."""
        width = self.shape[1]
        if isinstance(column, str):
            found = self.find(column)
            if found is not None:
                return found
            if not re.fullmatch(r"-?\d{1,9}", column):
                hint = suggest(column, self.names) if self.names else "It has no header."
                raise DataError(f"{self.source} has no column {column!r}. {hint}")
        if not -width <= int(column) < width:
            raise DataError(f"{self.source} has no column {column}: they are 0 to {width - 1}.")
        return int(column) % width

    def describe(self, position: int) -> str:
        """A column as messages call it."""
        if self.names and self.names[position]:
            return f"column {self.names[position]!r}"
        return f"column {position} (counting from 0)"

    def text(self, column: Column) -> list[str]:
        """A column's cells."""
        (cells,) = self._cells([self.position(column)])
        return cells.map(str).tolist()

    def numbers(self, columns: Iterable[Column] | None = None, *, gaps: bool = False) -> np.ndarray:
        """These columns, or all, as finite floats (rows, columns). With `gaps`, NaN is no value."""
        if columns is None:
            columns = range(self.shape[1])
        positions = [self.position(column) for column in columns]
        values = self._floats(positions)
        is_fine = np.isfinite(values)
        if gaps:
            doubtful = np.flatnonzero(~is_fine.all(axis=0))
            texts = self._cells([positions[index] for index in doubtful])
            for index, cells in zip(doubtful, texts, strict=True):
                is_fine[:, index] |= cells.map(is_missing, bool)
        if not is_fine.all():
            row, index = np.unravel_index(is_fine.argmin(), values.shape)
            raise self._not_a_number(int(row), positions[index])
        return values

    def labels(self, column: Column, *, case_sensitive: bool = False) -> np.ndarray:
        """A column of classes: integers or floats if every cell is one, and otherwise text.

        Labels that differ only in capitals are refused as a slip, unless `case_sensitive` is set.
        """
        position = self.position(column)
        (cells,) = self._cells([position])
        present = [cell for cell in cells.spellings if not is_missing(cell)]
        if present and all(is_number(cell) and not _CODE.fullmatch(cell) for cell in present):
            values = self.numbers([position])[:, 0]
            is_whole = np.all((values % 1 == 0) & (np.abs(values) < 2**53))
            return values.astype(np.int64) if is_whole else values
        return self.categories(position, case_sensitive=case_sensitive)

    def categories(
        self, column: Column, *, gaps: bool = False, case_sensitive: bool = False
    ) -> np.ndarray:
        """A column of classes as text. With `gaps`, None is no value.

        Classes that look the same, as with a no-break space, are one: the commonest.
        """
        position = self.position(column)
        (cells,) = self._cells([position])
        usual: dict[str, str] = {}
        by_letters: dict[str, str] = {}
        spelling = {}
        for cell, _ in cells.counts().most_common():
            if cell.lower() in _NO_LABEL:
                if gaps:
                    continue
                raise self._not_a_number(self.text(position).index(cell), position)
            label = spelling[cell] = usual.setdefault(plain_label(cell), cell)
            letters = unicodedata.normalize("NFKC", plain_label(cell)).casefold().rstrip(".")
            twin = by_letters.setdefault(letters, label)
            if twin != label and len(label) > 1 and not case_sensitive:
                place = self.place(self.text(position).index(cell))
                raise DataError(
                    f"{place}: {self.describe(position)} has both "
                    f"{twin!r} and {label!r}. Spell them alike, or pass --case-sensitive if "
                    "they differ."
                )
        return cells.map(spelling.get)

    def _not_a_number(self, row: int, position: int) -> DataError:
        cell = self.text(position)[row]
        shown = repr(cell[:60])
        if is_missing(cell):
            problem = f"has no value ({shown}). Fill it in, remove the row, or see --impute"
        elif is_number(cell) and re.search(r"[.,]", cell) and "e" not in cell.lower():
            problem = (
                f"has {shown}, and the file does not make clear which mark is the decimal one. "
                "Write numbers like 1234.5 throughout"
            )
        else:
            problem = f"has {shown}, which is not a finite number"
            if row == 0 and not self.names:
                problem += ". If this row is a header, pass --header"
        return DataError(f"{self.place(row)}: {self.describe(position)} {problem}.")


@dataclass(frozen=True, eq=False)
class ArrayTable(Table):
    """A table of a two-dimensional array of real numbers."""

    array: np.ndarray

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.array), self.array.shape[1]

    def _cells(self, positions: Sequence[int]) -> list[Cells]:
        return [spelt_out(self.array[:, position]) for position in positions]

    def _floats(self, positions: Sequence[int]) -> np.ndarray:
        with np.errstate(all="ignore"):
            return self.array.take(positions, axis=1).astype(float, copy=False)


def spelt_out(column: np.ndarray) -> Cells:
    """An array of numbers, dates or bytes as text."""
    distinct, codes = np.unique(column, return_inverse=True)
    return Cells(distinct.astype(str).tolist(), codes)


def plain_label(label: str) -> str:
    """A label without the differences that nobody can see."""
    return " ".join(unicodedata.normalize("NFC", label).split())


def plain_name(name: str) -> str:
    """A column's name without what varies from one export to the next.

    >>> plain_name(" Sepal_Length") == plain_name("sepal length")
    True
    """
    return re.sub(r"[\s_]+", "", plain_label(name)).casefold()
