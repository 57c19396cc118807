"""The readout as a step: from each order's exact value to a detector's estimate, then their mean.

An estimate's random numbers come from the seed, the column and the two rows' values alone. So
equal pairs get equal estimates, whichever call, tile or worker computes them.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...errors import UnsupportedError
from ...readouts import Readout
from ...readouts.draws import pair_keys, row_keys
from ...states import Tile
from .evaluator import Rows, Step
from .slopes import Pullback, Totals

_DRAW_SECONDS = 3e-8


class Keyed(NamedTuple):
    """Prepared rows, each with the key from which its random numbers follow."""

    keys: np.ndarray
    inner: Any


@dataclass(frozen=True, eq=False)
class Measurement(Step):
    """A readout of `inner`, which gives the truth of each ordered pair.

    Attributes
    ----------
    has_two_orders
        Whether (x, x′) and (x′, x) can differ. Each then gets its own shots.
    shots
        Infinite for the expectation.
    salt
        Sets this run and this column apart from the others.
    """

    has_two_orders: bool
    readout: Readout
    shots: float
    salt: np.uint64

    @property
    def seconds(self) -> float:
        seconds = self.inner.seconds
        if self.shots < math.inf:
            seconds += _DRAW_SECONDS
        return seconds * (1 + self.has_two_orders)

    @property
    def is_unbiased(self) -> bool:
        """Whether the estimates tend to the truth itself."""
        return type(self.readout).expectation is Readout.expectation

    def prepare(self, rows: Rows) -> Keyed:
        return Keyed(row_keys(rows.values), self.inner.prepare(rows))

    def compare(self, left: Keyed, right: Keyed) -> Tile:
        truths = self.truths(left, right)

        def tile(rows: slice, columns: slice) -> np.ndarray:
            mine, theirs = left.keys[rows, None], right.keys[columns]
            if not self.has_two_orders:
                (truth,) = truths(rows, columns)
                return self._estimate(truth, mine, theirs)
            forward, backward = truths(rows, columns)
            total = self._estimate(forward, mine, theirs) + self._estimate(backward, theirs, mine)
            return total / 2

        return tile

    def diagonal(self, prepared: Keyed) -> np.ndarray:
        return self._estimate(self.inner.diagonal(prepared.inner), prepared.keys, prepared.keys)

    def pullback(self, left: Keyed, right: Keyed, values: Tile | None) -> Pullback:
        if not self.is_unbiased:
            raise UnsupportedError("Only differences can follow a readout's own expectation.")
        if not self.has_two_orders:
            return self.inner.pullback(left.inner, right.inner, values)
        forward = backward = self.inner.pullback(left.inner, right.inner, None)
        if right is not left:
            backward = self.inner.pullback(right.inner, left.inner, None)

        def pullback(rows: slice, columns: slice, weights: np.ndarray, totals: Totals) -> None:
            if right is left and rows == columns:
                forward(rows, columns, (weights + weights.T) / 2, totals)
            else:
                forward(rows, columns, weights / 2, totals)
                backward(columns, rows, np.ascontiguousarray(weights.T) / 2, totals)

        return pullback

    def truths(self, left: Keyed, right: Keyed) -> Callable[[slice, slice], list[np.ndarray]]:
        """For a tile, the truth in each order that is measured, as (..., rows, columns)."""
        forward = backward = self.inner.compare(left.inner, right.inner)
        if self.has_two_orders and right is not left:
            backward = self.inner.compare(right.inner, left.inner)

        def orders(rows: slice, columns: slice) -> list[np.ndarray]:
            ahead = behind = forward(rows, columns)
            if not self.has_two_orders:
                return [ahead]
            if right is not left or rows != columns:
                behind = backward(columns, rows)
            return [ahead, behind.swapaxes(-1, -2)]

        return orders

    def _estimate(self, truth: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """The estimate for each pair whose rows have these keys, which broadcast together."""
        if self.shots == math.inf:
            return self.readout.expectation(truth)
        if not self.has_two_orders:
            first, second = np.minimum(first, second), np.maximum(first, second)
        keys = pair_keys(first, second, self.salt)
        settings = np.ascontiguousarray(truth).reshape(*truth.shape[: -keys.ndim], keys.size)
        return self.readout.estimate(settings, self.shots, keys.ravel()).reshape(keys.shape)
