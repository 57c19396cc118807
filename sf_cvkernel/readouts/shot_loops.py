"""Tuned loops that draw each setting's estimate from its distribution, without its shots."""

import math

import numpy as np

from ..compiling import compiled
from .draws import binomial, normal_moments, scrambled
from .tomogram import middle_slope, possible_covariance, vacuum_overlap


@compiled
def frequencies(chances: np.ndarray, keys: np.ndarray, shots: float, result: np.ndarray) -> None:
    """The share of the shots in which an event of each chance happens."""
    for k in range(len(keys)):
        result[k] = binomial(scrambled(keys[k]), shots, chances[k]) / shots


@compiled
def tomograms(axes: np.ndarray, keys: np.ndarray, shots: float, result: np.ndarray) -> None:
    """The vacuum probability that `tomogram.fit` finds from shots at 0, φ and π/2.

    `axes` holds each state's q, p, Vq and Vp along its principal axes, where Vqp = 0.
    The quadrature at φ is taken as q + tp, with t = tan φ from `middle_slope`.
    """
    for k in range(len(keys)):
        q, p, vq, vp = axes[0, k], axes[1, k], axes[2, k], axes[3, k]
        t = middle_slope(vq, vp)
        between = vq + t * t * vp
        counter, q_error, q_ratio = normal_moments(scrambled(keys[k]), shots)
        counter, p_error, p_ratio = normal_moments(counter, shots)
        counter, diagonal_error, diagonal_ratio = normal_moments(counter, shots)
        q_error, p_error = q_error * math.sqrt(vq), p_error * math.sqrt(vp)
        misfit = diagonal_error * math.sqrt(between) - (q_error + t * p_error)

        vq, vp, diagonal = vq * q_ratio, vp * p_ratio, between * diagonal_ratio
        between = vq + t * t * vp
        share = misfit / (diagonal + between)
        vqp = possible_covariance(vq, vp, (diagonal - between) / (2 * t))
        q, p = q + q_error + share * vq, p + p_error + share * t * vp
        result[k] = vacuum_overlap(q, p, vq, vp, vqp)
