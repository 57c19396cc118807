"""Columns as angles: within [-π/2, π/2], so that no difference exceeds half a period."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ...checks import one_of
from ...errors import DataError, SettingsError
from .inputs import checked_rows, checked_weights

METHODS = ("standard", "robust", "common", "range")
HALF_PERIOD = (-np.pi / 2, np.pi / 2)

_HEADROOM = 2.0
"""Except for "range", new values may lie this many times as far out as any in training."""


class ColumnScaler(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Map columns into [-π/2, π/2], and clip new values so that none wraps round the period.

    A column that is constant in training goes to the middle, whatever it holds later.

    Parameters
    ----------
    method
        "range" stretches each column over the whole interval. The others leave room for new
        values beyond the training range: "standard" gives the columns equal variance, "common"
        keeps their proportions, and "robust" equalises their interquartile ranges and draws
        long tails in with arcsinh.
    interval
        The least and greatest output, if not ±π/2.

    Attributes
    ----------
    center_, spread_ : (columns,)
    gain_ : float
        With z = (x - center_) / spread_, or its arcsinh for "robust", the output is ``gain_ * z``
        from the middle of the interval, clipped. A constant column has an infinite spread.
    mixing_ : (columns, columns) or None
        Set by `train_kernel`. The outputs are multiplied by it from the right, and clipped again.

    Examples
    --------
    >>> scaler = ColumnScaler().fit([[0.0, 7.0], [10.0, 7.0]])
    >>> scaler.transform([[2.5, 7.0], [1000.0, 8.0]]).round(3)
    array([[-0.785,  0.   ],
           [ 1.571,  0.   ]])
    """

    n_features_in_: int
    column_names_: tuple[str | int, ...] | None
    time_type_: str | None

    def __init__(self, method: str = "range", interval: tuple[float, float] = HALF_PERIOD) -> None:
        self.method = method
        self.interval = interval

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Measure the columns. Rows of zero weight do not count."""
        one_of(self.method, "scaling", METHODS)
        if np.shape(self.interval) != (2,) or not 0 < np.diff(self.interval)[0] < np.inf:
            raise SettingsError(f"interval must be (low, high), but is {self.interval!r}.")
        rows = checked_rows(self, X, reset=True)
        weights = checked_weights(sample_weight, len(rows))
        if not weights.all():
            rows, weights = rows[weights > 0], weights[weights > 0]

        # In halves, and then in units of the range, so that no magnitude overflows.
        low, high = rows.min(axis=0) / 2, rows.max(axis=0) / 2
        middle, radius = low + high, high - low
        varies = radius > 4 * np.spacing(np.abs(middle))
        radius[~varies] = np.inf
        center, spread = self._location_and_spread((rows - middle) / radius, weights)
        self.center_ = middle + center * np.where(varies, radius, 0)
        self.spread_ = np.where(varies, spread, 1) * radius
        if self.method == "common":
            self.spread_[varies] = self.spread_[varies].max(initial=0)

        self.mixing_: np.ndarray | None = None
        self.gain_ = float(np.ptp(self.interval)) / 2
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
        angles = self.unmixed_angles(rows)
        if self.mixing_ is None:
            return angles
        # Not BLAS, whose rounding depends on the other rows: a sampled kernel's seeds would too.
        return np.clip(
            np.einsum("ij,jk", np.ascontiguousarray(angles), self.mixing_), *self.interval
        )

    def unmixed_angles(self, rows: np.ndarray) -> np.ndarray:
        """Each column scaled and clipped on its own."""
        return np.clip(self._unclipped(rows), *self.interval)

    def contains(self, angles: np.ndarray) -> np.ndarray:
        """Which entries clipping leaves as they are."""
        low, high = self.interval
        return (low <= angles) & (angles <= high)

    def pull_back(self, rows: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        """The slopes by `rows`, from the slopes by their `angles`. A clipped value has none."""
        if self.mixing_ is not None:
            is_inside = self.contains(self.unmixed_angles(rows) @ self.mixing_)
            slopes = (slopes * is_inside) @ self.mixing_.T
        slopes = slopes * self.contains(self._unclipped(rows)) * self.gain_ / self.spread_
        if self.method == "robust":
            return slopes / np.cosh(self._deviations(rows))
        return slopes

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _unclipped(self, rows: np.ndarray) -> np.ndarray:
        trained, found = self.n_features_in_, rows.shape[1]
        if found != trained:
            raise DataError(f"The scaling was trained on {trained} column(s), but X has {found}.")
        low, high = self.interval
        with np.errstate(over="ignore"):
            return self.gain_ * self._deviations(rows) + (low + high) / 2

    def _location_and_spread(self, columns: np.ndarray, weights: np.ndarray) -> tuple[Any, Any]:
        """Of columns that span [-1, 1]."""
        if self.method == "range":
            return 0.0, 1.0
        if self.method == "robust":
            lower, median, upper = quartiles(columns, weights)
            return median, np.where(upper > lower, upper - lower, 2.0)
        return moments(columns, weights)

    def _deviations(self, rows: np.ndarray) -> np.ndarray:
        """z, or its arcsinh. The halves keep a difference of two huge values finite."""
        deviations = (rows / 2 - self.center_ / 2) / self.spread_ * 2
        if self.method == "robust":
            return np.arcsinh(deviations)
        return deviations


def scaled(scaler: ColumnScaler | None, rows: np.ndarray) -> np.ndarray:
    """Checked rows as the kernel is to see them."""
    if scaler is None:
        return rows
    return scaler.angles(rows)


def moments(columns: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's weighted mean and standard deviation."""
    shares = weights / weights.sum()
    mean = shares @ columns
    return mean, np.sqrt(shares @ (columns - mean) ** 2)


def quartiles(columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each column's weighted lower quartile, median and upper quartile, (3, columns)."""
    found = np.empty((3, columns.shape[1]))
    for place, column in enumerate(columns.T):
        order = np.argsort(column)
        mass = np.cumsum(weights[order])
        ranks = np.searchsorted(mass, mass[-1] * np.array([0.25, 0.5, 0.75]))
        found[:, place] = column[order[ranks]]
    return found
