"""How well a Gram matrix suits the targets. Each objective also gives its slope by the matrix."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar

from ..tuning.leave_one_out import centred

_NOISE_RATIOS = np.geomspace(1e-6, 1e3, 37)
"""Noise variances to try, in units of the matrix's mean diagonal."""

_ROUNDING = 1e-12
_LEAST_CONTRAST = 0.25


class Score(NamedTuple):
    """An objective's value, and its derivative by each entry of the Gram matrix."""

    value: float
    slope: np.ndarray
    noise: float | None = None


def centred_alignment(gram: np.ndarray, targets: np.ndarray) -> float:
    """A = ⟨HKH, TTᵀ⟩ / (‖HKH‖ ‖TTᵀ‖), where H centres, for centred targets T (n, outputs).

    This is the centred kernel-target alignment of Cortes, Mohri and Rostamizadeh. It is 0 if
    every row has the same state.
    """
    centred_gram = centred(gram, np.ones(len(gram)))
    size = np.linalg.norm(centred_gram)
    if size <= _ROUNDING * np.linalg.norm(gram):
        return 0.0
    overlap = np.vdot(targets, centred_gram @ targets)
    return float(overlap / size / np.linalg.norm(targets.T @ targets))


def faded_alignment(gram: np.ndarray, targets: np.ndarray) -> Score:
    """The centred alignment A, times c(2 - c) where the contrast c = 4‖HKH‖/‖K‖ is under 1.

    A is blind to size, and often peaks as K tends to a constant, which is useless at any
    ordinary regularisation. The fade keeps training away from there.
    """
    cosine = centred_alignment(gram, targets)
    if cosine == 0:
        return Score(0.0, np.zeros_like(gram))
    centred_gram = centred(gram, np.ones(len(gram)))
    size = np.linalg.norm(centred_gram)
    whole = np.linalg.norm(gram)
    ideal = targets @ targets.T
    ideal /= np.linalg.norm(ideal)
    slope = (ideal - cosine / size * centred_gram) / size

    contrast = size / whole / _LEAST_CONTRAST
    if contrast >= 1:
        return Score(cosine, slope)
    fade = contrast * (2 - contrast)
    slope *= fade
    slope += 2 * cosine * contrast * (1 - contrast) * (centred_gram / size**2 - gram / whole**2)
    return Score(float(fade * cosine), slope)


def likelihood(gram: np.ndarray, targets: np.ndarray) -> Score:
    """The log marginal likelihood for each entry of T, if its columns are N(0, a(K + λI)).

    a and λ take their best values for this K, so they add nothing to the slope. λ counts from
    the least value that makes the covariance positive, so K may be indefinite.
    """
    rows, outputs = targets.shape
    spectrum, vectors = np.linalg.eigh(gram)
    projections = vectors.T @ targets
    energies = np.square(projections).sum(axis=1)
    unit, shift = np.trace(gram) / rows, max(-spectrum[0], 0.0)
    if not unit > 0:
        return likelihood(np.eye(rows), targets)._replace(slope=np.zeros_like(gram))

    def loss(log_ratio: float) -> float:
        variances = spectrum + shift + unit * np.exp(log_ratio)
        amplitude = np.sum(energies / variances) / targets.size
        return float(1 + np.log(2 * np.pi * amplitude) + np.log(variances).mean()) / 2

    # The loss can have several minima, so a grid picks the one to refine.
    grid = np.log(_NOISE_RATIOS)
    start = int(np.argmin([loss(point) for point in grid]))
    bracket = grid[max(start - 1, 0)], grid[min(start + 1, len(grid) - 1)]
    best = minimize_scalar(loss, bounds=bracket, method="bounded", options={"xatol": 1e-9})

    noise = shift + unit * np.exp(best.x)
    variances = spectrum + noise
    amplitude = np.sum(energies / variances) / targets.size
    weights = vectors @ (projections / variances[:, None])
    slope = weights @ weights.T / (amplitude * outputs) - (vectors / variances) @ vectors.T
    # Where λ stops at an end of its range, it moves with the matrix: with the trace, and the shift.
    by_noise = np.trace(slope)
    slope[np.diag_indices(rows)] += by_noise * np.exp(best.x) / rows
    slope -= by_noise * (shift > 0) * np.outer(vectors[:, 0], vectors[:, 0])
    return Score(-float(best.fun), slope / (2 * rows), float(noise))


OBJECTIVES = {"alignment": faded_alignment, "likelihood": likelihood}
