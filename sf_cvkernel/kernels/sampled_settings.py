"""The circuit settings behind each entry of a sampled kernel, and what a detector meets there."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..backends.selection import is_exact
from ..circuit.batch import Batch
from ..readouts.axes import principal_axes
from ..readouts.detectors import Homodyne, Readout
from ..readouts.draws import row_keys
from ..readouts.experiment import experiment
from .exact import is_overlap
from .feature_map import feature_map, overlap_matrix
from .job import Job
from .matrix import Matrix
from .pair_circuit import Values, pair_batch, pattern_probabilities, structure

_FAST_SIDE, _COSTLY_SIDE = 160, 24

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
        elif len(plan.terms) == 1 and structure(template).halves is not None:
            terms.append(_from_halves(term, sides))
        else:
            terms.append(_pair_by_pair(term, sides, is_reversible, pattern_probabilities))
    weights = [weight for weight, _ in plan.terms]
    if weights == [1]:
        return terms[0]

    def weighted(order: int) -> Truth:
        parts = [(w, term.truths[order]) for w, term in zip(weights, terms, strict=True)]
        return lambda i, j: np.sum([weight * truth(i, j) for weight, truth in parts], axis=0)

    return replace(terms[0], truths=[weighted(k) for k in range(len(terms[0].truths))])


def _flattened(matrix: Matrix, weight: float = 1.0) -> Truth:
    return lambda rows, columns: (matrix.tile(rows, columns) * weight).ravel()


def _overlaps(job: Job, sides: list[KeyedValues]) -> Orders:
    others = sides[1].rows if sides[1:] else None
    return Orders([_flattened(feature_map(job, sides[0].rows, others))])


def _from_halves(job: Job, sides: list[KeyedValues]) -> Orders:
    """n states against n effects."""
    cut = structure(job.template).halves
    assert cut is not None
    batches = []
    for side in sides:
        every = np.arange(len(side.rows))
        batches.append(pair_batch(job.template, side, every, side, every))
        job.template.lowered.check(batches[-1])
    if is_overlap(job):
        matrices = [overlap_matrix(job, [(cut.state, batch) for batch in batches])]
    else:
        matrices = [
            overlap_matrix(job, [(first, batches[0]), (second, batches[-1])])
            for first, second in ((cut.state, cut.effect), (cut.effect, cut.state))
        ]
    return Orders([_flattened(matrix, cut.weight) for matrix in matrices])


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
    return Orders(
        [truth(None)] if is_single else [truth(True), truth(False)],
        _FAST_SIDE if is_exact(job.backend, job.template.network) else _COSTLY_SIDE,
    )


def _output_axes(job: Job, batch: Batch) -> np.ndarray:
    job.template.lowered.check(batch)
    network = job.template.network.marginal(job.template.network.outputs)
    (states,), _ = job.simulate([(network, batch)], batch.size, keep=False)
    return principal_axes(states)
