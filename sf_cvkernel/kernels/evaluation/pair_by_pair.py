"""Pair circuits that cannot be cut in two: one simulation for each pair, batched over a tile.

The value is the probability of the readout pattern. A click is one minus the vacuum, so with
clicks on the modes C, and photon numbers n on the others,

    P = Σ over subsets D of C of (-1)^|D| ⟨0 on D, n|ρ|0 on D, n⟩.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from itertools import combinations
from typing import Any

import numpy as np

from ... import limits
from ...backends import Choice, Side, Simulation, try_in_turn
from ...circuit.batch import Batch, Slopes
from ...circuit.network import Network
from ...circuit.structure import factors, pattern_state
from ...circuit.template import CLICK
from ...errors import LimitError, UnsupportedError
from ...readouts import Readout
from ...readouts.draws import row_keys
from ...states import Tile
from .evaluator import Evaluator, Rows, Tables
from .simulator import Simulator, symbol_slopes, tightened
from .slopes import Pullback, Totals, leave_one_out

_TERM_ROUNDING = 1e-15
"""What rounding may add to a sum, as a share of the sizes of its terms."""

_SAMPLE_PAIRS = 1024


@dataclass(frozen=True)
class Term:
    """`sign` times the overlap of a number state with the state of some of the outputs."""

    sign: int
    counts: tuple[int, ...]
    network: Network

    @cached_property
    def pattern(self) -> Network:
        return pattern_state(self.network.outputs, self.counts)

    def sides(self, batch: Batch) -> list[Side]:
        """The two things to simulate."""
        return [(self.pattern, batch.constants()), (self.network, batch)]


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
            i, j = _all_pairs(rows, columns)
            values = self._checked_values(self._batch(left, i, right, j), magnification)
            return values.reshape(*values.shape[:-1], height, width)

        return tile

    def diagonal(self, prepared: Rows) -> np.ndarray:
        return self._checked_values(self.simulator.batch(prepared), prepared.magnification)

    def _checked_values(self, batch: Batch, magnification: float) -> np.ndarray:
        self.simulator.template.lowered.check(batch)
        return self._values(batch, magnification)

    def _batch(self, left: Rows, i: np.ndarray, right: Rows, j: np.ndarray) -> Batch:
        """The settings for the pairs (left[i], right[j])."""
        template = self.simulator.template
        first, second = self._ordered(left.values.T.take(i, axis=1), right.values.T.take(j, axis=1))
        data = dict(zip(template.placeholders("xi"), first, strict=True))
        data.update(zip(template.placeholders("xj"), second, strict=True))

        def describe(index: int) -> str:
            return f"{left.describe(i[index])} with {right.describe(j[index])}"

        return template.batch_of(data, len(i), describe)

    def _ordered(self, left: Any, right: Any) -> tuple[Any, Any]:
        """The values of xi and of xj, from those of each pair's rows. All are (columns, pairs)."""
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


class PatternProbabilities(PairByPair):
    """The probability of the readout pattern: over groups of modes, a product of signed sums."""

    def __init__(
        self, simulator: Simulator, tables: Tables, is_symmetric: bool, is_reversed: bool = False
    ) -> None:
        super().__init__(simulator, is_symmetric, is_reversed)
        self.groups = _terms(simulator.template.network, simulator.template.pattern)
        terms = [term for group in self.groups for term in group if term.network.wires]
        share, sample = simulator.shared(max(len(terms), 1)), self._sample(tables)
        self.choices = {term: share.rank(term.sides(sample), sample.size) for term in terms}
        self._seconds = sum(ranked[0].seconds for ranked in self.choices.values()) / sample.size

    def _values(self, batch: Batch, magnification: float) -> np.ndarray:
        probability, rounding = np.ones(batch.size), 0.0
        for group in self.groups:
            total, own_rounding = self._signed_sum(group, batch, magnification)
            if own_rounding or np.any(rounding):
                rounding = rounding * (total + own_rounding) + probability * own_rounding
            probability *= total
        if np.any(rounding):
            # A value that is above 1 once magnified needs only to be right to as many digits.
            magnified = rounding / np.maximum(probability, 1 / magnification)
            self.simulator.check_rounding(magnified.max())
        return probability

    def pullback(self, left: Rows, right: Rows) -> Pullback:
        """Each tile is simulated again and run backwards at once, so no state is kept."""
        template = self.simulator.template
        left_stem, right_stem = self._ordered("xi", "xj")

        def pullback(rows: slice, columns: slice, weights: np.ndarray, totals: Totals) -> None:
            i, j = _all_pairs(rows, columns)
            if self.is_symmetric and left is right and rows == columns:
                weights = np.triu(weights) + np.tril(weights, -1).T
            wanted = np.flatnonzero(weights)
            if not len(wanted):
                return
            i, j = i[wanted], j[wanted]
            batch = self._batch(left, i, right, j)
            template.lowered.check(batch)
            magnification = max(left.magnification, right.magnification)
            by_symbol = self._symbol_slopes(batch, weights.ravel()[wanted], magnification)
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
        """The slopes of Σ weights · probabilities, by the data and the parameters."""
        shares = [weights]
        if len(self.groups) > 1:
            sums = [self._signed_sum(group, batch, magnification)[0] for group in self.groups]
            shares = leave_one_out(sums, weights)

        def cotangent(
            term: Term, share: np.ndarray, choice: Choice
        ) -> dict[Simulation, np.ndarray]:
            pattern, output = (
                self.simulator.run(choice, side, magnification, keep=False, trace=True)
                for side in term.sides(batch)
            )
            tol = tightened(choice, magnification).tol / 2
            pull = pattern.states.overlap_pullback(output.states, tol)
            _, by_output = pull(slice(0, 1), slice(0, batch.size), term.sign * share[None])
            return {output: by_output}

        slopes: Slopes = {}
        for group, share in zip(self.groups, shares, strict=True):
            for term in group:
                if term.network.outputs:
                    found = try_in_turn(self.choices[term], partial(cotangent, term, share))
                    for symbol, slope in symbol_slopes(batch, found).items():
                        slopes[symbol] = slopes.get(symbol, 0.0) + slope
        return slopes

    def _signed_sum(
        self, group: list[Term], batch: Batch, magnification: float
    ) -> tuple[np.ndarray, float]:
        """One group's probability, and the most that cancellation can have changed it."""
        total = np.zeros(batch.size)
        for term in group:
            if term.network.wires:
                work = partial(self._overlap, term, batch, magnification)
                total += term.sign * try_in_turn(self.choices[term], work)
            else:
                total += term.sign
        np.maximum(total, 0, out=total)
        if len(group) == 1:
            return total, 0.0
        if self.simulator.notes:
            self.simulator.notes.has_cancellation = True
        return total, _TERM_ROUNDING * len(group)

    def _overlap(
        self, term: Term, batch: Batch, magnification: float, choice: Choice
    ) -> np.ndarray:
        pattern_side, output_side = term.sides(batch)
        output = self.simulator.run(choice, output_side, magnification, keep=False)
        if choice.backend.truncates:  # The diagonal of ρ is far less work than all of it.
            with suppress(UnsupportedError):
                return output.states.probabilities(np.array([term.counts], int))[:, 0]
        pattern = self.simulator.run(choice, pattern_side, magnification, keep=False)
        tile = pattern.states.overlaps(output.states, tightened(choice, magnification).tol / 2)
        return tile(slice(0, 1), slice(0, batch.size))[0]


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
        is_ahead = row_keys(left.T) <= row_keys(right.T)
        return np.where(is_ahead, left, right), np.where(is_ahead, right, left)

    def _values(self, batch: Batch, magnification: float) -> np.ndarray:
        def observe(choice: Choice) -> np.ndarray:
            output = self.simulator.run(choice, (self.network, batch), magnification, keep=False)
            return self.readout.observe(output.states)

        return try_in_turn(self.choices, observe)


_upper_pairs = lru_cache(maxsize=8)(np.triu_indices)


def _all_pairs(rows: slice, columns: slice) -> tuple[np.ndarray, np.ndarray]:
    """The row and the column of each entry of a tile."""
    i, j = np.arange(rows.start, rows.stop), np.arange(columns.start, columns.stop)
    return np.repeat(i, len(j)), np.tile(j, len(i))


@lru_cache(maxsize=64)
def _terms(network: Network, pattern: tuple[int, ...]) -> list[list[Term]]:
    """For each unconnected group of modes, the terms of its probability."""
    photons = dict(zip(network.outputs, pattern, strict=True))
    return [list(_inclusion_exclusion(group, photons)) for (group,) in factors(network)]


def _inclusion_exclusion(network: Network, photons: dict[int, int]) -> Iterator[Term]:
    clicking = [wire for wire in network.outputs if photons[wire] == CLICK]
    if len(clicking) > limits.CLICKS:
        raise LimitError(
            f"A readout may select {limits.CLICKS} clicks at most, not {len(clicking)}."
        )
    for size in range(len(clicking) + 1):
        for dark in combinations(clicking, size):
            wires = [wire for wire in network.outputs if wire in dark or photons[wire] != CLICK]
            counts = tuple(max(photons[wire], 0) for wire in wires)
            yield Term((-1) ** size, counts, network.marginal(wires))
