"""Classes or real targets as the centred columns that a kernel is trained to match."""

from typing import Any

import numpy as np

from ...checks import as_rows
from ...errors import DataError, SettingsError, suggest
from ..data.inputs import checked_labels

_TASKS = ("classification", "regression")

_MOST_CLASSES = 20
"""More distinct whole numbers than this could be counts as well as classes."""


def training_targets(
    y: Any, count: int, kept: np.ndarray, task: str | None
) -> tuple[str, np.ndarray]:
    """The task and, for the `kept` of `count` rows, a standardised column a class or output."""
    given = np.asarray(y)
    if given.ndim not in (1, 2) or len(given) != count or not given.size:
        raise DataError(f"y needs an entry for each of {count} rows, but has shape {given.shape}.")
    if task not in (None, *_TASKS):
        raise SettingsError(f"There is no task {task!r}. {suggest(str(task), _TASKS)}")
    table = given.reshape(count, -1)
    task = task or _task(table)
    if task == "classification":
        _, codes = checked_labels(given, count)
        columns = 1.0 * (codes[kept, None] == np.unique(codes[kept]))
    else:
        columns = as_rows(table, "y")[kept]
    columns = columns[:, np.ptp(columns, axis=0) > 0]
    if not columns.size:
        raise DataError("y is the same for every row, so there is nothing to learn.")
    columns = columns - columns.mean(axis=0)
    columns /= np.abs(columns).max(axis=0)  # So that no square overflows.
    return task, columns / columns.std(axis=0)


def _task(table: np.ndarray) -> str:
    """Text and a few whole numbers are classes. Fractions and several outputs are amounts."""
    if table.dtype.kind in "SU" or isinstance(table.flat[0], str):
        return "classification"
    numbers = as_rows(table, "y")
    if numbers.shape[1] > 1 or (numbers % 1).any():
        return "regression"
    distinct = len(np.unique(numbers))
    if distinct > _MOST_CLASSES:
        raise DataError(
            f"y holds {distinct} different whole numbers, which may be classes or amounts. "
            'Pass task="classification" or task="regression".'
        )
    return "classification"
