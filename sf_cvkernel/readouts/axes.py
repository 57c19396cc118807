"""One-mode Gaussian states along their principal axes, whichever backend made them."""

import math

import numpy as np

from ..compiling import compiled
from ..states import GaussianStates, States
from ..states.packing import spread

_ROUND = 1e-9
"""Relative anisotropy below this is rounding error, and must not choose the axes."""


def principal_axes(states: States) -> np.ndarray:
    """q, p, Vq and Vp, of shape (4, n), with each state turned so that q is its narrow axis."""
    if not isinstance(states, GaussianStates):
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
