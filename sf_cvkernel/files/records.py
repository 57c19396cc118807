"""Text cut into records, and records into cells."""

import csv
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from ..errors import DataError
from .numerals import is_number

ONE_COLUMN = "\x1f"
"""The separator of a file that has none."""

_SEPARATORS = "\t;|, "
_FIRST_RECORDS = 500
_QUOTED = re.compile(r'(?<![^\s,;|])"(?:[^"]|"")*+"')
_BLANK = re.compile(r'[\s,;|"]*|```\w*')
_COMMENT = re.compile(r"\s*#+(?:\s|$)")
_DECIMAL_WITH_ZERO = re.compile(r"[-+]?\d+,0\d+|-0,\d+")
_INTEGER_OR_DECIMAL = re.compile(r"[-+]?\d+(?:,\d+(?:[eE][-+]?\d+)?)?")


def holds_cells(line: str) -> bool:
    """Whether the line is neither a comment nor an empty row."""
    return not (_BLANK.fullmatch(line) or _COMMENT.match(line))


def probe(records: Sequence[str]) -> Sequence[str]:
    """A few records that lie below any title and header, and not at the very end."""
    end = math.ceil(0.8 * min(len(records), _FIRST_RECORDS))
    count = max(1, min(40, 100_000 // len(records[end - 1])))
    return records[max(end // 2, end - count) : end]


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
    if any(line.count('"') % 2 for line in lines):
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


def join_quoted(lines: Sequence[str], separator: str, source: str) -> Iterator[tuple[int, str]]:
    """Each record with its line number. A record spans lines where a quoted cell does."""
    start = 0
    while start < len(lines):
        length = 1
        if lines[start].count('"') % 2 and holds_cells(lines[start]):
            reader = _reader((lines[index] for index in range(start, len(lines))), separator)
            next(reader)
            length = reader.line_num
            if length > 1 and sum(line.count('"') for line in lines[start : start + length]) % 2:
                raise DataError(f"{source}:{start + 1}: a quotation mark is never closed.")
        yield start + 1, "\n".join(lines[start : start + length])
        start += length


def _reader(lines: Iterable[str], separator: str) -> "csv._reader":  # type: ignore[name-defined]
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)
