"""The reverse pass: from weights on a kernel matrix to slopes by the data and the parameters.

Each evaluator's `pullback` takes a tile of weights down the tree. At the leaves they become
cotangents of the states, which add up over the tiles. Only then does each backend run its gates
backwards, once. So the cost is a few matrices, however many parameters there are.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from ...parallel import thread_count, thread_map
from ...states.base import Tile, product
from ...states.loops.lanes import WIDTH
from ..matrix import Block, TiledMatrix, spans

if TYPE_CHECKING:
    from ...backends import Simulation
    from .evaluator import Rows, Tables
    from .overlaps import Encoded

Pullback: TypeAlias = Callable[[slice, slice, np.ndarray, "Totals"], None]
"""Adds the slopes of (weights * tile).sum() to the totals. It must leave the weights alone."""

_FACTORS_AT_ONCE = 32

_TILES_AT_ONCE = 4
"""For each thread: few enough for Ctrl-C to be heard between them."""


class Totals:
    """Slopes, added up over tiles.

    Attributes
    ----------
    parameters
        By each hyperparameter's name, shaped like its value.
    rows
        By the rows of each table, as the circuit sees them, under the table's name.
    states
        By simulated states, until `pull_back` carries them on to the other two.
    """

    def __init__(self, tables: Tables) -> None:
        self.parameters: dict[str, Any] = {}
        self.rows = {side.name: np.zeros(side.values.shape) for side in (tables.left, tables.right)}
        self.states: dict[Encoded, dict[Simulation, np.ndarray]] = {}

    def add_parameters(self, slopes: Mapping[str, Any]) -> None:
        for name, slope in slopes.items():
            self.parameters[name] = self.parameters.get(name, 0.0) + slope

    def add_rows(self, rows: Rows, span: slice, slopes: np.ndarray) -> None:
        """Add slopes by ``rows.values[span]``."""
        first = rows.first_column or 0
        self.rows[rows.name][span, first : first + rows.width] += slopes

    def add_states(
        self, side: Encoded, simulation: Simulation, place: Block, cotangent: np.ndarray
    ) -> None:
        """Add the cotangent of some states. `place` gives their runs of the circuit, and rows."""
        cotangents = self.states.setdefault(side, {})
        shape = cotangent.shape[1:]
        if simulation not in cotangents:
            cotangents[simulation] = np.zeros((len(simulation.states), *shape), cotangent.dtype)
        target = cotangents[simulation].reshape(-1, len(side.rows), *shape)[place]
        target += cotangent.reshape(target.shape)

    def absorb(self, other: Totals) -> None:
        """Add another thread's totals."""
        self.add_parameters(other.parameters)
        for name, slopes in other.rows.items():
            self.rows[name] += slopes
        for side, cotangents in other.states.items():
            for simulation, cotangent in cotangents.items():
                self.add_states(side, simulation, np.s_[:, :], cotangent)


def pull_back(
    pullback: Pullback, matrix: TiledMatrix, tables: Tables, weights: np.ndarray
) -> Totals:
    """The slopes of (weights * matrix).sum().

    Each thread has fixed tiles and its own totals, so the sums come out the same in every run.
    """
    tiles = matrix.blocks()
    threads = min(thread_count(), len(tiles))
    totals, *others = shares = [Totals(tables) for _ in range(threads)]

    def work(task: tuple[list[Block], Totals]) -> None:
        blocks, share = task
        for rows, columns in blocks:
            own = weights[rows, columns]
            if matrix.is_symmetric and rows != columns:  # The tile stands for its mirror image too.
                own = own + weights[columns, rows].T
            pullback(rows, columns, np.ascontiguousarray(own), share)

    for span in spans(len(tiles), _TILES_AT_ONCE * threads):
        thread_map(work, [(tiles[span][k::threads], share) for k, share in enumerate(shares)])
    for share in others:
        totals.absorb(share)
    for side, cotangents in totals.states.items():
        side.pull_back(cotangents, totals)
    return totals


def pull_diagonal(pullback: Pullback, span: slice, weights: np.ndarray, totals: Totals) -> None:
    """Add the slopes of Σᵢ weights[i] K(xᵢ, xᵢ), over the rows in `span`."""
    for part in spans(len(weights), WIDTH):
        rows = slice(span.start + part.start, span.start + part.stop)
        pullback(rows, rows, np.diag(weights[part]), totals)


def product_pullback(tiles: Sequence[Tile], pullbacks: Sequence[Pullback]) -> Pullback:
    """The product rule: each factor's weights are multiplied by all the other factors."""
    if len(pullbacks) == 1:
        return pullbacks[0]
    if len(pullbacks) > _FACTORS_AT_ONCE:  # A product of products holds fewer tiles in memory.
        parts = spans(len(tiles), _FACTORS_AT_ONCE)
        inner = [product_pullback(tiles[part], pullbacks[part]) for part in parts]
        return product_pullback([product(tiles[part]) for part in parts], inner)

    def pullback(rows: slice, columns: slice, weights: np.ndarray, totals: Totals) -> None:
        values = [tile(rows, columns) for tile in tiles]
        for pull, own in zip(pullbacks, leave_one_out(values, weights), strict=True):
            pull(rows, columns, own, totals)

    return pullback


def leave_one_out(factors: Sequence[np.ndarray], weights: np.ndarray) -> list[np.ndarray]:
    """For each factor, the weights times all the others. It never divides, since any may be 0."""
    products = list(accumulate(factors[:-1], np.multiply, initial=weights))
    later = accumulate(factors[:0:-1], np.multiply)
    for position, following in zip(range(len(factors) - 2, -1, -1), later, strict=True):
        products[position] = products[position] * following
    return products
