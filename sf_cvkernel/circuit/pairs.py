"""Structure in a pair circuit that spares simulating it once for every pair."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count

from .decompositions import two_mode_squeezer
from .equivalence import equivalent
from .expressions import Expression, Substitution, Uses, symbol
from .network import Network
from .primitives import Gate, gate
from .structure import cut

_LEAST_TRANSMISSIVITY = 0.2
"""Below this, the amplifier that undoes a loss makes states too broad to be worth it."""


@dataclass(frozen=True)
class Halves:
    """A probability as ``weight`` · tr(state(xj) effect(xi)). Both networks take xj."""

    state: Network
    effect: Network
    weight: float


def swapped(network: Network) -> Network:
    """The network with xi and xj exchanged."""
    return network.map(Substitution({name: _partner(name) for name in network.data}))


def _partner(name: Expression) -> Expression:
    (spelling,) = name.args
    return symbol(("{xi" if spelling[2] == "j" else "{xj") + spelling[3:])


def pattern_state(outputs: Sequence[int], pattern: Sequence[int]) -> Network:
    """The number state with these photons on these wires."""
    gates = [gate("fock", wire, n) for wire, n in zip(outputs, pattern, strict=True) if n]
    return Network(tuple(gates), tuple(outputs))


def halves(network: Network, pattern: Sequence[int]) -> Halves | None:
    """Cut the network between one row's gates and the other's, if that can be done."""
    if min(pattern) < 0:
        return None
    return _halves(network, pattern) or _halves(swapped(network), pattern)


def _halves(network: Network, pattern: Sequence[int]) -> Halves | None:
    early, late = cut(network.gates, Uses.ROW)
    reached = {wire for step in late for wire in step.wires}
    if not reached <= set(network.outputs) or not all(map(_has_adjoint, late)):
        return None
    ancillas = count(max(network.wires) + 1)
    adjoint = [part for step in reversed(late) for part in _adjoint(step, ancillas)]
    effect = Network((*pattern_state(network.outputs, pattern).gates, *adjoint), network.outputs)
    weight = 1 / math.prod(step.args[0] for step in late if step.name == "loss")
    state, effect = Network(early, network.outputs), swapped(effect)
    return Halves(state, state if equivalent(state, effect) else effect, weight)


def _has_adjoint(step: Gate) -> bool:
    if step.name == "loss":
        return not step.uses and step.args[0] >= _LEAST_TRANSMISSIVITY
    return step.is_unitary and not step.uses & Uses.OTHER_ROW


def _adjoint(step: Gate, ancillas: Iterator[int]) -> list[Gate]:
    """The adjoint of loss η is an amplifier of gain 1/η, times 1/η."""
    if step.name != "loss":
        return [step.inverse()]
    r = math.acosh(step.args[0] ** -0.5)
    amplifier = two_mode_squeezer((*step.wires, next(ancillas)), r, 0)
    return [replace(part, origin=step.origin) for part in amplifier]


def is_symmetric(network: Network) -> bool:
    """Whether exchanging xi and xj provably leaves every gate as it is."""
    return equivalent(network, swapped(network))
