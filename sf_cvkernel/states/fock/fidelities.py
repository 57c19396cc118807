"""The fidelity of states in the number basis.

With ρ = AA† and ρ′ = BB†, √F is the sum of the singular values of A†B. If that is 2 × 2, as for
lossy photons and cats, F = ‖A†B‖² + 2 |det A†B|.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from scipy.linalg.lapack import zpstrf

from ..base import Tile
from .basis import shared_rows

if TYPE_CHECKING:
    from .states import FockStates

_ROUNDING = 1e-14
"""A weight below this is taken for rounding, which a square root would raise to 1e-7."""


def fidelities(left: FockStates, right: FockStates, tol: float) -> Tile:
    """(tr √(√ρ ρ′ √ρ))² for each ρ on the left and ρ′ on the right."""
    my_basis, bras = their_basis, kets = _factors(left)
    if right is not left:
        their_basis, kets = _factors(right)
    mine, theirs = shared_rows(my_basis, their_basis)
    bras, kets = bras[:, mine].conj().swapaxes(1, 2), kets[:, theirs].swapaxes(0, 1).copy()

    def tile(rows: slice, columns: slice) -> np.ndarray:
        part = kets[:, columns].copy()
        return np.array([_squared_sums(np.tensordot(bra, part, 1)) for bra in bras[rows]])

    return tile


def _factors(states: FockStates) -> tuple[np.ndarray, np.ndarray]:
    """A basis (D, M) and each A (n, D, rank), by Cholesky's method with pivots."""
    basis, densities = states.densities()
    rank = 1
    for density in densities:  # Each factor takes the place of its matrix.
        triangle, pivots, own_rank, _ = zpstrf(density, tol=_ROUNDING, lower=True)
        density[:] = 0
        density[pivots - 1, :own_rank] = np.tril(triangle[:, :own_rank])
        rank = max(rank, own_rank)
    return basis, densities[..., :rank]


def _squared_sums(products: np.ndarray) -> np.ndarray:
    """F for each A†B, where the pairs run along the middle axis."""
    if products.shape[::2] != (2, 2):
        return np.linalg.norm(products, "nuc", axis=(0, 2)) ** 2
    (a, b), (c, d) = products.swapaxes(1, 2)
    return np.sum(np.abs(products) ** 2, axis=(0, 2)) + 2 * np.abs(a * d - b * c)
