"""A kernel matrix cut into tiles that any process can compute."""

import math
import threading
from itertools import combinations_with_replacement, product
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from sklearn.base import clone

from ..checks import as_pair
from ..errors import SettingsError
from .base import BaseKernel
from .matrix import Matrix, spans

Place: TypeAlias = tuple[int, int]
"""A tile's row and column in the grid of tiles."""

_PASSES = 8
"""A default tile is at most this many of `Matrix.side` across: 34 MB for the fastest kernels."""


class Tiling:
    """A snapshot of a kernel and its data, small enough to send to a worker.

    States are not sent. Each process simulates them once, for its first tile, and from the
    whole data: so methods, cutoffs and samples are the same as in ``kernel(X, Y)``.
    """

    def __init__(self, kernel: BaseKernel, X: Any, Y: Any = None, side: int | None = None) -> None:
        if not isinstance(kernel, BaseKernel):
            raise SettingsError(f"Tiles need a CVKernel or a variant of one, but got {kernel!r}.")
        if not (side is None or (isinstance(side, Integral) and side >= 1)):
            raise SettingsError(f"tile must be None or a whole number from 1, but is {side!r}.")
        rows, others = as_pair(X, Y)
        self.kernel = clone(kernel).frozen()
        self.X, self.Y = rows.copy(), None if others is None else others.copy()
        self.is_symmetric = others is None
        self.shape = len(rows), len(rows if others is None else others)
        # One row shows faults in the settings now, and reads a file that workers may not have.
        step = self.kernel.matrix(rows[:1]).side
        side = side or step * min(_PASSES, math.ceil(max(*self.shape, 1) / (_PASSES * step)))
        self.rows, self.columns = (spans(count, side) for count in self.shape)
        self._matrix: Matrix | None = None
        self._lock = threading.Lock()

    @property
    def places(self) -> list[Place]:
        """The tiles to compute: of a symmetric matrix, those on and above the diagonal."""
        if self.is_symmetric:
            return list(combinations_with_replacement(range(len(self.rows)), 2))
        return list(product(range(len(self.rows)), range(len(self.columns))))

    def simulate(self) -> Matrix:
        """The matrix with its states ready. Only the first call does any work."""
        with self._lock:
            if self._matrix is None:
                self._matrix = self.kernel.matrix(self.X, self.Y)
            return self._matrix

    def tile(self, row: int, column: int) -> np.ndarray:
        """One tile, computed on the calling thread alone: the scheduler shares out the cores."""
        matrix = self.simulate()
        rows, columns = self.rows[row], self.columns[column]
        block = np.empty((rows.stop - rows.start, columns.stop - columns.start))
        is_diagonal = self.is_symmetric and row == column
        for a, b in product(*(spans(count, matrix.side) for count in block.shape)):
            if is_diagonal and a.start > b.start:
                block[a, b] = block[b, a].T
                continue
            part = matrix.tile(_shifted(a, rows.start), _shifted(b, columns.start))
            block[a, b] = np.triu(part) + np.triu(part, 1).T if is_diagonal and a == b else part
        return block

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_matrix": None, "_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())


def _shifted(span: slice, offset: int) -> slice:
    return slice(span.start + offset, span.stop + offset)
