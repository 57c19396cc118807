"""The Gaussian state that fits the mean and variance measured at each homodyne angle.

With ħ = 2, the quadrature at angle φ is q cos φ + p sin φ. So its mean is linear in (q, p), and
its variance Vq cos²φ + Vp sin²φ + 2 Vqp cos φ sin φ is linear in the covariance. Weighted least
squares finds both. With S = V + 1, a Gaussian state then has the vacuum probability

    P₀ = 2 exp(-μᵀS⁻¹μ/2) / √det S.

This is the method of Anai et al. It is biased for any state that is not Gaussian.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from ...compiling import compiled
from ...errors import DataError

ANGLES = (0.0, math.pi / 4, math.pi / 2)
"""The three angles of Anai et al. See `middle_slope` for states more squeezed than theirs."""

_MOST_ELONGATED = 40.0
"""(Vp + 1)/(Vq + 1) for 16 dB of pure squeezing, the most that Anai et al. measure."""


class GaussianFit:
    """A Gaussian state as estimated, and its vacuum probability.

    Parameters
    ----------
    mean, variances : (2,), (3,)
        q and p, and then Vq, Vp and Vqp, as detected. Together they are the five `moments`.
    influence : (5, n)
        How each of n independent errors moves the moments. Its sum of squares is their variance.
    blur
        The variance that the detector has added to every quadrature.

    Attributes
    ----------
    covariance : (2, 2)
        The state's own, without the blur.
    slopes : (5,)
        Those of the vacuum probability by the moments.
    curvature_error
        What the vacuum probability's standard error holds beyond first order.
    """

    def __init__(
        self, mean: np.ndarray, variances: np.ndarray, influence: np.ndarray, blur: float = 0.0
    ) -> None:
        vq, vp, vqp = variances
        if min(vq, vp) <= 0:
            raise DataError("The variances at these angles fit no state. Are they in radians?")
        vqp = possible_covariance(vq, vp, vqp)
        self.mean, self.influence = mean, influence
        self.moments = np.array([*mean, vq, vp, vqp])
        self.covariance = np.array([[vq - blur, vqp], [vqp, vp - blur]])

        state = *mean, vq - blur, vp - blur, vqp
        log_slopes, determinant = log_overlap_slopes(state)
        curvature = curvature_error(vq, vp, np.square(influence[4]).sum(), determinant)
        self.vacuum_probability = vacuum_overlap(*state)
        self.slopes = self.vacuum_probability * np.array(log_slopes)
        self.curvature_error = self.vacuum_probability * curvature

    @property
    def standard_error(self) -> float:
        """That of the vacuum probability."""
        return math.hypot(np.linalg.norm(self.slopes @ self.influence), self.curvature_error)

    def determinant(self) -> tuple[float, float]:
        """det V, and its standard error."""
        (vq, vqp), (_, vp) = self.covariance
        shares = np.array([vp, vq, -2 * vqp]) @ self.influence[2:]
        return vq * vp - vqp**2, float(np.linalg.norm(shares))


def fit(
    angles: Sequence[float], shots: np.ndarray, means: np.ndarray, variances: np.ndarray
) -> GaussianFit:
    """The Gaussian state that best explains each angle's sample mean and variance."""
    mean_errors = np.sqrt(variances / shots)
    variance_errors = variances * np.sqrt(2 / (shots - 1))
    weights = design(angles)
    to_mean = least_squares(weights[:2], mean_errors)
    to_variances = least_squares(weights[2:], variance_errors)
    influence = block_diag(to_mean * mean_errors, to_variances * variance_errors)
    return GaussianFit(to_mean @ means, to_variances @ variances, influence)


def design(angles: Any) -> np.ndarray:
    """The weights (5, angles) of q and p in each mean, and of Vq, Vp and Vqp in each variance."""
    # They are rounded, so that π/2 lets none of a huge Vp into Vq.
    cosine, sine = np.cos(angles).round(15), np.sin(angles).round(15)
    return np.array([cosine, sine, cosine**2, sine**2, 2 * cosine * sine])


def least_squares(weights: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """The matrix (unknowns, angles) that takes values with these errors to their best fit."""
    weighted = weights / errors
    scales = np.linalg.norm(weighted, axis=1, keepdims=True)
    return np.linalg.pinv((weighted / scales).T) / scales / errors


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


def curvature_error(vq: Any, vp: Any, vqp_variance: Any, determinant: Any) -> Any:
    """The error in log P₀ from Vqp entering squared. It matters once Vp nears the shots."""
    return np.minimum(3**0.5 * vqp_variance, vq * vp) / (2 * determinant)
