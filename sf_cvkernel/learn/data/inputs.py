"""Checks on the rows, labels, targets and weights that an estimator is given."""

import math
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.preprocessing import LabelEncoder
from sklearn.utils import column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, validate_data

from ...checks import as_data_errors, as_rows, check_column_names
from ...errors import DataError
from ...limits import require_memory


def checked_rows(estimator: BaseEstimator, X: Any, reset: bool) -> np.ndarray:
    """`X` as finite floats, (n, columns).

    If `reset`, the estimator records the columns' number and names. If not, they must match.
    """
    X = dense(X)
    try:
        with as_data_errors():
            check_array(X, dtype=np.float64, ensure_all_finite=False, estimator=estimator)
    except (DataError, TypeError) as error:
        dtypes = X.dtypes.items() if isinstance(X, pd.DataFrame) else ()
        names = [name for name, dtype in dtypes if dtype.kind not in "biuf"]
        if names:
            if X.isna().any(axis=None):
                as_rows(X, "X")  # It names the row and column of the gap.
            raise DataError(
                f"These columns do not hold numbers: {names[:20]}. If they hold categories, give "
                f"them the dtype 'category' when fitting an estimator or a ColumnEncoder.\n{error}"
            ) from None
        raise
    # scikit-learn's own conversion would drop masks, and turn a missing time into a number.
    rows = as_rows(X, "X")
    check_columns(estimator, X, reset)
    return rows


def dense(X: Any) -> Any:
    """A sparse matrix as an array, and anything else as it is."""
    if not issparse(X):
        return X
    require_memory(8 * math.prod(X.shape), "X as a dense array", "Reduce its columns first.")
    return X.toarray()


def check_columns(estimator: Any, X: Any, reset: bool) -> None:
    """Record the columns' number, names and unit of time if `reset`, or else hold `X` to them.

    NumPy counts a time in its array's own unit, so the same day may be 1e3 or 1e9 times as much.
    """
    with as_data_errors():
        validate_data(estimator, X, reset=reset, skip_check_array=True)
    dtype = np.asarray(X).dtype
    time_type = str(dtype) if dtype.kind in "mM" else None
    if reset:
        estimator.column_names_ = column_names(X)
        estimator.time_type_ = time_type
    check_column_names(estimator.column_names_, X)
    if time_type and estimator.time_type_ not in (None, time_type):
        raise DataError(f"X holds {time_type}, but held {estimator.time_type_} in training.")


def share_columns(source: BaseEstimator, target: BaseEstimator) -> None:
    """Copy the record of the columns from the estimator or transformer that saw the table."""
    for name in ("feature_names_in_", "column_names_", "time_type_"):
        if getattr(source, name, None) is not None:
            setattr(target, name, getattr(source, name))


def column_names(X: Any) -> tuple[str | int, ...] | None:
    """A frame's column labels, if they are text or whole numbers."""
    names = tuple(getattr(X, "columns", ()))
    if names and all(isinstance(name, str | int) for name in names):
        return names
    return None


def checked_labels(y: Any, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and the place among them of each of `count` labels."""
    with as_data_errors():
        _check_entries(y, "y", count)
        labels = column_or_1d(y, warn=True)
    encoder = LabelEncoder()
    try:
        codes = encoder.fit_transform(labels)
        with as_data_errors():
            # Numbers held as objects, as a mixed table's column has them, are judged as numbers.
            check_classification_targets(np.array(encoder.classes_.tolist())[codes])
    except TypeError as error:
        raise DataError(f"y must have labels of one type, numbers or text. {error}") from None
    return encoder.classes_, codes


def checked_targets(y: Any, count: int, several: bool) -> np.ndarray:
    """Finite floats for `count` rows: one column, or if `several`, any number."""
    if y is None:
        raise DataError("Regression requires y to be passed, but the target y is None.")
    with as_data_errors():
        _check_entries(y, "y", count)
        targets = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
        if not several:
            targets = column_or_1d(targets, warn=True)
    return targets


def checked_weights(sample_weight: Any, count: int) -> np.ndarray:
    """One finite, non-negative weight for each of `count` rows."""
    if sample_weight is None:
        return np.ones(count)
    if isinstance(sample_weight, Real):
        sample_weight = np.full(count, sample_weight)
    with as_data_errors():
        _check_entries(sample_weight, "sample_weight", count)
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


def _check_entries(values: Any, name: str, count: int) -> None:
    """One entry for each row, and no gap, which conversion might read as a number."""
    gaps = np.asarray(pd.isna(np.asarray(values))) | np.ma.getmask(values)
    if gaps.ndim and len(gaps) != count:
        raise DataError(f"X has {count} rows, but {name} has {len(gaps)}.")
    if gaps.ndim and gaps.any():
        raise DataError(f"{name} is missing (NaN) in row {np.argwhere(gaps)[0, 0]}.")
