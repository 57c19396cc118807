"""Checks on the data and the arguments that users pass."""

import math
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from numbers import Integral, Real
from typing import Any

import numpy as np

from .errors import DataError, SettingsError, suggest
from .limits import require_memory


def whole_number(value: Any, name: str, least: int = 1, most: float = math.inf) -> int:
    """The argument as an integer from `least` to `most`. 1e4 counts as one, and True does not."""
    if not (_is_real(value) and least <= value <= most and value % 1 == 0):
        span = f"from {least}"
        if most < math.inf:
            span += f" to {most:g}"
        raise SettingsError(f"{name} must be a whole number {span}, but is {value!r}.")
    return int(value)


def positive_number(value: Any, name: str, most: float = math.inf) -> float:
    """The argument as a finite number above 0, and up to `most`."""
    if not (_is_real(value) and 0 < value <= most):
        span = "a finite, positive number"
        if most < math.inf:
            span = f"in (0, {most:g}]"
        raise SettingsError(f"{name} must be {span}, but is {value!r}.")
    return float(value)


def true_or_false(value: Any, name: str) -> bool:
    """The argument, unless it is something else that merely counts as true or false."""
    if not (isinstance(value, Integral | np.bool_) and value in (0, 1)):
        raise SettingsError(f"{name} must be True or False, but is {value!r}.")
    return bool(value)


def one_of(value: Any, name: str, known: Collection[str]) -> str:
    """The argument, if it is one of the `known` words."""
    if not (isinstance(value, str) and value in known):
        raise SettingsError(f"There is no {name} {value!r}. {suggest(str(value), known)}")
    return value


@contextmanager
def as_data_errors() -> Iterator[None]:
    """scikit-learn's complaints about data, in its own words, as our `DataError`."""
    try:
        yield
    except ValueError as error:
        raise DataError(str(error)) from None


def _is_real(value: Any) -> bool:
    is_number: bool = isinstance(value, Real) and not isinstance(value, bool)
    return is_number and abs(value) < math.inf


def as_rows(data: Any, name: str) -> np.ndarray:
    """The data as a finite float array of shape (rows, columns)."""
    if hasattr(data, "toarray"):
        data = data.toarray()
    if np.ma.is_masked(data):
        data = np.ma.filled(data.astype(float), np.nan)
    try:
        rows = _as_floats(np.asarray(data))
    except (TypeError, ValueError) as error:
        raise DataError(f"{name} must be a table of real numbers: {error}.") from None
    if rows.ndim != 2 or not rows.shape[1]:
        problem = f"{name} must have the shape (rows, columns), but has {rows.shape}."
        if rows.ndim == 1:
            problem += f" Use {name}.reshape(-1, 1) for one column, or (1, -1) for one row."
        raise DataError(problem)
    if not np.isfinite(rows).all():
        row, column = np.argwhere(~np.isfinite(rows))[0]
        found = "an infinite value"
        if np.isnan(rows[row, column]):
            found = "NaT, NA or NaN"
        raise DataError(f"{name} must be finite, but has {found} in row {row}, column {column}.")
    return rows


def _as_floats(array: np.ndarray) -> np.ndarray:
    """Every kind of gap becomes NaN. NumPy alone would turn a missing time into -9e18."""
    if array.dtype.kind == "c":
        raise TypeError("give real and imaginary parts a column each")
    if array.dtype.kind not in "mMO":
        return array.astype(np.float64, copy=False)
    import pandas

    is_missing = np.asarray(pandas.isna(array))
    if is_missing.any():  # Report the gap, whatever else is wrong with its column.
        return np.where(is_missing, np.nan, 0.0)
    return array.astype(np.float64)


def as_pair(X: Any, Y: Any) -> tuple[np.ndarray, np.ndarray | None]:
    """Both sets of rows. `Y` becomes None if it equals `X`, as in scikit-learn's ``k(X, X)``."""
    rows = as_rows(X, "X")
    if Y is None or Y is X:
        return rows, None
    others = as_rows(Y, "Y")
    if others.shape[1] != rows.shape[1]:
        raise DataError(f"X has {rows.shape[1]} column(s), but Y has {others.shape[1]}.")
    if np.array_equal(rows, others):
        return rows, None
    return rows, others


def check_column_names(known: tuple[Any, ...] | None, table: Any) -> None:
    """Refuse a data frame whose columns are not the `known` ones, in their order.

    Labels that are not text, such as pandas' 0, 1, 2, count only when they are reordered.
    """
    if known is None or not hasattr(table, "columns"):
        return
    found = tuple(table.columns)
    are_text = all(isinstance(name, str) for name in (*known, *found))
    if found != known and (are_text or set(found) == set(known)):
        raise DataError(
            f"The columns must be those seen in training, in the same order: {list(known[:20])}. "
            f"But they are {list(found[:20])}."
        )


def as_gram(matrix: Any, name: str = "The Gram matrix") -> np.ndarray:
    """A finite, square matrix that is as symmetric as one computed in single precision would be."""
    gram = as_rows(matrix, name)
    if gram.shape[0] != gram.shape[1]:
        raise DataError(f"{name} must be square, as kernel(X) is, but has the shape {gram.shape}.")
    require_memory(2 * gram.nbytes, "Checking the Gram matrix", "Use fewer rows.")
    i, j = np.unravel_index(np.argmax(gram - gram.T), gram.shape)
    if gram[i, j] - gram[j, i] > 1e-5 * np.abs(gram).max():
        raise DataError(
            f"{name} must be symmetric, but has {gram[i, j]:.6g} at ({i}, {j}) and "
            f"{gram[j, i]:.6g} at ({j}, {i}). If both were measured, pass (K + K.T) / 2."
        )
    return gram
