"""Pair circuits: the probability of the readout pattern, averaged over the two orders."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import combinations
from typing import Self, TypeVar

import numpy as np

from .. import limits
from ..backends.selection import is_exact
from ..circuit.batch import Batch
from ..circuit.expressions import Uses, uses
from ..circuit.instruction import NO_DATA
from ..circuit.network import Network
from ..circuit.pairs import Halves, halves, is_symmetric, pattern_state
from ..circuit.structure import factors
from ..circuit.template import CLICK, Template
from ..errors import LimitError
from .feature_map import overlap_matrix
from .job import Job
from .matrix import Matrix, multiplied

_LARGEST_TABLE = 2**18


@dataclass(frozen=True)
class Structure:
    """What is known of a pair circuit before any data arrive.

    `terms` gives the probability as a product over groups of signed sums of overlaps,
    each between a network's state and a number state.
    """

    halves: Halves | None
    is_symmetric: bool
    terms: tuple[tuple[tuple[int, Network, Network], ...], ...]


@lru_cache(maxsize=64)
def structure(template: Template) -> Structure:
    network = template.network.marginal(template.network.outputs)
    pattern = dict(zip(network.outputs, template.pattern, strict=True))
    needs_both = any(
        uses(requirement.value) & Uses.DATA == Uses.DATA
        for requirement in template.lowered.requirements
    )
    return Structure(
        None if needs_both else halves(network, template.pattern),
        is_symmetric(network),
        tuple(tuple(_terms(group, pattern)) for (group,) in factors(network)),
    )


def _terms(network: Network, pattern: dict[int, int]) -> Iterator[tuple[int, Network, Network]]:
    """A click is one minus the vacuum, so clicks expand by inclusion and exclusion."""
    clicking = [wire for wire in network.outputs if pattern[wire] == CLICK]
    if len(clicking) > limits.CLICKS:
        raise LimitError(
            f"A readout may select {limits.CLICKS} clicks at most, not {len(clicking)}."
        )
    for size in range(len(clicking) + 1):
        for dark in combinations(clicking, size):
            wires = [wire for wire in network.outputs if wire in dark or pattern[wire] != CLICK]
            photons = [max(pattern[wire], 0) for wire in wires]
            yield (-1) ** size, pattern_state(wires, photons), network.marginal(wires)


@dataclass(frozen=True)
class Values:
    """Rows of one factor's data, and which row of the user's data each came from."""

    rows: np.ndarray
    origins: np.ndarray
    label: str

    def describe(self, index: int) -> str:
        return f"row {self.origins[index]}{self.label}"

    def distinct(self) -> tuple[Self, np.ndarray]:
        """The distinct rows, and where each row is among them."""
        keys = np.ascontiguousarray(self.rows).view(f"V{self.rows[0].nbytes}").ravel()
        _, first, places = np.unique(keys, return_index=True, return_inverse=True)
        return replace(self, rows=self.rows[first], origins=self.origins[first]), places


Side = TypeVar("Side", bound=Values)


def pair_circuit(job: Job, X: np.ndarray, Y: np.ndarray | None) -> Matrix:
    """The pair kernel. With no `Y`, among the rows of `X`."""
    if job.template.columns is not None:
        return _factor(job, X, Y, "")
    job = job.shared(X.shape[1])
    return multiplied(
        [
            _factor(job, X[:, k : k + 1], None if Y is None else Y[:, k : k + 1], f", column {k}")
            for k in range(X.shape[1])
        ]
    )


def pair_diagonal(job: Job, X: np.ndarray) -> np.ndarray:
    """The kernel of each row with itself."""
    batch = _both_ways(job.template, X, job.template.batch(X, "xi").describe)
    columns = batch.size // len(X)
    return pattern_probabilities(job.shared(columns), batch).reshape(columns, -1).prod(axis=0)


def _factor(job: Job, X: np.ndarray, Y: np.ndarray | None, column: str) -> Matrix:
    """The kernel of one column, or of whole rows."""
    data = {column: X} if Y is None else {f"{column} of X": X, f"{column} of Y": Y}
    sides = [Values(rows, np.arange(len(rows)), label) for label, rows in data.items()]
    if (cut := structure(job.template).halves) is not None:
        return _from_halves(job, cut, sides)

    return with_repeats_looked_up(partial(_pair_by_pair, job), sides)


def with_repeats_looked_up(build: Callable[[list[Side]], Matrix], sides: list[Side]) -> Matrix:
    """``build(sides)``; or, where values repeat a lot, lookups in the table of distinct ones."""
    distinct, places = zip(*(side.distinct() for side in sides), strict=True)
    shape = len(places[0]), len(places[-1])
    entries = len(distinct[0].rows) * len(distinct[-1].rows)
    if entries > min(0.7 * math.prod(shape), _LARGEST_TABLE):
        return build(sides)
    table = build(list(distinct)).fill()

    def tile(rows: slice, columns: slice) -> np.ndarray:
        return table[places[0][rows]].take(places[-1][columns], axis=1)

    return Matrix(shape, tile, is_symmetric=len(sides) == 1)


def _both_ways(template: Template, rows: np.ndarray, describe: Callable[[int], str]) -> Batch:
    """Each row as xi and as xj."""
    first, second = (template.batch(rows, stem) for stem in ("xi", "xj"))
    return Batch({**first.data, **second.data}, first.size, describe)


def orders_from_halves(job: Job, cut: Halves, sides: Sequence[Values]) -> list[Matrix]:
    """n states against n effects: both orders, or one if they are sure to be equal."""
    batches = [_both_ways(job.template, side.rows, side.describe) for side in sides]
    for batch in batches:
        job.template.lowered.check(batch)
    if cut.state == cut.effect:
        return [overlap_matrix(job, [(cut.state, batch) for batch in batches])]
    job = job.shared(math.ceil(cut.weight))

    def order(first: Network, second: Network) -> Matrix:
        matrix = overlap_matrix(job, [(first, batches[0]), (second, batches[-1])])
        return replace(matrix, tile=lambda rows, columns: matrix.tile(rows, columns) * cut.weight)

    return [order(cut.state, cut.effect), order(cut.effect, cut.state)]


def _from_halves(job: Job, cut: Halves, sides: list[Values]) -> Matrix:
    forward, *backward = orders_from_halves(job, cut, sides)
    if not backward:
        return forward

    def tile(rows: slice, columns: slice) -> np.ndarray:
        return (forward.tile(rows, columns) + backward[0].tile(rows, columns)) / 2

    return replace(forward, tile=tile, is_symmetric=len(sides) == 1)


def tile_side(job: Job) -> int:
    """The side of a tile whose pairs make a good batch to simulate."""
    return 192 if is_exact(job.backend, job.template.network) else 24


def _pair_by_pair(job: Job, sides: list[Values]) -> Matrix:
    """One simulation for each pair, batched over a tile."""
    mine, theirs = sides[0], sides[-1]
    is_symmetric = structure(job.template).is_symmetric

    def tile(rows: slice, columns: slice) -> np.ndarray:
        shape = rows.stop - rows.start, columns.stop - columns.start
        if mine is not theirs or rows != columns:
            i = np.repeat(np.arange(rows.start, rows.stop), shape[1])
            j = np.tile(np.arange(columns.start, columns.stop), shape[0])
            return mean_of_orders(i, j).reshape(shape)
        i, j = np.triu_indices(shape[0])
        block = np.empty(shape)
        block[i, j] = block[j, i] = mean_of_orders(i + rows.start, j + rows.start)
        return block

    def mean_of_orders(i: np.ndarray, j: np.ndarray) -> np.ndarray:
        forward = pattern_probabilities(job, pair_batch(job.template, mine, i, theirs, j))
        if is_symmetric:
            return forward
        return (
            forward + pattern_probabilities(job, pair_batch(job.template, theirs, j, mine, i))
        ) / 2

    return Matrix((len(mine.rows), len(theirs.rows)), tile, mine is theirs, tile_side(job))


def pair_batch(
    template: Template, first: Values, i: np.ndarray, second: Values, j: np.ndarray
) -> Batch:
    """The settings with xi = ``first.rows[i]`` and xj = ``second.rows[j]``."""
    data = {
        name: column.take(index)
        for stem, values, index in (("xi", first, i), ("xj", second, j))
        for name, column in zip(template.placeholders(stem), values.rows.T, strict=True)
    }
    return Batch(data, len(i), lambda k: f"{first.describe(i[k])} with {second.describe(j[k])}")


def pattern_probabilities(job: Job, batch: Batch) -> np.ndarray:
    """The probability of the readout pattern for each setting (xi, xj), in that order alone."""
    job.template.lowered.check(batch)
    terms = structure(job.template).terms
    job = job.shared(sum(map(len, terms)))
    result = np.ones(batch.size)
    for group in terms:
        total = 0.0
        for sign, pattern, network in group:
            if not network.wires:
                total += sign
                continue
            (target, states), tol = job.simulate(
                [(pattern, NO_DATA), (network, batch)], batch.size, keep=False
            )
            total += sign * target.overlaps(states, tol)(slice(0, 1), slice(0, batch.size))[0]
        result *= total
    return np.maximum(result, 0, out=result)
