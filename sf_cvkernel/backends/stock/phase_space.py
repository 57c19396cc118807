"""The stock Gaussian and bosonic backends."""

import numpy as np

from ...circuit.batch import Batch
from ...circuit.decompositions import dilated
from ...circuit.network import Network
from ...circuit.primitives import Gate
from ...states.sums import from_gaussians
from ...strawberry import LOCK
from ..base import Accuracy, Simulation
from ..gaussian.backend import GaussianBackend, conditioned
from .engine import StockBackend
from .programs import has_stock_form
from .states import gaussian_states, gaussians


class StockPhaseSpace(StockBackend):
    """Gaussian and bosonic backends. Bosonic number states are approximate, so we refuse them."""

    def runs(self, gate: Gate) -> bool:
        if gate.is_gaussian:
            return has_stock_form(gate)
        return gate.name == "herald_q" or (self.is_bosonic and gate.name in ("cat", "gkp"))

    def simulate(self, network: Network, batch: Batch, accuracy: Accuracy) -> Simulation:
        if not network.wires:  # A stock program needs a mode.
            return GaussianBackend().simulate(network, batch, accuracy)
        network = dilated(network)
        mode = network.wires.index
        quadratures = [2 * mode(gate.wires[0]) for gate in network.heralds]
        quadratures += [2 * mode(wire) + axis for wire in network.outputs for axis in (0, 1)]
        with LOCK:
            members = [gaussians(state, quadratures) for state in self.run(network, batch)]
        if network.is_gaussian:
            return Simulation(conditioned(gaussian_states(members), network, batch))
        values = batch.all([gate.args[0] for gate in network.heralds])
        states = from_gaussians(members, [np.broadcast_to(value, batch.size) for value in values])
        return Simulation(states, error=states.rounding.of_overlap(states.rounding, 1.0))
