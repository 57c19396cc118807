"""The matrix-product backend: which circuits it takes, in what order, and at what cost."""

import math
from collections.abc import Sequence
from functools import lru_cache, partial

import numpy as np

from ...circuit.batch import Batch
from ...circuit.network import Network
from ...circuit.primitives import Gate, without_shifts
from ...errors import BackendError, CircuitError, LimitError, UnsupportedError
from ...limits import MPS_BOND
from ..base import Accuracy, Backend, Side, Simulation
from ..fock.budget import CHUNK_ENTRIES
from ..fock.chunks import in_chunks
from ..fock.cost import Footprint, simplex
from ..fock.gates import UNITARIES
from ..fock.preparations import PREPARATIONS
from .run import MatrixProductRun

_FEWEST_MODES = 4

# Seconds on one core of the benchmark machine.
_PER_GATE, _PER_ENTRY, _PER_SITE, _PER_PRODUCT = 4e-4, 1.2e-8, 1e-6, 3e-10


class MatrixProductBackend(Backend):
    """Pure states of modes that lie along a line, in the order of their numbers.

    Its error is an estimate. Each truncation drops a norm of tol/4 at most, which is what a bound
    would allow them all together. But different ones drop nearly orthogonal parts, where the other
    state of an overlap has almost no weight either. See also `MatrixProductStates.overlaps`.
    """

    name = "mps"
    truncates = True
    bounds_error = False

    def runs(self, gate: Gate) -> bool:
        if gate.is_preparation:
            return gate.name in PREPARATIONS and not gate.is_mixing and len(gate.wires) == 1
        return gate.name in UNITARIES or gate.name == "shift"

    def can_run(self, network: Network) -> bool:
        return network.is_pure and bool(network.outputs) and super().can_run(network)

    def check(self, network: Network) -> None:
        super().check(network)
        if not self.can_run(network):
            raise BackendError('The backend "mps" cannot trace out modes. Use backend="auto".')

    def cost(self, sides: Sequence[Side], pairs: int, accuracy: Accuracy) -> float | None:
        networks = [network for network, _ in sides]
        if not all(map(self.can_run, networks)) or len(networks[0].outputs) < _FEWEST_MODES:
            return None
        seconds, per_pair = 0.0, []
        for network, batch in sides:
            bonds, levels, crossings = _sizes(network, batch, accuracy.tol)
            if bonds.max() > 8 * MPS_BOND:
                return math.inf
            bonds = np.minimum(bonds, MPS_BOND)
            per_row = _PER_ENTRY * np.minimum(crossings, 2) @ (bonds * levels) ** 2
            seconds += _PER_GATE * len(network.gates) + batch.size * per_row
            per_pair.append((_PER_SITE + _PER_PRODUCT * levels * (bonds / 2) ** 3).sum())
        return seconds + pairs * math.sqrt(min(per_pair) * max(per_pair))

    def simulate(self, network: Network, batch: Batch, accuracy: Accuracy) -> Simulation:
        if accuracy.cutoff is not None:
            raise UnsupportedError('The backend "mps" finds its own cutoff. Leave cutoff unset.')
        # Single rows come first, so that a hopeless job is refused after little work.
        runs = in_chunks(partial(_run, network, accuracy.tol), batch, CHUNK_ENTRIES)
        return Simulation.join([Simulation(run.states, run.levels) for run in runs])


def _run(network: Network, tol: float, batch: Batch) -> MatrixProductRun:
    run = MatrixProductRun(len(network.outputs), batch.size, tol / 4)
    for gate, sites in _in_order(network):
        args = [np.atleast_1d(batch[arg]) for arg in gate.args]
        try:
            if gate.is_preparation:
                run.prepare(PREPARATIONS[gate.name](sites, run.budget(), *args))
            else:
                run.apply(UNITARIES[gate.name](*args), sites)
        except (CircuitError, LimitError) as error:
            raise type(error)(f"{gate.origin}: {error}") from None
    return run


@lru_cache(maxsize=64)
def _in_order(network: Network) -> list[tuple[Gate, tuple[int, ...]]]:
    """Each gate with its sites. One end of the chain is finished first, and shows the worst."""
    site = {wire: index for index, wire in enumerate(network.outputs)}
    furthest = dict(site)  # The last site in each wire's past.
    keyed = []
    for gate in without_shifts(network.gates):
        key = max(furthest[wire] for wire in gate.wires)
        furthest.update(dict.fromkeys(gate.wires, key))
        keyed.append((key, gate))
    keyed.sort(key=lambda item: item[0])
    return [(gate, tuple(site[wire] for wire in gate.wires)) for _, gate in keyed]


def _sizes(network: Network, batch: Batch, tol: float) -> tuple[np.ndarray, ...]:
    """For the cut after each site, about its bond, its levels, and the gates that cross it.

    Each such gate can entangle one more mode on either side, and those share the photons nearby.
    """
    footprint, wires = Footprint(), network.outputs
    crossings = np.zeros(len(wires))
    bonds, levels = np.ones((2, len(wires)))
    with np.errstate(all="ignore"):
        for gate, sites in _in_order(network):
            footprint.follow(gate, batch)
            crossings[min(sites) : max(sites)] += 1
        for site, count in enumerate(crossings.astype(int).tolist()):
            modes = min(count, site + 1, len(wires) - site - 1)
            photons = footprint.spot(wires[site : site + 2]).photons(math.log(4 / tol))
            bonds[site], levels[site] = simplex(photons / 2, modes), photons + 1
    return bonds, levels, crossings
