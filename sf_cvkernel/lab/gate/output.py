"""The gate's output at one difference: its variances, and its vacuum probability κ.

For a Gaussian state whose axes are q and p,

    κ = 2 exp(−q²/2(Vq + 1) − p²/2(Vp + 1)) / √((Vq + 1)(Vp + 1)).
"""

import math
from dataclasses import dataclass

import numpy as np

from ...errors import DataError
from ...readouts.tomogram import fit, vacuum_overlap
from .moments import OUTPUT, DetectorMoments, weighted_fit


@dataclass(frozen=True, eq=False)
class GateOutput:
    """κ, Vq and Vp as `values`, and the standard `errors` that the shots cause. Each is (3,)."""

    values: np.ndarray
    errors: np.ndarray


def output_state(moments: DetectorMoments, phase: float | None) -> GateOutput:
    """After the feedforward. `phase` is the offset of the angles, or None to take them as set."""
    if phase is None:
        return _by_tomography(moments)
    return _on_known_axes(moments, phase)


def _by_tomography(moments: DetectorMoments) -> GateOutput:
    weights = np.array([(1, setting.weight) for setting in moments.settings], dtype=float)
    if moments.is_optical:
        weights[:, 1] = 0
    means = np.einsum("ka,ka->k", weights, moments.means)
    variances = np.einsum("ka,kab,kb->k", weights, moments.covariances, weights)
    try:
        state = fit(moments.angles.tolist(), moments.shots, means, variances)
    except DataError as error:
        raise DataError(f"{moments.name}: {error}") from None

    values = [state.vacuum_probability, *state.covariance.diagonal()]
    errors = [state.standard_error, *np.linalg.norm(state.influence[2:4], axis=1)]
    return GateOutput(np.array(values), np.array(errors))


def _on_known_axes(moments: DetectorMoments, phase: float) -> GateOutput:
    """Vq comes from before the feedforward, which would leak a far larger Vp into it."""
    axes = moments.on_axes(phase)
    feedforward = np.array([1, moments.gain * (not moments.is_optical)])
    variances = np.array([axes.vq, feedforward @ axes.along_p @ feedforward])
    if variances.min() <= 0:
        raise DataError(
            f"{moments.name}: the output's phase is {math.degrees(phase):.1f}° off, which hides "
            "the squeezing of so strong a gate. Lock it closer."
        )
    errors = np.array([axes.vq_error, variances[1] * math.sqrt(2 / axes.shots)])

    design = np.column_stack([np.cos(moments.angles + phase), np.sin(moments.angles + phase)])
    mean_errors = np.sqrt(moments.variances(OUTPUT) / moments.shots)
    (q, p), _ = weighted_fit(design, moments.means[:, OUTPUT], mean_errors)
    kappa = vacuum_overlap(q, p, *variances, 0.0)
    kappa_error = kappa * np.linalg.norm(errors / (variances + 1)) / 2
    return GateOutput(np.array([kappa, *variances]), np.array([kappa_error, *errors]))
