"""Checks on the data that a kernel is called with."""

from typing import Any

import numpy as np

from .errors import DataError


def as_rows(data: Any, name: str) -> np.ndarray:
    """The data as a finite float array of shape (rows, columns)."""
    if hasattr(data, "toarray"):
        data = data.toarray()
    if np.ma.is_masked(data):
        data = np.ma.filled(data.astype(float), np.nan)
    try:
        array = np.asarray(data)
        if np.iscomplexobj(array):
            raise TypeError("give real and imaginary parts a column each")
        rows = array.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise DataError(f"{name} must be a table of real numbers: {error}.") from None
    if rows.ndim != 2 or not rows.shape[1]:
        hint = f" Use {name}.reshape(-1, 1) for one column, or (1, -1) for one row."
        raise DataError(
            f"{name} must have the shape (rows, columns), but has {rows.shape}."
            + hint * (rows.ndim == 1)
        )
    if not np.isfinite(rows).all():
        row, column = np.argwhere(~np.isfinite(rows))[0]
        found = "NaN" if np.isnan(rows[row, column]) else "an infinite value"
        raise DataError(f"{name} must be finite, but has {found} in row {row}, column {column}.")
    return rows


def as_pair(X: Any, Y: Any) -> tuple[np.ndarray, np.ndarray | None]:
    """Both sets of rows. `Y` becomes None if it equals `X`, as in scikit-learn's ``k(X, X)``."""
    rows = as_rows(X, "X")
    if Y is None or Y is X:
        return rows, None
    others = as_rows(Y, "Y")
    if others.shape[1] != rows.shape[1]:
        raise DataError(f"X has {rows.shape[1]} column(s), but Y has {others.shape[1]}.")
    return rows, None if np.array_equal(rows, others) else others
