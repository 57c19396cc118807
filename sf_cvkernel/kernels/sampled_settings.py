"""The circuit settings behind each entry of a sampled kernel, and what a detector meets there."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..circuit.batch import Batch
from ..readouts.axes import principal_axes
from ..readouts.detectors import Homodyne, Readout
from ..readouts.draws import row_keys
from ..readouts.experiment import experiment
from .exact import is_overlap
from .feature_map import feature_map
from .job import Job
from .matrix import Matrix
from .pair_circuit import Values, orders_from_halves, pattern_probabilities, structure, tile_side

Truth = Callable[[slice, slice], np.ndarray]
"""What a `Readout` needs to know of each setting in a tile, with the tile flattened."""


@dataclass(frozen=True)
class KeyedValues(Values):
    """Rows of one factor's data, each with the key that decides its luck."""

    @cached_property
    def keys(self) -> np.ndarray:
        return row_keys(self.rows)


@dataclass(frozen=True)
class Orders:
    """One setting for each pair; or two, forward and backward, where the orders can differ."""

    truths: list[Truth]
    side: int = Matrix.side


def orders(job: Job, readout: Readout, sides: list[KeyedValues]) -> Orders:
    """The settings of one factor, between the first side's rows and the last one's."""
    plan = experiment(job.template, readout)
    is_reversible = is_overlap(job) and plan.is_faithful
    terms = []
    for _, template in plan.terms:
        term = replace(job.shared(len(plan.terms)), template=template)
        if not template.is_pair:
            terms.append(_overlaps(term, sides))
        elif isinstance(readout, Homodyne):
            terms.append(_pair_by_pair(term, sides, is_reversible, _output_axes))
        elif len(plan.terms) == 1 and (cut := structure(template).halves) is not None:
            halves = orders_from_halves(term, cut, sides)
            terms.append(Orders([_flattened(matrix) for matrix in halves]))
        else:
            terms.append(_pair_by_pair(term, sides, is_reversible, pattern_probabilities))
    weights = [weight for weight, _ in plan.terms]
    if weights == [1]:
        return terms[0]

    def weighted(order: int) -> Truth:
        parts = [(w, term.truths[order]) for w, term in zip(weights, terms, strict=True)]
        return lambda i, j: np.sum([weight * truth(i, j) for weight, truth in parts], axis=0)

    return replace(terms[0], truths=[weighted(k) for k in range(len(terms[0].truths))])


def _flattened(matrix: Matrix) -> Truth:
    return lambda rows, columns: matrix.tile(rows, columns).ravel()


def _overlaps(job: Job, sides: list[KeyedValues]) -> Orders:
    others = sides[1].rows if sides[1:] else None
    return Orders([_flattened(feature_map(job, sides[0].rows, others))])


def _pair_by_pair(
    job: Job,
    sides: list[KeyedValues],
    is_reversible: bool,
    simulate: Callable[[Job, Batch], np.ndarray],
) -> Orders:
    """One simulation for each setting. Where one order will do, the keys choose which."""
    mine, theirs = sides[0], sides[-1]
    names = list(zip(*map(job.template.placeholders, ("xi", "xj")), strict=True))

    def truth(is_forward: bool | None) -> Truth:
        def tile(rows: slice, columns: slice) -> np.ndarray:
            ahead = mine.keys[rows, None] <= theirs.keys[columns]
            if is_forward is not None:
                ahead.fill(is_forward)
            data = {}
            for k, (xi, xj) in enumerate(names):
                ours, others = mine.rows[rows, k, None], theirs.rows[columns, k]
                data[xi] = np.where(ahead, ours, others).ravel()
                data[xj] = np.where(ahead, others, ours).ravel()

            def describe(index: int) -> str:
                i, j = divmod(index, ahead.shape[1])
                return f"{mine.describe(rows.start + i)} with {theirs.describe(columns.start + j)}"

            return simulate(job, Batch(data, ahead.size, describe))

        return tile

    is_single = is_reversible or structure(job.template).is_symmetric
    return Orders([truth(None)] if is_single else [truth(True), truth(False)], tile_side(job))


def _output_axes(job: Job, batch: Batch) -> np.ndarray:
    job.template.lowered.check(batch)
    network = job.template.network.marginal(job.template.network.outputs)
    (states,), _ = job.simulate([(network, batch)], batch.size, keep=False)
    return principal_axes(states)
