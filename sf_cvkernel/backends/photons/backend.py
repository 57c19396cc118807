"""Number states at the inputs of a Gaussian channel."""

from ...circuit.batch import Batch
from ...circuit.network import Network
from ...circuit.primitives import GAUSSIAN
from ...states import PhotonStates
from ..base import Accuracy, Backend, Simulation
from ..gaussian.backend import propagate


class PhotonBackend(Backend):
    """Number states through a Gaussian channel: exact, with no cutoff."""

    name = "photons"
    primitives = GAUSSIAN | {"fock"}
    is_costly = False

    def simulate(self, network: Network, batch: Batch, accuracy: Accuracy) -> Simulation:
        inputs = photon_inputs(network)
        states, response = propagate(network, batch, tuple(inputs))
        return Simulation(PhotonStates(states, response, tuple(inputs.values()), network.is_pure))


def photon_inputs(network: Network) -> dict[int, int]:
    """The photon number on each wire that starts in a number state."""
    return {gate.wires[0]: int(gate.args[0]) for gate in network.gates if gate.name == "fock"}
