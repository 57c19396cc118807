"""The two detectors' shot-noise levels, as the run itself measures them.

A vacuum record taken at another oscillator power gives wrong units. Let s₂ and s₁ be the true
vacuum's variances at the output's and the ancilla's detector, in those units. Two facts fix them:

1. At the difference 0 the output is the vacuum, so its variance is s₂.
2. Along p, all noise above the vacuum's comes from the one ancilla. So at every difference the
   covariance C and the variances obey  C² = ρ² (V₂ − s₂)(V₁ − s₁)  with ρ = 1.

ρ falls below 1 if the detectors see somewhat different modes. That is a real fault of the gate,
so it is fitted too. A wrong s₁ changes V₁ − s₁ by a share that grows as T falls, and a mismatch by
the same share at every difference. Few differences, or a weak gate, may not show which it is. So
each explanation is weighted by its likelihood, and the levels' errors reach out to the rivals.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.optimize import least_squares
from scipy.special import softmax

from ...errors import DataError
from ..vacuum import Vacuum
from .moments import ANCILLA, OUTPUT, AxisMoments, DetectorMoments
from .wiring import BEYOND_CHANCE, DRIFT

_USUAL_LEVEL_ERROR, _LARGEST_RATIO = 0.2, 1.5
"""Of a wrong vacuum record: its usual error, and the ratio past which it is of something else."""

_USUAL_MISMATCH, _LARGEST_MISMATCH = 0.02, 0.15
"""Of ρ² from 1: its spread among working labs, and the most that passes."""

_BOUNDS = -50, [50, 50, 2 * _USUAL_MISMATCH]
"""On the logarithms of s₂, s₁ and ρ². No mismatch takes ρ above 1."""

_UNITS_PENALTY, _MISMATCH_PENALTY = 11.8, 9.0
"""The falls in χ² that two free numbers, and one, reach by chance three times in a thousand."""


@dataclass(frozen=True, eq=False)
class ShotNoise:
    """The true vacuum's variance at each detector, in the units of the vacuum record.

    Attributes
    ----------
    levels : (2,)
    covariance : (2, 2)
        Of the levels' logarithms.
    """

    levels: np.ndarray
    covariance: np.ndarray

    @classmethod
    def of(cls, vacuum: Vacuum) -> ShotNoise:
        """As the vacuum record has it."""
        return cls(np.ones(2), np.eye(2) * 2 / vacuum.record.shots)

    @property
    def errors(self) -> np.ndarray:
        """Each level's relative standard error."""
        return np.sqrt(self.covariance.diagonal())

    def reaching(self, rivals: np.ndarray, scores: list[float]) -> ShotNoise:
        """With errors that allow for `rivals`: other levels' logarithms (n, 2), of these χ²."""
        unlikeliness = scores + np.sum((rivals / _USUAL_LEVEL_ERROR) ** 2, axis=1)
        chances = softmax(-unlikeliness / 2)
        distances = rivals - np.log(self.levels)
        return ShotNoise(self.levels, self.covariance + (chances * distances.T) @ distances)


def find_shot_noise(
    run: list[DetectorMoments], all_axes: list[AxisMoments], vacuum: Vacuum
) -> tuple[ShotNoise, ShotNoise | None]:
    """The vacuum record's levels; and the run's own, if they differ from those beyond chance."""
    recorded = ShotNoise.of(vacuum)
    seen, errors = _vacuum_at_no_difference(run, all_axes)
    paired = [k for k, moments in enumerate(run) if moments.gain and not moments.is_optical]
    matrices = np.reshape([all_axes[k].along_p for k in paired], (-1, 2, 2))
    shots = np.array([all_axes[k].shots for k in paired])

    def residuals(logarithms: np.ndarray, freedom: list[float]) -> np.ndarray:
        """For the logarithms of s₂, s₁ and ρ², each of which is 0 ± its `freedom` beforehand."""
        misfits, spreads = _single_source_misfits(matrices, *np.exp(logarithms))
        at_no_difference = (seen - logarithms[OUTPUT]) / errors
        along_p = misfits / spreads * np.sqrt(shots)
        return np.concatenate([at_no_difference, along_p, logarithms / freedom])

    # Four explanations compete. Each fault that one assumes must lower χ² beyond chance.
    quietest = np.log(np.maximum(np.linalg.eigvalsh(matrices)[:, 0], 1e-9))
    rough_level = np.median(np.concatenate([seen, quietest, [0.0]]))
    fits, scores, log_levels = [], [], []
    for wrong_units, mismatched in product((False, True), repeat=2):
        start, freedom = np.zeros(3), [*recorded.errors, _USUAL_MISMATCH]
        if wrong_units:
            start[:2], freedom[:2] = rough_level, [10.0, 10.0]
        if mismatched:
            freedom[2] = 1.0
        fit = least_squares(residuals, start, args=(freedom,), bounds=_BOUNDS)
        fits.append(fit)
        scores.append(2 * fit.cost + _UNITS_PENALTY * wrong_units + _MISMATCH_PENALTY * mismatched)
        log_levels.append(fit.x[:2] * wrong_units)
    best = int(np.argmin(scores))
    logarithms, covariance = fits[best].x, np.linalg.inv(fits[best].jac.T @ fits[best].jac)

    # Short records leave ρ² vague, so only what lies beyond two standard errors counts.
    sure_mismatch = 1 - math.exp(logarithms[2]) * (1 + 2 * math.sqrt(covariance[2, 2]))
    misfits, spreads = _single_source_misfits(matrices, *np.exp(logarithms))
    is_off = np.abs(misfits) > spreads * (DRIFT / 2 + BEYOND_CHANCE / np.sqrt(shots))
    if sure_mismatch > _LARGEST_MISMATCH or is_off.any():
        worst = run[paired[np.argmax(np.abs(misfits) / spreads)]]
        raise DataError(
            f"{worst.name}: the detectors' covariance does not fit their variances. One may be "
            "late, saturated or locked wrongly, or its vacuum record taken at another power; or "
            "the feedforward was optical."
        )
    measured = None
    if log_levels[best].any():
        measured = ShotNoise(np.exp(logarithms[:2]), covariance[:2, :2])
        _require_a_vacuum(measured, vacuum.record.source)
        measured = measured.reaching(np.array(log_levels), scores)
    return recorded.reaching(np.array(log_levels), scores), measured


def _vacuum_at_no_difference(
    run: list[DetectorMoments], all_axes: list[AxisMoments]
) -> tuple[np.ndarray, np.ndarray]:
    """The logarithms of the output's variances at the difference 0, and their errors.

    A beam splitter that is set wrong leaks some of the ancilla into them. That shows in the
    covariance or between the angles, and the records then count for as much less.
    """
    for moments, axes in zip(run, all_axes, strict=True):
        if moments.steps == 0:
            logarithms = np.log(moments.variances(OUTPUT))
            by_angle = np.ptp(logarithms) - 4 * moments.precision.max()
            by_covariance = 2 * (axes.correlation**2 - 9 / axes.shots)
            return logarithms, np.hypot(moments.precision, max(by_angle, by_covariance, 0))
    return np.empty(0), np.empty(0)


def _single_source_misfits(
    matrices: np.ndarray, output_level: float, ancilla_level: float, coherence: float
) -> tuple[np.ndarray, np.ndarray]:
    """C² − ρ² (V₂ − s₂)(V₁ − s₁) for each matrix Σ, and its standard error for one shot.

    With G the slope of that by Σ, the variance is 2 tr (GΣ)², as Σ has a Wishart distribution.
    """
    excess = matrices.diagonal(axis1=1, axis2=2) - (output_level, ancilla_level)
    misfits = matrices[:, OUTPUT, ANCILLA] ** 2 - coherence * excess.prod(axis=1)
    slopes = matrices.copy()
    slopes[:, OUTPUT, OUTPUT] = -coherence * excess[:, ANCILLA]
    slopes[:, ANCILLA, ANCILLA] = -coherence * excess[:, OUTPUT]
    products = slopes @ matrices
    return misfits, np.sqrt(2 * np.einsum("kab,kba->k", products, products))


def _require_a_vacuum(found: ShotNoise, source: str) -> None:
    excess = np.abs(np.log(found.levels)) - 2 * found.errors
    detector = excess.argmax()
    if excess[detector] < math.log(_LARGEST_RATIO):
        return
    name, level = ("output", "ancilla")[detector], found.levels[detector]
    cause = "It may be a dark trace, taken without the local oscillator"
    if level < 1:
        cause = "The squeezed ancilla may not have been blocked"
    raise DataError(
        f"{source} has {1 / level:.3g} times the shot noise that the run shows at the {name}'s "
        f"detector. {cause}. It needs the same gain, units and oscillator power as the run."
    )
