"""Checks on what an estimator is given."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Real
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.utils import assert_all_finite, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, validate_data

from ...checks import as_rows
from ...errors import DataError, SettingsError
from ...limits import require_memory


@contextmanager
def as_data_errors() -> Iterator[None]:
    """scikit-learn's complaints about data, in its own words, as our `DataError`."""
    try:
        yield
    except ValueError as error:
        raise DataError(str(error)) from None


def checked_rows(estimator: BaseEstimator, X: Any, reset: bool) -> np.ndarray:
    """`X` as finite floats. Its columns are recorded if `reset`, and else held to the record."""
    if issparse(X):
        require_memory(8 * math.prod(X.shape), "X as a dense array", "Reduce its columns first.")
        X = X.toarray()
    try:
        rows = validate_data(estimator, X, reset=reset, dtype=np.float64, ensure_all_finite=False)
    except (ValueError, TypeError) as error:
        kinds = X.dtypes.items() if hasattr(X, "iloc") and X.ndim == 2 else ()
        if text := [name for name, kind in kinds if kind.kind not in "biuf"]:
            raise DataError(f"{error}\nThese columns do not hold numbers: {text[:20]}.") from None
        if isinstance(error, ValueError):
            raise DataError(str(error)) from None
        raise
    return as_rows(X if np.ma.is_masked(X) else rows, "X")


def checked_labels(y: Any, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and the place among them of each of `count` labels."""
    _refuse_gaps(y)
    with as_data_errors():
        labels = column_or_1d(y, warn=True)
        assert_all_finite(labels, input_name="y")
    _check_length(labels, count)
    try:
        classes, codes = np.unique(labels, return_inverse=True)
    except TypeError:
        kinds = sorted({type(label).__name__ for label in labels})
        raise DataError(f"y must have labels of one type, but has {', '.join(kinds)}.") from None
    with as_data_errors():
        # Numbers held as objects, as a mixed table's column has them, are judged as numbers.
        check_classification_targets(np.array(classes.tolist())[codes])
    return classes, codes


def checked_targets(y: Any, count: int, several: bool) -> np.ndarray:
    """Finite floats for `count` rows: one column, or if `several`, any number."""
    if y is None:
        raise DataError("Regression requires y to be passed, but the target y is None.")
    _refuse_gaps(y)
    with as_data_errors():
        targets = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
        if not several:
            targets = column_or_1d(targets, warn=True)
    _check_length(targets, count)
    return targets


def _refuse_gaps(y: Any) -> None:
    """pandas's missing values and NumPy's masks, which conversion would trip over or drop."""
    gaps = np.asarray(y.isna() if hasattr(y, "isna") else np.ma.getmask(y))
    if gaps.ndim and gaps.any():
        raise DataError(f"y is missing (NaN) in row {np.argwhere(gaps)[0, 0]}.")


def _check_length(y: np.ndarray, count: int) -> None:
    if len(y) != count:
        raise DataError(f"X has {count} rows, but y has {len(y)}.")


def checked_weights(sample_weight: Any, count: int) -> np.ndarray:
    """One finite, non-negative weight for each of `count` rows."""
    if sample_weight is None or isinstance(sample_weight, Real):
        sample_weight = np.full(count, 1 if sample_weight is None else sample_weight)
    with as_data_errors():
        weights = check_array(
            sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight"
        )
    if weights.shape != (count,):
        raise DataError(f"sample_weight must have the shape ({count},), but has {weights.shape}.")
    if weights.min() < 0:
        raise DataError(f"sample_weight is negative for row {weights.argmin()}.")
    if not weights.any():
        raise DataError("sample_weight is zero for every row.")
    return weights


def check_positive(name: str, value: Any, or_zero: bool = False) -> None:
    """Refuse a setting that is neither None nor a positive number."""
    if value is None or (isinstance(value, Real) and (0 < float(value) < np.inf)):
        return
    if not (or_zero and isinstance(value, Real) and value == 0):
        least = "at least" if or_zero else "above"
        raise SettingsError(f"{name} must be None or a finite number {least} 0, but is {value!r}.")
