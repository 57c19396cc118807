"""Kets of a chain of modes as products of matrices, one for each mode.

    ⟨n₀ n₁ ...|ψ⟩ = B₀[n₀] B₁[n₁] ...

The index between two matrices, a bond, runs over the Schmidt vectors of that cut, the heaviest
first (Schollwöck, Ann. Phys. 326, 96 (2011)). An overlap is contracted from one end to the
other, and takes time in proportion to the number of modes and the cube of the bonds.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..limits import require_memory
from ..parallel import thread_map
from .base import States, Tile
from .packing import inner

_FEW_PAIRS = 64
_REFINEMENT = 10
_SAFETY = 4
"""The most that an overlap's error is taken to exceed those of the pairs that were probed."""


@dataclass(frozen=True, eq=False)
class MatrixProductStates(States):
    """A batch of n kets of M modes.

    Attributes
    ----------
    tensors
        For each mode, B as (n, left bond, levels, right bond).
    schmidt
        For each mode, the Schmidt coefficients (n, left bond) of the cut to its left.
    """

    tensors: tuple[np.ndarray, ...]
    schmidt: tuple[np.ndarray, ...]

    def __len__(self) -> int:
        return len(self.tensors[0])

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.tensors + self.schmidt)

    def take(self, index: slice | np.ndarray) -> MatrixProductStates:
        tensors = tuple(tensor[index] for tensor in self.tensors)
        return MatrixProductStates(tensors, tuple(values[index] for values in self.schmidt))

    @classmethod
    def join(cls, batches: Sequence[MatrixProductStates]) -> MatrixProductStates:
        if len(batches) == 1:
            return batches[0]
        tensors = map(_stacked, zip(*(batch.tensors for batch in batches), strict=True))
        schmidt = map(_stacked, zip(*(batch.schmidt for batch in batches), strict=True))
        return cls(tuple(tensors), tuple(schmidt))

    def overlaps(self, other: MatrixProductStates, tol: float) -> Tile:
        mine, theirs = self._converged(other, tol)

        def tile(rows: slice, columns: slice) -> np.ndarray:
            block = np.empty((rows.stop - rows.start, columns.stop - columns.start))
            is_symmetric = other is self and rows == columns

            def fill(row: int) -> None:
                first = row if is_symmetric else 0
                one = mine.take(slice(rows.start + row, rows.start + row + 1))
                block[row, first:] = one._paired(
                    theirs.take(slice(columns.start + first, columns.stop))
                )
                if is_symmetric:
                    block[first:, row] = block[row, first:]

            thread_map(fill, range(len(block)))
            return block

        return tile

    def _paired(self, other: MatrixProductStates) -> np.ndarray:
        """|⟨ψₖ|φₖ⟩|² for each k. This batch may also be one state for all of the other's."""
        left = np.ones((len(other), 1, 1), complex)
        for bra, ket in zip(self.tensors, other.tensors, strict=True):
            half = left @ ket.reshape(*ket.shape[:2], -1)
            bra = bra.reshape(len(bra), -1, bra.shape[3]).conj()
            left = bra.swapaxes(-1, -2) @ half.reshape(len(ket), -1, ket.shape[3])
        return np.abs(left[:, 0, 0]) ** 2

    def _converged(
        self, other: MatrixProductStates, tol: float
    ) -> tuple[MatrixProductStates, MatrixProductStates]:
        """Both batches, on the same levels, and cut as short as their overlaps allow.

        A Schmidt vector of weight w can move an overlap by √w, but seldom does by much more than
        w, since the other state has as little there. So this is an estimate. The bonds lengthen
        until that no longer changes a set of overlaps in which every state takes part.
        """
        both = [self] if other is self else [self, other]
        levels = np.max([[tensor.shape[2] for tensor in side.tensors] for side in both], axis=0)
        populations = [side._level_peaks(levels) for side in both]

        def shortened(weight: float) -> tuple[MatrixProductStates, MatrixProductStates]:
            kept = np.max([[_count(mode, weight) for mode in side] for side in populations], axis=0)
            cut = [side._cut(weight, kept) for side in both]
            return cut[0], cut[-1]

        if len(self) * len(other) <= _FEW_PAIRS or tol == 0:
            return shortened(0.0)

        def probed(mine: MatrixProductStates, theirs: MatrixProductStates) -> np.ndarray:
            def probe(index: int) -> np.ndarray:
                if index == 0:
                    return mine.take(self._most_entangled())._paired(theirs)
                if index == 1 and other is not self:
                    return theirs.take(other._most_entangled())._paired(mine)
                pairs = np.arange(max(len(self), len(other)))
                return mine.take(pairs % len(self))._paired(
                    theirs.take((pairs + index) % len(other))
                )

            return np.concatenate(thread_map(probe, range(2)))

        weight = tol / (_REFINEMENT * len(levels))
        coarse = shortened(weight)
        found = probed(*coarse)
        while weight > (tol / _REFINEMENT) ** 2:
            weight /= _REFINEMENT
            fine = shortened(weight)
            refined = probed(*fine)
            if _SAFETY * np.abs(refined - found).max() <= tol:
                return coarse
            coarse, found = fine, refined
        return shortened(0.0)

    def _level_peaks(self, levels: np.ndarray) -> list[np.ndarray]:
        """For each mode, the most probability that any state has in each of so many levels."""
        peaks = []
        for tensor, values, count in zip(self.tensors, self.schmidt, levels, strict=True):
            populations = np.einsum("nl,nld->nd", values**2, inner(tensor, tensor).real)
            peaks.append(np.pad(populations.max(axis=0), (0, count - tensor.shape[2])))
        return peaks

    def _cut(self, weight: float, levels: np.ndarray) -> MatrixProductStates:
        """On these levels, less the Schmidt vectors that weigh so little at each cut."""
        bonds = [_count(np.square(values).max(axis=0), weight) for values in self.schmidt] + [1]
        tensors = []
        for mode, tensor in enumerate(self.tensors):
            part = tensor[:, : bonds[mode], : levels[mode], : bonds[mode + 1]]
            tensors.append(
                np.pad(part, [(0, 0), (0, 0), (0, levels[mode] - part.shape[2]), (0, 0)])
            )
        return MatrixProductStates(tuple(tensors), self.schmidt)

    def _most_entangled(self) -> slice:
        entanglement = sum(values[:, 1:].sum(axis=1) for values in self.schmidt)
        index = int(np.argmax(entanglement))
        return slice(index, index + 1)


def _count(weights: np.ndarray, allowed: float) -> int:
    """How many of the first weights must be kept, for the rest to add up to `allowed` at most."""
    return max(int((np.cumsum(weights[::-1]) > allowed).sum()), 1)


def _stacked(arrays: Sequence[np.ndarray]) -> np.ndarray:
    """The arrays one after another, each padded with zeros to the largest shape."""
    count, shape = sum(map(len, arrays)), np.max([array.shape[1:] for array in arrays], axis=0)
    require_memory(16.0 * count * shape.prod(), f"Holding {count} states", "Use fewer rows.")
    result, start = np.zeros((count, *shape), arrays[0].dtype), 0
    for array in arrays:
        result[start:][tuple(map(slice, array.shape))] = array
        start += len(array)
    return result
