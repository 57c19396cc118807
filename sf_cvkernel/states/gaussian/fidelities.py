"""The fidelity of Gaussian states (Banchi et al., Phys. Rev. Lett. 115, 260501).

    F = tr ρρ′ · Πₖ (wₖ + √(wₖ² - 1)),   with one wₖ ≥ 1 for each mode.

With S = V + V′ and R = VΩV - Ω, which vanishes for a pure state, each wₖ² - 1 is twice an
eigenvalue of -R S⁻¹ R′ S⁻¹. For one mode, w² - 1 = (det V - 1)(det V′ - 1) / det S.

Rounding wipes the squeezed variances out of S, so all is found from the roots L of V = LLᵀ.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..base import Tile
from ..packing import spread

if TYPE_CHECKING:
    from .states import GaussianStates

_ROUNDING = 1e-14
"""Mixing below this is taken for rounding, which a square root would raise to 1e-7."""


def fidelities(left: GaussianStates, right: GaussianStates, tol: float) -> Tile:
    """(tr √(√ρ ρ′ √ρ))² for each ρ on the left and ρ′ on the right."""
    overlaps = left.overlaps(right, tol)
    mine, theirs = _Mixing(left), _Mixing(right)
    factor = _of_one_mode if left.modes == 1 else _of_many_modes
    return lambda rows, columns: overlaps(rows, columns) * factor(mine, theirs, rows, columns)


class _Mixing:
    """States with the `root` L, and with R = L · `matrix` · Lᵀ.

    The singular values of LᵀΩL are the symplectic eigenvalues ν. In `matrix` they are ν - 1/ν.
    """

    def __init__(self, states: GaussianStates) -> None:
        self.root = spread(states.root, len(states)).transpose(2, 0, 1)
        twist = self.root[:, ::2].swapaxes(1, 2) @ self.root[:, 1::2]
        left, nu, right = np.linalg.svd(twist - twist.swapaxes(1, 2))
        rounding = _ROUNDING * np.square(self.root).sum(axis=2).mean(axis=1, keepdims=True)
        excess = np.where(nu - 1 > rounding, nu - 1 / nu, 0)
        self.matrix = left * excess[:, None] @ right
        self.impurity = (excess * nu)[:, 0]  # ν² - 1, which for one mode is det V - 1.


def _of_one_mode(mine: _Mixing, theirs: _Mixing, rows: slice, columns: slice) -> np.ndarray:
    """w + √(w² - 1). det S is the sum of the squared 2 × 2 minors of the roots, side by side."""
    (a, _), (b, c) = mine.root[rows].transpose(1, 2, 0)[..., None]
    (d, _), (e, f) = theirs.root[columns].transpose(1, 2, 0)
    determinant = (a**2 + d**2) * (c**2 + f**2) + (a * e - b * d) ** 2
    squares = np.outer(mine.impurity[rows], theirs.impurity[columns]) / determinant
    return np.sqrt(1 + squares) + np.sqrt(squares)


def _of_many_modes(mine: _Mixing, theirs: _Mixing, rows: slice, columns: slice) -> np.ndarray:
    """Πₖ (wₖ + √(wₖ² - 1)), which is exp Σₖ arcsinh √(wₖ² - 1)."""
    logarithms = []
    for row in range(rows.start, rows.stop):
        # If the stack of Lᵀ on L′ᵀ is QR, then Lᵀ S⁻¹ L′ is the product of Q's two halves.
        roots = np.concatenate(np.broadcast_arrays(mine.root[row], theirs.root[columns]), axis=2)
        upper, lower = np.split(np.linalg.qr(roots.swapaxes(1, 2))[0], 2, axis=1)
        link = upper @ lower.swapaxes(1, 2)
        product = -mine.matrix[row] @ link @ theirs.matrix[columns] @ link.swapaxes(1, 2)
        squares = np.linalg.eigvals(product).real
        is_real = squares > _ROUNDING / 10 * squares.max(axis=1, keepdims=True)
        logarithms.append(np.arcsinh(np.sqrt(np.abs(squares) * is_real)).sum(axis=1) / 2)
    return np.exp(logarithms)
