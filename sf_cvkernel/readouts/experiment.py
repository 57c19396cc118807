"""The circuits that a lab runs to read a kernel out, and the pieces that detectors build them from.

The inversion test runs U†(xi) U(xj) on the probe, and asks for the probe's own photon numbers
back. That happens with probability |⟨ψ(xi)|ψ(xj)⟩|², which is the kernel of a pure feature map.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING

from ..circuit.expressions import Expression, Substitution
from ..circuit.network import Network
from ..circuit.primitives import Gate, gate
from ..circuit.structure import without_closing_constants
from ..circuit.template import CLICK, Template
from ..errors import SettingsError

if TYPE_CHECKING:
    from .base import Readout

_SOURCES = ("fock", "imperfect")

Names = tuple[tuple[Expression, ...], ...]
"""The placeholders of a row: as x, as xi and as xj."""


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
    statistics
        The readout that turns the truth into estimates, if not the one that made this experiment.
    """

    terms: tuple[tuple[float, Template], ...] = ()
    is_faithful: bool = False
    observed: Template | None = None
    statistics: Readout | None = None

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
    return _as_test(template, *_inversion(template.network, _names(template), readout))


def swap_test(template: Template) -> Template:
    """Two copies of a feature map that meet on beam splitters. The outputs are the differences."""
    network = _swap_test(template.network, _names(template))
    return _as_test(template, network, (0,) * len(network.outputs))


def _as_test(template: Template, network: Network, pattern: tuple[int, ...]) -> Template:
    """A pair circuit in place of the feature map, which checks its own requirements row by row."""
    lowered = replace(template.lowered, network=network, requirements=())
    return replace(template, lowered=lowered, is_pair=True, pattern=pattern)


@lru_cache(maxsize=64)
def _inversion(network: Network, names: Names, readout: str) -> tuple[Network, tuple[int, ...]]:
    """U†(xi) U(xj) for the feature map U(x), and the probe's photon number on each output."""
    network = network.marginal(network.outputs)
    for step in network.gates:
        if not (step.is_unitary or step.name in _SOURCES) or set(step.wires) - set(network.outputs):
            raise SettingsError(
                f"The readout \"{readout}\" undoes one row's circuit after the other's, which "
                "gives the kernel only for unitary gates on vacuum or number states, with no mode "
                f'measured or lost. {step.origin} cannot be undone. Use readout="parity", the swap '
                "test, which takes any feature map."
            )
    backward, forward = _for_each_row(without_closing_constants(network), names)
    undoing = [step.inverse() for step in reversed(backward) if step.is_unitary]
    photons = {step.wires[0]: int(step.args[0]) for step in forward if step.name == "fock"}
    pattern = tuple(photons.get(wire, 0) for wire in network.outputs)
    return Network((*forward, *undoing), network.outputs), pattern


@lru_cache(maxsize=64)
def _swap_test(network: Network, names: Names) -> Network:
    first, second = _for_each_row(without_closing_constants(network), names)
    offset = max(network.wires) + 1
    moved = [replace(step, wires=tuple(wire + offset for wire in step.wires)) for step in second]
    splitters = [gate("split", (wire, wire + offset), math.pi / 4, 0) for wire in network.outputs]
    return Network((*first, *moved, *splitters), network.outputs)


def _names(template: Template) -> Names:
    return tuple(tuple(template.placeholders(stem)) for stem in ("x", "xi", "xj"))


def _for_each_row(network: Network, names: Names) -> list[tuple[Gate, ...]]:
    """A feature map's gates with xi in place of x, and then with xj."""
    x, *rows = names
    return [network.map(Substitution(dict(zip(x, row, strict=True)))).gates for row in rows]


def with_loss(template: Template, efficiency: float) -> Template:
    """The circuit with this transmissivity before each detector."""
    lossy = _with_loss(template.network, efficiency)
    return replace(template, lowered=replace(template.lowered, network=lossy))


@lru_cache(maxsize=64)
def _with_loss(network: Network, efficiency: float) -> Network:
    if efficiency == 1:
        return network
    losses = [gate("loss", wire, efficiency) for wire in network.outputs]
    sources = [step for step in network.gates if step.name in _SOURCES]
    if sources and _is_interferometer(network):
        # Equal losses pass through it, and before it they leave the circuit easy to cut in two.
        optics = [step for step in network.gates if step.name not in _SOURCES]
        return Network((*sources, *losses, *optics), network.outputs)
    return Network((*network.gates, *losses), network.outputs)


def _is_interferometer(network: Network) -> bool:
    """Whether its photons meet only Gaussian gates that keep their number, and all come out."""
    optics = (step for step in network.gates if step.name not in _SOURCES)
    is_linear = all(step.conserves_photons and step.is_gaussian for step in optics)
    return is_linear and len(network.wires) == len(network.outputs)


def wants_every_photon(pair: Template) -> bool:
    """Whether the pattern has as many photons as the sources should give, and no gate adds any."""
    gates = pair.network.gates
    emitted = sum(step.args[0] for step in gates if step.name == "fock")
    is_passive = all(step.primitive.is_passive or step.name in _SOURCES for step in gates)
    return is_passive and emitted == sum(map(abs, pair.pattern))


def keeps_every_photon(pair: Template) -> bool:
    """Whether just the pattern's number of photons reaches the detectors, in every shot."""
    network = pair.network
    is_lossless = len(network.wires) == len(network.outputs) and all(
        step.is_unitary or step.primitive.is_diagonal or step.name in _SOURCES
        for step in network.gates
    )
    is_exact = CLICK not in pair.pattern and not any(map(gives_extra_photons, network.gates))
    return is_lossless and is_exact and wants_every_photon(pair)


def gives_extra_photons(step: Gate) -> bool:
    """Whether it is a source with a g2, which now and then gives a second photon."""
    return step.name == "imperfect" and step.args[1] != 0


def has_distinguishable_photons(template: Template) -> bool:
    """Whether photons may differ in ways that the detectors do not see."""
    return "imperfect" in template.network.names


def refuse_distinguishable_photons(template: Template) -> None:
    """They have no state on the circuit's modes alone, so there is no overlap to take."""
    if has_distinguishable_photons(template):
        source = next(step for step in template.network.gates if step.name == "imperfect")
        raise SettingsError(
            f"{source.origin} gives distinguishable photons. They differ in internal modes that "
            "detectors do not see, so their kernel is the chance of a pattern in the inversion "
            'test, and no overlap tr ρρ′. Use readout="counts" or "clicks", with shots=math.inf '
            "for its exact value."
        )


def refusal(template: Template, readout: str, problem: str) -> SettingsError:
    """The error for a circuit that photon counters could read out, but this detector cannot."""
    return SettingsError(
        f'{template.circuit.source}: the readout "{readout}" {problem}. Use readout="counts".'
    )
