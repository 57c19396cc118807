"""The Gaussian state that fits the mean and variance measured at each homodyne angle.

With ħ = 2, the quadrature at angle φ is q cos φ + p sin φ. So its mean is linear in (q, p), and
its variance Vq cos²φ + Vp sin²φ + 2 Vqp cos φ sin φ is linear in the covariance. Weighted least
squares finds both. With S = V + 1, a Gaussian state then has the vacuum probability

    P₀ = 2 exp(-μᵀS⁻¹μ/2) / √det S.

This is the method of Anai et al. It is biased for any state that is not Gaussian.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import kurtosis, normaltest, skew

from ...compiling import compiled
from ...errors import DataError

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

Design = tuple[Any, ...]
"""For each unknown, how much it adds to what is measured at an angle, or at an array of them."""


class GaussianFit(NamedTuple):
    """A Gaussian state as estimated: its mean (2,), its covariance (2, 2), and P₀ ± its error."""

    mean: np.ndarray
    covariance: np.ndarray
    vacuum_probability: float
    standard_error: float


def fit(
    angles: Sequence[float], shots: np.ndarray, means: np.ndarray, variances: np.ndarray
) -> GaussianFit:
    """The state that best explains each angle's sample mean and variance."""
    q, p = least_squares(mean_design(angles), np.sqrt(variances / shots)) @ means
    spreads = variances * np.sqrt(2 / (shots - 1))
    vq, vp, vqp = least_squares(variance_design(angles), spreads) @ variances
    if min(vq, vp) <= 0:
        raise DataError("The variances at these angles fit no state. Are the angles in radians?")
    vqp = possible_covariance(vq, vp, vqp)
    state = q, p, vq, vp, vqp
    probability = vacuum_overlap(*state)
    error = probability * math.sqrt(relative_variance(state, angles, shots, variances))
    return GaussianFit(np.array([q, p]), np.array([[vq, vqp], [vqp, vp]]), probability, error)


def mean_design(angle: Any) -> Design:
    """The weights of q and p. They are rounded, so that π/2 lets none of a huge Vp into Vq."""
    return np.cos(angle).round(15), np.sin(angle).round(15)


def variance_design(angle: Any) -> Design:
    """The weights of Vq, Vp and Vqp."""
    cosine, sine = mean_design(angle)
    return cosine**2, sine**2, 2 * cosine * sine


def least_squares(design: Design, errors: np.ndarray) -> np.ndarray:
    """The matrix (unknowns, angles) that takes values with these errors to their best fit."""
    weighted = np.array(design) / errors
    scales = np.linalg.norm(weighted, axis=1, keepdims=True)
    return np.linalg.pinv((weighted / scales).T) / scales / errors


def require_three_angles(angles: Any, subject: str) -> None:
    """Refuse angles that leave the covariance open. Angles π apart measure the same variance."""
    if len(angles) >= 3 and np.linalg.matrix_rank(np.array(variance_design(angles)), 1e-3) == 3:
        return
    missing = []
    for angle in ANGLES:
        if np.all(np.abs(np.sin(np.subtract(angles, angle))) > 1e-3):
            missing.append(f"{angle:.4g} ({math.degrees(angle):.0f}°)")
    raise DataError(
        f"{subject} must cover three different homodyne angles. Missing: {', '.join(missing)}."
    )


def real_column(values: Any, subject: str) -> np.ndarray:
    """The values as a vector of floats, with no gaps."""
    try:
        column = np.squeeze(np.asarray(values))
    except ValueError:  # Rows of unequal length.
        column = np.array(None)
    is_real = column.dtype.kind in "fiu" and np.isfinite(column).all()
    if not is_real or column.ndim > 1 or np.ma.is_masked(values):
        raise DataError(f"{subject} needs one column of finite real numbers.")
    return column.astype(float)


def checked_samples(values: Any, subject: str) -> np.ndarray:
    """The same, unless they are too few or could be no quadrature."""
    samples = real_column(values, subject)
    if samples.size < _FEWEST_SAMPLES:
        raise DataError(f"{subject} has too few samples: {samples.size} of {_FEWEST_SAMPLES}.")
    if samples.min() == samples.max():
        raise DataError(f"{subject} has samples that never vary, as no quadrature does.")
    return samples


def gaussian_samples(values: Any, subject: str) -> np.ndarray:
    """The same, unless they are plainly not Gaussian."""
    samples = checked_samples(values, subject)
    if len(samples) < _FEWEST_TO_TEST:
        return samples
    skewness, excess = skew(samples), kurtosis(samples)
    is_misshapen = max(abs(skewness), abs(excess)) > _HARMLESS_SHAPE
    if is_misshapen and normaltest(samples).pvalue < _FALSE_ALARM:
        raise DataError(
            f"{subject} has samples that are not Gaussian (skewness {skewness:.2f}, excess "
            f"kurtosis {excess:.2f}), so their mean and variance do not give the vacuum "
            "probability. Look for glitches or clipping. If the state is not Gaussian, "
            "use tomography without gaussian=True."
        )
    return samples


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
    """P₀ of a Gaussian state."""
    determinant = (vq + 1) * (vp + 1) - vqp * vqp
    distance = ((vp + 1) * q * q - 2 * vqp * q * p + (vq + 1) * p * p) / determinant
    return 2 * math.exp(-distance / 2) / math.sqrt(determinant)


def log_overlap_slopes(state: Any) -> tuple[list[Any], Any]:
    """The slopes of log P₀ by the state's q, p, Vq, Vp and Vqp; and det S."""
    q, p, vq, vp, vqp = state
    determinant = (vq + 1) * (vp + 1) - vqp**2
    sq, sp, sqp = (vp + 1) / determinant, (vq + 1) / determinant, -vqp / determinant  # S⁻¹
    u, v = sq * q + sqp * p, sqp * q + sp * p  # S⁻¹μ
    return [-u, -v, (u * u - sq) / 2, (v * v - sp) / 2, u * v - sqp], determinant


def squared_term(vq: Any, vp: Any, vqp_variance: Any, determinant: Any) -> Any:
    """The error in log P₀ from Vqp entering squared. It matters once Vp nears the shots."""
    return np.minimum(3**0.5 * vqp_variance, vq * vp) / (2 * determinant)


def relative_variance(state: Any, angles: Sequence[Any], shots: Any, variances: Any) -> Any:
    """The mean squared error of log P₀, for one Gaussian state or arrays of them.

    `shots` and `variances` have an entry for each angle.
    """
    slopes, determinant = log_overlap_slopes(state)
    by_mean, by_variance = [], []
    for angle, count, variance in zip(angles, shots, variances, strict=True):
        by_mean.append((count / variance, mean_design(angle)))
        by_variance.append(((count - 1) / (2 * variance**2), variance_design(angle)))
    _, _, vq, vp, _ = state
    squared = squared_term(vq, vp, _fit_variance(by_variance, [0, 0, 1]), determinant)
    return _fit_variance(by_mean, slopes[:2]) + _fit_variance(by_variance, slopes[2:]) + squared**2


def _fit_variance(measurements: list[tuple[Any, Design]], gradient: list[Any]) -> Any:
    """gᵀ(AᵀWA)⁻¹g, the variance of g · fit, from each angle's weight W and row of A.

    Gaussian elimination runs on whole arrays of fits at once, far quicker than a solver for each.
    """
    size = len(gradient)
    rows: list[list[Any]] = [[0.0] * size + [slope] for slope in gradient]
    for weight, design in measurements:
        for a, b in np.ndindex(size, size):
            factor = design[a] * design[b]
            if np.any(factor):
                rows[a][b] = rows[a][b] + weight * factor
    total = 0.0
    for index, pivot in enumerate(rows):
        total = total + pivot[-1] ** 2 / pivot[index]
        for later in range(index + 1, size):
            factor = pivot[later] / pivot[index]
            rows[later] = [a - factor * b for a, b in zip(rows[later], pivot, strict=True)]
    return total
