"""What every batch of states can do."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Self, TypeAlias

import numpy as np

Tile: TypeAlias = Callable[[slice, slice], np.ndarray]
"""Computes a block of a matrix, as a new array. Slices have both ends and no step."""


class States(ABC):
    """A batch of quantum states on the same modes."""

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

    @classmethod
    def overlap_factors(
        cls, pairs: Sequence[tuple[Self, Self]], columns: int, tol: float
    ) -> list[Tile]:
        """Tiles whose product is `overlap_product`."""
        tiles = []
        for left, right in pairs:
            for column in range(columns):
                mine = left.column(column, columns)
                tiles.append(
                    mine.overlaps(mine if right is left else right.column(column, columns), tol)
                )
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
    return product([t for kind in kinds for t in kind.overlap_factors(kinds[kind], columns, tol)])


def product(tiles: Sequence[Tile]) -> Tile:
    """The entrywise product of matrices."""

    def tile(rows: slice, columns: slice) -> np.ndarray:
        block = tiles[0](rows, columns)
        for factor in tiles[1:]:
            block *= factor(rows, columns)
        return block

    return tiles[0] if len(tiles) == 1 else tile
