"""The command line's tables, as rows to learn from."""

from __future__ import annotations

import functools
import os
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

import click
import numpy as np

from ..errors import DataError
from ..files import Columns, Table, read_table
from ..files.table import ArrayTable, plain_label
from .columns import choose_columns, holds_categories, require_clear_label
from .labels import read_classes, read_classes_like
from .options import gathered, options

DATA_SETS = ("iris", "wine", "breast_cancer", "digits", "diabetes")
"""What scikit-learn ships, and so needs no network."""


class Labelled(NamedTuple):
    """Rows to learn from, and where the table had them.

    `categorical` has the features, counted from 0, that are categories. With any, `X` is a frame.
    """

    X: Any
    y: np.ndarray
    columns: Columns
    categorical: list[int]

    def take(self, rows: np.ndarray) -> Labelled:
        return self._replace(X=self.X.take(rows, axis=0), y=self.y[rows])


@dataclass(frozen=True)
class TableReader:
    """Reads tables as the options say. One that a command lacks has its default."""

    label: str | None = None
    drop: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    category: tuple[str, ...] = ()
    impute: bool = False
    header: bool | None = None
    case_sensitive: bool = False

    def labelled(self, data: str, regression: bool = False) -> Labelled:
        """A table to train on. Its categories are the columns so declared, and those of words."""
        table = self._table(data)
        columns = self._columns(table, has_label=True)
        declared = set(map(table.position, self.category))
        categorical = []
        for index, position in enumerate(columns.features):
            if position in declared or holds_categories(table, position):
                categorical.append(index)
        X = self._features(table, columns, categorical)
        return Labelled(X, self._targets(table, columns, regression), columns, categorical)

    def labelled_like(self, data: str, training: Labelled, regression: bool) -> Labelled:
        """A second table, with its columns and its classes matched to the first's."""
        table, columns = self._matched(data, training.columns)
        X = self._features(table, columns, training.categorical)
        if training.categorical:
            X.columns = training.X.columns
        y = self._targets(table, columns, regression, training.y)
        return training._replace(X=X, y=y)

    def rows_like(self, data: str, columns: Columns, categorical: Collection[int] = ()) -> Any:
        """The features of a second table, whose columns are matched to those of the first."""
        return self._features(*self._matched(data, columns), categorical)

    def numbers(
        self, data: str, other: str | None, has_label: bool
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """The features of a table, which must all be numbers, and those of any `other`."""
        table = self._table(data)
        columns = self._columns(table, has_label)
        if columns.label is not None and self.label is None:
            name = table.describe(columns.label)
            click.echo(f"{data}: {name} is left out as the label. --unlabelled keeps it.", err=True)
        X = self._features(table, columns, categorical=())
        if other is None:
            return X, None
        return X, self.rows_like(other, columns)

    def _table(self, data: str) -> Table:
        """The table in a file or, if there is no such file, the data set of that name."""
        if data in DATA_SETS and not os.path.isfile(data):  # noqa: PTH113
            return _data_set(data)
        if not os.path.lexists(data):
            raise DataError(f"{data} is neither a file nor one of {', '.join(DATA_SETS)}.")
        return read_table(data, self.header)

    def _columns(self, table: Table, has_label: bool) -> Columns:
        """The features and any label, which is the last column unless it is named."""
        dropped, kept = set(map(table.position, self.drop)), set(map(table.position, self.keep))
        if not has_label:
            return choose_columns(table, None, dropped, kept)
        if self.label is not None:
            return choose_columns(table, table.position(self.label), dropped, kept)
        last = max(set(range(table.shape[1])) - dropped, default=0)
        columns = choose_columns(table, last, dropped, kept)
        require_clear_label(table, columns)
        return columns

    def _matched(self, data: str, columns: Columns) -> tuple[Table, Columns]:
        """A table, and where it has the columns of an earlier one."""
        table, ignored = self._table(data), []
        if not (table.names and columns.feature_names):
            ignored = list(map(table.position, self.drop))
        return table, columns.locate(table, ignored)

    def _features(self, table: Table, columns: Columns, categorical: Collection[int]) -> Any:
        """An array of numbers or, if there are categories, a frame."""
        worded = [columns.features[index] for index in categorical]
        numeric = [position for position in columns.features if position not in worded]
        try:
            numbers = table.numbers(numeric, gaps=self.impute)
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
            cells = table.categories(position, gaps=self.impute, case_sensitive=self.case_sensitive)
            values[position] = pandas.Categorical(cells).rename_categories(plain_label)
        names = columns.feature_names or range(len(columns.features))
        return pandas.DataFrame(dict(zip(names, map(values.get, columns.features), strict=True)))

    def _targets(
        self, table: Table, columns: Columns, regression: bool, training: np.ndarray | None = None
    ) -> np.ndarray:
        if columns.label is None:
            raise DataError(f"{table.source} lacks the label's column, so it cannot be scored.")
        if regression:
            return table.numbers([columns.label])[:, 0]
        if training is None:
            return read_classes(table, columns.label, self.case_sensitive)
        return read_classes_like(table, columns.label, self.case_sensitive, training)


def _data_set(name: str) -> Table:
    from sklearn import datasets

    bunch = getattr(datasets, f"load_{name}")()
    names = (*map(str, bunch.feature_names), "target")
    return ArrayTable(name, names, np.column_stack([bunch.data, bunch.target]))


_column_option = functools.partial(click.option, metavar="COLUMN")

label_option = _column_option("--label", help="The label: a name or a position.  [default: last]")
keep_option = _column_option("--keep", multiple=True, help="A feature that would be left out.")
header_option = click.option(
    "--header/--no-header", default=None, help="Whether a row names the columns, if unclear."
)
table_options = options(
    _column_option("--drop", multiple=True, help="A column to leave out."),
    header_option,
    click.option("--case-sensitive", is_flag=True, help="Let Rose and rose be two classes."),
    gathered("reader", TableReader),
)
training_options = options(
    label_option,
    click.option("--scale/--no-scale", default=True, help="Map columns to the circuit's range."),
    _column_option("--category", multiple=True, help="A feature of categories, even if numbers."),
    click.option("--impute", is_flag=True, help="Fill the features' gaps from the training rows."),
    keep_option,
    table_options,
)
