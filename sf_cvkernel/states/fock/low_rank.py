"""Mixed states that are held as a few kets, and the loss that those have yet to suffer.

Light that has lost little is a mixture of few kets, ρ = AA†, and A is far smaller than ρ. Loss
at the end of a circuit would multiply the kets. So it waits until the states are compared, when
it need act only on the entries that matter (see `staircase`).
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...limits import require_memory
from ..packing import inner
from .basis import distinct_rows
from .staircase import Ladders, row_blocks
from .states import FockStates
from .vectors import MEMORY_ADVICE


@dataclass(frozen=True, eq=False)
class LowRankStates(FockStates):
    """The states Λ(AA†), where Λ is loss. `pure` is False.

    Attributes
    ----------
    support : (D, M)
    values : (n, D, R)
        Each state's A, whose columns are unnormalised kets.
    transmissivities : (n, M)
    """

    transmissivities: np.ndarray

    def take(self, index: slice | np.ndarray) -> LowRankStates:
        return LowRankStates(self.support, self.values[index], False, self.transmissivities[index])

    def _joined_alike(self, batches: Sequence[FockStates]) -> FockStates:
        forms = filter(None, (batch.purification() for batch in batches))
        all_kets, transmissivities = zip(*forms, strict=True)
        support, places = distinct_rows(np.concatenate([batch.support for batch in batches]))
        shape = sum(map(len, batches)), len(support), max(kets.shape[2] for kets in all_kets)
        require_memory(16.0 * np.prod(shape), f"Holding {shape[0]} states", MEMORY_ADVICE)
        values = np.zeros(shape, complex)
        start = 0
        for kets in all_kets:
            count, size, rank = kets.shape
            values[start : start + count, places[:size], :rank] = kets
            start, places = start + count, places[size:]
        return LowRankStates(support, values, False, np.concatenate(transmissivities))

    def purification(self) -> tuple[np.ndarray, np.ndarray]:
        return self.values, self.transmissivities

    def populations(self) -> tuple[np.ndarray, np.ndarray]:
        ladders = Ladders(self.support, np.flatnonzero((self.transmissivities < 1).any(axis=0)))
        populations = ladders.padded(inner(self.values, self.values).real.T)
        for rows in row_blocks(len(self), len(populations) * int(self.support.max(initial=0))):
            before = np.ascontiguousarray(populations[:, rows])
            amplitudes = ladders.amplitudes(self.transmissivities[rows])
            populations[:, rows] = ladders.thinned(before, amplitudes)
        return ladders.basis, populations.T
