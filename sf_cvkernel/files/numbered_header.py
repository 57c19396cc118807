"""Headers that have numbers for names: pandas' 0, 1, 2, or wavelengths and years."""

from collections.abc import Sequence

import numpy as np

from .numerals import is_integer, is_number, to_floats

LABEL_NAMES = {"label", "labels", "class", "target", "y", "category", "species"}

_CLASS_CODES = {"-1", "0", "1", "2"}

Row = list[str]


def is_numbered_header(
    row: Row, body: Sequence[Row], numeric: Sequence[int], lone: Sequence[int]
) -> bool | None:
    """Whether a first row with numbers in it names the columns. None if there is no telling.

    Parameters
    ----------
    body
        The next rows.
    numeric
        The columns of numbers.
    lone
        The columns in which the first row has a word that no other row has.
    """
    if any(row[i].lower() in LABEL_NAMES for i in lone):
        return True
    numbered = [i for i in numeric if is_number(row[i])]
    if not numbered:
        return False
    cells = [row[i] for i in numbered]
    # For each column, whether its cells are spelled as integers, as fractions, or both ways.
    spellings = [{is_integer(other[i]) for other in body} for i in numbered]
    has_odd_label = any(2 * len({other[i] for other in body}) <= len(body) for i in lone)
    if cells == [str(i) for i in range(len(cells))]:
        if not row[0] and (body[0][0] == "0" or (body[0][0] and len(cells) > 1)):
            return True  # As in ",0,1", above row names.
        if has_odd_label or set(lone) & set(numeric):
            return True if len(cells) > 1 else None  # As in "0,1,outcome".
        if not (row[0] or body[0][0]):
            return False  # pandas leaves no column empty.
        return _counts_columns(spellings, [[other[i] for other in (row, *body)] for i in numbered])
    is_apart = len(cells) > 2 < len(body) and all(map(is_integer, cells))
    is_apart &= all(spelling == {False} for spelling in spellings)
    return None if (is_apart or has_odd_label) and _ascends(cells) else False


def _counts_columns(spellings: Sequence[set[bool]], columns: Sequence[Row]) -> bool | None:
    """Whether "0,1,2" is the header that pandas gives to unnamed columns.

    Any such file could be either, so it is data only if the other rows make it a likely row.
    """
    is_whole = all(spelling == {True} for spelling in spellings)
    is_grid = _is_axis(columns[0])
    if len(spellings) >= (8 if is_whole else 3) and not (is_whole and is_grid):
        return True if all(len(spelling) == 1 for spelling in spellings) else None
    if any(len(spelling) > 1 for spelling in spellings):
        return False  # pandas spells a column one way.
    are_codes = is_whole and len(columns) < 3 and set().union(*columns) <= _CLASS_CODES
    return False if is_grid or are_codes else None


def _is_axis(cells: Sequence[str]) -> bool:
    """Whether the values rise in even steps or round ones, as those that are only sorted do not."""
    if len(cells) < 3 or not _ascends(cells):
        return False
    steps = np.diff(to_floats(cells, ";"))
    is_round = all(len(cell.strip("0.,")) <= 1 or cell[-2:] in (".5", ",5") for cell in cells)
    return is_round or bool(steps.max() < 1.1 * steps.min())


def _ascends(cells: Sequence[str]) -> bool:
    values = to_floats(cells, ";")
    return len(values) > 1 and bool(np.all(values[:-1] < values[1:]))
