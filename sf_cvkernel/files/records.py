"""Text cut into records, and records into cells."""

import csv
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, repeat
from typing import Any

import numpy as np

from ..errors import DataError
from .numerals import is_number

ONE_COLUMN = "\x1f"
"""The separator of a file that has none."""

_SEPARATORS = "\t;|, "
_FIRST_RECORDS = 500
_STARTS_WITH_NUMBER = re.compile(r'[\s"]*+[-+−]?\.?\d')
_QUOTED = re.compile(r'(?<![^\s,;|])"(?:[^"]|"")*+"')
_SKIPPED = re.compile(r'\n(?:(?:[^\S\n]|[,;|"])*+$|```\w*$|[ \t]*+#++(?=\s|$))', re.MULTILINE)
"""The start of an empty row, a Markdown fence or a comment."""

_DECIMAL_WITH_ZERO = re.compile(r"[-+]?\d+,0\d+|-0,\d+")
_INTEGER_OR_DECIMAL = re.compile(r"[-+]?\d+(?:,\d+(?:[eE][-+]?\d+)?)?")
_DIGITS_AROUND_COMMA = re.compile(r"[-+]?(\d+),(\d+)")
_ROWS_TO_SHOW_A_ZERO = 50
"""One decimal in ten starts with a zero, so this many without one are integers."""


def filled_lines(text: str) -> tuple[list[str], np.ndarray]:
    """The lines that are neither comments nor empty rows, and their numbers from 1."""
    lines = text.split("\n")
    is_kept = np.ones(len(lines), dtype=bool)
    index = position = 0
    for match in _SKIPPED.finditer("\n" + text):
        index += text.count("\n", position, position := match.start())
        is_kept[index] = False
    return list(compress(lines, is_kept.tolist())), np.flatnonzero(is_kept) + 1


def has_open_quote(lines: Iterable[str]) -> bool:
    """Whether a quoted cell may run on past the end of its line."""
    return any(count % 2 for count in set(map(str.count, lines, repeat('"'))))


def widths(records: Sequence[str], separator: str, is_quoted: bool) -> np.ndarray:
    """The number of cells in each record."""
    if is_quoted:
        return np.fromiter(map(len, _reader(records, separator)), dtype=int)
    if separator == " ":
        return np.fromiter(map(len, map(str.split, records)), dtype=int)
    return np.fromiter(map(str.count, records, repeat(separator)), dtype=int) + 1


def probe(records: Sequence[str]) -> Sequence[str]:
    """A few records that lie below any title and header, and not at the very end."""
    records = records[:_FIRST_RECORDS]
    end = math.ceil(0.8 * len(records))
    start = end // 2
    numbered = [record for record in records if _STARTS_WITH_NUMBER.match(record)]
    if len(numbered) > 1 and any(map(_STARTS_WITH_NUMBER.match, records[end - 1 :])):
        # An instrument's settings may take more lines than its data.
        records, start, end = numbered, 0, math.ceil(0.8 * len(numbered))
    count = max(1, min(40, 100_000 // len(records[end - 1])))
    return records[max(start, end - count) : end]


def split(records: Iterable[str], separator: str) -> Iterator[list[str]]:
    """Each record's cells, without quotes and surrounding space."""
    for record in records:
        if '"' not in record:
            cells = record.split(None if separator == " " else separator)
        else:
            cells = next(_reader([record], separator))
        yield [cell.strip() for cell in cells]


def usual_width(rows: Iterable[Sequence[str]]) -> int:
    """The commonest number of cells."""
    return Counter(map(len, rows)).most_common(1)[0][0]


def find_separator(lines: Sequence[str]) -> str:
    """The separator that cuts the most digits into whole numbers.

    >>> find_separator(["a;b", "1,5;2,5"]), find_separator(["a, b", "1, 5"])
    (';', ',')
    """
    lines = lines[:_FIRST_RECORDS]
    if has_open_quote(lines):
        lines = _QUOTED.sub(lambda cell: cell[0].replace("\n", "_"), "\n".join(lines)).split("\n")
    sample = [line[:2000] for line in probe(lines)]
    # No program writes the integer 5 as "05", so that comma is a decimal mark.
    if all(_INTEGER_OR_DECIMAL.fullmatch(line.strip()) for line in sample) and any(
        _DECIMAL_WITH_ZERO.fullmatch(line.strip()) for line in lines
    ):
        return ONE_COLUMN
    digits = {}
    for separator in _SEPARATORS:
        rows = list(split(sample, separator))
        if 2 * sum(len(row) > 1 for row in rows) >= len(rows):
            numbers = "".join(cell for row in rows for cell in row if is_number(cell))
            digits[separator] = sum(map(str.isdigit, numbers))
    if not any(digits.values()) and not any(map(is_number, sample[-1].split())):
        digits.pop(" ", None)  # Spaces among words are part of the text.
    return max(digits, key=digits.__getitem__, default=ONE_COLUMN)


def resemble_decimals(records: Iterable[str]) -> bool:
    """Whether rows of two integers are at least as likely to be one column with decimal commas.

    >>> resemble_decimals(["1,5", "2,25"]), resemble_decimals(["1,2", "3,4"])
    (True, False)
    """
    pairs = []
    for record in records:
        if not (match := _DIGITS_AROUND_COMMA.fullmatch(record.strip())):
            return False
        pairs.append(match.groups())
    wholes, fractions = map(set, zip(*pairs, strict=True))
    padded = [fraction.endswith("0") for fraction in fractions]
    lengths = set(map(len, fractions))
    if len(lengths) > 1:
        return not any(padded)  # Only a fixed number of places ends in zeros.
    if all(padded) or len(pairs) < 2:
        return False
    if lengths == {1}:
        return wholes == {"0"} or fractions == {"5"}
    return len(pairs) < _ROWS_TO_SHOW_A_ZERO and max(lengths) > min(map(len, wholes))


def join_quoted(
    text: str, numbers: np.ndarray, separator: str, source: str
) -> tuple[list[str], np.ndarray]:
    """The records that start on the lines `numbers`. They span lines where a quoted cell does."""
    lines = text.split("\n")
    records, starts, stop = [], [], 0
    for start in (numbers - 1).tolist():
        if start < stop:
            continue
        reader = _reader(map(lines.__getitem__, range(start, len(lines))), separator)
        next(reader)
        stop = start + reader.line_num
        records.append("\n".join(lines[start:stop]))
        starts.append(start + 1)
        if stop > start + 1 and has_open_quote(records[-1:]):
            raise DataError(f"{source}:{start + 1}: a quotation mark is never closed.")
    return records, np.array(starts)


def _reader(lines: Iterable[str], separator: str) -> Any:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)
