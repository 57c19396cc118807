"""The band of a network's covariance, from which modes its gates can correlate.

Two outputs are correlated only if some wire's vacuum can reach both. The reverse Cuthill-McKee
order puts such outputs near each other, however the circuit numbers its modes.
"""

from functools import lru_cache

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import reverse_cuthill_mckee

from ...circuit.network import Network
from ...states.gaussian import Band

_FEWEST_MODES = 8
"""With fewer, the whole matrix is as quick."""

_WIDEST_PURE, _WIDEST_MIXED = 1 / 3, 2 / 3
"""The share of a row up to which a band pays. Pure states have their quicker wave functions."""


@lru_cache(maxsize=256)
def narrow_band(network: Network) -> Band | None:
    """A band well under the whole covariance's width that holds all of it, if there is one."""
    modes = len(network.outputs)
    if modes < _FEWEST_MODES or network.heralds:
        return None
    index = {wire: k for k, wire in enumerate(network.wires)}
    sources = np.eye(len(index), dtype=bool)
    for gate in network.gates:
        wires = [index[wire] for wire in gate.wires]
        sources[wires] = sources[wires].any(axis=0)
    cones = sources[[index[wire] for wire in network.outputs]].astype(float)
    first, second = np.nonzero(cones @ cones.T)

    def width(order: np.ndarray) -> int:
        positions = np.argsort(order)
        return 2 * int(np.abs(positions[first] - positions[second]).max()) + 1

    graph = csr_array((np.ones(len(first)), (first, second)))
    order = min(np.arange(modes), reverse_cuthill_mckee(graph, symmetric_mode=True), key=width)
    widest = _WIDEST_PURE if network.is_pure else _WIDEST_MIXED
    if width(order) > widest * 2 * modes:
        return None
    quadratures = 2 * order[:, None] + [0, 1]
    return Band(tuple(map(int, quadratures.ravel())), width(order))
