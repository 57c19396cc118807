"""The circuit that a lab runs to read a kernel out with a given detector."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product

from .. import limits
from ..backends.selection import GAUSSIAN
from ..circuit.expressions import Substitution
from ..circuit.network import Network
from ..circuit.primitives import UNITARIES, gate
from ..circuit.template import CLICK, Template
from ..errors import LimitError, SettingsError
from .detectors import Clicks, Counts, Homodyne, Parity, Readout


@dataclass(frozen=True)
class Experiment:
    """What the detector sees.

    Attributes
    ----------
    terms
        The expectation is the sum of these templates' kernels, with these weights.
    is_faithful
        Whether that is the circuit's own kernel.
    """

    terms: tuple[tuple[float, Template], ...]
    is_faithful: bool


@lru_cache(maxsize=64)
def experiment(template: Template, readout: Readout) -> Experiment:
    """Add the inversion and the detector's faults. Refuse what would not measure the kernel."""
    if isinstance(readout, Parity):
        if template.is_pair:
            raise SettingsError(
                f'{template.circuit.source} is a pair circuit, but the readout "parity" compares '
                'two states of a feature map. Use readout="counts".'
            )
        return Experiment(((1.0, template),), True)

    pair = template if template.is_pair else inversion(template, readout)
    if isinstance(readout, Counts):
        return Experiment(((1.0, template),), True)
    assert isinstance(readout, Clicks | Homodyne)
    _require_detectable(pair, readout)
    if readout.efficiency < 1:
        losses = [gate("loss", wire, readout.efficiency) for wire in pair.network.outputs]
        pair = _with_network(pair, replace(pair.network, gates=(*pair.network.gates, *losses)))
    if isinstance(readout, Homodyne):
        return Experiment(((1.0, pair),), readout.efficiency == 1)
    source = pair if readout.efficiency < 1 else template
    return Experiment(tuple(_with_dark_counts(source, readout.dark_counts)), readout == Clicks())


def inversion(template: Template, readout: Readout) -> Template:
    """A feature map U as the pair circuit U†(xi) U(xj), read out on the probe's own photons."""
    network = template.network.marginal(template.network.outputs)
    obstacles = [
        step.origin
        for step in network.gates
        if step.name not in UNITARIES | {"fock"} or not set(step.wires) <= set(network.outputs)
    ]
    if obstacles:
        raise SettingsError(
            f"The readout \"{readout.name}\" undoes one row's circuit after the other's, which "
            "gives the kernel only for unitary gates on vacuum or number states, with no mode "
            f'measured or lost. {obstacles[0]} cannot be undone. Use readout="parity", the swap '
            "test, which takes any feature map."
        )
    network = network.without_closing_constants()
    forward, backward = (
        network.map(
            Substitution(
                dict(zip(template.placeholders("x"), template.placeholders(stem), strict=True))
            )
        ).gates
        for stem in ("xj", "xi")
    )
    undoing = [step.inverse() for step in reversed(backward) if step.name != "fock"]
    photons = {step.wires[0]: int(step.args[0]) for step in forward if step.name == "fock"}
    return replace(
        template,
        # The feature map checks its own requirements, row by row.
        lowered=replace(
            template.lowered,
            network=Network((*forward, *undoing), network.outputs),
            requirements=(),
        ),
        is_pair=True,
        pattern=tuple(photons.get(wire, 0) for wire in network.outputs),
    )


def _with_network(template: Template, network: Network) -> Template:
    return replace(template, lowered=replace(template.lowered, network=network))


def _require_detectable(pair: Template, readout: Clicks | Homodyne) -> None:
    network = pair.network.marginal(pair.network.outputs)
    beyond = [step for step in network.gates if step.name not in GAUSSIAN.primitives]
    problem = None
    if isinstance(readout, Clicks):
        if max(pair.pattern) > 0:
            problem = "cannot tell photon numbers apart, but the circuit is projected on some"
    elif beyond:
        problem = f"is Gaussian tomography, but {beyond[0].origin} is not Gaussian"
    elif len(network.outputs) > 1:
        problem = f"measures one output mode, but the circuit has {len(network.outputs)}"
    elif any(pair.pattern):
        problem = "finds the vacuum probability, but the circuit selects photons"
    if problem:
        raise SettingsError(
            f'{pair.circuit.source}: the readout "{readout.name}" {problem}. Use readout="counts".'
        )


def _with_dark_counts(template: Template, rate: float) -> Iterator[tuple[float, Template]]:
    """Detectors in the dark must stay quiet. One that must click may do so with no light."""
    if not rate:
        yield 1.0, template
        return
    if template.pattern.count(CLICK) > limits.CLICKS // 2:
        raise LimitError(
            f"With dark counts, a readout may select {limits.CLICKS // 2} clicks at most."
        )
    quiet = math.exp(-rate)
    cases = [
        [(1.0, CLICK), (1 - quiet, 0)] if wanted == CLICK else [(quiet, 0)]
        for wanted in template.pattern
    ]
    for case in product(*cases):
        weights, pattern = zip(*case, strict=True)
        yield math.prod(weights), replace(template, pattern=pattern)
