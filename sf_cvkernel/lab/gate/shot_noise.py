"""The two detectors' shot-noise levels, as the run itself measures them.

A vacuum record taken at another oscillator power gives wrong units. Let s₂ and s₁ be the true
vacuum's variances at the output's and the ancilla's detector, in those units. Two facts fix them:

1. At the difference 0 the output is the vacuum, so its variance is s₂.
2. Along p, all noise above the vacuum's comes from the one ancilla. So at every difference the
   covariance C and the variances obey  C² = ρ² (V₂ − s₂)(V₁ − s₁)  with ρ = 1.

ρ falls below 1 if the detectors see somewhat different modes. That is a real fault of the gate,
so it is fitted too, and never taken for a wrong unit.
"""

import math
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.optimize import least_squares

from ...errors import DataError
from .moments import ANCILLA, OUTPUT, Axes, DetectorMoments, Vacuum
from .wiring import BEYOND_CHANCE, DRIFT

_LARGEST_RATIO = 1.5
"""A vacuum record that is off by more is a record of something else."""

_USUAL_MISMATCH, _LARGEST_MISMATCH = 0.02, 0.15
"""Of ρ² from 1: its spread among working labs, and the most that passes."""

_UNITS_PENALTY, _MISMATCH_PENALTY = 11.8, 9.0
"""The falls in χ² that two free numbers, and one, reach by chance three times in a thousand."""

_CLOSE = 6.0
"""Explanations whose χ² differ by less cannot be told apart."""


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
    def of(cls, vacuum: Vacuum) -> "ShotNoise":
        """As the vacuum record has it."""
        return cls(np.ones(2), np.eye(2) * 2 / vacuum.record.shots)


def find_shot_noise(
    run: list[DetectorMoments], all_axes: list[Axes], vacuum: Vacuum
) -> ShotNoise | None:
    """The levels that the run shows, if they differ from the vacuum record's beyond chance."""
    seen, errors = _vacuum_at_no_difference(run, all_axes)
    paired = [
        (moments, axes)
        for moments, axes in zip(run, all_axes, strict=True)
        if moments.gain and not moments.is_optical
    ]
    matrices = np.reshape([axes.along_p for _, axes in paired], (-1, 2, 2))
    shots = np.array([axes.shots for _, axes in paired])

    def residuals(logarithms: np.ndarray, freedom: list[float]) -> np.ndarray:
        """For the logarithms of s₂, s₁ and ρ², each of which is 0 ± its `freedom` beforehand."""
        *levels, coherence = np.exp(logarithms)
        misfits, spreads = _single_source_misfits(matrices, np.array(levels), coherence)
        at_no_difference = (seen - logarithms[OUTPUT]) / errors
        along_p = misfits / spreads * np.sqrt(shots)
        return np.concatenate([at_no_difference, along_p, logarithms / freedom])

    # Four explanations compete. Each fault that one assumes must lower χ² beyond chance.
    quietest = np.log(np.maximum(np.linalg.eigvalsh(matrices)[:, 0], 1e-9))
    rough_level = np.median(np.concatenate([seen, quietest, [0.0]]))
    fits, scores = {}, {}
    for wrong_units, mismatched in product((False, True), repeat=2):
        start, freedom = np.zeros(3), [math.sqrt(2 / vacuum.record.shots)] * 2 + [_USUAL_MISMATCH]
        if wrong_units:
            start[:2], freedom[:2] = rough_level, [10.0, 10.0]
        if mismatched:
            freedom[2] = 1.0
        fit = least_squares(residuals, start, args=(freedom,), bounds=(-50, 50))
        penalty = _UNITS_PENALTY * wrong_units + _MISMATCH_PENALTY * mismatched
        fits[wrong_units, mismatched] = fit
        scores[wrong_units, mismatched] = 2 * fit.cost + penalty
    wrong_units, mismatched = min(scores, key=scores.__getitem__)
    fit = fits[wrong_units, mismatched]
    # With few differences, a mismatch can look just like a wrong unit at the ancilla's detector.
    rivals = {faults for faults in scores if scores[faults] < min(scores.values()) + _CLOSE}
    is_ambiguous = {(True, False), (False, True)} <= rivals and (False, False) not in rivals
    *levels, coherence = np.exp(fit.x)
    covariance = np.linalg.inv(fit.jac.T @ fit.jac)
    found = ShotNoise(np.array(levels), covariance[:2, :2])
    # Short records leave ρ² vague, so only what lies beyond two standard errors counts.
    sure_mismatch = abs(coherence - 1) - 2 * coherence * math.sqrt(covariance[2, 2])

    misfits, spreads = _single_source_misfits(matrices, found.levels, coherence)
    is_off = np.abs(misfits) > spreads * (DRIFT / 2 + BEYOND_CHANCE / np.sqrt(shots))
    if sure_mismatch > _LARGEST_MISMATCH or is_off.any() or is_ambiguous:
        moments, _ = paired[np.argmax(np.abs(misfits) / spreads)]
        raise DataError(
            f"{moments.name}: the detectors' covariance does not fit their variances. One may be "
            "late, saturated or locked wrongly, or its vacuum record taken at another power; or "
            "the feedforward was optical."
        )
    if not wrong_units:
        return None
    _require_a_vacuum(found, vacuum.record.source)
    return found


def _vacuum_at_no_difference(
    run: list[DetectorMoments], all_axes: list[Axes]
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
    matrices: np.ndarray, levels: np.ndarray, coherence: float
) -> tuple[np.ndarray, np.ndarray]:
    """C² − ρ² (V₂ − s₂)(V₁ − s₁) for each matrix Σ, and its standard error for one shot.

    With G the slope of that by Σ, the variance is 2 tr (GΣ)², as Σ has a Wishart distribution.
    """
    excess = matrices.diagonal(axis1=1, axis2=2) - levels
    misfits = matrices[:, OUTPUT, ANCILLA] ** 2 - coherence * excess.prod(axis=1)
    slopes = matrices.copy()
    slopes[:, OUTPUT, OUTPUT] = -coherence * excess[:, ANCILLA]
    slopes[:, ANCILLA, ANCILLA] = -coherence * excess[:, OUTPUT]
    products = slopes @ matrices
    return misfits, np.sqrt(2 * np.einsum("kab,kba->k", products, products))


def _require_a_vacuum(found: ShotNoise, source: str) -> None:
    excess = np.abs(np.log(found.levels)) - 2 * np.sqrt(found.covariance.diagonal())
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
