"""A circuit read as a fixed probe state, and a Gaussian unitary that writes the data on it."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from ...circuit.expressions import Uses
from ...circuit.network import Network
from ...circuit.primitives import Gate, gate
from ...circuit.structure import cut, without_closing_constants
from ...circuit.template import Template
from ...errors import CircuitError
from ..inputs import as_circuit_kernel

_LONGEST_LIST = 250


class NoWitness(CircuitError):
    """The witness has no meaning for this circuit. The message says why."""


@dataclass(frozen=True, repr=False)
class Split:
    """The probe, and the encoding that acts on its outputs. Print it to see their lines."""

    probe: Network
    encoding: Network

    @classmethod
    def of(cls, network: Network) -> Split:
        """Cut a network where the data first enter."""
        probe, encoding = cut(network.gates, Uses.DATA)
        outputs = network.outputs
        return cls(Network(probe, outputs), without_closing_constants(Network(encoding, outputs)))

    @property
    def network(self) -> Network:
        """The probe and then the encoding."""
        return Network(self.probe.gates + self.encoding.gates, self.probe.outputs)

    @property
    def only_displaces(self) -> bool:
        """Whether the data enter through displacements alone, as in Ghobadi's examples."""
        return all(g.name == "displace" for g in self.encoding.gates if g.uses & Uses.DATA)

    def with_loss(self, transmissivity: float) -> Split:
        """The same, with each mode of the probe attenuated just before it is encoded."""
        losses = [gate("loss", wire, transmissivity) for wire in self.probe.outputs]
        gates = (*self.probe.gates, *(loss for loss in losses if not loss.is_identity))
        return replace(self, probe=Network(gates, self.probe.outputs))

    def __repr__(self) -> str:
        return (
            f"probe: {_lines(self.probe.gates) or 'vacuum'}\n"
            f"encoding: {_lines(self.encoding.gates) or 'nothing'}"
        )


def split(kernel: Any) -> Split:
    """Cut a circuit where the data first enter.

    A gate belongs to the encoding if it uses the data or follows such a gate on one of its
    modes. Every other gate prepares the probe. Closing unitaries without data change no
    overlap, and are left out.

    Raises
    ------
    NoWitness
        If the kernel is no overlap of states, or the encoding is no Gaussian unitary.

    Examples
    --------
    >>> split("displaced_photon")
    probe: Fock (line 6)
    encoding: Xgate (line 8), Zgate (line 9)
    """
    return split_template(as_circuit_kernel(kernel).template)


def split_template(template: Template) -> Split:
    """The split of a feature map, or of the one that a pair circuit encodes and then undoes."""
    template = template.folded
    if not template.is_overlap:
        raise NoWitness(
            f"{template.circuit.source} is a pair circuit whose probability is not the "
            "overlap of two encoded states, so the witness does not apply. It applies to feature "
            "maps, and to pair circuits that encode xj and then exactly undo the encoding of xi."
        )
    network = template.network
    if "imperfect" in network.names:
        raise NoWitness("Imperfect photons give a counting rate and no overlap, so no witness.")
    if template.is_pair and template.halves is not None:
        network = template.halves.state
    parts = Split.of(network.marginal(network.outputs))
    for step in parts.encoding.gates:
        if not (step.is_gaussian and step.is_unitary):
            problem = "is not a Gaussian unitary"
        elif not set(step.wires) <= set(network.outputs):
            problem = "involves a mode that is measured or discarded"
        else:
            continue
        raise NoWitness(
            f"{step.origin} {problem}, and it acts with or after the data. The witness holds only "
            "where a Gaussian unitary writes the data on a fixed probe."
        )
    return parts


def _lines(gates: Iterable[Gate]) -> str:
    """Such as "Fock (line 6), LossChannel (line 7)"."""
    names = []
    for origin in dict.fromkeys(step.origin for step in gates if step.origin):
        place, _, name = origin.rpartition(": ")
        line = place.rpartition(":")[2]
        if line.isdigit():
            name += f" (line {line})"
        names.append(name)
    return textwrap.shorten(", ".join(names), _LONGEST_LIST, placeholder=" ...")
