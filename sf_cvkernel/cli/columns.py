"""Which columns of a table are features, and which of those hold categories."""

import re
from collections.abc import Collection

import click

from ..errors import DataError
from ..files import Columns, Table
from ..files.layout import LABEL_NAMES

_IDENTIFIER = re.compile(
    r"(?i:id|index|idx|row(?:[ _.]?(?:id|names?|number))?|no\.?|nr|#|sample|.*[ _.]id)|.*[a-z]I[dD]"
)
_AXIS = re.compile(r"[a-z]_?\d*|time|step|hour|day|week|month|year", re.IGNORECASE)
"""Names of features that may well count 0, 1, 2, ..."""

_COUNTED_ROWS = 10
"""Fewer rows than this may count up by chance."""

_DATE_OR_TIME = re.compile(r"\d{1,4}([-/.])\w{1,3}\1\d{2,4}|\d\d?:\d\d")
_AMOUNT = re.compile(r"\W{0,3}\d")
"""How "12 kg", "$5" and "(1.5)" start."""

FEW_CLASSES = 20


def choose_columns(
    table: Table, label: int | None, dropped: Collection[int], kept: Collection[int]
) -> Columns:
    """Every column is a feature that is not the label, dropped, or an identifier of rows."""
    features = [i for i in range(table.shape[1]) if i != label and i not in dropped]
    for position in [i for i in features if i not in kept]:
        is_label = label is None and _is_named_label(table, position)
        if len(features) > 1 and (is_label or _identifies_rows(table, position)):
            role = "is a label" if is_label else "identifies the rows"
            click.echo(
                f"{table.source}: {table.describe(position)} {role}, so it is left out. "
                "--keep makes it a feature.",
                err=True,
            )
            features.remove(position)
    if not features:
        raise DataError(f"{table.source} has no column left to use as a feature.")
    return Columns(table.shape[1], tuple(features), label, table.names)


def holds_categories(table: Table, position: int) -> bool:
    """Whether a feature is a column of words. Dates, amounts and free text are refused."""
    if not table.holds_text(position):
        return False
    cells = table.text(position)
    distinct = set(cells)
    are_many = len(distinct) > FEW_CLASSES

    def are_mostly(pattern: re.Pattern[str]) -> bool:
        return 2 * len(list(filter(pattern.match, distinct))) > len(distinct)

    if are_mostly(_DATE_OR_TIME):
        problem = "dates or times. Write them as numbers"
    elif are_many and are_mostly(_AMOUNT):
        problem = "numbers with text around them. Write them plainly"
    elif are_many and 2 * len(distinct) > len(cells):
        problem = f"{len(distinct)} different texts in {len(cells)} rows. Group them"
    else:
        return True
    raise DataError(
        f"{table.place(0)}: {table.describe(position)} has {cells[0][:60]!r}, and holds {problem}, "
        "or name the column in --drop, --label or --category."
    )


def require_clear_label(table: Table, columns: Columns) -> None:
    """A header that calls another column the label overrules the habit of putting it last."""
    for position in columns.features:
        if _is_named_label(table, position) and str(columns.label_name).lower() not in LABEL_NAMES:
            raise DataError(
                f"{table.source}: the label could be {table.describe(position)} or the last one, "
                f"{columns.label_name!r}. Say which with --label."
            )


def _is_named_label(table: Table, position: int) -> bool:
    """Whether the header calls this column the label."""
    return table.names is not None and table.names[position].lower() in ("label", "class", "target")


def _identifies_rows(table: Table, position: int) -> bool:
    """In a file sorted by class, a row number would give the label away."""
    name = table.names[position] if table.names else ""
    if _IDENTIFIER.fullmatch(name):
        cells = table.text(position)
        return len(set(cells)) > 0.9 * len(cells) and not any(map(_has_fraction, cells))
    if position or len(table) < _COUNTED_ROWS or _AXIS.fullmatch(name):
        return False
    cells = table.text(position)
    if any(all(cell == str(i) for i, cell in enumerate(cells, first)) for first in (0, 1)):
        raise DataError(
            f"{table.source}: {table.describe(0)} counts the rows. Pass --drop 0 if it is an "
            "index, or --keep 0 if it is a feature."
        )
    return False


def _has_fraction(cell: str) -> bool:
    return re.fullmatch(r"[-+]?\d*[.,]\d*[1-9].*", cell) is not None
