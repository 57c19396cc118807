"""Gaussian states. With S = V + V′ and δ = μ - μ′, tr ρρ′ = exp(-δᵀS⁻¹δ/2) / √det(S/2)."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from ..errors import BackendError
from .base import Moments, Power, States, Tile, product
from .loops import gaussian as loops
from .loops.lanes import padded, scratch

SAFE_CONDITION = 4e8
"""Up to this `condition`, elimination on covariances loses less than 1e-7."""


@dataclass(frozen=True, eq=False)
class GaussianStates(States):
    """Gaussian states with ħ = 2, quadratures in the order q₀, p₀, q₁, p₁, ...

    Attributes
    ----------
    mean : (2M, n)
    root : (2M, 2M, n), or (2M, 2M, 1) if all the states share it
        Lower triangular, with covariance = root rootᵀ. The root keeps the squeezed
        variances, which rounding wipes out of a strongly squeezed covariance.
    """

    mean: np.ndarray
    root: np.ndarray

    @classmethod
    def from_covariance(cls, mean: np.ndarray, covariance: np.ndarray) -> GaussianStates:
        """From means (n, 2M) and covariances (n, 2M, 2M)."""
        try:
            states = cls(mean.T, np.linalg.cholesky(covariance).transpose(1, 2, 0))
            if states.condition <= SAFE_CONDITION:
                return states
        except np.linalg.LinAlgError:
            pass
        raise BackendError(
            "The state is squeezed too strongly for its covariance matrix to hold it accurately. "
            'The backend "gaussian" can simulate it.'
        )

    @classmethod
    def vacuum(cls, modes: int) -> GaussianStates:
        return cls(np.zeros((2 * modes, 1)), np.eye(2 * modes)[:, :, None])

    def __len__(self) -> int:
        return self.mean.shape[1]

    @property
    def nbytes(self) -> int:
        return self.mean.nbytes + self.root.nbytes

    @property
    def covariance(self) -> np.ndarray:
        """Shape (2M, 2M, n or 1)."""
        if len(self.root) <= 8:
            return np.einsum("akn,bkn->abn", self.root, self.root)
        root = np.ascontiguousarray(self.root.transpose(2, 0, 1))
        return (root @ root.transpose(0, 2, 1)).transpose(1, 2, 0)

    @cached_property
    def condition(self) -> float:
        """How much the covariance magnifies rounding errors.

        This is the largest diagonal entry of its inverse, once it is scaled to a unit
        diagonal. The scaling makes squeezing along q or p harmless.
        """
        root = self.root
        spreads = np.sqrt(np.einsum("akn,akn->an", root, root))
        with np.errstate(all="ignore"):
            if len(root) == 2:
                return float(np.max(spreads[1] / root[1, 1]) ** 2)
            inverse = np.zeros(root.shape)
            for a in range(len(root)):
                inverse[a, :a] = -np.einsum("kn,kbn->bn", root[a, :a], inverse[:a, :a])
                inverse[a, a] = spreads[a]
                inverse[a, : a + 1] /= root[a, a]
            return float(np.einsum("abn,abn->bn", inverse, inverse).max(initial=1))

    def take(self, index: slice | np.ndarray) -> GaussianStates:
        return GaussianStates(self.mean[:, index], take_shared(self.root, index))

    @classmethod
    def join(cls, batches: Sequence[GaussianStates]) -> GaussianStates:
        means = np.concatenate([batch.mean for batch in batches], axis=-1)
        return cls(means, np.concatenate([spread(b.root, len(b)) for b in batches], axis=-1))

    def moments(self) -> Moments:
        covariance = spread(self.covariance, len(self))
        return Moments(self.mean.T, covariance.transpose(2, 0, 1))

    def wigner(self, q: np.ndarray, p: np.ndarray) -> np.ndarray:
        """The normal density, by substitution through the root [[a, 0], [b, c]]."""
        (a, _), (b, c) = self.root[..., None, None]
        mean_q, mean_p = self.mean[..., None, None]
        first = (q - mean_q) / a
        second = (p[:, None] - mean_p - b * first) / c
        return np.exp(-(first**2 + second**2) / 2) / (2 * np.pi * np.abs(a * c))

    def power(self, exponent: int, tol: float) -> Power:
        """Each normal mode is thermal with populations (1 - t)tᵏ, and the power turns t into tⁿ.

        With V = LLᵀ, the symplectic eigenvalues ν = (1 + t)/(1 - t) are the singular values of
        LᵀΩL, each twice. Stretching L along the singular vectors changes them and nothing else.
        """
        root = self.root.transpose(2, 0, 1)
        twist = root[:, ::2].swapaxes(1, 2) @ root[:, 1::2]
        vectors, nu, _ = np.linalg.svd(twist - twist.swapaxes(1, 2))
        nu = np.maximum(nu, 1)
        ground = 2 / (nu + 1)  # 1 - t
        with np.errstate(divide="ignore"):
            new_ground = -np.expm1(exponent * np.log1p(-ground))
        stretched = root @ vectors * np.sqrt((2 / new_ground - 1) / nu)[:, None]
        triangle = np.linalg.qr(stretched.swapaxes(1, 2), mode="r")
        triangle *= np.sign(np.einsum("naa->na", triangle))[..., None]
        trace = np.prod(np.sqrt(ground**exponent / new_ground), axis=1)
        return Power.of(GaussianStates(self.mean, triangle.T), spread(trace, len(self)))

    def overlaps(self, other: GaussianStates, tol: float) -> Tile:
        return product(self.overlap_factors([(self, other)], 1, tol))

    @classmethod
    def overlap_factors(cls, pairs: Sequence[Pair], columns: int, tol: float) -> list[Tile]:
        """Factors that the same loop can do share one pass, and one exponential."""
        routes: dict[tuple[Callable[[list[Pair], int], Tile], int], list[Pair]] = defaultdict(list)
        for left, right in pairs:
            size = len(left.mean)
            if left.root.shape[-1] == right.root.shape[-1] == 1 or size == 0:
                routes[_shared_covariance, 0].append((left, right))
            elif size == 2:
                routes[_one_mode, size].append((left, right))
            elif max(left.condition, right.condition) <= SAFE_CONDITION:
                routes[_many_modes, size].append((left, right))
            else:
                routes[_ill_conditioned, size].append((left, right))
        return [route(members, columns) for (route, _), members in routes.items()]


Pair: TypeAlias = tuple[GaussianStates, GaussianStates]


def take_shared(array: np.ndarray, index: slice | np.ndarray) -> np.ndarray:
    """Index the last axis, unless it is one entry that the whole batch shares."""
    return array if array.shape[-1] == 1 else array[..., index]


def spread(array: np.ndarray, count: int) -> np.ndarray:
    """A shared last axis, repeated for a batch of `count`."""
    return array if array.shape[-1] == count else np.repeat(array, count, axis=-1)


def pack(parts: Sequence[np.ndarray], count: int) -> np.ndarray:
    """Entries of shape (k, n or 1), stacked as the tuned loops read them."""
    packed = np.empty((sum(map(len, parts)), count))
    row = 0
    for part in parts:
        packed[row : (row := row + len(part))] = part
    return packed


def lower_rows(states: GaussianStates) -> np.ndarray:
    """The covariance's lower triangle, by rows."""
    return states.covariance[np.tri(len(states.mean), dtype=bool)]


def tiles(
    left: np.ndarray,
    right: np.ndarray,
    loop: Callable[..., None],
    registers: int,
    *settings: object,
) -> Tile:
    """A tile that runs a tuned loop on packed states, with `registers` to work in."""
    left = np.ascontiguousarray(left.T)

    def tile(rows: slice, columns: slice) -> np.ndarray:
        width = columns.stop - columns.start
        block = np.empty((rows.stop - rows.start, padded(width)))
        loop(left[rows], right, columns.start, *settings, scratch(registers + len(right)), block)
        return block[:, :width]

    return tile


def _packed(
    side: Sequence[GaussianStates],
    entries: Callable[[GaussianStates], list[np.ndarray]],
    columns: int,
) -> np.ndarray:
    """The entries of every factor of one side, with each column as further factors."""
    return _unstacked(pack([part for s in side for part in entries(s)], len(side[0])), columns)


def _unstacked(packed: np.ndarray, columns: int) -> np.ndarray:
    """From (k, columns · n) to (columns · k, n)."""
    count = packed.shape[1] // columns
    return np.ascontiguousarray(packed.reshape(-1, columns, count).swapaxes(0, 1)).reshape(
        -1, count
    )


def _one_mode(pairs: list[Pair], columns: int) -> Tile:
    displaced = any(states.mean.any() for pair in pairs for states in pair)

    def entries(states: GaussianStates) -> list[np.ndarray]:
        return [states.root[:, 0], states.root[1, 1:] ** 2, *([states.mean] if displaced else [])]

    left, right = (_packed(side, entries, columns) for side in zip(*pairs, strict=True))
    return tiles(left, right, loops.one_mode, 0, 5 if displaced else 3)


def _many_modes(pairs: list[Pair], columns: int) -> Tile:
    mine, theirs = zip(*pairs, strict=True)
    left = _packed(mine, lambda states: [lower_rows(states), states.mean], columns)
    right = _packed(theirs, lambda states: [lower_rows(states), -states.mean], columns)
    size = len(pairs[0][0].mean)
    return tiles(left, right, loops.many_modes, (size + 4) ** 2 // 2, size)


class Whitened(NamedTuple):
    """For two batches that share one covariance each: W with WᵀW = S⁻¹/2, and 1/√det(S/2).

    `means` is W μ as (2M, columns, n + n′), for the first batch and then the second.
    """

    matrix: np.ndarray
    scale: float
    means: np.ndarray


def whitened(left: GaussianStates, right: GaussianStates, columns: int) -> Whitened:
    triangle = _sum_root(left.root[..., 0], right.root[..., 0])
    matrix, size = np.linalg.inv(np.sqrt(2) * triangle), len(triangle)
    means = np.concatenate(
        [s.mean.reshape(size, columns, len(s) // columns) for s in (left, right)], axis=2
    )
    # Take off any offset that all the states share, so that it costs no digits.
    means -= np.clip(0, means.min(axis=2, keepdims=True), means.max(axis=2, keepdims=True))
    scale = float(np.prod(np.sqrt(2) / np.abs(triangle.diagonal())))
    return Whitened(matrix, scale, np.tensordot(matrix, means, 1))


def _shared_covariance(pairs: list[Pair], columns: int) -> Tile:
    """Only the means vary, so this is an RBF kernel of whitened means."""
    parts = [whitened(*pair, columns) for pair in pairs]
    scale = math.prod(part.scale for part in parts) ** columns
    points = np.concatenate([part.means.reshape(-1, part.means.shape[-1]) for part in parts])
    points = points[points.any(axis=1)]
    count = len(pairs[0][0]) // columns
    return tiles(points[:, :count], np.ascontiguousarray(points[:, count:]), loops.radial, 0, scale)


def _ill_conditioned(pairs: list[Pair], columns: int) -> Tile:
    pairs = [(a.column(k, columns), b.column(k, columns)) for a, b in pairs for k in range(columns)]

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
