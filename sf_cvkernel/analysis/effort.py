"""How many kernel values an assessment can afford. It goes by structure, so results repeat."""

from typing import Any

from ..backends.selection import is_exact
from ..kernels import CVKernel
from ..kernels.pair_circuit import structure
from ..readouts.detectors import find_readout

# Costs are in overlaps of two one-mode Gaussian states.
_BUDGET = 8e8
_SHOT_NOISE = 40
_EXACT_PAIR = 40
_NON_GAUSSIAN_OVERLAP = 10
_TRUNCATED_PAIR = 2e4


def affordable_entries(kernel: Any, columns: int) -> float:
    """About how many entries take a second."""
    if not isinstance(kernel, CVKernel):
        return _BUDGET / (4 * columns)
    template = kernel.job().template
    network = template.network
    modes = len(network.outputs)
    if template.is_pair and structure(template).halves is None:
        cost = modes * (_EXACT_PAIR if is_exact(kernel.job().backend, network) else _TRUNCATED_PAIR)
    else:
        is_gaussian = is_exact(kernel.job().backend, network) and "fock" not in network.names
        cost = modes**2 * (1 if is_gaussian else _NON_GAUSSIAN_OVERLAP)
    cost += _SHOT_NOISE * (find_readout(kernel.readout) is not None)
    return _BUDGET / (cost * (columns if template.columns is None else 1))
