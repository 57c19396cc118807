"""A network taken apart: non-Gaussian inputs, then Gaussian gates, then heralds.

A preparation is the first gate on its wires and a herald the last, so every network that the
method runs has this form, in whatever order it was written.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ... import limits
from ...circuit.expressions import Uses, Value, imag, real, uses
from ...circuit.network import Network
from ...circuit.primitives import Gate
from ...errors import LimitError
from ...states.sums.terms import Order
from .heralding import Outline
from .imperfect import CLICKING, chances
from .sources import COMBS, has_real_weights, shaping
from .structure import environment, keeps_coherence, with_loss_first


@dataclass(frozen=True, eq=False)
class Recipe:
    """What is needed to simulate a network.

    Attributes
    ----------
    gaussian
        Its Gaussian gates and homodyne heralds, with the counted wires as the first outputs.
    inputs
        The wires that start in a non-Gaussian state, in the outline's order.
    combs
        The preparations of cats and GKP states.
    values
        The homodyne outcomes, the real and imaginary part of each amplitude of a ket, and the
        chances of each imperfect photon.
    """

    outline: Outline
    gaussian: Network
    inputs: tuple[int, ...]
    combs: tuple[Gate, ...]
    values: tuple[Value, ...]


@lru_cache(maxsize=256)
def recipe(network: Network) -> Recipe:
    """Take a network apart, or refuse one with too many clicks or too long a ket."""

    def named(*names: str) -> tuple[Gate, ...]:
        return tuple(step for step in network.gates if step.name in names)

    combs, photons, kets = named(*COMBS), named("fock"), named("ket")
    homodynes, counts, clicks = named("herald_q"), named("herald_count"), named("herald_click")
    amplitudes = [_amplitudes(ket) for ket in kets]
    _check_size(math.prod(map(len, amplitudes)), len(clicks))
    inputs = tuple(wire for source in combs + photons + kets for wire in source.wires)

    shaped = []
    for step in network.gates:
        shaped.append(step)
        if step.name in COMBS and not shaping(step).is_identity:
            shaped.append(shaping(step))
    moved = with_loss_first(Network(tuple(shaped), network.outputs))
    gates = [step for step in moved.gates if step.is_gaussian]
    counted = [herald.wires[0] for herald in counts + clicks]

    places: tuple[int, ...] = ()
    is_unmixed = all(step.name == "displace" for step in gates) and not network.heralds
    if is_unmixed and set(inputs) <= set(network.outputs):
        places = tuple(map(network.outputs.index, inputs))

    outcomes = [herald.args[0] for herald in homodynes]
    parts = [part(c) for ket in amplitudes for c in ket.values() for part in (real, imag)]
    imperfect = {inputs.index(mark.wires[0]): chances(mark) for mark in named("imperfect")}
    odds = [chance for pair in imperfect.values() for chance in pair]
    arguments = {
        "covariance": [arg for step in gates if step.name != "displace" for arg in step.args],
        "mean": [arg for step in gates for arg in step.args],
        "outcomes": outcomes,
        "kets": parts,
        "chances": odds,
        "branches": [arg for comb in combs for arg in comb.args],
    }
    outline = Outline(
        combs=len(combs),
        inputs=len(inputs),
        photons=tuple(int(source.args[0]) for source in photons),
        kets=tuple(tuple(ket) for ket in amplitudes),
        imperfect=tuple((source, second != 0) for source, (_, second) in imperfect.items()),
        clicking=frozenset(inputs.index(mark.wires[0]) for mark in named(CLICKING.name)),
        homodynes=len(homodynes),
        counts=tuple(int(herald.args[0]) for herald in counts),
        clicks=len(clicks),
        modes=len(network.outputs),
        is_passive=all(map(keeps_coherence, gates)),
        places=places,
        is_displaced=any(any(part != 0 for part in step.channel().offset) for step in gates),
        fixed=frozenset(part for part, args in arguments.items() if not uses(*args) & Uses.DATA),
        environment=environment(moved, inputs),
        has_real_branches=all(map(has_real_weights, combs)),
    )
    gaussian = Network((*gates, *homodynes), (*counted, *network.outputs))
    return Recipe(outline, gaussian, inputs, combs, (*outcomes, *parts, *odds))


def _amplitudes(ket: Gate) -> dict[Order, Value]:
    """A ket's amplitudes by their photon numbers, but for those that are the number zero."""
    (array,) = ket.args
    shape = array.shape
    if len(shape) != len(ket.wires):
        shape = (round(len(array.entries) ** (1 / len(ket.wires))),) * len(ket.wires)
    pairs = zip(np.ndindex(shape), array.entries, strict=True)
    return {order: amplitude for order, amplitude in pairs if amplitude != 0}


def _check_size(amplitudes: int, clicks: int) -> None:
    if amplitudes > limits.KET_AMPLITUDES:
        raise LimitError(
            f"The circuit's kets have {amplitudes:,} amplitudes together, and the exact method "
            f"takes {limits.KET_AMPLITUDES} at most."
        )
    if clicks > limits.CLICKS:
        raise LimitError(
            f"The circuit selects {clicks} clicks, which make {2**clicks:,} terms. The exact "
            f"method takes {limits.CLICKS} at most."
        )
