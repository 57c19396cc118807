"""The Wigner function of a state in the number basis, as a sum of Hermite functions.

With ħ = 2 and φₖ(x) = Heₖ(√2 x) exp(-x²/2) / √k!, it is a finite sum

    (2π)^M W(q₀, p₀, q₁, ...) = Σ w[j, k, l, ...] φⱼ(q₀) φₖ(p₀) φₗ(q₁) ...

Every |φₖ| is at most 1, so no digits cancel, however many photons there are.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from scipy.linalg import eigh_tridiagonal

from .. import limits
from ..errors import LimitError

if TYPE_CHECKING:
    from .fock import FockStates

_POWERS_OF_I = np.array([1, 1j, -1, -1j])


def hermite_functions(x: np.ndarray, count: int) -> Iterator[np.ndarray]:
    """φ₀(x) to φ_{count - 1}(x) in turn."""
    previous, current = np.zeros_like(x), np.exp(-x * x / 2)
    for k in range(1, count):
        yield current
        previous *= -math.sqrt((k - 1) / k)
        previous += math.sqrt(2 / k) * x * current
        previous, current = current, previous
    yield current


def hermite_table(x: np.ndarray, count: int) -> np.ndarray:
    """The same, all at once, as (count, len(x))."""
    return np.array([phi.copy() for phi in hermite_functions(x, count)])


def wigner_on_grid(state: FockStates, q: np.ndarray, p: np.ndarray) -> np.ndarray:
    """W as (len(p), len(q)), for a batch that holds one state of one mode."""
    coefficients = wigner_coefficients(state) / (2 * np.pi)
    count = len(coefficients)
    return hermite_table(p, count).T @ coefficients.T @ hermite_table(q, count)


def degrees(state: FockStates) -> tuple[np.ndarray, int]:
    """The highest index of w along each quadrature, and the highest sum of its indices."""
    rows = columns = state.support
    if state.purification() is None:
        rows, columns = np.split(state.support, 2, axis=1)
    photons = np.maximum(rows, columns).max(axis=0)
    if photons.max() > limits.WIGNER_PHOTONS:
        raise LimitError(
            f"The state reaches {photons.max()} photons in one mode, but a Wigner function can be "
            f"found from at most {limits.WIGNER_PHOTONS}. Use weaker gates or scale the data down."
        )
    return np.repeat(2 * photons, 2), int((rows + columns).sum(axis=1).max())


def wigner_coefficients(state: FockStates) -> np.ndarray:
    """The array w of a batch that holds one state."""
    tensor = np.zeros(degrees(state)[0] + 1, complex)
    basis, (density,) = state.densities()
    places = [side for n in basis.T for side in (n[:, None], n[None, :])]
    tensor[tuple(places)] = density
    for row_axis in range(0, tensor.ndim, 2):
        _to_phase_space(np.moveaxis(tensor, (row_axis, row_axis + 1), (0, 1)))
    return np.ascontiguousarray(tensor.real)


def _to_phase_space(entries: np.ndarray) -> None:
    """Turn one mode's ρ[a, b] into its w[j, k], in place.

    ρ(q + y/2, q - y/2) is ρ turned by 45°, as by a beam splitter, which keeps a + b = j + k.
    The Fourier transform over y then only gives each φₖ a phase.
    """
    for total in range(len(entries)):
        second = np.arange(total + 1)
        _, vectors = eigh_tridiagonal(np.zeros(total + 1), np.sqrt(second[1:] * second[:0:-1]))
        angles = np.exp(0.25j * np.pi * (total - 2 * second))
        block = entries[total - second, second]
        flat = _POWERS_OF_I[second % 4, None] * block.reshape(total + 1, -1)
        turned = vectors @ (angles[:, None] * (vectors.T @ flat))
        entries[total - second, second] = turned.reshape(block.shape)
