"""Text that a spreadsheet would run as a formula, made harmless in a way that can be undone."""

import re

from .numerals import is_number

_ACTIVE = re.compile(r"'*[-=+@#\s]")
"""How formulas start. A reader would also drop leading space, and take "#" for a comment."""

_IN_QUOTES = re.compile(r"'[^'].*'", re.DOTALL)
"""Text such as '-1' is harmless already, and is written and read as it was typed."""


def defuse(text: str) -> str:
    """The text behind an apostrophe, if it needs one.

    >>> defuse("=1+1"), defuse("-1"), restore(defuse("'=1+1"))
    ("'=1+1", '-1', "'=1+1")
    """
    if not _ACTIVE.match(text) or is_number(text) or _IN_QUOTES.fullmatch(text):
        return text
    if _IN_QUOTES.fullmatch(f"'{text}"):
        return f"''{text}"
    return f"'{text}"


def restore(cell: str) -> str:
    """The text that `defuse` was given."""
    if not (cell.startswith("'") and _ACTIVE.match(cell)) or _IN_QUOTES.fullmatch(cell):
        return cell
    if _IN_QUOTES.fullmatch(cell[1:]):
        return cell[2:]
    return cell[1:]
