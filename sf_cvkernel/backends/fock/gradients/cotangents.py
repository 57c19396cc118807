"""One chunk's states for a gradient, and the way from their cotangent to the gates' slopes."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from ....circuit.batch import Batch, Slopes
from ....circuit.expressions import Array, Uses, uses
from ....circuit.network import Network
from ....parallel import serial_blas, thread_map
from ....states.fock import FockStates
from ....states.fock.basis import find_rows, significant
from ...base import Accuracy
from ..budget import ErrorBudget
from ..register import Register, rows_last
from ..stages import FockChunk, stages
from .pair import surroundings
from .readings import RecordedRun
from .tape import Found


class RecordedChunk(FockChunk):
    """Some rows' `states`, whose support includes all that their slopes can reach.

    A cotangent has a column only for each entry of the support. Without that room, a state in
    vacuum could not be told that it should start to squeeze.
    """

    run: RecordedRun

    def __init__(
        self,
        network: Network,
        accuracy: Accuracy,
        as_density: bool,
        batch: Batch,
        budget: ErrorBudget,
    ) -> None:
        self._stages, self._tol = stages(network), accuracy.tol
        run = RecordedRun(batch, budget, accuracy.cutoff is not None, _reach(network))
        run.advance(self._stages.constant + self._stages.varying, network.outputs)
        self._last, self._waiting = self._stages.finish(run, as_density)
        self.is_density = self._last.is_density

        self._basis, nearby = surroundings(self._last, run.reach)
        states = self._stages.states(self._last.on(self._basis), self._waiting, None)
        if self.is_density:
            kept, _ = significant(np.outer(nearby, nearby).ravel() ** 2, run.budget.remaining**2)
            states = replace(states, support=states.support[kept], values=states.values[:, kept])
        super().__init__(states, run)

    def pull_back(self, joined: FockStates, cotangent: np.ndarray) -> Found:
        """From these rows of the cotangent of the states of all chunks."""
        places = find_rows(joined.support, self.states.support)
        last, found = self._last, []
        if last.is_density:
            order = np.argsort(last.columns(self._stages.outputs))
            sides = np.split(self.states.support, 2, axis=1)
            rows, columns = (find_rows(self._basis, side[:, order]) for side in sides)
            halves = np.zeros((len(self._basis), len(self._basis), len(cotangent)))
            halves[rows, columns] = cotangent[:, places].T / 2
            data = (1 + 1j) * halves + (1 - 1j) * halves.swapaxes(0, 1)
        else:
            width = 2 * joined.values[0].size
            kets = np.ascontiguousarray(cotangent[:, :width]).view(complex)
            kets = kets.reshape(len(kets), len(joined.support), -1)
            data = rows_last(kets[:, places, : last.rank])
            if self._waiting is not None:
                found = self._by_waiting_losses(cotangent[:, width:] * self._waiting)
        by_last = Register(last.wires, self._basis, data, last.is_density)
        return found + self.run.pull_back(last, by_last, self._tol)

    def _by_waiting_losses(self, by_logarithms: np.ndarray) -> Found:
        """A wire's transmissivity is the product of those of its closing losses."""
        found: Found = []
        for gate in self._stages.losses:
            by_logarithm = by_logarithms[:, self._stages.outputs.index(gate.wires[0])]
            found.append((gate.args[0], by_logarithm / self.run.batch[gate.args[0]]))
        return found


def _reach(network: Network) -> int:
    """The most ladder operators in the slope of any of the primitives."""
    reach = 3 if "cubic" in network.names else 2
    for gate in network.gates:
        if gate.name in ("ket", "density") and gate.uses & Uses.SYMBOLS:
            reach = max(reach, len(gate.wires) * (gate.args[0].shape[0] - 1))
    return reach


def pull_back(chunks: Sequence[RecordedChunk], joined: FockStates, cotangent: np.ndarray) -> Slopes:
    """The slopes of all the chunks: side by side where data enter, and otherwise summed."""
    edges = np.cumsum([0, *(len(chunk.states) for chunk in chunks)])
    spans = [slice(start, stop) for start, stop in pairwise(edges)]

    def pull(index: int) -> Found:
        return chunks[index].pull_back(joined, cotangent[spans[index]])

    with serial_blas():
        parts = thread_map(pull, range(len(chunks)))
    slopes: Slopes = {}
    for rows, found in zip(spans, parts, strict=True):
        for value, slope in found:
            if uses(value) & Uses.DATA:
                if value not in slopes:
                    slopes[value] = np.zeros((len(joined), *slope.shape[1:]), slope.dtype)
                slopes[value][rows] += slope
            elif uses(value) & Uses.SYMBOLS:
                total = slope.sum(0, keepdims=True) if isinstance(value, Array) else np.sum(slope)
                slopes[value] = slopes.get(value, 0) + total
    return slopes
