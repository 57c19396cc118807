"""One Gaussian mode from homodyne samples: its mean, covariance and vacuum probability.

The quadrature at angle φ is q cos φ + p sin φ, in units where the vacuum's variance is 1.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from scipy.stats import kurtosis, normaltest, skew

from ..errors import DataError
from ..states.lanes import compiled

ANGLES = (0.0, math.pi / 4, math.pi / 2)
"""The three angles that the homodyne readout measures."""

LARGEST_ANGLE = 2 * math.pi + 0.01
"""Anything beyond is taken to be in degrees, and refused."""

_FEWEST_SAMPLES = 10
_FEWEST_TO_TEST = 100
_FALSE_ALARM = 1e-10
_HARMLESS_SHAPE = 0.15
"""Skewness and excess kurtosis up to this pass, however significant: no detector is perfect."""


@dataclass(frozen=True, eq=False)
class Tomogram:
    """A Gaussian state as estimated, with ħ = 2.

    Attributes
    ----------
    mean : (2,)
    covariance : (2, 2)
    vacuum_probability, standard_error
        The estimate is not clipped, so that it stays unbiased: near the vacuum it may exceed 1.
    """

    mean: np.ndarray
    covariance: np.ndarray
    vacuum_probability: float
    standard_error: float


def tomography(samples: Mapping[float, Any], hbar: float | None = None) -> Tomogram:
    """Estimate a Gaussian state from homodyne samples at three or more angles, in radians.

    The samples' vacuum variance is `hbar`/2. By default that is 1, unless ``sf.hbar`` was set.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> thermal = {angle: rng.normal(0, 3**0.5, 100_000) for angle in ANGLES}
    >>> state = tomography(thermal)
    >>> round(state.vacuum_probability, 2), round(state.standard_error, 4)
    (0.5, 0.0012)
    """
    if hbar is None:  # Nobody has set sf.hbar unless Strawberry Fields is imported.
        hbar = getattr(sys.modules.get("strawberryfields"), "hbar", 2.0)
    if not (isinstance(hbar, Real) and 0 < float(hbar) < math.inf):
        raise DataError(f"hbar must be a positive number, but is {hbar!r}.")
    if not all(isinstance(angle, Real) and math.isfinite(angle) for angle in samples):
        raise DataError(f"The keys must be angles in radians, but are {list(samples)[:5]}.")
    if any(abs(angle) > LARGEST_ANGLE for angle in samples):
        raise DataError(f"The angles must be in radians, but one is {max(samples, key=abs):g}.")
    require_three_angles(list(samples), "The samples")
    columns = [
        gaussian_samples(values, f"The angle {angle:.4g}") * math.sqrt(2 / float(hbar))
        for angle, values in samples.items()
    ]
    moments = np.array([(len(column), column.mean(), column.var(ddof=1)) for column in columns])
    return fit(list(samples), *moments.T)


def require_three_angles(angles: Sequence[float], subject: str) -> None:
    """Refuse angles that leave the covariance open. Angles π apart measure the same variance."""
    if len(angles) < 3 or np.linalg.matrix_rank(_variance_design(angles), tol=1e-3) < 3:
        missing = [a for a in ANGLES if all(abs(math.sin(a - given)) > 1e-3 for given in angles)]
        raise DataError(
            f"{subject} must cover three different homodyne angles. "
            f"Missing: {', '.join(f'{a:.4g} ({math.degrees(a):.0f}°)' for a in missing)}."
        )


def gaussian_samples(values: Any, subject: str) -> np.ndarray:
    """The samples as a vector, unless they are too few or plainly not Gaussian."""
    samples = np.squeeze(values)
    if samples.dtype.kind not in "fiu" or samples.ndim > 1 or not np.isfinite(samples).all():
        raise DataError(f"{subject} needs one column of finite real samples.")
    if samples.size < _FEWEST_SAMPLES:
        raise DataError(f"{subject} has too few samples: {samples.size} of {_FEWEST_SAMPLES}.")
    if samples.min() == samples.max():
        raise DataError(f"{subject} has samples that never vary, as no quadrature does.")
    samples = samples.astype(float)
    if len(samples) >= _FEWEST_TO_TEST:
        shape = skew(samples), kurtosis(samples)
        if np.abs(shape).max() > _HARMLESS_SHAPE and normaltest(samples).pvalue < _FALSE_ALARM:
            raise DataError(
                f"{subject} has samples that are not Gaussian (skewness {shape[0]:.2f}, excess "
                f"kurtosis {shape[1]:.2f}), so their mean and variance do not give the vacuum "
                "probability. Look for glitches or clipping. If the state is not Gaussian, "
                "count its photons instead."
            )
    return samples


def fit(
    angles: Sequence[float], shots: np.ndarray, means: np.ndarray, variances: np.ndarray
) -> Tomogram:
    """The state that best explains each angle's sample mean and variance."""
    q, p = _least_squares(_mean_design(angles), means, np.sqrt(variances / shots))
    spreads = variances * np.sqrt(2 / (shots - 1))
    vq, vp, vqp = _least_squares(_variance_design(angles), variances, spreads)
    if min(vq, vp) <= 0:
        raise DataError("The variances at these angles fit no state. Are the angles in radians?")
    state = q, p, vq, vp, possible_covariance(vq, vp, vqp)
    probability = vacuum_overlap(*state)
    error = probability * math.sqrt(relative_variance(state, angles, shots, variances))
    return Tomogram(
        np.array([q, p]), np.array([[vq, state[4]], [state[4], vp]]), probability, error
    )


@compiled
def possible_covariance(vq: float, vp: float, vqp: float) -> float:
    """Vqp, brought within what any two random numbers allow. Noise in a large Vp can exceed it."""
    bound = math.sqrt(vq * vp)
    return min(max(vqp, -bound), bound)


@compiled
def vacuum_overlap(q: float, p: float, vq: float, vp: float, vqp: float) -> float:
    """2 exp(-μᵀS⁻¹μ/2) / √det S, with S = V + 1."""
    determinant = (vq + 1) * (vp + 1) - vqp * vqp
    distance = ((vp + 1) * q * q - 2 * vqp * q * p + (vq + 1) * p * p) / determinant
    return 2 * math.exp(-distance / 2) / math.sqrt(determinant)


def relative_variance(state: Any, angles: Sequence[float], shots: Any, variances: Any) -> Any:
    """The mean squared error of log `vacuum_overlap`, for one state or arrays of them.

    `shots` and `variances` have an entry for each angle. To first order the error follows from
    the gradient. Vqp enters squared, and that term matters too once Vp² nears the shots.
    """
    q, p, vq, vp, vqp = state
    determinant = (vq + 1) * (vp + 1) - vqp**2
    sq, sp, sqp = (vp + 1) / determinant, (vq + 1) / determinant, -vqp / determinant
    u, v = sq * q + sqp * p, sqp * q + sp * p
    by_variances = [(u * u - sq) / 2, (v * v - sp) / 2, u * v - sqp]
    mean_weights = [n / variance for n, variance in zip(shots, variances, strict=True)]
    weights = [(n - 1) / (2 * variance**2) for n, variance in zip(shots, variances, strict=True)]
    design = _variance_design(angles)
    squared = np.minimum(3**0.5 * _fit_variance(design, weights, [0, 0, 1]), vq * vp)
    return (
        _fit_variance(_mean_design(angles), mean_weights, [u, v])
        + _fit_variance(design, weights, by_variances)
        + (squared / (2 * determinant)) ** 2
    )


def _mean_design(angles: Sequence[float]) -> np.ndarray:
    """Rounded, so that a right angle lets none of a huge Vp into Vq."""
    return np.stack([np.cos(angles), np.sin(angles)], axis=1).round(15)


def _variance_design(angles: Sequence[float]) -> np.ndarray:
    cosine, sine = _mean_design(angles).T
    return np.stack([cosine**2, sine**2, 2 * cosine * sine], axis=1)


def _least_squares(design: np.ndarray, values: np.ndarray, errors: np.ndarray) -> np.ndarray:
    weighted = design / errors[:, None]
    scales = np.linalg.norm(weighted, axis=0)
    return np.linalg.lstsq(weighted / scales, values / errors, rcond=None)[0] / scales


def _fit_variance(design: np.ndarray, weights: list[Any], gradient: list[Any]) -> Any:
    """gᵀ(AᵀWA)⁻¹g, the variance of g · fit, by elimination on whole arrays of fits at once."""
    rows = [
        [*(sum(w * k for w, k in zip(weights, a * b, strict=True) if k) for b in design.T), g]
        for a, g in zip(design.T, gradient, strict=True)
    ]
    total = 0.0
    for index, pivot in enumerate(rows):
        total = total + pivot[-1] ** 2 / pivot[index]
        for later in range(index + 1, len(rows)):
            factor = pivot[later] / pivot[index]
            rows[later] = [a - factor * b for a, b in zip(rows[later], pivot, strict=True)]
    return total
