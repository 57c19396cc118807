"""Columns as angles: within [-π/2, π/2], so that no difference exceeds half a period."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from ..errors import SettingsError, suggest
from .inputs import checked_rows, checked_weights

METHODS = ("range", "standard", "robust", "common")

_EDGE = np.pi / 2
_HEADROOM = 2.0
"""Except for "range", new values may lie this many times as far out as any in training."""


class ColumnScaler(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Map columns into [-π/2, π/2], and clip new values so that none wraps round the period.

    A column that is constant in training becomes 0, whatever it holds later.

    Parameters
    ----------
    method
        "range" stretches each column over the whole interval. The others leave room for new
        values beyond the training range: "standard" gives the columns equal variance, "common"
        keeps their proportions, and "robust" equalises their interquartile ranges and draws
        long tails in with arcsinh.

    Attributes
    ----------
    center_, spread_ : (columns,)
    gain_ : float
        The output is ``gain_ * z``, clipped, with z = (x - center_) / spread_, or its arcsinh
        for "robust". A constant column has an infinite spread.

    Examples
    --------
    >>> scaler = ColumnScaler().fit([[0.0, 7.0], [10.0, 7.0]])
    >>> scaler.transform([[2.5, 7.0], [1000.0, 8.0]]).round(3)
    array([[-0.785,  0.   ],
           [ 1.571,  0.   ]])
    """

    def __init__(self, method: str = "range") -> None:
        self.method = method

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Measure the columns. Rows of zero weight do not count."""
        if self.method not in METHODS:
            raise SettingsError(
                f"There is no scaling {self.method!r}. {suggest(str(self.method), METHODS)}"
            )
        rows = checked_rows(self, X, reset=True)
        weights = checked_weights(sample_weight, len(rows))
        rows, weights = rows[weights > 0], weights[weights > 0]

        # In halves, and then in units of the range, so that no magnitude overflows.
        low, high = rows.min(axis=0) / 2, rows.max(axis=0) / 2
        middle, radius = low + high, high - low
        varies = radius > 4 * np.spacing(np.abs(middle))
        radius[~varies] = np.inf
        center, spread = _STATISTICS[self.method]((rows - middle) / radius, weights)
        self.center_ = middle + center * np.where(varies, radius, 0)
        self.spread_ = np.where(varies, spread, 1) * radius
        if self.method == "common":
            self.spread_[varies] = self.spread_[varies].max(initial=0)

        self.gain_ = _EDGE
        if self.method != "range":
            farthest = np.abs(self._deviations(2 * np.array([low, high]))).max()
            self.gain_ /= _HEADROOM * float(farthest or 1)
        return self

    def transform(self, X: Any) -> np.ndarray:
        """The angles, of the same shape as `X`."""
        check_is_fitted(self)
        return self.angles(checked_rows(self, X, reset=False))

    def angles(self, rows: np.ndarray) -> np.ndarray:
        """`transform` for a float array that has been checked already."""
        with np.errstate(over="ignore"):
            return np.clip(self.gain_ * self._deviations(rows), -_EDGE, _EDGE)

    def _deviations(self, rows: np.ndarray) -> np.ndarray:
        deviations = (rows / 2 - self.center_ / 2) / self.spread_ * 2
        return np.arcsinh(deviations) if self.method == "robust" else deviations


def moments(columns: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's weighted mean and standard deviation."""
    shares = weights / weights.sum()
    mean = shares @ columns
    return mean, np.sqrt(shares @ (columns - mean) ** 2)


def _quartiles(columns: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The median, and the interquartile range or, where that is 0, the whole range."""
    quartiles = np.empty((3, columns.shape[1]))
    for found, column in zip(quartiles.T, columns.T, strict=True):
        order = np.argsort(column)
        mass = np.cumsum(weights[order])
        found[:] = column[order[np.searchsorted(mass, mass[-1] * np.array([0.25, 0.5, 0.75]))]]
    lower, median, upper = quartiles
    return median, np.where(upper > lower, upper - lower, 2.0)


_STATISTICS = {
    "range": lambda columns, weights: (0.0, 1.0),
    "standard": moments,
    "robust": _quartiles,
    "common": moments,
}
