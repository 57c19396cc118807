"""A kernel matrix that is ready to be computed, one tile at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace

import numpy as np

from ..compiling import compiled
from ..limits import require_memory
from ..parallel import thread_map
from ..states.base import Tile, product
from ..states.loops.lanes import WIDTH

Progress = Callable[[int, int], None]
"""Called, from any thread, with the tiles just finished and the tiles in the whole matrix."""

current_progress: ContextVar[Progress | None] = ContextVar("progress", default=None)


@contextmanager
def reporting(progress: Progress) -> Iterator[None]:
    """Within this block, every matrix that is filled reports to `progress`."""
    token = current_progress.set(progress)
    try:
        yield
    finally:
        current_progress.reset(token)


@dataclass(frozen=True)
class Matrix:
    """The states are simulated; what is left is the work for each pair.

    Attributes
    ----------
    tile
        Computes any block.
    is_symmetric
        Whether rows and columns are the same data, so that half the tiles will do.
    side
        The side of the square tiles that suit the work.
    """

    shape: tuple[int, int]
    tile: Tile
    is_symmetric: bool
    side: int = 192

    def fill(self) -> np.ndarray:
        """The whole matrix."""
        rows, columns = self.shape
        advice = "Write it to disk in tiles, or approximate it with Nyström's method."
        require_memory(8 * rows * columns, f"A {rows} × {columns} kernel matrix", advice)
        result = np.empty(self.shape)
        tiles = self._tiles()
        progress = current_progress.get()

        def work(block: tuple[slice, slice]) -> None:
            result[block] = self.tile(*block)
            if self.is_symmetric:
                _mirror(result, block[0].start, block[0].stop, block[1].start, block[1].stop)
            if progress:
                progress(1, len(tiles))

        thread_map(work, tiles)
        return result

    def diagonal(self) -> np.ndarray:
        """The entries (i, i), from tiles as narrow as one pass of the tuned loops."""
        blocks = spans(self.shape[0], WIDTH)
        return np.concatenate([self.tile(block, block).diagonal() for block in blocks])

    def _tiles(self) -> list[tuple[slice, slice]]:
        rows, columns = self.shape
        if self.is_symmetric:
            blocks = spans(rows, self.side)
            # Along diagonals, so that threads first touch different pages of the result.
            return [
                (a, b) for k in range(len(blocks)) for a, b in zip(blocks, blocks[k:], strict=False)
            ]
        height = self.side * max(1, self.side // max(columns, 1))
        width = self.side * max(1, self.side // max(rows, 1))
        return [(a, b) for b in spans(columns, width) for a in spans(rows, height)]


def spans(count: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` that cover `count`."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def multiplied(factors: Sequence[Matrix]) -> Matrix:
    """The entrywise product."""
    return replace(
        factors[0],
        tile=product([factor.tile for factor in factors]),
        side=min(factor.side for factor in factors),
    )


@compiled
def _mirror(matrix: np.ndarray, top: int, bottom: int, left: int, right: int) -> None:
    """Copy what lies above the diagonal in one tile to below it."""
    for column in range(left, right):
        end = min(bottom, column)
        source, target = matrix[top:end, column], matrix[column, top:end]
        for k in range(len(target)):
            target[k] = source[k]
