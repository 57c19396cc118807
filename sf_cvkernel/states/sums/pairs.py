"""The overlaps of two batches of sums, chunk against chunk, and their reverse."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from ...parallel import thread_map
from ..base import Tile
from .chunks import Chunks
from .overlaps import overlap_function
from .plans import check_length, plan

if TYPE_CHECKING:
    from .states import GaussianSums

_ROWS_AT_ONCE, _COLUMNS_AT_ONCE = 64, 1024
"""How many chunks, of all a tile's states together, go through the formula in one call."""

_ALL = slice(None)

# A record takes about 200 bytes for each product, so few long ones are kept.
_SHORT = 10_000
_short_functions = lru_cache(maxsize=256)(overlap_function)
_long_functions = lru_cache(maxsize=8)(overlap_function)


class Pairing:
    """Two batches, ready for any block of their overlaps. What cannot be done is refused here.

    Attributes
    ----------
    is_precise
        Whether the pairs take twice the precision.
    reach
        For each left chunk, how many right chunks it meets.
    """

    def __init__(self, left: GaussianSums, right: GaussianSums, tol: float) -> None:
        self._left, self._right = left, right
        self._plan = plan(left.extent, right.extent)
        check_length(self._plan.recorded)
        _, self.is_precise = left.rounding.least(right.rounding, self._plan.growth, tol)

        halves = 2 if self._plan.route == "mixed" else 1
        self._mine = Chunks.of(left, halves, self._plan.slots, real_part=True)
        self._theirs = Chunks.of(right, halves, self._plan.slots)
        self._is_whole = len(self._mine) == len(self._theirs) == 1
        self.reach = _reach(self._mine.sizes, self._theirs.sizes, tol / 4)
        self._plan.check(self.reach.sum() * self._mine.chunk.slots * self._theirs.chunk.slots)
        record = _short_functions if self._plan.recorded < _SHORT else _long_functions
        self._function = record(self._mine.chunk, self._theirs.chunk, self._plan.route)

    def tiles(self, factors: int = 1) -> Tile:
        """The overlaps; or their product over the `factors` equal parts of both batches."""
        left, right = self._left, self._right
        if self._is_whole and not self.is_precise:
            tables = self._mine.table(left, _ALL), self._theirs.table(right, _ALL)
            return self._function.tiles(*tables, factors, is_symmetric=left is right)

        def tile(rows: slice, columns: slice) -> np.ndarray:
            block = np.ones((rows.stop - rows.start, columns.stop - columns.start))
            for factor in range(factors):
                mine = left.column(factor, factors).take(rows)
                sums = self._sums(mine, right.column(factor, factors).take(columns))
                block *= sums[0] if len(sums) == 1 else np.square(sums).sum(axis=0)
            return block

        return tile

    def pull_back(
        self, rows: slice, columns: slice, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The cotangents of a block's states. See `TilePullback`."""
        mine, theirs = self._left.take(rows), self._right.take(columns)
        is_triangular = self._is_whole and self._left is self._right and rows == columns
        if is_triangular:  # Both cotangents go to the same states, so either may carry a pair.
            weights = np.triu(weights) + np.tril(weights, -1).T
        by_sums = weights[None]
        if self._plan.route == "pure in parts":
            by_sums = 2 * weights * self._sums(mine, theirs)

        by_mine, by_theirs = mine.zeros(), theirs.zeros()
        for first, second in self._pieces(len(mine), len(theirs)):
            tables = self._mine.table(mine, first), self._theirs.table(theirs, second)
            repeats = 1, first.stop - first.start, second.stop - second.start
            by_left, by_right = self._function.pull_back(
                *tables, np.tile(by_sums, repeats), is_triangular
            )
            self._mine.add_slopes(by_mine, first, by_left)
            self._theirs.add_slopes(by_theirs, second, by_right)
        return by_mine.as_cotangent(), by_theirs.as_cotangent()

    def _sums(self, mine: GaussianSums, theirs: GaussianSums) -> np.ndarray:
        """The formula's outputs (k, n, n′), added up over the chunks."""
        # Parts rounded to the last digit of a number above all their sums add up without error.
        ceiling = 1024 * self._mine.sizes.sum() * self._theirs.sizes.sum()

        def part(piece: tuple[slice, slice]) -> np.ndarray:
            first, second = piece
            left, right = self._mine.table(mine, first), self._theirs.table(theirs, second)
            shape = first.stop - first.start, len(mine), second.stop - second.start, len(theirs)
            if self.is_precise:
                leading, errors = self._function.precisely(left, right)
                coarse = (leading + ceiling) - ceiling
                parts = np.stack([coarse, (leading - coarse) + errors])
            else:
                tile = self._function.tiles(left, right)
                parts = tile(slice(0, left.shape[1]), slice(0, right.shape[1]))[None]
            return parts.reshape(len(parts), -1, *shape).sum(axis=(2, 4))

        pieces = list(self._pieces(len(mine), len(theirs)))
        total = part(pieces[0])
        for start in range(1, len(pieces), _ROWS_AT_ONCE):
            total += sum(thread_map(part, pieces[start : start + _ROWS_AT_ONCE]))
        return total.sum(axis=0)

    def _pieces(self, rows: int, columns: int) -> Iterator[tuple[slice, slice]]:
        """Runs of left and of right chunks that cover all the pairs of chunks that matter."""
        height, width = max(1, _ROWS_AT_ONCE // rows), max(1, _COLUMNS_AT_ONCE // columns)
        for top in range(0, len(self._mine), height):
            first, reach = slice(top, min(top + height, len(self._mine))), int(self.reach[top])
            for start in range(0, reach, width):
                yield first, slice(start, min(start + width, reach))


def _reach(mine: np.ndarray, theirs: np.ndarray, tol: float) -> np.ndarray:
    """For each left chunk, how many right chunks it must meet for the rest to add under `tol`."""
    if len(mine) == len(theirs) == 1:
        return np.ones(1, int)
    tails = np.cumsum(theirs[::-1])
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        reach = len(theirs) - np.searchsorted(tails, tol / len(mine) / mine)
    reach[0] = max(reach[0], 1)
    return reach
