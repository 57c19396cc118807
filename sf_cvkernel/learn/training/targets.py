"""Classes or real targets as the centred columns that a kernel is trained to match."""

from typing import Any

import numpy as np

from ...checks import as_data_errors, as_rows, one_of
from ...errors import DataError
from ..data.inputs import checked_labels
from ..data.training_set import TrainingSet

_TASKS = ("classification", "regression")

_MOST_CLASSES = 20
"""More distinct whole numbers than this could be counts as well as classes."""


def checked_length(y: Any, count: int) -> np.ndarray:
    """`y` as an array with an entry, or a row of them, for each of `count` rows."""
    with as_data_errors():
        given = np.asanyarray(y)
    if given.ndim not in (1, 2) or len(given) != count or not given.size:
        raise DataError(f"y needs an entry for each of {count} rows, but has shape {given.shape}.")
    return given


def checked_y(y: Any, count: int, task: str | None) -> np.ndarray:
    """Class numbers (n,), or real targets (n, outputs) at unit variance."""
    table = checked_length(y, count).reshape(count, -1)
    if task is None:
        task = _task(table)
    if one_of(task, "task", _TASKS) == "regression":
        return _unit_variance(as_rows(table, "y"))
    _, codes = checked_labels(table.squeeze(), count)
    return codes


def standardised(sample: TrainingSet) -> np.ndarray:
    """The targets T of the objectives: a centred column of unit variance a class or output."""
    return _unit_variance(sample.responses())


def _unit_variance(columns: np.ndarray) -> np.ndarray:
    columns = columns[:, np.ptp(columns, axis=0) > 0]
    if not columns.size:
        raise DataError("y is the same for every row, so there is nothing to learn.")
    columns = columns - columns.mean(axis=0)
    columns /= np.abs(columns).max(axis=0)  # So that no square overflows.
    return columns / columns.std(axis=0)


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
