"""A kernel matrix that is computed one tile at a time, on all cores."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import product
from typing import TypeAlias

import numpy as np

from ..limits import require_memory
from ..parallel import thread_map
from ..states.base import Tile
from ..states.loops.lanes import WIDTH
from .placing import place

Block: TypeAlias = tuple[slice, slice]
"""The rows and the columns of one tile."""

Progress: TypeAlias = Callable[[int, int], None]

CACHED_SIDE = 192
"""The side of the largest tile whose working arrays stay in the processor's cache."""

_SLOW_ENTRY, _SLOW_SIDE = 4e-8, 320
"""Entries that take more seconds, in a large matrix, gain from this side: Python does less."""

_SHORTEST_TILE, _LONGEST_TILE = 3e-3, 0.25
"""Seconds. A shorter tile is not worth a thread, and a longer one keeps Ctrl-C waiting."""

_WORTH_A_BAR = 3.0
"""Seconds of work from which a terminal shows progress."""

_progress: ContextVar[Progress | None] = ContextVar("progress", default=None)


@contextmanager
def reporting(progress: Progress) -> Iterator[None]:
    """Within this block, every kernel matrix reports to `progress` in place of the terminal.

    It is called, from any thread, with the tiles just finished and the tiles in all.

    Examples
    --------
    >>> from sf_cvkernel import CVKernel
    >>> with reporting(lambda finished, total: print(finished, "more of", total)):
    ...     gram = CVKernel()([[0.0], [1.0]])
    1 more of 1
    """
    token = _progress.set(progress)
    try:
        yield
    finally:
        _progress.reset(token)


@contextmanager
def counting_tiles(total: int, seconds: float) -> Iterator[Callable[[int], object]]:
    """Yield the function that is told of finished tiles, for a job of about `seconds`."""
    progress = _progress.get()
    if progress is not None:
        yield lambda finished: progress(finished, total)
    elif seconds < _WORTH_A_BAR:
        yield lambda finished: None
    else:
        from tqdm import tqdm

        # With disable=None, tqdm draws only on a terminal.
        with tqdm(desc="Kernel matrix", total=total, unit="tile", leave=False, disable=None) as bar:
            yield bar.update


@dataclass(frozen=True)
class TiledMatrix:
    """A matrix whose states are simulated. What is left is the work for each pair.

    Attributes
    ----------
    tile
        Computes any block, as ``tile(rows, columns)`` for two slices.
    is_symmetric
        Whether rows and columns are the same data, so that half the tiles will do.
    seconds
        About how long one entry takes, which sets the size of the tiles.
    """

    shape: tuple[int, int]
    tile: Tile
    is_symmetric: bool
    seconds: float = 0.0

    def fill(self, on_all_cores: bool = True) -> np.ndarray:
        """The whole matrix."""
        height, width = self.shape
        advice = "Write it to disk in tiles, or approximate it with Nyström's method."
        require_memory(8 * height * width, f"A {height} × {width} kernel matrix", advice)
        result = np.empty(self.shape)
        tiles = self.blocks()

        with counting_tiles(len(tiles), self.seconds * result.size) as count:

            def work(block: Block) -> None:
                rows, columns = block
                # One layout for all tiles, so that no new size compiles the loop again.
                values = np.ascontiguousarray(self.tile(rows, columns), dtype=float)
                assert values.shape == result[block].shape, "The tile has another shape."
                place(result, values, rows.start, columns.start, self.is_symmetric)
                count(1)

            if on_all_cores:
                thread_map(work, tiles)
            else:
                list(map(work, tiles))
        return result

    def diagonal(self) -> np.ndarray:
        """The entries (i, i), from tiles as narrow as one pass of the tuned loops."""
        parts = [self.tile(rows, rows).diagonal() for rows in spans(self.shape[0], WIDTH)]
        return np.concatenate(parts)

    def blocks(self) -> list[Block]:
        """Tiles that suit the cost of an entry: several for each core, and none of them long."""
        seconds = max(self.seconds, 1e-12)
        entries = max(math.prod(self.shape) / 12, _SHORTEST_TILE / seconds, WIDTH**2)
        largest_side = CACHED_SIDE
        if seconds > _SLOW_ENTRY and min(self.shape) > 5 * _SLOW_SIDE:
            largest_side = _SLOW_SIDE
        entries = min(entries, _LONGEST_TILE / seconds, largest_side**2)
        side = math.ceil(math.sqrt(entries))
        if side > WIDTH:
            side = 2 * WIDTH * round(side / (2 * WIDTH))  # Some loops take two vectors at a time.
        # A thin matrix gets long tiles, so that they hold as many entries as square ones.
        height, width = (side * max(1, side // max(size, 1)) for size in self.shape[::-1])
        return blocks(self.shape, self.is_symmetric, height, width)


def blocks(shape: tuple[int, int], is_symmetric: bool, height: int, width: int) -> list[Block]:
    """Tiles of this height and width that cover a matrix, or its upper half if it is symmetric."""
    rows, columns = spans(shape[0], height), spans(shape[1], width)
    if not is_symmetric:
        return [(row, column) for column, row in product(columns, rows)]

    # Along diagonals, so that threads first touch different pages of the result.
    tiles: list[Block] = []
    for offset in range(len(rows)):
        tiles += zip(rows, columns[offset:], strict=False)
    return tiles


def spans(count: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` that cover `count`."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
