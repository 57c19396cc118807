"""Pair circuits that are not cut in two: one simulation for each pair, batched over a tile."""

from __future__ import annotations

from abc import abstractmethod
from functools import lru_cache

import numpy as np

from ...backends import Choice, try_in_turn
from ...circuit.batch import Batch, Slopes
from ...errors import UnsupportedError
from ...readouts import Readout
from ...readouts.draws import row_keys
from ...states import Tile
from .evaluator import Evaluator, Rows, Tables
from .simulator import Simulator
from .slopes import Pullback, Totals

_SAMPLE_PAIRS = 1024


class PairByPair(Evaluator):
    """What one run of the circuit gives, with xi from the left row and xj from the right one.

    Parameters
    ----------
    is_symmetric
        Whether the two orders of a pair give the same.
    is_reversed
        Take xj from the left row, and xi from the right one.
    """

    def __init__(self, simulator: Simulator, is_symmetric: bool, is_reversed: bool = False) -> None:
        self.simulator = simulator
        self.is_symmetric = is_symmetric
        self.is_reversed = is_reversed
        self._seconds = 0.0

    @abstractmethod
    def _values(self, batch: Batch, magnification: float) -> np.ndarray:
        """The result for each setting, along the last axis."""

    @property
    def seconds(self) -> float:
        return self._seconds

    def prepare(self, rows: Rows) -> Rows:
        return rows

    def compare(self, left: Rows, right: Rows) -> Tile:
        magnification = max(left.magnification, right.magnification)

        def tile(rows: slice, columns: slice) -> np.ndarray:
            height, width = rows.stop - rows.start, columns.stop - columns.start
            if self.is_symmetric and left is right and rows == columns:
                i, j = _upper_pairs(height)
                batch = self._batch(left, i + rows.start, right, j + rows.start)
                upper = self._checked_values(batch, magnification)
                block = np.empty((*upper.shape[:-1], height, width))
                block[..., i, j] = block[..., j, i] = upper
                return block
            i = np.arange(rows.start, rows.stop)[:, None]
            j = np.arange(columns.start, columns.stop)[None, :]
            values = self._checked_values(self._batch(left, i, right, j), magnification)
            return values.reshape(*values.shape[:-1], height, width)

        return tile

    def diagonal(self, prepared: Rows) -> np.ndarray:
        return self._checked_values(self.simulator.batch(prepared), prepared.magnification)

    def pullback(self, left: Rows, right: Rows, values: Tile | None) -> Pullback:
        """Each tile is simulated again and run backwards at once, so no state is kept."""
        template = self.simulator.template
        left_stem, right_stem = "xi", "xj"
        if self.is_reversed:
            left_stem, right_stem = "xj", "xi"

        def pullback(rows: slice, columns: slice, weights: np.ndarray, totals: Totals) -> None:
            if self.is_symmetric and left is right and rows == columns:
                weights = np.triu(weights) + np.tril(weights, -1).T
            if not weights.any():
                return
            wanted = np.nonzero(weights)
            i, j = wanted[0] + rows.start, wanted[1] + columns.start
            batch = self._batch(left, i, right, j)
            magnification = max(left.magnification, right.magnification)
            by_symbol = self._symbol_slopes(batch, weights[wanted], magnification)
            totals.add_parameters(template.parameter_slopes(by_symbol))
            for side, span, stem, index in (
                (left, rows, left_stem, i),
                (right, columns, right_stem, j),
            ):
                by_pair = template.row_slopes(by_symbol, (batch.size, side.width), stem)
                sums = [np.bincount(index, column, span.stop)[span] for column in by_pair.T]
                totals.add_rows(side, span, np.transpose(sums))

        return pullback

    def _symbol_slopes(self, batch: Batch, weights: np.ndarray, magnification: float) -> Slopes:
        """The slopes of Σ weights · `_values`, by the data and the parameters."""
        raise UnsupportedError(f"{type(self).__name__} give no exact gradients.")

    def _checked_values(self, batch: Batch, magnification: float) -> np.ndarray:
        self.simulator.template.lowered.check(batch)
        return self._values(batch, magnification)

    def _batch(self, left: Rows, i: np.ndarray, right: Rows, j: np.ndarray) -> Batch:
        """The settings for the pairs (left[i], right[j]). The two indices broadcast together."""
        template = self.simulator.template
        values = np.empty((2, left.width, *np.broadcast(i, j).shape))
        mine, theirs = left.values.T.take(i, axis=1), right.values.T.take(j, axis=1)
        values[0], values[1] = self._ordered(mine, theirs)
        first, second = values.reshape(2, left.width, -1)
        data = dict(zip(template.placeholders("xi"), first, strict=True))
        data.update(zip(template.placeholders("xj"), second, strict=True))

        def describe(index: int) -> str:
            row, column = (side.flat[index] for side in np.broadcast_arrays(i, j))
            return f"{left.describe(row)} with {right.describe(column)}"

        return template.batch_of(data, first.shape[1], describe)

    def _ordered(self, left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The values of xi and of xj, from those of each pair's rows. All are (columns, ...)."""
        if self.is_reversed:
            return right, left
        return left, right

    def _sample(self, tables: Tables) -> Batch:
        """Some pairs in which every row takes part, to estimate costs from."""
        height, width = tables.shape
        steps = np.arange(max(height, width, min(height * width, _SAMPLE_PAIRS)))
        partners = steps + steps // height + width // 2
        sample = self._batch(tables.left, steps % height, tables.right, partners % width)
        if not self.simulator.template.network.is_gaussian:  # Otherwise no cost reads the values.
            self.simulator.template.lowered.check(sample)
        return sample


class Observations(PairByPair):
    """What a readout needs to know of the output state, where one probability is not enough."""

    def __init__(
        self, simulator: Simulator, tables: Tables, is_symmetric: bool, readout: Readout
    ) -> None:
        super().__init__(simulator, is_symmetric)
        self.readout = readout
        self.network = simulator.template.network.marginal(simulator.template.network.outputs)
        sample = self._sample(tables)
        self.choices = simulator.rank([(self.network, sample)], 0)
        self._seconds = self.choices[0].seconds / sample.size

    def _ordered(self, left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Orders with one value may still give different states, so the rows' keys choose one."""
        if not self.is_symmetric:
            return left, right
        is_ahead = _keys(left) <= _keys(right)
        return np.where(is_ahead, left, right), np.where(is_ahead, right, left)

    def _values(self, batch: Batch, magnification: float) -> np.ndarray:
        def observe(choice: Choice) -> np.ndarray:
            output = self.simulator.run(choice, (self.network, batch), magnification, keep=False)
            return self.readout.observe(output.states)

        return try_in_turn(self.choices, observe)


def _keys(values: np.ndarray) -> np.ndarray:
    """The `row_keys` of values (columns, ...)."""
    return row_keys(values.reshape(len(values), -1).T).reshape(values.shape[1:])


_upper_pairs = lru_cache(maxsize=8)(np.triu_indices)
