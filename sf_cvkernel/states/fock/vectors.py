"""Overlaps of states that are held as vectors, and their reverse.

Kets give |⟨φ|ψ⟩|². For density matrices, tr ρσ is the dot product of the real matrices
Re ρ + Im ρ and Re σ + Im σ, since a symmetric and an antisymmetric matrix are orthogonal.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...limits import require_memory
from ...parallel import thread_map
from ..base import Tile, TilePullback
from ..loops.kets import squared_moduli, three_parts
from ..loops.lanes import WIDTH, padded, scratch
from .basis import distinct_rows, peak_weights, shared_rows, significant

MEMORY_ADVICE = "Use fewer rows at a time, weaker gates or fewer modes."

_WORTH_THREADS = 2**22
_SINGLE_ROUNDING = 2.0**-24

_MOST_LOOPED = 200
"""Entries beyond which BLAS, which makes better use of the cache, is quicker than our loop."""

_SMALL_PRODUCT = 2e7
"""Multiplications that take about a millisecond: too few to give up any accuracy for."""


class Vectors(NamedTuple):
    """Photon numbers (F, ...) that label the entries, and each state's entries (F, n)."""

    support: np.ndarray
    values: np.ndarray


def join_vectors(parts: Sequence[Vectors]) -> Vectors:
    """One batch after another, on all the entries that any of them has."""
    if len(parts) == 1:
        return parts[0]
    support, places = distinct_rows(np.concatenate([part.support for part in parts]))
    own_places = np.split(places, np.cumsum([len(part.support) for part in parts]))
    edges = np.cumsum([0, *(part.values.shape[1] for part in parts)])
    count, kind = int(edges[-1]), parts[0].values.dtype
    require_memory(count * len(support) * kind.itemsize, f"Holding {count} states", MEMORY_ADVICE)
    values = np.empty((len(support), count), kind)

    def copy(index: int) -> None:
        block = values[:, edges[index] : edges[index + 1]]
        block[own_places[index]] = parts[index].values
        block[np.delete(np.arange(len(support)), own_places[index])] = 0

    if values.nbytes > _WORTH_THREADS:
        thread_map(copy, range(len(parts)))
    else:
        list(map(copy, range(len(parts))))
    return Vectors(support, values)


def overlaps(rows: Vectors, columns: Vectors, tol: float) -> Tile:
    """The overlaps of two batches of complex kets, or of real density matrices.

    Most entries are so faint that single precision, which is twice as quick, is enough for them.
    """
    left, right, faint = _common_part(rows, columns, tol)
    if 4 * faint < len(left):  # A second product would cost more than it saves.
        faint = 0
    are_kets = np.iscomplexobj(left)
    if are_kets and (left.imag.any() or right.imag.any()):
        return _complex_overlaps(left, right, faint)
    products = _by_blas(left, right, faint, is_complex=False)

    def tile(rows: slice, columns: slice) -> np.ndarray:
        (block,) = products(rows, columns).astype(float, copy=False)
        return block**2 if are_kets else block

    return tile


def _complex_overlaps(left: np.ndarray, right: np.ndarray, faint: int) -> Tile:
    """|⟨left|right⟩|² for kets (F, n). The tuned loop takes the bright entries, if they are few."""
    split = faint if len(left) - faint <= _MOST_LOOPED else len(left)
    spare = np.zeros((split, WIDTH), right.dtype)  # So that the loop may read whole lanes.
    rest = _by_blas(left[:split], np.hstack([right[:split], spare]), faint, is_complex=True)
    bras, kets = _real_parts(left[split:], right[split:], np.float64, is_complex=True)
    bras, kets = bras.reshape(-1, bras.shape[2]).T.copy(), kets.reshape(-1, kets.shape[2])

    def tile(rows: slice, columns: slice) -> np.ndarray:
        width = columns.stop - columns.start
        block = np.empty((rows.stop - rows.start, padded(width)))
        products = np.empty((0, 0), np.float32)
        if split:
            products = rest(rows, slice(columns.start, columns.start + padded(width)))
            products = products.reshape(-1, padded(width))
        is_symmetric, memory = left is right and rows == columns, scratch(len(kets))
        squared_moduli(bras[rows], kets, columns.start, products, is_symmetric, memory, block)
        return block[:, :width]

    return tile


def _by_blas(left: np.ndarray, right: np.ndarray, faint: int, is_complex: bool) -> Tile:
    """The products (parts, rows, columns) of `_real_parts`, the faint ones in single precision."""
    bright = _real_parts(left[faint:], right[faint:], np.float64, is_complex)
    weak = _real_parts(left[:faint], right[:faint], np.float32, is_complex)

    def tile(rows: slice, columns: slice) -> np.ndarray:
        def product(bras: np.ndarray, kets: np.ndarray) -> np.ndarray:
            return bras[..., rows].swapaxes(1, 2) @ kets[..., columns]

        if faint == len(left):
            return product(*weak)
        block = product(*bright)
        if faint:
            block += product(*weak)
        return block

    return tile


def _real_parts(
    left: np.ndarray, right: np.ndarray, kind: type, is_complex: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Vectors (F, n) as real factors (parts, F, n): one part, or three for Gauss's trick."""
    if not is_complex:
        return np.ascontiguousarray(left.real[None], kind), np.ascontiguousarray(
            right.real[None], kind
        )
    bras: np.ndarray = np.empty((3, *left.shape), kind)
    kets: np.ndarray = np.empty((3, *right.shape), kind)
    three_parts(left, -1.0, bras)
    three_parts(right, 1.0, kets)
    return bras, kets


def pullback(rows: Vectors, columns: Vectors, tol: float) -> TilePullback:
    """The reverse of `overlaps`. Each cotangent has a column for each entry of its own side.

    For kets, with a = ⟨φ|ψ⟩, the slope of |a|² by ψ is 2aφ, and that by φ is 2a*ψ.
    """
    are_kets = np.iscomplexobj(rows.values)
    if are_kets:
        left, right, _ = _common_part(rows, columns, tol / 8)
        right = right.conj()
    mine, theirs = shared_rows(rows.support, columns.support)
    # An entry matters to one side's slope even if only the other side has any weight there.
    weights = np.maximum(peak_weights(rows.values)[mine], peak_weights(columns.values)[theirs])
    if len(weights):
        kept, _ = significant(weights, tol**2)
        mine, theirs = mine[kept], theirs[kept]
    row_values = rows.values[mine]
    column_values = row_values if columns is rows else columns.values[theirs]

    def pull(
        row_span: slice, column_span: slice, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        if are_kets:
            weights = 2 * weights * (left[:, row_span].T @ right[:, column_span])
        by_rows = column_values[:, column_span] @ weights.T
        by_columns = row_values[:, row_span] @ weights.conj()
        return _cotangent(by_rows, mine, rows), _cotangent(by_columns, theirs, columns)

    return pull


def _cotangent(slopes: np.ndarray, places: np.ndarray, side: Vectors) -> np.ndarray:
    """Slopes (K, n) by some entries, as real numbers with a row for each state."""
    whole = np.zeros((len(side.support), slopes.shape[1]), slopes.dtype)
    whole[places] = slopes
    if np.iscomplexobj(whole):
        return np.ascontiguousarray(whole.T).view(float)
    return whole.T


def _common_part(rows: Vectors, columns: Vectors, tol: float) -> tuple[np.ndarray, np.ndarray, int]:
    """Both sets of vectors (F, n) on the entries that matter, and how many of the first are faint.

    By Cauchy-Schwarz, entries of total weight w and w′ add at most √(ww′) to an inner product,
    and rounding F terms by ε moves it by at most (F + 3)ε√(ww′), or √10 times that with Gauss's
    trick. An overlap moves by twice as much at most, and the two are allowed 3/4 of `tol` together.
    """
    mine, theirs = shared_rows(rows.support, columns.support)
    counts, faint = (rows.values.shape[1], columns.values.shape[1]), 0
    if len(mine) * counts[0] * counts[1] > _SMALL_PRODUCT:
        my_weights = their_weights = peak_weights(rows.values)[mine]
        if columns is not rows:
            their_weights = peak_weights(columns.values)[theirs]
        order = np.argsort(my_weights * their_weights)
        added = np.sqrt(np.cumsum(my_weights[order]) * np.cumsum(their_weights[order]))
        kept, added = order[added > tol / 8], added[added > tol / 8]
        rounding = (np.arange(len(kept)) + 4) * _SINGLE_ROUNDING * added
        if np.iscomplexobj(rows.values):
            rounding *= np.sqrt(10)
        mine, theirs, faint = mine[kept], theirs[kept], int((rounding <= tol / 4).sum())
    size = 2 * sum(counts) * len(mine) * rows.values.itemsize
    require_memory(size, "Comparing the states", MEMORY_ADVICE)
    left = rows.values[mine]
    if columns is rows:
        return left, left, faint
    return left, columns.values[theirs], faint
