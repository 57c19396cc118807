"""What one state gives alone: its trace, its moments and its photon-number probabilities.

Each is a sum over the state's terms of derivatives by some further variables t.

- The moments are derivatives of tr(ρ e^{tᵀr}), where a term gives exp(tᵀVt/2 + tᵀMu).
- ⟨k|ρ|k⟩ is a derivative of the overlap with |z⟩⟨w̄| on every mode.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import combinations_with_replacement
from typing import TYPE_CHECKING

import numpy as np

from ..base import Moments
from ..formulas import LEFT, ONE, ZERO, Formula, Number, StateFunction, literal
from .chunks import Chunk, Chunks
from .counting import counting_products, pattern_probability
from .integrals import Operand, coherent_exponent, expansion, integrated, side_by_side
from .plans import check_length, slots_alone
from .terms import GaussianTerm, Order, identity, values

if TYPE_CHECKING:
    from .states import GaussianSums

_NUMBERS_AT_ONCE = 2**20


def traces(states: GaussianSums) -> np.ndarray:
    """tr ρ for each state."""
    chunks = _chunks(states)
    return _summed(_trace_function(chunks.chunk), states, chunks)[0]


def pull_back_traces(states: GaussianSums, weights: np.ndarray, slopes: GaussianSums) -> None:
    """Add the slopes of (weights * traces).sum() to `slopes`."""
    chunks = _chunks(states)
    for which in _runs(states, chunks):
        table = chunks.table(states, which)
        repeated = np.tile(weights, (1, table.shape[1] // len(states)))
        chunks.add_slopes(slopes, which, _trace_function(chunks.chunk).pull_back(table, repeated))


def moments(states: GaussianSums) -> Moments:
    """They are taken about a point within the state, so that a large mean costs no digits."""
    size = len(states.term.covariance)
    chunks = _chunks(states, (1, 1), size**2 // 2)
    origin = values(states.term.columns[-1:], states.entries[:, 0])[0].real
    shift, upper = np.split(_summed(_moment_function(chunks.chunk), states, chunks, origin), [size])
    rows, columns = np.triu_indices(size)
    upper[rows == columns] *= math.sqrt(2)  # A second derivative comes divided by √2!.
    covariance = np.empty((size, size, len(states)))
    covariance[rows, columns] = covariance[columns, rows] = upper - shift[rows] * shift[columns]
    return Moments((origin + shift).T, covariance.transpose(2, 0, 1))


def probabilities(states: GaussianSums, patterns: np.ndarray) -> np.ndarray:
    """⟨k|ρ|k⟩ as (n, P), for the patterns k (P, M)."""
    fullest = patterns[patterns.sum(axis=1).argmax()]
    counts = tuple(fullest[fullest > 0].tolist())
    if states.term.imperfections:
        check_length(len(patterns) * counting_products(states.term, counts, False))
        chunks = Chunks.of(states, 2, 1)
    else:
        chunks = _chunks(states, 2 * counts, len(patterns))
    function = _probability_function(chunks.chunk, tuple(map(tuple, patterns.tolist())))
    return np.maximum(_summed(function, states, chunks).T, 0)


def _chunks(states: GaussianSums, extra: Order = (), answers: int = 1) -> Chunks:
    return Chunks.of(states, 2, slots_alone(states.term, extra, answers), real_part=True)


def _summed(
    function: StateFunction, states: GaussianSums, chunks: Chunks, extra: np.ndarray | None = None
) -> np.ndarray:
    """The function's outputs (k, n), added up over the chunks. It may read `extra` rows too."""
    parts = []
    for which in _runs(states, chunks):
        table = chunks.table(states, which)
        count = table.shape[1] // len(states)
        if extra is not None:
            table = np.concatenate([table, np.tile(extra, count)])
        parts.append(function(table).reshape(-1, count, len(states)).sum(axis=1))
    return np.sum(parts, axis=0)


def _runs(states: GaussianSums, chunks: Chunks) -> Iterator[slice]:
    numbers = len(states.entries) + 2 * chunks.chunk.slots * len(states.branches)
    step = max(1, _NUMBERS_AT_ONCE // (numbers * len(states)))
    return (slice(start, start + step) for start in range(0, len(chunks), step))


@lru_cache(maxsize=32)
def _trace_function(chunk: Chunk) -> StateFunction:
    formula, term, state = _read(chunk)
    nothing = Operand(((),), ((ZERO,),))
    return StateFunction(formula, _derivatives(formula, term, state.exponent, state, nothing, [()]))


@lru_cache(maxsize=8)
def _moment_function(chunk: Chunk) -> StateFunction:
    """The means, and the second moments' upper triangle, about a point in the table's last rows."""
    formula, term, state = _read(chunk)
    size, count = len(term.covariance), len(state.columns) - 1
    origin = formula.inputs(LEFT, [False] * size)
    mean = [entry - centre for entry, centre in zip(state.columns[-1], origin, strict=True)]
    quadratic = (*[(*row, ZERO) for row in term.covariance], (ZERO,) * (size + 1))
    form = side_by_side(state.exponent, quadratic)
    for variable, column in [*enumerate(state.columns[:-1]), (count + size, mean)]:
        for axis, entry in enumerate(column, count):
            form[variable][axis] = form[axis][variable] = entry

    taken = [*combinations_with_replacement(range(size), 1)]
    taken += combinations_with_replacement(range(size), 2)
    orders = [tuple(map(axes.count, range(size))) for axes in taken]
    probe = Operand(((),) * (size + 1), quadratic)
    return StateFunction(formula, _derivatives(formula, term, form, state, probe, orders))


@lru_cache(maxsize=8)
def _probability_function(chunk: Chunk, patterns: tuple[Order, ...]) -> StateFunction:
    formula, term, state = _read(chunk)
    modes = len(term.covariance) // 2
    if term.imperfections:
        chances = [pattern_probability(formula, term, identity(modes), k) for k in patterns]
        return StateFunction(formula, chances)
    columns = [[ZERO] * (2 * modes) for _ in range(2 * modes + 1)]
    for mode in range(modes):
        columns[mode][2 * mode : 2 * mode + 2] = ONE, literal(-1j)
        columns[modes + mode][2 * mode : 2 * mode + 2] = ONE, literal(1j)
    coherent = Operand(tuple(map(tuple, columns)), tuple(map(tuple, coherent_exponent(modes))))
    scale, form = integrated(formula, (term.covariance, identity(2 * modes)), state, coherent)
    orders = [pattern + pattern for pattern in patterns]
    results = _derivatives(formula, term, form, state, coherent, orders)
    return StateFunction(formula, [formula.times(result, scale) for result in results])


def _read(chunk: Chunk) -> tuple[Formula, GaussianTerm, Operand]:
    formula = Formula()
    term, branches = chunk.read(formula, LEFT)
    return formula, term, Operand.whole(formula, term, branches)


def _derivatives(
    formula: Formula,
    term: GaussianTerm,
    form: Sequence[Sequence[Number]],
    state: Operand,
    probe: Operand,
    orders: list[Order],
) -> list[Number]:
    """The chunk's share of each derivative by the probe's variables, divided by √order!."""
    probe = replace(probe, polynomial=tuple((order, ONE) for order in orders))
    totals = expansion(formula, form, state, probe, [(monomial,) for monomial in probe.polynomial])
    return [formula.times(total.real, term.weight) for total in totals]
