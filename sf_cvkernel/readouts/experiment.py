"""The circuits that a lab runs to read a kernel out, and the pieces that detectors build them from.

The inversion test runs U†(xi) U(xj) on the probe, and asks for the probe's own photon numbers
back. That happens with probability |⟨ψ(xi)|ψ(xj)⟩|², which is the kernel of a pure feature map.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from ..circuit.expressions import Expression, Substitution
from ..circuit.network import Network
from ..circuit.primitives import gate
from ..circuit.template import Template
from ..errors import SettingsError

Names = tuple[Expression, ...]


@dataclass(frozen=True)
class Experiment:
    """What to simulate, to know what a detector would see.

    Attributes
    ----------
    terms
        The truth is the sum of these templates' exact kernels, with these weights.
    is_faithful
        Whether the expectation is the circuit's own kernel.
    observed
        A pair circuit whose output states go to `Readout.observe`, for a detector whose noise
        depends on more than one number. Any `terms` must then give the expectation.
    """

    terms: tuple[tuple[float, Template], ...] = ()
    is_faithful: bool = False
    observed: Template | None = None

    @classmethod
    def of(
        cls, template: Template, is_faithful: bool = True, observed: Template | None = None
    ) -> Experiment:
        """The experiment whose truth is one template's kernel."""
        return cls(((1.0, template),), is_faithful, observed)


def as_pair_circuit(template: Template, readout: str = "counts") -> Template:
    """A pair circuit as it is; a feature map as its inversion test, if it can be undone."""
    if template.is_pair:
        return template
    names = (tuple(template.placeholders(stem)) for stem in ("x", "xi", "xj"))
    network, pattern = _inversion(template.network, *names, readout)
    # The feature map checks its own requirements, row by row.
    lowered = replace(template.lowered, network=network, requirements=())
    return replace(template, lowered=lowered, is_pair=True, pattern=pattern)


@lru_cache(maxsize=64)
def _inversion(
    network: Network, x: Names, xi: Names, xj: Names, readout: str
) -> tuple[Network, tuple[int, ...]]:
    """U†(xi) U(xj) for the feature map U(x), and the probe's photon number on each output."""
    network = network.marginal(network.outputs)
    for step in network.gates:
        if not (step.is_unitary or step.name == "fock") or set(step.wires) - set(network.outputs):
            raise SettingsError(
                f"The readout \"{readout}\" undoes one row's circuit after the other's, which "
                "gives the kernel only for unitary gates on vacuum or number states, with no mode "
                f'measured or lost. {step.origin} cannot be undone. Use readout="parity", the swap '
                "test, which takes any feature map."
            )
    network = network.without_closing_constants()
    forward = network.map(Substitution(dict(zip(x, xj, strict=True)))).gates
    backward = network.map(Substitution(dict(zip(x, xi, strict=True)))).gates
    undoing = [step.inverse() for step in reversed(backward) if step.is_unitary]
    photons = {step.wires[0]: int(step.args[0]) for step in forward if step.name == "fock"}
    pattern = tuple(photons.get(wire, 0) for wire in network.outputs)
    return Network((*forward, *undoing), network.outputs), pattern


def with_loss(template: Template, efficiency: float) -> Template:
    """The circuit with this transmissivity before each detector."""
    lossy = _with_loss(template.network, efficiency)
    return replace(template, lowered=replace(template.lowered, network=lossy))


@lru_cache(maxsize=64)
def _with_loss(network: Network, efficiency: float) -> Network:
    losses = [gate("loss", wire, efficiency) for wire in network.outputs]
    return Network((*network.gates, *losses), network.outputs)


def refusal(template: Template, readout: str, problem: str) -> SettingsError:
    """The error for a circuit that photon counters could read out, but this detector cannot."""
    return SettingsError(
        f'{template.circuit.source}: the readout "{readout}" {problem}. Use readout="counts".'
    )


def experiment(template: Template, readout: Any) -> Experiment:
    return readout.experiment(template)
