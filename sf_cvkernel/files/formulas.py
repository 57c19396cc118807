"""Text that a spreadsheet would run as a formula, made harmless in a way that can be undone."""

import re

from .numerals import is_number

_ACTIVE = re.compile(r"'*[-=+@#\s]")
"""How formulas start. A reader would also drop leading space, and take "#" for a comment."""


def defuse(text: str) -> str:
    """The text behind an apostrophe, if it needs one.

    >>> defuse("=1+1"), defuse("-1"), restore(defuse("'=1+1"))
    ("'=1+1", '-1', "'=1+1")
    """
    return f"'{text}" if _ACTIVE.match(text) and not is_number(text) else text


def restore(cell: str) -> str:
    """The text that `defuse` was given."""
    return cell[1:] if cell.startswith("'") and _ACTIVE.match(cell) else cell
