"""Sums of Gaussians with complex weights and means, as Strawberry Fields' bosonic backend has them.

Each Gaussian is a family with no variables. The fringes of a cat pair a tiny weight w with a large
imaginary mean μ, so weights are held as logarithms. The norm of such a term is

    |w| exp(Im μᵀ V⁻¹ Im μ / 2) / det(V)^¼.
"""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

import numpy as np

from ...errors import RoundingError
from ..formulas import Number
from .rounding import EPSILON, Rounding
from .terms import GaussianTerm, symmetric

_LEAST_WEIGHT = 1e-300
"""A smaller weight has lost digits, or all of itself, to underflow."""

_NEGLIGIBLE = 1e-16


class Gaussians(NamedTuple):
    """One state: weights (K,), means (K, R) and covariances (K, R, R)."""

    weights: np.ndarray
    means: np.ndarray
    covariances: np.ndarray


def tabulated(
    member: Gaussians, outcomes: np.ndarray
) -> tuple[GaussianTerm, np.ndarray, np.ndarray, Rounding]:
    """The term, its table (k, K) and the norms (K,), given outcomes of the leading quadratures."""
    weights, means, covariances = member.weights + 0j, member.means + 0j, member.covariances.real
    is_lost = np.abs(weights) < _LEAST_WEIGHT
    most = np.log(_LEAST_WEIGHT) + _log_norms(means[is_lost], covariances[is_lost])
    if np.any(most > np.log(_NEGLIGIBLE)):
        raise RoundingError(
            "The bosonic state has lost the fringes of its cat, whose weights are too small for "
            'double precision. The backend "photons" keeps them.'
        )
    logarithms = np.log(weights[~is_lost])
    means, covariances = means[~is_lost], covariances[~is_lost]

    for outcome in outcomes:
        variance, cross = covariances[:, 0, 0], covariances[:, 1:, 0]
        shift, gain = outcome - means[:, 0], cross / variance[:, None]
        logarithms = logarithms - np.log(variance) / 2 - shift**2 / (2 * variance)
        means = means[:, 1:] + gain * shift[:, None]
        covariances = covariances[:, 1:, 1:] - gain[:, :, None] * cross[:, None]
    if len(outcomes):
        logarithms -= logarithms.real.max()
        logarithms -= np.log(np.exp(logarithms).sum())

    norms = np.exp(logarithms.real + _log_norms(means, covariances))
    size = means.shape[1]
    conditions = np.einsum("kaa,kaa->ka", covariances, np.linalg.inv(covariances))
    unit = EPSILON * (4 * conditions.max(initial=1) + np.abs(logarithms))
    rounding = Rounding(float(norms.sum()), float(unit @ norms))
    lower = covariances[:, np.tri(size, dtype=bool)]
    parts = lower, means.real, means.imag, 2 * logarithms.real, 2 * logarithms.imag
    return _term(size), np.column_stack([*parts, np.ones(len(norms))]).T, norms, rounding


def _log_norms(means: np.ndarray, covariances: np.ndarray) -> np.ndarray:
    """The logarithms of the terms' norms, for weights of 1."""
    solved = np.linalg.solve(covariances, means.imag[..., None])[..., 0]
    return (means.imag * solved).sum(axis=1) / 2 - np.linalg.slogdet(covariances)[1] / 4


@cache
def _term(size: int) -> GaussianTerm:
    """The table's rows are V's lower triangle, the mean's two parts, Q's two, and the weight."""
    entries = size * (size + 1) // 2
    rows = [Number.of(1 + row) for row in range(entries + 2 * size + 3)]
    *parts, real, imaginary, weight = rows[entries:]
    return GaussianTerm(
        covariance=symmetric(rows[:entries], size),
        columns=(tuple(parts[a] + parts[size + a] * 1j for a in range(size)),),
        exponent=((real + imaginary * 1j,),),
        weight=weight,
        shared=(False,) * len(rows),
    )
