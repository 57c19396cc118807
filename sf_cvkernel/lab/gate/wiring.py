"""Mistakes of wiring, which the records show and nothing can correct.

Vacuum and an ancilla with the variances a ≤ 1 ≤ A meet on a beam splitter of transmissivity T.
After losses η₁ and η₂ and before the feedforward, the detectors must see (Anai et al., App. B)

    output     1 + η₂ (1 − T) (a cos²φ + A sin²φ − 1)
    ancilla    1 + η₁ T (A − 1)
    covariance −√(η₁ η₂ T (1 − T)) (A − 1) sin φ.

No test needs a, A, T or the losses. Each refuses only a departure that is both beyond chance
and too large for a working lab, whose gains drift and whose phases jitter.
"""

import math

import numpy as np

from ...errors import DataError
from .moments import ANCILLA, OUTPUT, AxisMoments, DetectorMoments

BEYOND_CHANCE = 5.5
"""Standard errors. Chance goes that far once in 25 million tests."""

DRIFT = 0.1
"""The relative change of a variance that passes, however significant it is."""

_CLEARLY_BETTER = 16.0
"""In χ²."""


def require_output_follows_angle(run: list[DetectorMoments]) -> None:
    """The homodyne angle must change the output's variance, and never the ancilla's."""
    output_follows = any(_follows_angle(moments, OUTPUT) for moments in run)
    for moments in run:
        if _follows_angle(moments, ANCILLA) and not _follows_angle(moments, OUTPUT):
            raise DataError(
                f"{moments.name}: the ancilla's variance changes with the output's homodyne "
                "angle, and the output's does not. The two cables may be swapped. If so, say "
                "which column is the output's and which the ancilla's."
            )
    for moments in run:
        if not output_follows and _shows_squeezed_light(moments):
            raise DataError(
                f"{moments.name}: the output's variance is not the vacuum's, yet it is the same "
                "at every angle. The local oscillator's phase modulator may be dead, or the "
                "output's cable and the ancilla's swapped."
            )


def require_cancelling(run: list[DetectorMoments], all_axes: list[AxisMoments]) -> None:
    """The feedforward must take the ancilla's noise out of the output.

    One weak correlation of the wrong sign passes: near T = 0 a slightly wrong splitter gives it.
    """
    signs = np.sign([moments.gain for moments in run])
    correlations = signs * [axes.correlation for axes in all_axes]
    chance = BEYOND_CHANCE / np.sqrt([axes.shots for axes in all_axes])
    is_wrong = correlations > chance
    if is_wrong.any() and (correlations.sum() > 0 or correlations[is_wrong].max() > 2 * DRIFT):
        moments = run[correlations.argmax()]
        raise DataError(
            f"{moments.name}: the feedforward adds the ancilla's noise instead of cancelling "
            "it. One detector's polarity may be reversed, which a negative g puts right; or "
            "the feedforward was optical, and is done already."
        )


def require_optical_feedforward(run: list[DetectorMoments], all_axes: list[AxisMoments]) -> None:
    """The output must hold the feedforward, since none will be added.

    Before the feedforward, one combination of the two detectors is free of the ancilla's
    noise, and has the vacuum's variance. After it, that holds only once it is taken out again.
    The feedforward also adds the ancilla detector's own vacuum noise, g², to the output's p.
    """
    misfits, is_too_quiet = [], False
    for moments, axes in zip(run, all_axes, strict=True):
        margin = DRIFT + BEYOND_CHANCE * math.sqrt(2 / axes.shots)
        is_too_quiet |= axes.along_p[OUTPUT, OUTPUT] * (1 + margin) < 1 + moments.gain**2 / 3
        if abs(axes.correlation) > BEYOND_CHANCE / math.sqrt(axes.shots):
            misfits.append([_misfit(axes, gain) for gain in (0, -moments.gain, moments.gain)])
    as_it_is, taken_out, reversed_polarity = np.reshape(misfits, (-1, 3)).sum(axis=0)
    # A reversed polarity is unusual, so it must explain the records better to be believed.
    if_optical = min(taken_out, reversed_polarity + 2 * _CLEARLY_BETTER)
    is_undone = as_it_is < 9 * len(misfits) and as_it_is + _CLEARLY_BETTER < if_optical
    if is_too_quiet or is_undone:
        raise DataError(
            f"{run[-1].name}: the output shows no feedforward, though it was said to be optical. "
            "If it is still to be done in post-processing, leave out --optical (optical=True)."
        )


def _misfit(axes: AxisMoments, gain: float) -> float:
    """χ² of the least variance along p against the vacuum's, after a feedforward of this gain."""
    feedforward = np.array([[1, gain], [0, 1]])
    least = np.linalg.eigvalsh(feedforward @ axes.along_p @ feedforward.T)[0]
    return math.log(max(least, 1e-9)) ** 2 / (2 / axes.shots + (DRIFT / 3) ** 2)


def _follows_angle(moments: DetectorMoments, detector: int) -> bool:
    variances = moments.variances(detector)
    if detector == ANCILLA and not moments.has_ancilla.all():
        return False
    chance = BEYOND_CHANCE * math.sqrt(2) * moments.precision.max()
    return np.ptp(np.log(variances)) > DRIFT + chance


def _shows_squeezed_light(moments: DetectorMoments) -> bool:
    """Whether either detector shows that the output holds enough to follow the angle."""
    reflected = min(moments.gain**2, 1)
    in_output = np.abs(np.log(moments.variances(OUTPUT))).min()
    by_ancilla = math.log1p(reflected * max(moments.variances(ANCILLA).max() - 1, 0) / 2)
    chance = 2 * BEYOND_CHANCE * moments.precision.max()
    return reflected > 0 and max(in_output, by_ancilla) > 2 * DRIFT + chance
