"""An assessment in plain words."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

from .. import limits
from .nonclassicality.summary import Nonclassicality
from .shots import planned_readout

if TYPE_CHECKING:
    from .assessment import Assessment

_SIGNIFICANCE = 0.05
_NOTICEABLE = 1e-3
_LARGE_DIFFERENCE = 2.0


class Finding(NamedTuple):
    """One sentence that answers a question, and the numbers behind it."""

    verdict: str
    evidence: str


def findings(assessment: Assessment) -> list[Finding]:
    """One finding for each topic, the most important first."""
    topics = _accuracy, _nonclassicality, _resemblance, _concentration, _dimension
    return [topic(assessment) for topic in topics]


def _accuracy(assessment: Assessment) -> Finding:
    accuracy = assessment.accuracy
    if accuracy.kernel <= accuracy.majority:
        verdict = "It does no better than guessing the largest class."
    elif accuracy.p_value >= _SIGNIFICANCE:
        verdict = "It is not clearly better or worse than an RBF kernel."
    elif accuracy.kernel > max(accuracy.baseline, accuracy.nearest_rbf):
        verdict = "It classifies better than both RBF kernels."
    else:
        verdict = "It classifies worse than an RBF kernel."
    return Finding(
        verdict,
        f"In {accuracy.folds}-fold cross-validation on {len(assessment.X):,} rows it gets "
        f"{accuracy.kernel:.1%} right, the RBF baseline {accuracy.baseline:.1%}, and the RBF "
        f"kernel that is most like it {accuracy.nearest_rbf:.1%} (p = {accuracy.p_value:.2g} "
        f"against the better one). Guessing the largest class gets {accuracy.majority:.1%}. "
        f"With every class weighted alike, it gets {accuracy.balanced:.1%}.",
    )


def _nonclassicality(assessment: Assessment) -> Finding:
    found = assessment.nonclassicality
    if found is None:
        return Finding("The witness gives no answer for this kernel.", str(assessment.no_witness))
    among, rows = found.among_rows, len(found.among_rows.bound)
    if not found.is_nonclassical:
        return Finding(
            "No nonclassicality is detected.",
            f"No pair of {rows} rows falls below the classical bound by more than its error, nor "
            f"do rows that differ in one column. {_undetected(found)}",
        )
    if among.is_nonclassical:
        share = among.detected.sum() / (rows * (rows - 1))
        where = (
            f"Among {rows} rows, {100 * share:.3g}% of the pairs fall below the classical bound, "
            f"down to {among.describe(among.strongest)}."
        )
    else:
        where = (
            "Rows that differ in one column fall below the classical bound, though no pair among "
            f"{rows} of your rows does."
        )
    return Finding("The kernel is nonclassical.", " ".join([where, *_robustness(found)]))


def _undetected(found: Nonclassicality) -> str:
    split = found.among_rows.split
    if split is not None and not split.probe.gates:
        return "The probe is the vacuum, which is classical: all the gates count as encoding."
    if found.loss_threshold is not None:
        return "Without shot noise it would be detected, so take more shots."
    return "That does not prove the probe classical."


def _robustness(found: Nonclassicality) -> list[str]:
    sentences = []
    if found.loss_threshold == 0:
        sentences.append("Near the median row it is detected even at 99.9% loss of the probe.")
    elif found.loss_threshold is not None:
        sentences.append(
            f"Near the median row, detection survives {1 - found.loss_threshold:.1%} further "
            "loss of the probe."
        )
    if found.sensitivity is not None and found.sensitivity < 1 - _NOTICEABLE:
        sentences.append(
            f"As a sensor it resolves {found.sensitivity:.2f} times the shot-noise limit."
        )
    return sentences


def _resemblance(assessment: Assessment) -> Finding:
    difference = assessment.geometric_difference
    numbers = (
        f"Its geometric difference from the RBF kernel with γ = {difference.gamma:.3g} is "
        f"{difference.value:.3g}, where 1 means none."
    )
    if difference.is_negligible and assessment.concentration.is_concentrated:
        return Finding(
            "On these rows it is like an RBF kernel of a badly chosen width.",
            f"{numbers} All concentrated kernels look alike, so this says little of the circuit.",
        )
    if difference.is_negligible:
        return Finding(
            "On these rows it is in effect an RBF kernel.",
            f"{numbers} Whatever it learns here, that kernel learns too.",
        )
    if difference.value < _LARGE_DIFFERENCE:
        return Finding(
            "On these rows it is close to an RBF kernel.",
            f"{numbers} For any labels, that kernel's model complexity is at most "
            f"{difference.value**2:.2g} times this one's, so expect little gain over it.",
        )
    return Finding(
        "No RBF kernel has its geometry.",
        f"{numbers} So some labels would favour it; the accuracy shows whether yours do.",
    )


def _concentration(assessment: Assessment) -> Finding:
    found = assessment.concentration
    evidence = (
        f"A typical value between rows is {found.typical:.2g} of the diagonal, and a row's "
        f"nearest neighbour stands {found.contrast:.2g} above its farthest."
    )
    if assessment.shots is not None:
        count = _about(assessment.shots)
        name = planned_readout(assessment.kernel).name
        evidence += f' Resolving that takes {count} shots a setting with the readout "{name}".'
    if not found.is_concentrated:
        return Finding("Its values are not concentrated.", evidence)
    change = "Weaken" if found.typical < 0.5 else "Strengthen"
    return Finding(
        "Its values are concentrated: to this kernel, all other rows look much the same.",
        f"{evidence} {change} the encoding, or tune it with a search.",
    )


def _dimension(assessment: Assessment) -> Finding:
    found = assessment.spectrum
    evidence = f"Its alignment with the labels is {assessment.alignment:.2f}, where 1 is perfect."
    if found.negative_share > _NOTICEABLE:
        evidence += f" {found.negative_share:.1%} of the spectrum is negative, and is dropped."
    return Finding(
        f"{len(assessment.gram)} rows span about {found.effective_dimension:.3g} dimensions.",
        evidence,
    )


def _about(shots: float) -> str:
    if shots == math.inf:
        return f"more than {limits.SHOTS:.0e}"
    if shots >= 1e9:
        return f"about {shots:.0e}"
    return f"about {float(f'{shots:.2g}'):,.0f}"
