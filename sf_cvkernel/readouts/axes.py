"""One-mode Gaussian states along their principal axes, whichever backend made them."""

import math

import numpy as np

from ..compiling import compiled
from ..states import FockStates, GaussianStates, States
from ..states.gaussian import spread

_ROUND = 1e-9
"""Relative anisotropy below this is rounding error, and must not choose the axes."""


def principal_axes(states: States) -> np.ndarray:
    """q, p, Vq and Vp, of shape (4, n), with each state turned so that q is its narrow axis."""
    if isinstance(states, FockStates):
        states = _from_moments(states)
    elif not isinstance(states, GaussianStates):
        states = GaussianStates.from_covariance(*states.moments())
    axes = np.empty((4, len(states)))
    root = spread(states.root, len(states))
    _turn(np.ascontiguousarray(states.mean), np.ascontiguousarray(root), axes)
    return axes


@compiled
def _turn(mean: np.ndarray, root: np.ndarray, axes: np.ndarray) -> None:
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


def _from_moments(states: FockStates) -> GaussianStates:
    """The Gaussian states with the same ⟨a⟩, ⟨a²⟩ and ⟨a†a⟩."""
    levels = np.arange(states.support.max() + 1)
    band = np.concatenate([np.stack([levels, levels + k], axis=1) for k in range(-2, 3)])
    states = states.mixed(band[band[:, 1] >= 0])
    rows, columns = states.support.T
    top, gap = np.maximum(rows, columns), np.abs(rows - columns)
    part = (1 + 1j * np.sign(rows - columns)) / 2  # The values are Re ρ + Im ρ.
    amplitude = states.values @ (part * np.sqrt(top) * (gap == 1))
    pairing = states.values @ (part * np.sqrt(top * (top - 1)) * (gap == 2)) - amplitude**2
    photons = states.values @ (top * (gap == 0)) - np.abs(amplitude) ** 2
    traceless = np.array([[pairing.real, pairing.imag], [pairing.imag, -pairing.real]]).T
    covariance = 2 * traceless + (2 * photons + 1)[:, None, None] * np.eye(2)
    return GaussianStates.from_covariance(
        2 * np.stack([amplitude.real, amplitude.imag], axis=1), covariance
    )
