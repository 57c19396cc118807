"""The probability of a pair circuit's readout pattern, simulated pair by pair.

A click is one minus the vacuum. So with clicks on the modes C, and photon numbers n on the others,

    P = Σ over subsets D of C of (-1)^|D| ⟨0 on D, n|ρ|0 on D, n⟩.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import combinations

import numpy as np

from ... import limits
from ...backends import Choice, Side, Simulation, try_in_turn
from ...circuit.batch import Batch, Slopes
from ...circuit.network import Network
from ...circuit.structure import factors, pattern_state
from ...circuit.template import CLICK
from ...errors import LimitError, UnsupportedError
from .evaluator import Tables
from .pair_by_pair import PairByPair
from .simulator import Simulator, symbol_slopes, tightened
from .slopes import leave_one_out

_TERM_ROUNDING = 1e-15
"""What rounding may add to a sum, as a share of the sizes of its terms."""


@dataclass(frozen=True)
class Term:
    """`sign` times the overlap of the number state `counts` with the state of some outputs."""

    sign: int
    counts: tuple[int, ...]
    pattern: Network
    network: Network

    def sides(self, batch: Batch) -> list[Side]:
        """The two things to simulate."""
        return [(self.pattern, batch.constants()), (self.network, batch)]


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
        first, *others = self.groups
        probability, rounding = self._signed_sum(first, batch, magnification)
        for group in others:
            total, own_rounding = self._signed_sum(group, batch, magnification)
            if own_rounding or np.any(rounding):
                rounding = rounding * (total + own_rounding) + probability * own_rounding
            probability *= total
        if np.any(rounding):
            # A value that is above 1 once magnified needs only to be right to as many digits.
            magnified = rounding / np.maximum(probability, 1 / magnification)
            self.simulator.check_rounding(np.max(magnified))
        return probability

    def _symbol_slopes(self, batch: Batch, weights: np.ndarray, magnification: float) -> Slopes:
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
        total = self._term(group[0], batch, magnification)  # Its sign is +.
        for term in group[1:]:
            total += term.sign * self._term(term, batch, magnification)
        np.maximum(total, 0, out=total)
        if len(group) == 1:
            return total, 0.0
        if self.simulator.notes:
            self.simulator.notes.has_cancellation = True
        return total, _TERM_ROUNDING * len(group)

    def _term(self, term: Term, batch: Batch, magnification: float) -> np.ndarray:
        if not term.network.wires:
            return np.ones(batch.size)
        return try_in_turn(self.choices[term], partial(self._overlap, term, batch, magnification))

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
            yield Term((-1) ** size, counts, pattern_state(wires, counts), network.marginal(wires))
