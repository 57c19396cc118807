"""Overlaps of Gaussian states, each by the quickest route that their structure allows.

With S = V + V′ and δ = μ - μ′ (Weedbrook et al., Rev. Mod. Phys. 84, 621 (2012)),

    tr ρρ′ = exp(-δᵀS⁻¹δ/2) / √det(S/2).

A route takes pairs of batches, each of `columns` consecutive parts, and gives the product of all
their overlaps.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np

from ..base import Tile, product
from ..loops import gaussian as loops
from ..packing import pack, spread, tiles
from . import wavefunctions
from .band import Band

if TYPE_CHECKING:
    from .states import GaussianStates

Pair: TypeAlias = "tuple[GaussianStates, GaussianStates]"
Route: TypeAlias = Callable[[list[Pair], int], Tile]

SAFE_CONDITION = 4e8
"""Up to this `condition`, elimination on covariances loses less than 1e-7."""

WIDEST_FOR_LOOPS = 160
"""Past a band of this width the tuned loop outgrows the processor's cache, and LAPACK wins."""


def route(left: GaussianStates, right: GaussianStates, tol: float) -> tuple[Route, Band | None]:
    """The route for two batches, and what pairs must have in common to share one pass of it."""
    if left.is_shared and right.is_shared:
        return _shared_covariance, None
    if left.modes == 1:
        return _one_mode, None
    if not (left.is_well_conditioned and right.is_well_conditioned):
        return _ill_conditioned, None
    band = common_band(left, right)
    if band.width > WIDEST_FOR_LOOPS:
        return _wide, None
    if wavefunctions.suit(left, right, tol):
        return _pure, None
    return _many_modes, band


def common_band(left: GaussianStates, right: GaussianStates) -> Band:
    """A band that holds V + V′."""
    if left.band == right.band:
        return left.band
    return Band.full(2 * left.modes)


def _packed(
    side: Sequence[GaussianStates],
    entries: Callable[[GaussianStates], list[np.ndarray]],
    columns: int,
) -> np.ndarray:
    """The entries of every factor of one side, with each column as further factors."""
    parts = [part for states in side for part in entries(states)]
    count = len(side[0]) // columns
    by_column = pack(parts, len(side[0])).reshape(-1, columns, count).swapaxes(0, 1)
    return np.ascontiguousarray(by_column).reshape(-1, count)


def _by_column(pairs: list[Pair], columns: int) -> list[Pair]:
    return [(a.column(k, columns), b.column(k, columns)) for a, b in pairs for k in range(columns)]


def one_mode_entries(states: GaussianStates, with_mean: bool = True) -> list[np.ndarray]:
    """a, b and c² of the root [[a, 0], [b, c]], and then q and p."""
    entries = [states.root[:, 0], states.root[1, 1:] ** 2]
    if with_mean:
        entries.append(states.mean)
    return entries


def _one_mode(pairs: list[Pair], columns: int) -> Tile:
    is_displaced = any(states.mean.any() for pair in pairs for states in pair)
    left, right = (
        _packed(side, lambda states: one_mode_entries(states, is_displaced), columns)
        for side in zip(*pairs, strict=True)
    )
    return tiles(left, right, loops.one_mode, 0, 3 + 2 * is_displaced)


def _many_modes(pairs: list[Pair], columns: int) -> Tile:
    band = common_band(*pairs[0])
    order = list(band.order)
    mine, theirs = zip(*pairs, strict=True)
    left = _packed(mine, lambda states: [states.stored(band), states.mean[order]], columns)
    right = _packed(theirs, lambda states: [states.stored(band), -states.mean[order]], columns)
    return tiles(
        left, right, loops.many_modes, band.entries + 3 * len(order), band.starts, band.width
    )


def _pure(pairs: list[Pair], columns: int) -> Tile:
    return product([wavefunctions.overlaps(*pair) for pair in _by_column(pairs, columns)])


class Whitened(NamedTuple):
    """For two batches that share one covariance each: W with WᵀW = S⁻¹/2, and 1/√det(S/2).

    `means` is W μ as (2M, columns, n + n′), for the first batch and then the second.
    """

    matrix: np.ndarray
    scale: float
    means: np.ndarray


def whitened(left: GaussianStates, right: GaussianStates, columns: int) -> Whitened:
    """The means of two such batches, in coordinates where their overlap is exp(-distance²)."""
    triangle = _sum_root(left.root[..., 0], right.root[..., 0])
    matrix = np.linalg.inv(np.sqrt(2) * triangle)
    by_column = [s.mean.reshape(len(matrix), columns, len(s) // columns) for s in (left, right)]
    means = np.concatenate(by_column, axis=2)
    # Take off any offset that all the states share, so that it costs no digits.
    means -= np.clip(0, means.min(axis=2, keepdims=True), means.max(axis=2, keepdims=True))
    scale = float(np.prod(np.sqrt(2) / np.abs(triangle.diagonal())))
    flat = means.reshape(len(matrix), columns * means.shape[2])
    return Whitened(matrix, scale, (matrix @ flat).reshape(means.shape))


def _shared_covariance(pairs: list[Pair], columns: int) -> Tile:
    """Only the means vary, so this is an RBF kernel of whitened means."""
    parts = [whitened(*pair, columns) for pair in pairs]
    scale = math.prod(part.scale for part in parts) ** columns
    points = np.concatenate([part.means.reshape(-1, part.means.shape[-1]) for part in parts])
    points = points[points.any(axis=1)]
    count = len(pairs[0][0]) // columns
    return tiles(points[:, :count], np.ascontiguousarray(points[:, count:]), loops.radial, 0, scale)


def _wide(pairs: list[Pair], columns: int) -> Tile:
    return product([_by_cholesky(*pair) for pair in _by_column(pairs, columns)])


def _by_cholesky(left: GaussianStates, right: GaussianStates) -> Tile:
    """The root of [[S, δ], [δᵀ, ∞]] holds the root of S, with the whitened δ as its last row."""
    mine, theirs = _bordered(left, 1), _bordered(right, -1)

    def tile(rows: slice, columns: slice) -> np.ndarray:
        block = np.empty((rows.stop - rows.start, columns.stop - columns.start))
        for i, j in np.ndindex(block.shape):
            root = np.linalg.cholesky(mine[rows.start + i] + theirs[columns.start + j])
            log_scale = -np.log(root.diagonal()[:-1] / math.sqrt(2)).sum()
            block[i, j] = math.exp(log_scale - root[-1, :-1] @ root[-1, :-1] / 2)
        return block

    return tile


def _bordered(states: GaussianStates, sign: int) -> np.ndarray:
    size = 2 * states.modes
    matrices = np.empty((len(states), size + 1, size + 1))
    matrices[:, :size, :size] = spread(states.covariance, len(states)).transpose(2, 0, 1)
    matrices[:, size, :size] = matrices[:, :size, size] = sign * states.mean.T
    matrices[:, size, size] = math.inf
    return matrices


def _ill_conditioned(pairs: list[Pair], columns: int) -> Tile:
    pairs = _by_column(pairs, columns)

    def tile(rows: slice, columns: slice) -> np.ndarray:
        block = np.ones((rows.stop - rows.start, columns.stop - columns.start))
        for left, right in pairs:
            for row, index in zip(block, range(rows.start, rows.stop), strict=True):
                row *= square_root_overlaps(left.take(np.array([index])), right.take(columns))
        return block

    return tile


def _sum_root(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The lower triangular root of V + V′, from their roots and without forming either."""
    stacked = np.concatenate(np.broadcast_arrays(first, second), axis=-1)
    return np.swapaxes(np.linalg.qr(stacked.swapaxes(-1, -2), mode="r"), -1, -2)


def square_root_overlaps(left: GaussianStates, right: GaussianStates) -> np.ndarray:
    """Overlaps state by state, with broadcasting. Slow, but right at any squeezing."""
    triangle = _sum_root(left.root.transpose(2, 0, 1), right.root.transpose(2, 0, 1))
    whitened = np.linalg.solve(triangle, (left.mean - right.mean).T[..., None])
    scale = np.prod(np.sqrt(2) / np.abs(np.einsum("naa->na", triangle)), axis=-1)
    return scale * np.exp(-np.sum(whitened**2, axis=(1, 2)) / 2)
