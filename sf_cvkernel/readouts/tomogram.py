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

from ..compiling import compiled
from ..errors import DataError

ANGLES = (0.0, math.pi / 4, math.pi / 2)
"""The three angles of Anai et al. See `middle_slope` for states more squeezed than theirs."""

LARGEST_ANGLE = 2 * math.pi + 0.01
"""Anything beyond is taken to be in degrees, and refused."""

_MOST_ELONGATED = 40.0
"""(Vp + 1)/(Vq + 1) for 16 dB of pure squeezing, the most that Anai et al. measure."""

_FEWEST_SAMPLES = 10
_FEWEST_TO_TEST = 100
_FALSE_ALARM = 1e-10
_HARMLESS_SHAPE = 0.15
"""Skewness and excess kurtosis up to this pass, however significant: no detector is perfect."""

Design = list[tuple[Any, ...]]
"""For each angle, how much each unknown adds to what is measured there."""


@dataclass(frozen=True, eq=False)
class Tomogram:
    """A Gaussian state as estimated, with ħ = 2.

    Attributes
    ----------
    mean : (2,)
    covariance : (2, 2)
    vacuum_probability, standard_error
        The estimate is not clipped, since that would bias it: near the vacuum it may exceed 1.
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
    if len(angles) < 3 or np.linalg.matrix_rank(np.array(_variance_design(angles)), 1e-3) < 3:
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
def middle_slope(vq: Any, vp: Any) -> Any:
    """tan φ of the angle to measure between q and p, for one state or arrays of them.

    At π/4 the error of Vqp grows as Vp, and its square biases the vacuum probability upward.
    So for a long, thin state the angle moves towards q, until the bias is that of a wider one.
    """
    return np.sqrt(np.minimum(1.0, _MOST_ELONGATED * (vq + 1) / (vp + 1)))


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


def relative_variance(state: Any, angles: Sequence[Any], shots: Any, variances: Any) -> Any:
    """The mean squared error of log `vacuum_overlap`, for one state or arrays of them.

    `shots` and `variances` have an entry for each angle. To first order the error follows from
    the gradient. Vqp enters squared, and that term matters too once Vp nears the shots.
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


def _mean_design(angles: Sequence[Any]) -> Design:
    """Rounded, so that a right angle lets none of a huge Vp into Vq."""
    return [(np.cos(angle).round(15), np.sin(angle).round(15)) for angle in angles]


def _variance_design(angles: Sequence[Any]) -> Design:
    return [(cosine**2, sine**2, 2 * cosine * sine) for cosine, sine in _mean_design(angles)]


def _least_squares(design: Design, values: np.ndarray, errors: np.ndarray) -> np.ndarray:
    weighted = np.array(design) / errors[:, None]
    scales = np.linalg.norm(weighted, axis=0)
    return np.linalg.lstsq(weighted / scales, values / errors, rcond=None)[0] / scales


def _fit_variance(design: Design, weights: list[Any], gradient: list[Any]) -> Any:
    """gᵀ(AᵀWA)⁻¹g, the variance of g · fit, by elimination on whole arrays of fits at once."""

    def entry(a: int, b: int) -> Any:
        terms = ((weight, row[a] * row[b]) for weight, row in zip(weights, design, strict=True))
        return sum(weight * factor for weight, factor in terms if np.any(factor))

    rows = [[*(entry(a, b) for b in range(len(gradient))), g] for a, g in enumerate(gradient)]
    total = 0.0
    for index, pivot in enumerate(rows):
        total = total + pivot[-1] ** 2 / pivot[index]
        for later in range(index + 1, len(rows)):
            factor = pivot[later] / pivot[index]
            rows[later] = [a - factor * b for a, b in zip(rows[later], pivot, strict=True)]
    return total
