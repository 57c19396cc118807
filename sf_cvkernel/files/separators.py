"""Text cut into rows, and the separator that cuts them into cells."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, groupby
from typing import NamedTuple

from .numerals import is_number

ONE_COLUMN = "\x1f"
"""The separator of a file that has none."""

_SEPARATORS = "\t;|, "
_HEAD_ROWS, _LEAST_HEAD_ROWS, _HEAD_BYTES = 300, 20, 100_000
_LINE = re.compile(rb"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]++")


class Row(NamedTuple):
    """A row's first line, from 1; its offset in bytes; its whole text; and its cells."""

    line: int
    offset: int
    text: str
    cells: list[str]


def rows(content: bytes, separator: str) -> Iterator[Row]:
    """The rows that are neither empty nor comments. One spans lines where a quoted cell does."""
    # A blank line, a Markdown fence, a comment, or separators alone.
    skipped = re.compile(rf'\s*(?:```\w*\s*|#+(?:\s.*)?)?|(?:[ \r\n{separator}]|""(?!"))*+', re.S)
    lines = enumerate(_LINE.finditer(content), 1)
    for number, line in lines:
        parts = [line[0].decode()]
        if skipped.fullmatch(parts[0]):
            continue
        if '"' in parts[0]:
            cells = _quoted_cells(parts, (match[0].decode() for _, match in lines), separator)
        else:
            cells = parts[0].split(None if separator == " " else separator)
        text = "".join(parts).rstrip("\r\n")
        yield Row(number, line.start(), text, [cell.strip() for cell in cells])


def _quoted_cells(parts: list[str], later_lines: Iterator[str], separator: str) -> list[str]:
    """The cells of the row that starts with `parts`, to which any further lines are added."""

    def lines() -> Iterator[str]:
        yield parts[0].replace("\t", " ").strip() + "\n" if separator == " " else parts[0]
        for line in later_lines:
            parts.append(line)
            yield line

    return next(csv.reader(lines(), delimiter=separator, skipinitialspace=True))


def _head(content: bytes, separator: str) -> list[Row]:
    """The first rows, from which the layout is told."""
    found: list[Row] = []
    for row in rows(content, separator):
        is_long = len(found) >= _LEAST_HEAD_ROWS and row.offset > _HEAD_BYTES
        if is_long or len(found) == _HEAD_ROWS:
            break
        found.append(row)
    return found


def main_block(first_rows: Sequence[Row]) -> list[list[str]]:
    """The run of equally wide rows with the most numbers. Titles and notes are other runs."""
    runs = [list(run) for _, run in groupby((row.cells for row in first_rows), key=len)]
    if len(runs) == 1:
        return runs[0]
    return max(reversed(runs), key=lambda run: (len(_numbers_in(run)), len(run)), default=[[]])


def find_separator(content: bytes) -> tuple[str, list[Row]]:
    """The separator that cuts the most digits into whole numbers, and the first rows so cut.

    >>> find_separator(b"a;b\\n1,5;2,5\\n")[0], find_separator(b"a, b\\n1, 5\\n")[0]
    (';', ',')
    """
    digits, heads = {}, {}
    most_rows = 0
    start = content[: 10 * _HEAD_BYTES]
    for separator in _SEPARATORS:
        if separator.encode() not in start:
            continue
        with suppress(csv.Error):  # With the wrong separator, a cell can pass the limit of size.
            heads[separator] = _head(content, separator)
            block = main_block(heads[separator])
            count = sum(map(str.isdigit, "".join(_numbers_in(block))))
            is_prose = separator == " " and not (count and _are_apart(block, most_rows))
            if len(block[0]) > 1 and not is_prose:
                digits[separator] = count
                most_rows = max(most_rows, len(block))
    best = max(digits, key=digits.__getitem__, default=ONE_COLUMN)
    if best == ONE_COLUMN or (best == "," and _has_padded_fraction(heads[best])):
        return ONE_COLUMN, _head(content, ONE_COLUMN)
    return best, heads[best]


def _are_apart(block: Sequence[Sequence[str]], rival_rows: int) -> bool:
    """Whether spaces cut as many rows alike as another separator, and leave no "kg,red" whole."""
    words = [cell for cell in block[-1] if not is_number(cell)]
    return len(block) >= rival_rows and not re.search(r"\S[,;|]\S", " ".join(words))


def _numbers_in(block: Sequence[Sequence[str]]) -> list[str]:
    return list(filter(is_number, chain.from_iterable(block)))


def _has_padded_fraction(first_rows: Sequence[Row]) -> bool:
    """Whether whole lines are numbers such as 2,05. No program writes the integer 5 as 05."""
    lines = [row.text.strip() for row in first_rows]
    if not all(map(is_number, lines[len(lines) // 2 :])) or len(main_block(first_rows)[0]) > 2:
        return False
    return any(re.fullmatch(r"[-+]?\d+,0\d+|-0,\d+", line) for line in lines)


def resemble_decimals(first_rows: Sequence[Row]) -> bool:
    """Whether rows of two integers are as likely to be one column with decimal commas."""
    if not all(re.fullmatch(r"[-+]?\d+,\d+", row.text.strip()) for row in first_rows):
        return False
    wholes = {row.cells[0].lstrip("+-") for row in first_rows}
    fractions = {row.cells[1] for row in first_rows}
    is_padded = [fraction.endswith("0") for fraction in fractions]
    lengths = set(map(len, fractions))
    if len(lengths) > 1:
        return not any(is_padded)  # Only a fixed number of places ends in zeros.
    if all(is_padded) or len(first_rows) < 2:
        return False
    if lengths == {1}:
        return wholes == {"0"} or fractions == {"5"}
    # One fraction in ten starts with a zero, so 50 rows without one are integers.
    return len(first_rows) < 50 and max(lengths) > min(map(len, wholes))
