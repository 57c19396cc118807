"""The circuit as a sensor: how small a change of a row it can tell, against the shot noise.

Near a row, the relative purity falls as 1 - f ≈ vᵀHv, and its shot-noise limit as vᵀH_c v.
Ghobadi's sensitivity is the least √(vᵀH_c v / vᵀHv), which is a generalised eigenvalue problem.
Both curvatures come from Richardson's extrapolation over shrinking steps.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...parallel import serial_blas
from ..inputs import as_circuit_kernel, as_point
from .comparison import Comparison

_FRACTIONS = 0.5 ** np.arange(5)
_EXTRAPOLATION = np.linalg.inv(np.vander(_FRACTIONS))[-1]
"""Weights that take values at these fractions of a step to their limit at no step."""

_FIRST_STEP, _LONGEST_STEP = 2**0.5 * 1e-11, 1e9
_NO_DROP, _SLIGHT_DROP, _LARGEST_DROP = 1e-11, 1e-4, 1e-2
_LARGEST_FACTOR = 3000.0
_FLAT = 1e-7


@dataclass(frozen=True, eq=False)
class Sensitivity:
    """The least change that the probe resolves, in units of what a coherent state would.

    Attributes
    ----------
    value
        Below 1 beats the shot-noise limit. Infinite if the state does not move to first order.
    direction : (columns,)
        The unit change of the row that `value` is for: the best one.
    """

    value: float
    direction: np.ndarray


@serial_blas()
def sensitivity(kernel: Any, at: Any = None, *, transmissivity: float = 1.0) -> Sensitivity:
    """The limit of √((1 - f_c)/(1 - f)) for rows near `at`, in the best direction.

    f is the relative purity and f_c its shot-noise limit; for displacements, 1 - f_c → |Δα|².
    This is a property of the states, so the kernel's readout plays no part.

    Parameters
    ----------
    kernel
        A `CVKernel`, or a circuit.
    at
        The row to look near. None is a row of zeros.
    transmissivity
        Attenuate each mode of the probe by this much before the data are encoded.

    Examples
    --------
    >>> round(sensitivity("displaced_photon").value, 6)
    0.57735
    """
    kernel = as_circuit_kernel(kernel)
    point = as_point(kernel, at)
    comparison = Comparison(kernel, transmissivity, tol=1e-12)
    steps, drops = natural_steps(comparison, point)
    insensitive = Sensitivity(math.inf, np.eye(len(steps))[0])
    moving = drops > _NO_DROP
    if not moving.any():
        return insensitive
    moves = np.diag(steps)[moving]
    curvature, limit = _curvatures(comparison, point, moves, kernel.template.columns is None)

    # Make H_c the identity, on the directions that a coherent state would feel.
    units = drops[moving, None] ** -0.5
    values, vectors = np.linalg.eigh(units * limit * units.T)
    felt = values > _FLAT
    whiten = units * vectors[:, felt] / np.sqrt(values[felt])
    ratios, directions = np.linalg.eigh(whiten.T @ curvature @ whiten)
    if ratios.max(initial=0) <= _FLAT:
        return insensitive
    direction = moves.T @ whiten @ directions[:, -1]
    direction /= np.linalg.norm(direction) * np.sign(max(direction, key=abs))
    return Sensitivity(float(ratios[-1] ** -0.5), direction)


def natural_steps(comparison: Comparison, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each column, a step within the peak of both f and f_c, and how far the lower drops.

    Steps start tiny, and grow only while the drop grows as their square. A long first step could
    land on another peak of a periodic kernel.
    """
    # A step that is lost in the row's own rounding cannot be made any shorter.
    shortest = 1e-12 * np.abs(point[0]) + 1e-100
    steps = np.maximum(shortest, _FIRST_STEP)

    def drops_at(lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        drops, errors = _drops(comparison, point, np.diag(lengths))
        return drops.max(axis=0), errors

    drops, _ = drops_at(steps)
    too_long = (drops > _LARGEST_DROP) & (steps > shortest)
    while too_long.any():
        steps[too_long] /= 1000
        drops, _ = drops_at(steps)
        too_long = (drops > _LARGEST_DROP) & (steps > shortest)

    # Aim for a drop that stands out of rounding, and then for one that is slight. A factor that
    # breaks the square law is tried again at its root.
    largest = np.full(len(steps), _LARGEST_FACTOR)
    while True:
        targets = np.where(drops < _NO_DROP, 100 * _NO_DROP, _SLIGHT_DROP)
        factors = np.minimum(np.sqrt(targets / np.maximum(drops, 1e-300)), largest)
        factors[(factors < 2) | (steps > _LONGEST_STEP)] = 1
        if factors.max() == 1:
            return steps, drops
        longer, errors = drops_at(factors * steps)
        is_square = np.abs(longer - factors**2 * drops) < 0.01 * longer + 2 * factors**2 * errors
        kept = (drops < _NO_DROP) | is_square
        steps[kept], drops[kept] = (factors * steps)[kept], longer[kept]
        largest[~kept] = np.sqrt(factors[~kept])


def _drops(
    comparison: Comparison, point: np.ndarray, moves: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """1 - f and 1 - f_c as (2, moves), and how far each move's can be off."""
    found = comparison(point, np.vstack([point, point + moves]))
    values = np.concatenate([found.kernel, found.bound])
    return 1 - values[:, 1:] / values[:, :1], found.margin[0, 1:] / found.purity


def _curvatures(
    comparison: Comparison, point: np.ndarray, moves: np.ndarray, is_separable: bool
) -> np.ndarray:
    """The matrices H of 1 - f ≈ vᵀHv and of 1 - f_c, with v in units of the moves.

    The steps only go up from `point`, which may be the least value that a gate allows.
    """
    count = len(moves)
    first, second = np.triu_indices(count)
    if is_separable:  # Each column has a state of its own, so H is diagonal.
        first, second = np.diag_indices(count)
    between = (moves[first] + moves[second]) / 2
    drops, _ = _drops(comparison, point, np.concatenate([f * between for f in _FRACTIONS]))
    limits = (_EXTRAPOLATION / _FRACTIONS**2) @ drops.reshape(2, len(_FRACTIONS), -1)
    diagonal = limits[:, first == second]
    curvatures = np.zeros((2, count, count))
    entries = 2 * limits - (diagonal[:, first] + diagonal[:, second]) / 2
    curvatures[:, first, second] = curvatures[:, second, first] = entries
    return curvatures
