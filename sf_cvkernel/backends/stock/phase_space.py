"""The stock Gaussian and bosonic backends."""

import numpy as np

from ...circuit.batch import Batch
from ...circuit.network import Network
from ...circuit.primitives import Gate
from ...states import GaussianMixtures
from ...strawberry import LOCK
from ..base import Accuracy, Simulation
from ..gaussian.backend import GaussianBackend, conditioned
from . import states as stock_states
from .engine import StockBackend
from .programs import has_stock_form


class StockPhaseSpace(StockBackend):
    """Gaussian and bosonic backends. Bosonic number states are approximate, so we refuse them."""

    def runs(self, gate: Gate) -> bool:
        if gate.is_gaussian:
            return has_stock_form(gate)
        return gate.name == "herald_q" or (self.is_bosonic and gate.name in ("cat", "gkp"))

    def simulate(self, network: Network, batch: Batch, accuracy: Accuracy) -> Simulation:
        if not network.wires:  # A stock program needs a mode.
            return GaussianBackend().simulate(network, batch, accuracy)
        mode = network.wires.index
        heralded = [2 * mode(gate.wires[0]) for gate in network.heralds]
        quadratures = heralded + [2 * mode(wire) + k for wire in network.outputs for k in (0, 1)]
        with LOCK:
            members = [stock_states.mixture(s, quadratures) for s in self.run(network, batch)]
        if network.is_gaussian:
            return Simulation(conditioned(stock_states.from_mixtures(members), network, batch))
        for value in batch.all([gate.args[0] for gate in network.heralds]):
            outcomes = np.broadcast_to(value, batch.size)
            members = [m.conditioned(q) for m, q in zip(members, outcomes, strict=True)]
        return Simulation(GaussianMixtures(tuple(members)))
