"""The stock Gaussian and bosonic backends."""

from typing import Any

import numpy as np

from ...circuit.batch import Batch
from ...circuit.network import Network
from ...circuit.primitives import GAUSSIAN, HERALDS
from ...states import GaussianMixtures
from ...strawberry import LOCK
from ..base import Accuracy, Simulation
from ..gaussian.backend import conditioned
from . import states as stock_states
from .engine import StockBackend


class StockPhaseSpace(StockBackend):
    """Gaussian and bosonic backends. Bosonic number states are approximate, so we refuse them."""

    def __init__(self, instance: Any) -> None:
        super().__init__(instance)
        self.primitives = GAUSSIAN | {"herald_q"} | ({"cat", "gkp"} if self.is_bosonic else set())

    def simulate(self, network: Network, batch: Batch, accuracy: Accuracy) -> Simulation:
        mode = network.wires.index
        heralded = [2 * mode(gate.wires[0]) for gate in network.gates if gate.name in HERALDS]
        quadratures = heralded + [2 * mode(wire) + k for wire in network.outputs for k in (0, 1)]
        with LOCK:
            members = [stock_states.mixture(s, quadratures) for s in self.run(network, batch)]
        if not network.names & {"cat", "gkp"}:
            return Simulation(conditioned(stock_states.from_mixtures(members), network, batch))
        for value in batch.all([gate.args[0] for gate in network.gates if gate.name in HERALDS]):
            outcomes = np.broadcast_to(value, batch.size)
            members = [m.conditioned(q) for m, q in zip(members, outcomes, strict=True)]
        return Simulation(GaussianMixtures(tuple(members)))
