"""Checks on what an estimator is given."""

from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Real
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, validate_data

from ..errors import DataError, SettingsError
from ..kernels.inputs import as_rows


@contextmanager
def as_data_errors() -> Iterator[None]:
    """scikit-learn's complaints about data, in its own words, as our `DataError`."""
    try:
        yield
    except ValueError as error:
        raise DataError(str(error)) from None


def checked_rows(estimator: BaseEstimator, X: Any, reset: bool) -> np.ndarray:
    """`X` as finite floats. Its columns are recorded if `reset`, and else held to the record."""
    with as_data_errors():
        rows = validate_data(estimator, X, reset=reset, dtype=np.float64, ensure_all_finite=False)
    return as_rows(X if np.ma.is_masked(X) else rows, "X")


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
