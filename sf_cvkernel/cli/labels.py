"""A table's column of labels, as classes."""

import warnings
from typing import Any

import numpy as np

from ..errors import DataError
from ..files import Table
from ..files.table import plain_label
from .columns import FEW_CLASSES


def read_classes(table: Table, position: int, case_sensitive: bool) -> np.ndarray:
    """Each row's class. Numbers that seldom repeat are refused."""
    labels = table.labels(position, case_sensitive=case_sensitive)
    count = len(set(labels))
    if labels.dtype != object and count > max(FEW_CLASSES, len(labels) / 4):
        raise DataError(
            f"{table.source}: {table.describe(position)} has {count} different numbers in "
            f"{len(labels)} rows, so they are no classes. Use regress, or another --label."
        )
    if labels.dtype == float:  # scikit-learn takes no fractions for classes.
        return labels.astype(str).astype(object)
    return labels


def read_classes_like(
    table: Table, position: int, case_sensitive: bool, training: np.ndarray
) -> np.ndarray:
    """Classes as the training table has them, which may be text where these are numbers."""
    known = {spelling: label for label in set(training) for spelling in _spellings(label)}
    by_letters = {spelling.casefold(): label for spelling, label in known.items()}
    labels = table.labels(position, case_sensitive=case_sensitive).astype(object)
    for row, cell in enumerate(table.text(position)):
        matches = [known[key] for key in (cell, *_spellings(labels[row])) if key in known]
        if matches:
            labels[row] = matches[0]
        elif cell.casefold() in by_letters and not case_sensitive:
            raise DataError(
                f"{table.place(row)}: the label {cell!r} is {by_letters[cell.casefold()]!r} in "
                "the training table. Spell them alike, or pass --case-sensitive if they differ."
            )
    if set(labels).isdisjoint(training):
        raise DataError(
            f"{table.source} has none of the training classes: it has {labels[0]!s:.40} where "
            f"they are such as {training[0]!s:.40}."
        )
    unknown = sorted(map(str, set(labels) - set(training)))
    if unknown:
        warnings.warn(
            f"{table.source} has classes that training lacks: {unknown[:10]}", stacklevel=2
        )
    return labels


def _spellings(label: Any) -> list[str]:
    if isinstance(label, str):
        return [label, plain_label(label)]
    return [str(label), str(float(label))]
