"""States in the number basis, stored on just the basis states that they occupy."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..compiling import compiled
from ..limits import require_memory
from ..parallel import thread_map
from .base import States, Tile

_SMALL_PRODUCT = 2e7
"""Multiplications that take about a millisecond: too few to give up any accuracy for."""

_WORTH_THREADS = 2**22
MEMORY_ADVICE = "Use fewer rows at a time, weaker gates or fewer modes."


@dataclass(frozen=True, eq=False)
class FockStates(States):
    """Kets or density matrices as vectors, so that overlaps are one matrix product.

    Attributes
    ----------
    support : (F, M) if `pure`, else (F, 2M)
        The photon numbers of each amplitude, or those of each entry's row and then column.
    values : (n, F)
        Amplitudes; or entries of Re ρ + Im ρ, a real matrix with the same inner products.
    """

    support: np.ndarray
    values: np.ndarray
    pure: bool

    @classmethod
    def from_densities(cls, basis: np.ndarray, densities: np.ndarray, tol: float) -> FockStates:
        """From matrices (D, D, n), less entries whose norm together is under `tol`."""
        values = (densities.real + densities.imag).reshape(len(basis) ** 2, -1)
        kept = significant(peak_weights(values), tol**2)
        rows, columns = np.divmod(kept, len(basis))
        return cls(np.hstack([basis[rows], basis[columns]]), values[kept].T, pure=False)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def nbytes(self) -> int:
        return self.support.nbytes + self.values.nbytes

    def take(self, index: slice | np.ndarray) -> FockStates:
        return FockStates(self.support, self.values.T[:, index].T, self.pure)

    @classmethod
    def join(cls, batches: Sequence[FockStates]) -> FockStates:
        if len(batches) == 1:
            return batches[0]
        if not all(batch.pure for batch in batches):
            batches = [batch.mixed() for batch in batches]
        support, places = distinct_rows(np.concatenate([batch.support for batch in batches]))
        count, kind = sum(map(len, batches)), batches[0].values.dtype
        require_memory(
            count * len(support) * kind.itemsize, f"Holding {count} states", MEMORY_ADVICE
        )
        values = np.empty((len(support), count), kind)
        own_places = np.split(places, np.cumsum([len(batch.support) for batch in batches]))
        ends = np.cumsum([len(batch) for batch in batches])

        def copy(index: int) -> None:
            block = values[:, ends[index] - len(batches[index]) : ends[index]]
            block[own_places[index]] = batches[index].values.T
            block[np.delete(np.arange(len(support)), own_places[index])] = 0

        if values.nbytes > _WORTH_THREADS:
            thread_map(copy, range(len(batches)))
        else:
            list(map(copy, range(len(batches))))
        return cls(support, values.T, batches[0].pure)

    def mixed(self, support: np.ndarray | None = None) -> FockStates:
        """The states as density matrices; of a ket, only the entries within `support`."""
        if not self.pure:
            return self
        size, modes = self.support.shape
        if support is None:
            require_memory(
                48 * len(self) * size**2, "Making density matrices of kets", MEMORY_ADVICE
            )
            rows, columns = np.divmod(np.arange(size**2), size)
        else:
            rows, columns = (find_rows(self.support, s) for s in np.split(support, [modes], axis=1))
            rows, columns = (side[(rows >= 0) & (columns >= 0)] for side in (rows, columns))
        entries = self.values[:, rows] * self.values[:, columns].conj()
        pairs = np.hstack([self.support[rows], self.support[columns]])
        return FockStates(pairs, entries.real + entries.imag, pure=False)

    def densities(self) -> tuple[np.ndarray, np.ndarray]:
        """Number states (D, M), and the complex density matrices (n, D, D) on them."""
        mixed = self.mixed()
        basis, places = distinct_rows(np.concatenate(np.split(mixed.support, 2, axis=1)))
        require_memory(
            64 * len(self) * len(basis) ** 2, "Making dense density matrices", MEMORY_ADVICE
        )
        halves = np.zeros((len(self), len(basis), len(basis)))
        rows, columns = np.split(places, 2)
        halves[:, rows, columns] = mixed.values / 2
        return basis, (1 + 1j) * halves + (1 - 1j) * halves.swapaxes(1, 2)

    def populations(self) -> tuple[np.ndarray, np.ndarray]:
        """Number states (D, M), and the probability (n, D) of each."""
        if self.pure:
            return self.support, np.abs(self.values) ** 2
        rows, columns = np.split(self.support, 2, axis=1)
        diagonal = (rows == columns).all(axis=1)
        return rows[diagonal], self.values[:, diagonal]

    def overlaps(self, other: FockStates, tol: float) -> Tile:
        if self.pure != other.pure:
            return self.mixed(other.support).overlaps(other.mixed(self.support), tol)
        is_small = len(self) * len(other) * len(self.support) < _SMALL_PRODUCT
        left, right = self._common_part(other, 0 if is_small else tol)
        if self.pure and (left.imag.any() or right.imag.any()):
            right = right.conj()
        elif self.pure:
            left, right = np.ascontiguousarray(left.real), np.ascontiguousarray(right.real)

        def tile(rows: slice, columns: slice) -> np.ndarray:
            block = left[rows] @ right[columns].T
            if not self.pure:
                return block
            parts = block.view(np.float64)
            np.square(parts, out=parts)
            return parts[:, ::2] + parts[:, 1::2] if np.iscomplexobj(block) else parts

        return tile

    def _common_part(self, other: FockStates, tol: float) -> tuple[np.ndarray, np.ndarray]:
        """Both sets of vectors on the entries that matter to their inner products.

        By Cauchy-Schwarz, entries of total weight w and w′ add at most √(ww′) to one.
        """
        theirs = (
            np.arange(len(self.support))
            if other is self
            else find_rows(other.support, self.support)
        )
        mine = np.flatnonzero(theirs >= 0)
        theirs = theirs[mine]
        weights = peak_weights(self.values.T)
        other_weights = weights if other is self else peak_weights(other.values.T)
        order = np.argsort(weights[mine] * other_weights[theirs])
        errors = np.cumsum(weights[mine[order]]) * np.cumsum(other_weights[theirs[order]])
        kept = np.sort(order[errors > (tol / 2) ** 2])
        size = (len(self) + 2 * len(other)) * len(kept) * self.values.itemsize
        require_memory(size, "Comparing the states", MEMORY_ADVICE)
        left = self.values.T[mine[kept]].T
        return left, left if other is self else other.values.T[theirs[kept]].T


def peak_weights(entries: np.ndarray) -> np.ndarray:
    """The largest squared modulus in each row of a real or complex matrix."""
    parts = np.ascontiguousarray(entries).view(np.float64)
    return _peaks(parts, 2 if np.iscomplexobj(entries) else 1)


@compiled
def _peaks(parts: np.ndarray, step: int) -> np.ndarray:
    peaks = np.zeros(len(parts))
    for row in range(len(parts)):
        peak = 0.0
        for k in range(0, parts.shape[1], step):
            peak = max(peak, parts[row, k] ** 2 + (step - 1) * parts[row, k + step - 1] ** 2)
        peaks[row] = peak
    return peaks


def significant(weights: np.ndarray, budget: float) -> np.ndarray:
    """The indices that remain once the smallest weights, `budget` in all, are dropped."""
    small = np.sort(weights[weights <= budget])
    dropped = np.searchsorted(np.cumsum(small), budget, side="right")
    threshold = small[dropped] if dropped < len(small) else budget
    kept = np.flatnonzero(weights >= threshold if threshold > 0 else weights > 0)
    return kept if len(kept) else np.array([np.argmax(weights)])


def distinct_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows of an array of photon numbers, and where each row is among them."""
    sizes = rows.max(axis=0, initial=0) + 1
    if math.prod(sizes.tolist()) < 2**62:  # Sorting numbers is far quicker than sorting rows.
        keys = rows @ np.cumprod([1, *sizes[:0:-1]])[::-1][: len(sizes)]
        _, first, places = np.unique(keys, return_index=True, return_inverse=True)
        return rows[first], places
    distinct, places = np.unique(rows, axis=0, return_inverse=True)
    return distinct, places.ravel()


def find_rows(table: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The index of each of `rows` in `table`, or -1."""
    distinct, places = distinct_rows(np.concatenate([table, rows]))
    index = np.full(len(distinct), -1)
    index[places[: len(table)]] = np.arange(len(table))
    return index[places[len(table) :]]
