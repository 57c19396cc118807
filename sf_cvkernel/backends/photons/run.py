"""A recipe carried out for a batch: propagate, herald, normalise; and the same backwards."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from ...circuit.batch import Batch, Slopes
from ...circuit.expressions import Value
from ...limits import require_memory
from ...states import GaussianSums
from ...states.packing import pack
from ...states.sums.plans import slots_alone
from ...states.sums.rounding import EPSILON, Rounding, branch_sizes, state_rounding
from ...states.sums.traces import pull_back_traces, traces
from ..gaussian.propagation import add_slopes, propagate, pull_back
from .heralding import heralding
from .recipe import Recipe
from .sources import FAINTEST, branches, fadings

_RAREST = 1e-100
"""The least trace that can be divided out with no risk of overflow."""


class ExactRun:
    """The `states` of a recipe, with what their `pullback` needs."""

    def __init__(self, recipe: Recipe, batch: Batch) -> None:
        self._recipe, self._batch = recipe, batch
        term, self._heralding = heralding(recipe.outline)
        if not recipe.outline.is_normalised:
            slots_alone(term)  # This refuses a trace that would take too long to record.
        teeth = branches(recipe.combs, fadings(recipe.combs, batch))
        by_comb = zip(*[tooth.points for tooth in teeth], strict=True)
        self._branch_values = [point for comb in by_comb for point in comb]
        self._branch_values += [tooth.real for tooth in teeth]
        self._branch_values += [tooth.imaginary for tooth in teeth]
        families = 2**recipe.outline.clicks
        numbers = families * (3 * len(term.shared) + 8 * len(teeth) * len(term.columns) ** 2)
        purpose = f"Simulating {batch.size} states of {families * len(teeth) ** 2:,} terms"
        require_memory(8 * numbers * batch.size, purpose, "Use fewer rows at a time.")

        self._table, unit = self._propagated()
        entries = self._heralding(self._table)
        if recipe.outline.is_normalised:
            rounding = Rounding(1.0, unit * EPSILON, photons=term.degree)
            self.states = GaussianSums.plain(term, entries, rounding)
            return
        entries = entries.reshape(-1, families, batch.size)
        points = self._evaluated(self._branch_values).reshape(-1, len(teeth), batch.size)
        sizes = np.ones((families, len(teeth), batch.size))
        self.states = self._normalised(GaussianSums(term, entries, points, sizes, Rounding()), unit)

    def _evaluated(self, values: Sequence[Value]) -> np.ndarray:
        """Shape (values, n)."""
        table = np.empty((len(values), self._batch.size))
        for row, value in zip(table, self._batch.all(values), strict=True):
            row[:] = value
        return table

    def _propagated(self) -> tuple[np.ndarray, float]:
        """The outline's table (k, families · n), and by how many ε its entries may be off."""
        recipe, outline, count = self._recipe, self._recipe.outline, self._batch.size
        gaussian, response = propagate(
            recipe.gaussian, self._batch, recipe.inputs, outline.is_passive
        )
        size = len(gaussian.mean)
        parts = []
        condition = 1.0
        if not outline.is_passive:
            parts.append(gaussian.covariance[np.tri(size, dtype=bool)])
            condition = gaussian.condition
        if outline.is_displaced:
            parts.append(gaussian.mean)
        parts += [response.reshape(-1, response.shape[-1]), self._evaluated(recipe.values)]
        table = pack(parts, count)
        if outline.clicks:
            switches = np.array(list(product((0.0, 1.0), repeat=outline.clicks))).T
            table = np.vstack([np.tile(table, switches.shape[1]), switches.repeat(count, axis=1)])
        # Each gate adds an error of its own, and these add in quadrature.
        return table, math.sqrt(16 + len(recipe.gaussian.gates)) * condition

    def _normalised(self, states: GaussianSums, unit: float) -> GaussianSums:
        term = states.term
        self._measured = states.take(slice(0, 1)) if term.has_fixed_trace else states
        sizes = branch_sizes(term, self._measured.entries, self._measured.branches)
        with np.errstate(all="ignore"):  # States that come out NaN have no bound on their rounding.
            self._traces = traces(self._measured)
            self._traces[self._traces < _RAREST] = np.nan
            entries = states.entries.copy()
            entries[term.weight_row] /= self._traces
            norms = np.sqrt(sizes.traces / self._traces) * states.sizes
        rounding = state_rounding(sizes, self._traces, unit, term.degree)
        if any(comb.name == "gkp" for comb in self._recipe.combs):
            dropped = 4 * len(states.branches[0]) * FAINTEST / np.sqrt(self._traces.min())
            rounding = rounding._replace(of_heralds=rounding.of_heralds + float(dropped))
        return replace(states, entries=entries, sizes=norms, rounding=rounding)

    def pullback(self, cotangent: np.ndarray) -> Slopes:
        """From the states' cotangent to the slopes by the network's expressions."""
        recipe, batch, outline = self._recipe, self._batch, self._recipe.outline
        by_states = self.states.from_cotangent(cotangent)
        if not outline.is_normalised:
            self._pull_back_normalising(by_states)
        by_entries = by_states.entries.reshape(len(by_states.entries), self._table.shape[1])
        by_table = self._heralding.pull_back(self._table, by_entries)
        by_table = by_table.reshape(-1, 2**outline.clicks, batch.size).sum(axis=1)

        size = outline.heralded + 2 * outline.modes
        by_mean, by_covariance = np.zeros((size, batch.size)), None
        if not outline.is_passive:
            by_lower, by_table = np.split(by_table, [size * (size + 1) // 2])
            by_covariance = np.zeros((size, size, batch.size))
            by_covariance[np.tri(size, dtype=bool)] = by_lower / 2
            by_covariance += by_covariance.swapaxes(0, 1).copy()
        if outline.is_displaced:
            by_mean, by_table = np.split(by_table, [size])
        by_response, by_table = np.split(by_table, [2 * outline.inputs * size])
        by_values = by_table[: len(recipe.values)]

        slopes = pull_back(
            recipe.gaussian, batch, recipe.inputs, by_mean, by_covariance, by_response
        )
        add_slopes(slopes, recipe.values, by_values)
        add_slopes(slopes, self._branch_values, by_states.branches.reshape(-1, batch.size))
        return slopes

    def _pull_back_normalising(self, by_states: GaussianSums) -> None:
        """Turn slopes by the normalised states into slopes by those before."""
        row = self.states.term.weight_row
        by_traces = -(by_states.entries[row] * self.states.entries[row]).sum(axis=0) / self._traces
        by_states.entries[row] /= self._traces
        if len(self._measured) < len(by_states):
            by_traces = by_traces.sum(keepdims=True)
        measured = slice(0, len(self._measured))
        pull_back_traces(self._measured, by_traces, by_states.take(measured))
