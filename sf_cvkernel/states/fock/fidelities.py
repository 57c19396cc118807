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

_ENTRIES_AT_ONCE = 2**16

_ROUNDING = 1e-14
"""A weight below this is taken for rounding, which a square root would raise to 1e-7."""


def fidelities(left: FockStates, right: FockStates, tol: float) -> Tile:
    """(tr √(√ρ ρ′ √ρ))² for each ρ on the left and ρ′ on the right."""
    my_basis, bras = their_basis, kets = _factors(left)
    if right is not left:
        their_basis, kets = _factors(right)
    mine, theirs = shared_rows(my_basis, their_basis)
    bras, kets = bras[:, mine].conj(), kets[:, theirs]

    def tile(rows: slice, columns: slice) -> np.ndarray:
        step = max(1, _ENTRIES_AT_ONCE // (len(kets[columns]) * bras.shape[2] * kets.shape[2]))
        blocks = np.split(bras[rows], range(step, rows.stop - rows.start, step))
        return np.vstack([_from_factors(block, kets[columns]) for block in blocks])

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


def _from_factors(bras: np.ndarray, kets: np.ndarray) -> np.ndarray:
    """F as (n, m), from each Ā (n, D, rank) and each B (m, D, rank)."""
    products = np.tensordot(bras, kets, axes=(1, 1)).transpose(1, 3, 0, 2)
    if products.shape[:2] != (2, 2):
        return np.linalg.norm(products, "nuc", axis=(0, 1)) ** 2
    products = np.ascontiguousarray(products)
    (a, b), (c, d) = products
    return np.sum(products.real**2 + products.imag**2, axis=(0, 1)) + 2 * np.abs(a * d - b * c)
