"""What one stage of training may change, as a vector p that is 0 where the stage starts.

The units make each entry of p about as plausible at 1 as any other. That suits the optimiser,
and makes shrinking towards the start one rule for every stage: a penalty of |p|²/2.
"""

from abc import ABC, abstractmethod
from copy import copy
from dataclasses import replace

import numpy as np

from ...kernels.gradients import Slopes
from .iterate import Iterate, opening_factor

_PARAMETER_UNIT = 0.5
_LOG_SCALE_UNIT = 0.5**0.5
_OPEN = (-8.0, 8.0)
"""Bounds that only keep a line search's trial points finite."""


class Coordinates(ABC):
    """A family of iterates round `start`.

    Attributes
    ----------
    bounds : (entries of p, 2)
    """

    start: Iterate
    bounds: np.ndarray

    @abstractmethod
    def iterate(self, point: np.ndarray) -> Iterate:
        """The iterate at p."""

    @abstractmethod
    def gradient(self, point: np.ndarray, slopes: Slopes) -> np.ndarray:
        """The slope by p, from the slopes by that iterate's `theta` and by its scaled rows."""

    def _scale_slopes(self, theta: np.ndarray, slopes: Slopes) -> np.ndarray:
        """The slopes by the column scales in `theta`. One that its bounds have clipped has none."""
        low, high = self.start.bounds.T
        return np.where((low <= theta) & (theta <= high), slopes.theta, 0.0)[self.start.is_scale]


class Theta(Coordinates):
    """A circuit's parameter k is θₖ + pₖ/2, and a column's scale has a factor exp(p₀ + pₖ/√2).

    Only the `free` entries of `theta` have a pₖ other than 0.
    """

    def __init__(self, start: Iterate, free: np.ndarray | bool = True) -> None:
        self.start = start
        room = (start.bounds - start.theta[:, None]) / _PARAMETER_UNIT
        room[start.is_scale] = _OPEN
        self.bounds = np.vstack([_OPEN, np.where(free, room.T, 0).T])

    def _theta(self, point: np.ndarray) -> np.ndarray:
        theta, is_scale = self.start.theta.copy(), self.start.is_scale
        theta[is_scale] *= np.exp(point[0] + _LOG_SCALE_UNIT * point[1:][is_scale])
        theta[~is_scale] += _PARAMETER_UNIT * point[1:][~is_scale]
        return theta

    def iterate(self, point: np.ndarray) -> Iterate:
        return self.start.with_theta(self._theta(point))

    def gradient(self, point: np.ndarray, slopes: Slopes) -> np.ndarray:
        theta, is_scale = self._theta(point), self.start.is_scale
        by_logarithms = theta[is_scale] * self._scale_slopes(theta, slopes)
        gradient = _PARAMETER_UNIT * slopes.theta
        gradient[is_scale] = _LOG_SCALE_UNIT * by_logarithms
        return np.append(by_logarithms.sum(), gradient)


class Mixing(Coordinates):
    """The circuit sees (angles) A, with A = exp(p₀) A₀ + wP/√columns for a square matrix P.

    A₀ is the start's map, and w the scale at which typical rows overlap by a half. As exp(p₀)
    falls, A comes to hold only the few directions that P has paid for.

    P also fits some noise, which shows as weak directions. With `focused`, A is multiplied from
    the left by √(A₀A₀ᵀ)/‖A₀‖, which damps those and leaves the strong ones as free as before.

    A is kept as M diag(s): the scaler's mixing M, which leaves each column its variance so that
    it stays within the interval, and the column scales s, which keep their bounds.
    """

    def __init__(self, start: Iterate, rows: np.ndarray, focused: bool = False) -> None:
        assert start.scaler is not None
        self.start, self._scaler = start, start.scaler
        self._angles = start.scaler.unmixed_angles(rows)
        columns = rows.shape[1]
        self.bounds = np.tile(_OPEN, (1 + columns**2, 1))

        scales = start.theta[start.is_scale]
        self._first_map = np.diag(scales)
        if start.scaler.mixing_ is not None:
            self._first_map = start.scaler.mixing_ * scales
        self._focus = np.eye(columns)
        if focused and scales.any():
            directions, strengths, _ = np.linalg.svd(self._first_map)
            self._focus = directions * (strengths / strengths[0]) @ directions.T
            self.bounds[0, 1] = 0  # A₀ has been fitted to these rows, so it must not grow for free.
        factor = opening_factor(start, start.is_scale, rows) or 1.0
        self._unit = factor * np.linalg.norm(scales) / columns

        covariance = np.atleast_2d(np.cov(self._angles, rowvar=False))
        # A little is added so that a constant column, too, has a variance to divide by.
        self._covariance = covariance + np.eye(columns) * 1e-6 * (covariance.max() or 1.0)

    def _factors(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """M and s."""
        whole = np.exp(point[0]) * self._first_map
        whole = self._focus @ (whole + self._unit * point[1:].reshape(whole.shape))
        variances = (whole * (self._covariance @ whole)).sum(axis=0)
        scales = np.sqrt(variances / self._covariance.diagonal())
        mixing = np.divide(whole, scales, out=np.eye(len(whole)), where=scales > 0)
        return mixing, scales

    def _theta(self, scales: np.ndarray) -> np.ndarray:
        theta = self.start.theta.copy()
        theta[self.start.is_scale] = scales
        return theta

    def iterate(self, point: np.ndarray) -> Iterate:
        scaler = copy(self._scaler)
        scaler.mixing_, scales = self._factors(point)
        return replace(self.start.with_theta(self._theta(scales)), scaler=scaler)

    def gradient(self, point: np.ndarray, slopes: Slopes) -> np.ndarray:
        mixing, scales = self._factors(point)
        is_inside = self._scaler.contains(self._angles @ mixing)
        by_mixing = self._angles.T @ (slopes.X * is_inside)
        by_scales = self._scale_slopes(self._theta(scales), slopes)

        # M = A/s, and column k of A moves sₖ along (covariance M)ₖ / variance of k.
        by_map = by_mixing / np.where(scales > 0, scales, np.inf)
        by_scales -= (by_map * mixing).sum(axis=0)
        by_map += self._covariance @ mixing * (by_scales / self._covariance.diagonal())
        by_map = self._focus @ by_map
        by_width = np.exp(point[0]) * np.vdot(by_map, self._first_map)
        return np.append(by_width, self._unit * by_map)
