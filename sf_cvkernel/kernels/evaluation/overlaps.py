"""Overlaps of states: n simulations, then tr ρ(x)σ(x′) for each of the n² pairs.

In a feature map, σ is ρ. In a pair circuit that can be cut in two, σ is the effect: the readout
pattern, run backwards through the second row's gates.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import product
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ...backends import Choice, Simulation, try_in_turn
from ...circuit.batch import Batch
from ...circuit.network import Network
from ...circuit.structure import factors
from ...circuit.template import Template
from ...states import Tile, overlap_product
from ..matrix import TiledMatrix
from .evaluator import Evaluator, Rows, Tables
from .simulator import Simulator, stems, symbol_slopes, tightened
from .slopes import Pullback, Totals, product_pullback

Result = TypeVar("Result")


class Group(NamedTuple):
    """Modes that gates join. In a feature map, the two networks are one object."""

    state: Network
    effect: Network


@lru_cache(maxsize=256)
def unconnected(state: Network, effect: Network) -> list[Group]:
    """The groups of modes whose overlaps multiply."""
    if effect == state:
        return [Group(network, network) for (network,) in factors(state)]
    return [Group(*networks) for networks in factors(state, effect)]


@dataclass(frozen=True, eq=False)
class Encoded:
    """Rows as states. There is an entry in `states` and in `effects` for each group of modes.

    For a circuit that takes one column at a time, each entry holds column after column.
    """

    rows: Rows
    backend: str
    states: list[Simulation]
    effects: list[Simulation]
    trace: tuple[Template, Batch] | None
    """For gradients, the template and the settings that the states came from."""

    def pull_back(self, cotangents: dict[Simulation, np.ndarray], totals: Totals) -> None:
        """Carry the states' cotangents through the gates, to the rows and the parameters."""
        assert self.trace is not None
        template, batch = self.trace
        by_symbol = symbol_slopes(batch, cotangents)
        totals.add_parameters(template.parameter_slopes(by_symbol))
        for stem in stems(template):
            by_rows = template.row_slopes(by_symbol, self.rows.values.shape, stem)
            totals.add_rows(self.rows, slice(None), by_rows)


@dataclass(frozen=True, eq=False)
class Overlaps(Evaluator):
    """The product of the overlaps of some groups of modes, over all the columns of the rows.

    Attributes
    ----------
    choices
        The backends to try, in order. If one refuses either side, both move on to the next.
    """

    simulator: Simulator
    groups: Sequence[Group]
    choices: list[Choice]
    entry_seconds: float

    @classmethod
    def of(cls, simulator: Simulator, groups: Sequence[Group], tables: Tables) -> Evaluator:
        """Choose the backend that suits these tables. The groups share it."""
        left = right = simulator.batch(tables.left)
        if not tables.is_symmetric:
            right = simulator.batch(tables.right)
        columns = simulator.runs_per_row(tables.left)
        simulator = simulator.shared(len(groups) * columns)
        rankings = []
        for state, effect in groups:
            sides = [(state, left)]
            if effect is not state or right is not left:
                sides.append((effect, right))
            rankings.append(simulator.rank(sides, columns * tables.pairs))
        seconds = [choices[0].seconds for choices in rankings]
        costliest = rankings[seconds.index(max(seconds))]
        return cls(simulator, groups, costliest, sum(seconds) / tables.pairs)

    @property
    def seconds(self) -> float:
        return self.entry_seconds

    def prepare(self, rows: Rows) -> Encoded:
        return try_in_turn(self.choices, partial(self._encode, rows))

    def compare(self, left: Encoded, right: Encoded) -> Tile:
        return self._on_one_backend(left, right, self._tile)

    def pullback(self, left: Encoded, right: Encoded, values: Tile | None) -> Pullback:
        return self._on_one_backend(left, right, partial(self._pullback, values))

    def diagonal(self, prepared: Encoded) -> np.ndarray:
        count = len(prepared.rows)
        return TiledMatrix((count, count), self.compare(prepared, prepared), True).diagonal()

    def _encode(self, rows: Rows, choice: Choice) -> Encoded:
        """Simulate every group for these rows."""
        batch = self.simulator.batch(rows)
        states, effects = [], []
        for state, effect in self.groups:
            simulated = self._simulate(choice, state, batch, rows.magnification)
            states.append(simulated)
            if effect is not state:
                simulated = self._simulate(choice, effect, batch, rows.magnification)
            effects.append(simulated)
        trace = None
        if self.simulator.is_traced:
            trace = self.simulator.template, batch
        return Encoded(rows, choice.backend.name, states, effects, trace)

    def _simulate(
        self, choice: Choice, network: Network, batch: Batch, magnification: float
    ) -> Simulation:
        """One group's states. A variant overrides this, to compare something else."""
        simulator = self.simulator
        return simulator.run(choice, (network, batch), magnification, True, simulator.is_traced)

    def _on_one_backend(
        self, left: Encoded, right: Encoded, work: Callable[[Encoded, Encoded, float], Result]
    ) -> Result:
        """``work(left, right, tol)``, once both sides come from one backend at one accuracy.

        Nearly always they do already. Otherwise the side that lags is simulated again.
        """
        magnification = max(left.rows.magnification, right.rows.magnification)

        def matched(side: Encoded, choice: Choice) -> Encoded:
            if side.backend == choice.backend.name and side.rows.magnification == magnification:
                return side
            return self._encode(replace(side.rows, magnification=magnification), choice)

        def attempt(choice: Choice) -> Result:
            mine = theirs = matched(left, choice)
            if right is not left:
                theirs = matched(right, choice)
            return work(mine, theirs, tightened(choice, magnification).tol / 2)

        names = [choice.backend.name for choice in self.choices]
        first_for_both = max(names.index(left.backend), names.index(right.backend))
        return try_in_turn(self.choices[first_for_both:], attempt)

    def _tile(self, left: Encoded, right: Encoded, tol: float) -> Tile:
        simulations = zip(left.states, right.effects, strict=True)
        pairs = [(state.states, effect.states) for state, effect in simulations]
        return overlap_product(pairs, self.simulator.runs_per_row(left.rows), tol)

    def _pullback(self, values: Tile | None, left: Encoded, right: Encoded, tol: float) -> Pullback:
        """Overlaps that are always positive share the one matrix weights · K, by ∂K = K ∂log K."""
        count = self.simulator.runs_per_row(left.rows)
        pairs = list(zip(left.states, right.effects, strict=True))

        def booked(cotangents: Any, state: Simulation, effect: Simulation, runs: slice) -> Pullback:
            def pullback(rows: slice, columns: slice, weights: np.ndarray, totals: Totals) -> None:
                by_state, by_effect = cotangents(rows, columns, weights)
                totals.add_states(left, state, (runs, rows), by_state)
                totals.add_states(right, effect, (runs, columns), by_effect)

            return pullback

        by_logarithms = [a.states.log_overlap_pullback(b.states, count) for a, b in pairs]
        if None in by_logarithms:
            tiles, pullbacks = [], []
            for (state, effect), run in product(pairs, range(count)):
                mine = theirs = state.states.column(run, count)
                if effect is not state:
                    theirs = effect.states.column(run, count)
                cotangents = mine.overlap_pullback(theirs, tol)
                pullbacks.append(booked(cotangents, state, effect, slice(run, run + 1)))
                if count * len(pairs) > 1:
                    tiles.append(mine.overlaps(theirs, tol))
            return product_pullback(tiles, pullbacks)

        values = values or self._tile(left, right, tol)
        factors = zip(by_logarithms, pairs, strict=True)
        pullbacks = [booked(cotangents, *pair, slice(count)) for cotangents, pair in factors]

        def pullback(rows: slice, columns: slice, weights: np.ndarray, totals: Totals) -> None:
            shared = weights * values(rows, columns)
            for pull in pullbacks:
                pull(rows, columns, shared, totals)

        return pullback
