"""Imperfect photons, and the effect of click detectors, in networks that only route light.

Neither is a state whose overlap with another means anything. Each has only a probability: imperfect
photons with number states that stand for a pattern of counts, and clicks with photons.
"""

from ...circuit.expressions import Value, sqrt
from ...circuit.network import Network
from ...circuit.primitives import Gate, Primitive, gate

CLICKING = Primitive("clicking")
"""Follows a photon in an effect, and makes it stand for any number of photons but none."""

MARKS = frozenset({"imperfect", CLICKING.name})


def only_routes_photons(network: Network) -> bool:
    """Whether it holds number states, and then nothing but interferometers and loss."""
    return all(map(routes_photons, network.gates))


def routes_photons(step: Gate) -> bool:
    """Whether such a network may hold this gate."""
    is_passive = step.is_gaussian and step.primitive.is_passive
    return is_passive or step.name == "fock" or step.name in MARKS


def with_clicks(effect: Network, wires: set[int]) -> Network:
    """The effect of a pattern of counts, with clicks in place of the one photon on these wires."""
    gates = []
    for step in effect.gates:
        gates.append(step)
        if step.name == "fock" and step.wires[0] in wires:
            gates.append(gate(CLICKING, step.wires))
    return Network(tuple(gates), effect.outputs)


def chances(imperfect: Gate) -> tuple[Value, Value]:
    """The chance of being in the internal mode that all share, and that of a second photon.

    The second is (1 - g2 - √(1 - 2 g2))/g2, as in Perceval's source, written so as not to cancel.
    """
    indistinguishability, g2 = imperfect.args
    if g2 == 0:
        return sqrt(indistinguishability), 0.0
    return sqrt(indistinguishability), g2 / (1 - g2 + sqrt(1 - 2 * g2))
