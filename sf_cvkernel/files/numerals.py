"""Numbers as people and spreadsheets spell them."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

_NUMBER = re.compile(
    r"[-+−]?(?:\d+(?:[.,]\d*)?|[.,]\d+|\d{1,3}(?:[.,'’ \xa0\u202f]\d{3}){1,6}(?:[.,]\d*)?)"
    r"(?:e[-+−]?\d+)?|[-+]?inf(?:inity)?|true|false",
    re.IGNORECASE,
)
_MISSING = re.compile(r"|na[nt]?|n/a|<na>|null|none|\?|-+|\.|#n/a|#[a-z/0]+[!?]", re.IGNORECASE)

# These search many cells at once, one cell to a line.
_DECIMAL_COMMA = re.compile(r"^[-+]?0?,\d|,(?:\d{1,2}|\d{4,})(?![\d,.])|,\d+e|[\d]{4},|\..*,", re.M)
_DECIMAL_POINT = re.compile(r"\.|,\d{3},")
_GROUPED = {
    mark: re.compile(rf"^[-+]?[1-9]\d{{0,2}}(?:[{group}'’ \xa0\u202f]\d{{3}})+(?=\{mark}|$)", re.M)
    for mark, group in ((".", ","), (",", "."))
}
_GROUP_MARKS = str.maketrans("", "", ".,'’ \xa0\u202f")


def is_number(cell: str) -> bool:
    """Whether the cell is a number under either decimal mark."""
    return _NUMBER.fullmatch(cell) is not None


def is_integer(cell: str) -> bool:
    """Whether the cell is digits alone, perhaps with a sign."""
    return cell.lstrip("+-").isdecimal()


def is_missing(cell: str) -> bool:
    """Whether the cell is empty, or holds one of the usual signs for no value."""
    return _MISSING.fullmatch(cell) is not None


def decimal_mark(cells: Iterable[str], separator: str) -> str | None:
    """The mark that the numbers prove. Without proof, "1,234" is clear only between semicolons."""
    text = "\n".join(cell for cell in cells if is_number(cell)).lower()
    if "," not in text:
        return "."
    if _DECIMAL_COMMA.search(text) or (separator == ";" and "." not in text):
        return ","
    return "." if _DECIMAL_POINT.search(text) else None


def to_floats(cells: Sequence[str], mark: str | None) -> np.ndarray:
    """The cells' values, and NaN for each that is not clearly a number under this decimal mark.

    >>> to_floats(["1.234,5", "−0,25", "TRUE", "n/a"], ",").tolist()
    [1234.5, -0.25, 1.0, nan]
    """
    text = "\n".join(cell if is_number(cell) else "nan" for cell in cells).replace("−", "-")
    if mark:
        text = _GROUPED[mark].sub(lambda match: match[0].translate(_GROUP_MARKS), text)
    if mark == ",":
        text = text.replace(".", "?").replace(",", ".")
    return np.array([_to_float(cell) for cell in text.lower().splitlines()])


def _to_float(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return {"true": 1.0, "false": 0.0}.get(cell, np.nan)
