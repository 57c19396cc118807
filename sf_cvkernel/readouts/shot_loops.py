"""Tuned loops that draw each setting's estimate from its distribution, without its shots."""

import math

import numpy as np

from ..compiling import compiled
from .draws import binomial, normal_moments, normals, scrambled
from .tomogram.gaussian_fit import middle_slope, possible_covariance, vacuum_overlap

_ROUND = 1e-9
"""Relative anisotropy below this is rounding error, and must not choose the axes."""


@compiled
def frequencies(chances: np.ndarray, keys: np.ndarray, shots: float, result: np.ndarray) -> None:
    """The share of the shots in which an event of each chance happens."""
    for k in range(len(keys)):
        result[k] = binomial(scrambled(keys[k]), shots, chances[k]) / shots


@compiled
def standard_normals(keys: np.ndarray, result: np.ndarray) -> None:
    """A normal number of variance 1 for each key."""
    for k in range(len(keys)):
        _, result[k], _ = normals(scrambled(keys[k]))


@compiled
def principal_axes(mean: np.ndarray, root: np.ndarray, axes: np.ndarray) -> None:
    """The q, p, Vq and Vp of one-mode Gaussian states, each turned so that q is its narrow axis."""
    for k in range(mean.shape[1]):
        q, p, a, b, c = mean[0, k], mean[1, k], root[0, 0, k], root[1, 0, k], root[1, 1, k]
        centre, excess, cross = (a * a + b * b + c * c) / 2, (b * b + c * c - a * a) / 2, a * b
        radius = math.sqrt(excess * excess + cross * cross)
        if (q != 0 or p != 0) and radius > _ROUND * centre:
            angle = math.atan2(-cross if abs(cross) > _ROUND * centre else 0.0, excess) / 2
            cosine, sine = math.cos(angle), math.sin(angle)
            q, p = q * cosine + p * sine, p * cosine - q * sine
        axes[0, k], axes[1, k] = q, p
        # The narrow variance comes from the determinant, since centre - radius cancels.
        axes[2, k], axes[3, k] = (a * c) ** 2 / (centre + radius), centre + radius


@compiled
def tomograms(
    axes: np.ndarray, keys: np.ndarray, shots: float, noise: float, result: np.ndarray
) -> None:
    """The vacuum probability that `tomogram.fit` finds from shots at 0, φ and π/2.

    `axes` holds each state's q, p, Vq and Vp along its principal axes, where Vqp = 0.
    The quadrature at φ is taken as q + tp, with t = tan φ from `middle_slope`. The samples
    carry a known variance `noise`, which is taken off again. Lest chance make V + 1 singular,
    V is kept above -1/2.
    """
    early, late = max(noise - 0.5, 0.0), min(noise, 0.5)
    for k in range(len(keys)):
        q, p, vq, vp = axes[0, k], axes[1, k], axes[2, k], axes[3, k]
        t = middle_slope(vq, vp)
        vq, vp = vq + noise, vp + noise
        between = vq + t * t * vp
        counter, q_error, q_ratio = normal_moments(scrambled(keys[k]), shots)
        counter, p_error, p_ratio = normal_moments(counter, shots)
        counter, diagonal_error, diagonal_ratio = normal_moments(counter, shots)
        q_error, p_error = q_error * math.sqrt(vq), p_error * math.sqrt(vp)
        misfit = diagonal_error * math.sqrt(between) - (q_error + t * p_error)

        vq, vp, diagonal = vq * q_ratio, vp * p_ratio, between * diagonal_ratio
        between = vq + t * t * vp
        share = misfit / (diagonal + between)
        q, p = q + q_error + share * vq, p + p_error + share * t * vp
        vq, vp = max(vq - early, 0.0), max(vp - early, 0.0)
        vqp = possible_covariance(vq, vp, (diagonal - between) / (2 * t))
        result[k] = vacuum_overlap(q, p, vq - late, vp - late, vqp)
