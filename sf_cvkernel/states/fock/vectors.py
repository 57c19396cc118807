"""Overlaps of states that are held as vectors, and their reverse.

Kets give |⟨φ|ψ⟩|². For density matrices, tr ρσ is the dot product of the real matrices
Re ρ + Im ρ and Re σ + Im σ, since a symmetric and an antisymmetric matrix are orthogonal.
"""

from typing import NamedTuple

import numpy as np

from ...limits import require_memory
from ..base import Tile, TilePullback
from .basis import peak_weights, shared_rows, significant

MEMORY_ADVICE = "Use fewer rows at a time, weaker gates or fewer modes."

_SMALL_PRODUCT = 2e7
"""Multiplications that take about a millisecond: too few to give up any accuracy for."""


class Vectors(NamedTuple):
    """Photon numbers (F, ...) that label the entries, and each state's entries (F, n)."""

    support: np.ndarray
    values: np.ndarray


def overlaps(rows: Vectors, columns: Vectors, tol: float) -> Tile:
    """The overlaps of two batches of complex kets, or of real density matrices."""
    left, right = _common_part(rows, columns, tol)
    if not np.iscomplexobj(left):
        return lambda rows, columns: left[rows] @ right[columns].T
    if left.imag.any() or right.imag.any():
        right = right.conj()
    else:
        left, right = np.ascontiguousarray(left.real), np.ascontiguousarray(right.real)

    def tile(rows: slice, columns: slice) -> np.ndarray:
        amplitudes = left[rows] @ right[columns].T
        parts = amplitudes.view(np.float64)
        np.square(parts, out=parts)
        if np.iscomplexobj(amplitudes):
            return parts[:, ::2] + parts[:, 1::2]
        return parts

    return tile


def pullback(rows: Vectors, columns: Vectors, tol: float) -> TilePullback:
    """The reverse of `overlaps`. Each cotangent has a column for each entry of its own side.

    For kets, with a = ⟨φ|ψ⟩, the slope of |a|² by ψ is 2aφ, and that by φ is 2a*ψ.
    """
    are_kets = np.iscomplexobj(rows.values)
    if are_kets:
        left, right = _common_part(rows, columns, tol / 8)
        right = right.conj()
    mine, theirs = shared_rows(rows.support, columns.support)
    # An entry matters to one side's slope even if only the other side has any weight there.
    weights = np.maximum(peak_weights(rows.values)[mine], peak_weights(columns.values)[theirs])
    if len(weights):
        kept, _ = significant(weights, tol**2)
        mine, theirs = mine[kept], theirs[kept]
    row_values = rows.values[mine]
    column_values = row_values if columns is rows else columns.values[theirs]

    def pull(row_span: slice, column_span: slice, weights: np.ndarray) -> tuple[np.ndarray, ...]:
        if are_kets:
            weights = 2 * weights * (left[row_span] @ right[column_span].T)
        by_rows = np.zeros((len(weights), len(rows.support)), weights.dtype)
        by_rows[:, mine] = weights @ column_values[:, column_span].T
        by_columns = np.zeros((weights.shape[1], len(columns.support)), weights.dtype)
        by_columns[:, theirs] = weights.conj().T @ row_values[:, row_span].T
        return by_rows.view(float), by_columns.view(float)

    return pull  # type: ignore[return-value]


def _common_part(rows: Vectors, columns: Vectors, tol: float) -> tuple[np.ndarray, np.ndarray]:
    """Both sets of vectors, as (n, F), on the entries that matter to their inner products.

    By Cauchy-Schwarz, entries of total weight w and w′ add at most √(ww′) to one.
    """
    mine, theirs = shared_rows(rows.support, columns.support)
    counts = rows.values.shape[1], columns.values.shape[1]
    if len(mine) * counts[0] * counts[1] > _SMALL_PRODUCT:
        my_weights = their_weights = peak_weights(rows.values)[mine]
        if columns is not rows:
            their_weights = peak_weights(columns.values)[theirs]
        order = np.argsort(my_weights * their_weights)
        errors = np.cumsum(my_weights[order]) * np.cumsum(their_weights[order])
        kept = np.sort(order[errors > (tol / 2) ** 2])
        mine, theirs = mine[kept], theirs[kept]
    size = (counts[0] + 2 * counts[1]) * len(mine) * rows.values.itemsize
    require_memory(size, "Comparing the states", MEMORY_ADVICE)
    left = rows.values[mine].T
    if columns is rows:
        return left, left
    return left, columns.values[theirs].T
