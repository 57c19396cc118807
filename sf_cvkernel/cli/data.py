"""The command line's tables, as rows to learn from."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import click
import numpy as np

from ..errors import DataError
from ..files import Columns, Table, read_table
from ..files.layout import LABEL_NAMES
from ..files.table import ArrayTable, plain_label
from .columns import FEW_CLASSES, choose_columns, holds_categories, is_named_label
from .parameters import gathered, with_options

DATA_SETS = ("iris", "wine", "breast_cancer", "digits", "diabetes")
"""What scikit-learn ships, and so needs no network."""


class Encoding(NamedTuple):
    """Which features, counted from 0, are categories, and whether features may have gaps."""

    categorical: tuple[int, ...] = ()
    impute: bool = False


NUMBERS = Encoding()


class Labelled(NamedTuple):
    """Rows to learn from, and where the table had them. With categories, `X` is a frame."""

    X: Any
    y: np.ndarray
    columns: Columns

    def take(self, rows: np.ndarray) -> Labelled:
        return Labelled(self.X.take(rows, axis=0), self.y[rows], self.columns)


@dataclass(frozen=True)
class DataOptions:
    """How the command line says that tables are to be read."""

    drop: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    header: bool | None = None
    case_sensitive: bool = False

    def table(self, data: str) -> Table:
        """The table in a file or, if there is no such file, the data set of that name."""
        if data in DATA_SETS and not os.path.isfile(data):  # noqa: PTH113
            return _data_set(data)
        if not os.path.lexists(data):
            raise DataError(f"{data} is neither a file nor one of {', '.join(DATA_SETS)}.")
        return read_table(data, self.header)

    def columns(self, table: Table, label: str | int | None) -> Columns:
        """The features of a table, and its label if one is named."""
        dropped, kept = (set(map(table.position, given)) for given in (self.drop, self.keep))
        return choose_columns(
            table, None if label is None else table.position(label), dropped, kept
        )

    def matching(self, table: Table, columns: Columns) -> Columns:
        """Where `table` has the columns of an earlier one."""
        is_by_name = table.names and columns.feature_names
        return columns.locate(table, [] if is_by_name else [*map(table.position, self.drop)])

    def labelled(self, data: str, label: str | None) -> Labelled:
        """Features that are all numbers, and classes."""
        table = self.table(data)
        return self.rows(table, self.labelled_columns(table, label), NUMBERS, regression=False)

    def labelled_columns(self, table: Table, label: str | None) -> Columns:
        """The features and the label, which is the last column unless `label` says otherwise."""
        if label is not None:
            return self.columns(table, label)
        dropped = set(map(table.position, self.drop))
        columns = self.columns(table, max(set(range(table.shape[1])) - dropped, default=-1))
        _check_default_label(table, columns)
        return columns

    def rows(
        self,
        table: Table,
        columns: Columns,
        encoding: Encoding,
        regression: bool,
        training: Labelled | None = None,
    ) -> Labelled:
        """The features and the labels. A second table's classes are matched to the `training`."""
        if columns.label is None:
            raise DataError(f"{table.source} lacks the label's column, so it cannot be scored.")
        X = self.features(table, columns, encoding)
        if regression:
            y = table.numbers([columns.label])[:, 0]
        elif training is None:
            y = self._classes(table, columns.label)
        else:
            y = self._classes_like(table, columns.label, training.y)
        return Labelled(X, y, columns)

    def features(self, table: Table, columns: Columns, encoding: Encoding = NUMBERS) -> Any:
        """An array of numbers or, if there are categories, a frame."""
        worded = [columns.features[index] for index in encoding.categorical]
        numeric = [position for position in columns.features if position not in worded]
        try:
            numbers = table.numbers(numeric, gaps=encoding.impute)
        except DataError as error:
            for position in numeric:
                if table.describe(position) in str(error) and table.holds_text(position):
                    raise DataError(f"{error} Name the column in --label or --drop.") from None
            raise
        if not worded:
            return numbers
        import pandas

        values = dict(zip(numeric, numbers.T, strict=True))
        for position in worded:
            cells = table.categories(
                position, gaps=encoding.impute, case_sensitive=self.case_sensitive
            )
            values[position] = pandas.Categorical(cells).rename_categories(plain_label)
        names = columns.feature_names or range(len(columns.features))
        return pandas.DataFrame(dict(zip(names, map(values.get, columns.features), strict=True)))

    def _classes(self, table: Table, position: int) -> np.ndarray:
        labels = table.labels(position, case_sensitive=self.case_sensitive)
        count = len(set(labels))
        if labels.dtype != object and count > max(FEW_CLASSES, len(labels) / 4):
            raise DataError(
                f"{table.source}: {table.describe(position)} has {count} different numbers in "
                f"{len(labels)} rows, so they are no classes. Use regress, or another --label."
            )
        # scikit-learn takes no fractions for classes.
        return labels.astype(str).astype(object) if labels.dtype == float else labels

    def _classes_like(self, table: Table, position: int, training: np.ndarray) -> np.ndarray:
        """Labels as the training table has them, which may be text where these are numbers."""
        known = {spelling: label for label in set(training) for spelling in _spellings(label)}
        by_letters = {spelling.casefold(): label for spelling, label in known.items()}
        labels = table.labels(position, case_sensitive=self.case_sensitive).astype(object)
        for row, cell in enumerate(table.text(position)):
            matches = [known[key] for key in (cell, *_spellings(labels[row])) if key in known]
            if matches:
                labels[row] = matches[0]
            elif cell.casefold() in by_letters and not self.case_sensitive:
                raise DataError(
                    f"{table.place(row)}: the label {cell!r} is {by_letters[cell.casefold()]!r} in "
                    "the training table. Spell them alike, or pass --case-sensitive if they differ."
                )
        if set(labels).isdisjoint(training):
            raise DataError(
                f"{table.source} has none of the training classes: it has {labels[0]!s:.40} where "
                f"they are such as {training[0]!s:.40}."
            )
        return labels


def find_encoding(
    table: Table, columns: Columns, declared: Iterable[str], impute: bool
) -> Encoding:
    """The categories are the `declared` columns, and those of words."""
    positions = set(map(table.position, declared))
    categorical = []
    for index, position in enumerate(columns.features):
        if position in positions or holds_categories(table, position):
            categorical.append(index)
    return Encoding(tuple(categorical), impute)


def _spellings(label: Any) -> list[str]:
    if isinstance(label, str):
        return [label, plain_label(label)]
    return [str(label), str(float(label))]


def _check_default_label(table: Table, columns: Columns) -> None:
    """A header that calls another column the label overrules the habit of putting it last."""
    if not table.names or (columns.label_name or "").lower() in LABEL_NAMES:
        return
    for position in columns.features:
        if is_named_label(table, position):
            raise DataError(
                f"{table.source}: the label could be {table.describe(position)} or the last one, "
                f"{columns.label_name!r}. Say which with --label."
            )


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

header_option = click.option(
    "--header/--no-header",
    default=None,
    help="Whether a row names the columns.  [default: tell from the file]",
)

case_option = click.option(
    "--case-sensitive", is_flag=True, help="Let Rose and rose be two classes."
)

_ENCODING_OPTIONS = [
    click.option(
        "--category",
        "categories",
        metavar="COLUMN",
        multiple=True,
        help="A feature whose values are categories, even if they look like numbers.",
    ),
    click.option("--impute", is_flag=True, help="Fill the features' gaps from the training rows."),
]
encoding_options = functools.partial(with_options, _ENCODING_OPTIONS)

_DATA_OPTIONS = [
    click.option("--drop", metavar="COLUMN", multiple=True, help="A column to leave out."),
    click.option(
        "--keep", metavar="COLUMN", multiple=True, help="A feature that would be left out."
    ),
    header_option,
    case_option,
]
data_options = gathered(_DATA_OPTIONS, DataOptions, "reading")
