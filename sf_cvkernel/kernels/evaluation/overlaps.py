"""Overlaps of states: n simulations, then tr ρ(x)σ(x′) for each of the n² pairs.

In a feature map, σ is ρ. In a pair circuit that can be cut in two, σ is the effect: the readout
pattern, run backwards through the second row's gates.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from ...backends import Choice, try_in_turn
from ...circuit.batch import Batch
from ...circuit.network import Network
from ...circuit.structure import factors
from ...states import Tile, overlap_product
from ..matrix import TiledMatrix
from .evaluator import Evaluator, Rows, Tables
from .simulator import Simulator, tightened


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
    states: list[Any]
    effects: list[Any]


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
        def on_backend(choice: Choice) -> Tile:
            mine, theirs = self._on_one_backend(left, right, choice)
            return self._tile(mine, theirs, tightened(choice, mine.rows.magnification).tol / 2)

        names = [choice.backend.name for choice in self.choices]
        first_for_both = max(names.index(left.backend), names.index(right.backend))
        return try_in_turn(self.choices[first_for_both:], on_backend)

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
        return Encoded(rows, choice.backend.name, states, effects)

    def _simulate(
        self, choice: Choice, network: Network, batch: Batch, magnification: float
    ) -> Any:
        simulation = self.simulator.run(choice, network, batch, magnification, keep=True)
        self.simulator.note(choice, network, simulation)
        return simulation

    def _on_one_backend(
        self, left: Encoded, right: Encoded, choice: Choice
    ) -> tuple[Encoded, Encoded]:
        """Both sides from this backend, and equally accurate. Nearly always they are already."""
        magnification = max(left.rows.magnification, right.rows.magnification)

        def matched(side: Encoded) -> Encoded:
            if side.backend == choice.backend.name and side.rows.magnification == magnification:
                return side
            return self._encode(replace(side.rows, magnification=magnification), choice)

        mine = theirs = matched(left)
        if right is not left:
            theirs = matched(right)
        return mine, theirs

    def _tile(self, left: Encoded, right: Encoded, tol: float) -> Tile:
        simulations = zip(left.states, right.effects, strict=True)
        pairs = [(state.states, effect.states) for state, effect in simulations]
        return overlap_product(pairs, self.simulator.runs_per_row(left.rows), tol)
