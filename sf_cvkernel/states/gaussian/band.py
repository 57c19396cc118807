"""Which entries of a covariance matrix can differ from zero, and where each is stored.

In a shallow circuit each mode is correlated with a few others. With the modes in a good order,
the covariance is then a band round its diagonal, and so is its triangular root. Eliminating a
band of width w takes Rw² steps for R quadratures, where a full matrix takes R³/6.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np


@dataclass(frozen=True)
class Band:
    """With the quadratures in `order`, the entries (a, b) with 0 ≤ a - b ≤ `width`, by rows."""

    order: tuple[int, ...]
    width: int

    @staticmethod
    @cache
    def full(size: int) -> Band:
        """The whole lower triangle."""
        return Band(tuple(range(size)), size)

    @cached_property
    def places(self) -> tuple[np.ndarray, np.ndarray]:
        """The row and the column of each stored entry, in the quadratures' own numbering."""
        size = len(self.order)
        is_stored = np.tri(size, dtype=bool) & ~np.tri(size, k=-self.width - 1, dtype=bool)
        rows, columns = np.nonzero(is_stored)
        order = np.array(self.order, dtype=int)
        return order[rows], order[columns]

    @cached_property
    def starts(self) -> np.ndarray:
        """Entry (a, b) is stored at ``starts[a] + b``. One more row, a full one, holds the mean."""
        rows = np.arange(len(self.order))
        first = np.maximum(rows - self.width, 0)
        return np.cumsum([0, *(rows + 1 - first)]) - np.append(first, 0)

    @property
    def entries(self) -> int:
        return int(self.starts[-1])

    def symmetric(self, entries: np.ndarray) -> np.ndarray:
        """The matrices (R, R, n) that have these stored entries (k, n)."""
        size = len(self.order)
        rows, columns = self.places
        matrices = np.zeros((size, size, entries.shape[1]), entries.dtype)
        matrices[rows, columns] = entries
        matrices[columns, rows] = entries
        return matrices
