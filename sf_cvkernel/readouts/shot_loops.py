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
    noise_before_clip, noise_after_clip = max(noise - 0.5, 0.0), min(noise, 0.5)
    for k in range(len(keys)):
        # The true variances at the three angles.
        t = middle_slope(axes[2, k], axes[3, k])
        true_vq, true_vp = axes[2, k] + noise, axes[3, k] + noise
        true_middle = true_vq + t * t * true_vp

        # The errors of the samples' means, and the variances that the samples show.
        counter, q_error, q_ratio = normal_moments(scrambled(keys[k]), shots)
        counter, p_error, p_ratio = normal_moments(counter, shots)
        counter, middle_error, middle_ratio = normal_moments(counter, shots)
        q_error, p_error = q_error * math.sqrt(true_vq), p_error * math.sqrt(true_vp)
        seen_vq, seen_vp = true_vq * q_ratio, true_vp * p_ratio
        seen_middle = true_middle * middle_ratio

        # Least squares shares out the misfit of the three means.
        misfit = middle_error * math.sqrt(true_middle) - (q_error + t * p_error)
        if_uncorrelated = seen_vq + t * t * seen_vp
        share = misfit / (seen_middle + if_uncorrelated)
        q, p = axes[0, k] + q_error + share * seen_vq, axes[1, k] + p_error + share * t * seen_vp
        vq, vp = max(seen_vq - noise_before_clip, 0.0), max(seen_vp - noise_before_clip, 0.0)
        vqp = possible_covariance(vq, vp, (seen_middle - if_uncorrelated) / (2 * t))
        result[k] = vacuum_overlap(q, p, vq - noise_after_clip, vp - noise_after_clip, vqp)
