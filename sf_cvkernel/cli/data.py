"""The command line's tables: which columns are features, and which is the label."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import click
import numpy as np

from ..errors import DataError
from ..files import Table, read_table
from ..files.table import ArrayTable, plain_name

DATA_SETS = ("iris", "wine", "breast_cancer", "digits", "diabetes")
"""What scikit-learn ships, and so needs no network."""

_IDENTIFIERS = {"id", "index", "idx", "row", "rowid", "rownames", "no", "no.", "nr", "#", "sample"}
_COUNTED_ROWS = 10
"""Fewer rows than this may count up by chance."""


class Labelled(NamedTuple):
    """Rows to learn from. `names` are those of the features, if the file has a header."""

    X: np.ndarray
    y: np.ndarray
    names: tuple[str, ...] | None
    label_name: str | None


@dataclass(frozen=True)
class DataOptions:
    """How the command line says that tables are to be read."""

    drop: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    header: bool | None = None

    def table(self, data: str) -> Table:
        """The table in a file or, if there is no such file, the data set of that name."""
        if os.path.lexists(data):
            return read_table(data, self.header)
        if data not in DATA_SETS:
            raise DataError(
                f"{data}: there is no such file, nor data set ({', '.join(DATA_SETS)})."
            )
        return _data_set(data)

    def labelled(self, data: str, label: str | None, *, numeric: bool = False) -> Labelled:
        """The features and the label, which is the last column unless `label` says otherwise."""
        table = self.table(data)
        target = table.position(-1 if label is None else label)
        features = self.features(table, target)
        names = table.names and tuple(table.names[i] for i in features)
        y = table.numbers([target])[:, 0] if numeric else table.labels(target)
        return Labelled(
            table.numbers(features), y, names, (table.names and table.names[target]) or None
        )

    def features(self, table: Table, target: int | None = None) -> list[int]:
        """The positions of the columns that are not the label, dropped, or row identifiers."""
        left_out = {target, *map(table.position, self.drop)}
        kept = set(map(table.position, self.keep))
        features = [i for i in range(table.shape[1]) if i not in left_out]
        if not features:
            raise DataError(f"{table.source} has no column left to use as a feature.")
        if len(features) > 1:
            for position in [i for i in features if i not in kept and _identifies_rows(table, i)]:
                click.echo(
                    f"{table.source}: {table.describe(position)} identifies the rows, so it is "
                    "left out. --keep makes it a feature.",
                    err=True,
                )
                features.remove(position)
        return features


def _identifies_rows(table: Table, position: int) -> bool:
    """In a file sorted by class, a row number would give the label away."""
    name = table.names[position] if table.names else ""
    is_named_so = plain_name(name) in _IDENTIFIERS or name.lower().endswith(("_id", " id", ".id"))
    if not is_named_so and (position or len(table) < _COUNTED_ROWS):
        return False
    cells = table.text(position)
    if is_named_so:
        return len(set(cells)) > 0.9 * len(cells) and not any("." in cell for cell in cells)
    if any(cells == [str(first + i) for i in range(len(cells))] for first in (0, 1)):
        raise DataError(
            f"{table.source}: {table.describe(0)} counts the rows. Pass --drop 0 if it is an "
            "index, or --keep 0 if it is a feature."
        )
    return False


def _data_set(name: str) -> Table:
    from sklearn import datasets

    bunch = getattr(datasets, f"load_{name}")()
    names = (*map(str, bunch.feature_names), "target")
    return ArrayTable(name, names, np.column_stack([bunch.data, bunch.target]))


label_option = click.option(
    "--label",
    metavar="COLUMN",
    help="The label's column: a name, or a position from 0.  [default: the last]",
)

_DATA_OPTIONS = [
    click.option("--drop", metavar="COLUMN", multiple=True, help="A column to leave out."),
    click.option(
        "--keep", metavar="COLUMN", multiple=True, help="A feature that looks like a row number."
    ),
    click.option(
        "--header/--no-header",
        default=None,
        help="Whether a row names the columns.  [default: tell from the file]",
    ),
]


def data_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options for tables, which it receives as `reading: DataOptions`."""

    @functools.wraps(command)
    def gathered(
        drop: Sequence[str], keep: Sequence[str], header: bool | None, **rest: Any
    ) -> None:
        command(reading=DataOptions(tuple(drop), tuple(keep), header), **rest)

    return functools.reduce(lambda f, option: option(f), reversed(_DATA_OPTIONS), gathered)
