"""What the order of a network's gates says about where its light is lost."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from ...circuit.expressions import Value, sqrt
from ...circuit.network import Network
from ...circuit.primitives import Gate, gate


def keeps_coherence(step: Gate) -> bool:
    """Whether a Gaussian gate takes coherent states to coherent states."""
    return step.name == "displace" or (
        step.primitive.is_passive and step.primitive.is_phase_covariant
    )


def with_loss_first(network: Network) -> Network:
    """The same states, with each loss moved as early as it commutes.

    Loss passes phases, passes a displacement by shrinking it, and passes a beam splitter if both
    arms lose alike. So equal loss behind an interferometer acts on each input alone.
    """
    pending: dict[int, Value] = {}
    gates: list[Gate] = []
    for step in reversed(network.gates):
        losses = {pending.get(wire, 1.0) for wire in step.wires}
        if step.name == "loss":
            pending[step.wires[0]] = losses.pop() * step.args[0]
        elif step.name == "displace":
            kept = sqrt(losses.pop())
            gates.append(replace(step, args=tuple(kept * arg for arg in step.args)))
        elif step.is_gaussian and step.conserves_photons and len(losses) == 1:
            gates.append(step)
        else:
            gates += [
                gate("loss", wire, pending.pop(wire)) for wire in step.wires if wire in pending
            ]
            gates.append(step)
    return Network(tuple(reversed(gates)), network.outputs)


def environment(network: Network, sources: Sequence[int]) -> frozenset[tuple[int, int]] | None:
    """The pairs of `sources` whose light may be lost together, by their places in that list.

    It is None if what is lost may be squeezed, since the rest then has a mixed covariance.
    """
    reached: dict[int, set[int]] = defaultdict(set)
    for place, wire in enumerate(sources):
        reached[wire].add(place)
    squeezed: set[int] = set()
    leaks = []
    for step in network.gates:
        if step.name == "herald_click":
            return None
        if not step.is_gaussian:
            continue
        joined = set().union(*[reached[wire] for wire in step.wires])
        reached.update(dict.fromkeys(step.wires, joined))
        if not keeps_coherence(step) or not squeezed.isdisjoint(step.wires):
            if not step.is_unitary:
                return None
            squeezed.update(step.wires)
        if not step.is_unitary:
            leaks.append(joined)

    heralded = [herald.wires[0] for herald in network.heralds]
    dropped = set(network.wires).difference(network.outputs, heralded)
    if not squeezed.isdisjoint(dropped):
        return None
    leaks += [reached[wire] for wire in dropped]
    return frozenset(pair for leak in leaks for pair in product(leak, leak))
