"""The roles of a table's columns, and where a second table has the same ones."""

from collections.abc import Collection
from dataclasses import dataclass

from ..errors import DataError
from .table import Table


@dataclass(frozen=True)
class Columns:
    """Where a table had its features and its label. A saved model keeps this.

    Attributes
    ----------
    names
        The names of all columns, if the table had a header.
    """

    width: int
    features: tuple[int, ...]
    label: int | None = None
    names: tuple[str, ...] | None = None

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        """The features' names, if each has its own."""
        names = tuple(self.names[i] for i in self.features) if self.names else ("",)
        return names if all(names) and len(set(names)) == len(names) else None

    @property
    def label_name(self) -> str | None:
        return self.names[self.label] if self.names and self.label is not None else None

    def locate(self, table: Table, ignored: Collection[int]) -> "Columns":
        """The same columns in another table: by name if both have names, or else by position."""
        width = table.shape[1]
        if table.names and self.feature_names:
            features = tuple(map(table.position, self._named_in(table)))
            label = table.find(self.label_name) if self.label_name else None
            return Columns(width, features, label, table.names)
        if width == self.width and not set(ignored) & set(self.features):
            return Columns(width, self.features, self.label, table.names)
        rest = tuple(i for i in range(width) if i not in ignored)
        if len(rest) != len(self.features):
            raise DataError(
                f"{table.source} has {len(rest)} column(s), but {len(self.features)} feature(s) "
                "are needed. --drop leaves a column out."
            )
        return Columns(width, rest, None, table.names)

    def _named_in(self, table: Table) -> tuple[str, ...]:
        names = self.feature_names or ()
        absent = [name for name in names if table.find(name) is None]
        if absent:
            raise DataError(
                f"{table.source} lacks the column(s) {', '.join(map(repr, absent[:5]))}. "
                f"It has {', '.join(map(repr, (table.names or ())[:20]))}."
            )
        return names
