"""What every batch of states can do, whatever form it is held in.

Throughout, ħ = 2 and quadratures are in the order q₀, p₀, q₁, p₁, ...
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self, TypeAlias

import numpy as np

from ..errors import UnsupportedError

Tile: TypeAlias = Callable[[slice, slice], np.ndarray]
"""Computes a block of a matrix, as a new array. Slices have both ends and no step."""

TilePullback: TypeAlias = Callable[[slice, slice, np.ndarray], tuple[np.ndarray, np.ndarray]]
"""From a block's rows, columns and weights, the cotangents of its row and column states.

A cotangent is the slope of (weights * block).sum() by whatever numbers a state is held as. It has
a row for each state. Only the states and their backend know what its columns mean, so others
just add cotangents, and slice or stack them by rows.
"""


class Moments(NamedTuple):
    """The quadratures' means (n, 2M) and symmetrised covariances (n, 2M, 2M)."""

    mean: np.ndarray
    covariance: np.ndarray


PowerPullback: TypeAlias = Callable[[np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Power:
    """ρⁿ = trace · Σₖ shares[k] · components[k], with a trace and shares for each state.

    For one component, `pullback` may take its cotangent and the slopes by `trace` to ρ's cotangent.
    """

    trace: np.ndarray
    shares: np.ndarray
    components: Sequence[States]
    pullback: PowerPullback | None = None

    @classmethod
    def of(cls, states: States, trace: np.ndarray, pullback: PowerPullback | None = None) -> Power:
        """A power with the one component ρⁿ / tr ρⁿ."""
        return cls(trace, np.ones((1, len(trace))), [states], pullback)


class States(ABC):
    """A batch of n quantum states on the same M modes. It is plain data, so it can be pickled.

    A kind of state needs only the abstract methods to make a kernel. The others serve readouts,
    variants and analyses. Where one raises `UnsupportedError`, they turn to another backend.
    """

    @abstractmethod
    def __len__(self) -> int: ...

    @property
    @abstractmethod
    def nbytes(self) -> int: ...

    @abstractmethod
    def take(self, index: slice | np.ndarray) -> Self:
        """Some of the states."""

    @classmethod
    @abstractmethod
    def join(cls, batches: Sequence[Self]) -> Self:
        """One batch after another."""

    @abstractmethod
    def overlaps(self, other: Self, tol: float) -> Tile:
        """tr(ρᵢ ρⱼ) for ρᵢ here and ρⱼ in `other`. Parts that add under `tol` may be skipped."""

    def overlap_pullback(self, other: Self, tol: float) -> TilePullback:
        """The reverse of `overlaps`, for states that `Backend.differentiate` made."""
        raise self._unsupported("exact gradients")

    def log_overlap_pullback(self, other: Self, columns: int = 1) -> TilePullback | None:
        """The same for the overlaps' logarithms, if they are always positive; otherwise None.

        In a product K of many overlaps, each such factor takes the one matrix weights * K. If
        the batches hold several `columns`, a cotangent has one column's rows after another's.
        """
        return None

    def fidelities(self, other: Self, tol: float) -> Tile:
        """(tr √(√ρᵢ ρⱼ √ρᵢ))² for ρᵢ here and ρⱼ in `other`."""
        raise self._unsupported("fidelities")

    def moments(self) -> Moments:
        """The mean and covariance of each state."""
        raise self._unsupported("moments")

    def probabilities(self, patterns: np.ndarray) -> np.ndarray:
        """⟨k|ρ|k⟩ as (n, P), for the photon numbers k in each row of `patterns` (P, M)."""
        raise self._unsupported("photon-number probabilities")

    def power(self, exponent: int, tol: float) -> Power:
        """ρⁿ. Parts that add under `tol` to an overlap may be dropped."""
        raise self._unsupported("powers")

    def wigner(self, q: np.ndarray, p: np.ndarray) -> np.ndarray:
        """The Wigner function of one-mode states on a grid, as (n, len(p), len(q))."""
        raise self._unsupported("Wigner functions")

    def _unsupported(self, answers: str) -> UnsupportedError:
        return UnsupportedError(
            f'{type(self).__name__} give no {answers}. Use backend="auto" to have a method chosen.'
        )

    @classmethod
    def overlap_factors(
        cls, pairs: Sequence[tuple[Self, Self]], columns: int, tol: float
    ) -> list[Tile]:
        """Tiles whose product is `overlap_product`. A kind of state may do several in one."""
        tiles = []
        for left, right in pairs:
            for column in range(columns):
                mine = theirs = left.column(column, columns)
                if right is not left:
                    theirs = right.column(column, columns)
                tiles.append(mine.overlaps(theirs, tol))
        return tiles

    def column(self, index: int, columns: int) -> Self:
        """One of the equal, consecutive parts of the batch."""
        rows = len(self) // columns
        return self.take(slice(index * rows, (index + 1) * rows))


def overlap_product(pairs: Sequence[tuple[States, States]], columns: int, tol: float) -> Tile:
    """The overlaps of product states: over all the pairs, and each batch's `columns` parts."""
    kinds: dict[type[States], list[tuple[States, States]]] = defaultdict(list)
    for pair in pairs:
        kinds[type(pair[0])].append(pair)
    tiles: list[Tile] = []
    for kind, members in kinds.items():
        tiles += kind.overlap_factors(members, columns, tol)
    return product(tiles)


def product(tiles: Sequence[Tile]) -> Tile:
    """The entrywise product of matrices."""

    def tile(rows: slice, columns: slice) -> np.ndarray:
        block = tiles[0](rows, columns)
        for factor in tiles[1:]:
            block *= factor(rows, columns)
        return block

    return tiles[0] if len(tiles) == 1 else tile


def transposed(tile: Tile) -> Tile:
    """The matrix with its rows and columns exchanged."""
    return lambda rows, columns: np.ascontiguousarray(tile(columns, rows).T)
