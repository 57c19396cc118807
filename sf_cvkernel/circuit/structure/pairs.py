"""Structure in a pair circuit that spares simulating it once for every pair.

If the gates that xi enters all come last, they can act backwards on the detector instead:

    tr[Π Φ_xi(ρ(xj))] = tr[Φ†_xi(Π) ρ(xj)].

The effect Φ†(Π) is a multiple of a state, so n states and n effects give all n² entries. The
adjoint of a unitary is its inverse, phase noise is its own, and that of a loss η is 1/η times an
amplifier of gain 1/η (Ivan, Sabapathy and Simon, Phys. Rev. A 84, 042311 (2011)).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from ..batch import Batch, Parameters
from ..expressions import Expression, Substitution, Uses, Value, symbol
from ..network import Network
from ..primitives import Gate, gate
from .cuts import cut
from .equivalence import equivalent

_LEAST_TRANSMISSIVITY = 0.2
"""Below this, the amplifier that undoes a loss makes states too broad to be worth it."""


@dataclass(frozen=True)
class Halves:
    """A probability as ``weight`` · tr(state(xj) effect(xi)). Both networks take xj.

    The weight is a number, or an expression of hyperparameters.
    """

    state: Network
    effect: Network
    weight: Value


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


def halves(
    network: Network,
    pattern: Sequence[int],
    constants: Batch,
    coincidences: Parameters | None = None,
) -> Halves | None:
    """Cut the network between one row's gates and the other's, if that can be done.

    `constants` holds the hyperparameters. The effect is the state itself if the two are alike as
    expressions, or once they take the values in `coincidences`.
    """
    if min(pattern) < 0:
        return None
    undoable = frozenset(
        step
        for step in network.gates
        if step.name == "loss"
        and not step.uses & Uses.DATA
        and constants[step.args[0]] >= _LEAST_TRANSMISSIVITY
    )
    found = _in_either_order(network, tuple(pattern), undoable)
    if found is not None and _coincide(found.state, found.effect, coincidences):
        return replace(found, effect=found.state)
    return found


@lru_cache(maxsize=64)
def _in_either_order(
    network: Network, pattern: tuple[int, ...], undoable: frozenset[Gate]
) -> Halves | None:
    network = network.marginal(network.outputs)
    return _halves(network, pattern, undoable) or _halves(swapped(network), pattern, undoable)


def _halves(network: Network, pattern: Sequence[int], undoable: frozenset[Gate]) -> Halves | None:
    """The halves if xi comes last. `undoable` holds the losses whose adjoint is worth taking."""
    early, late = cut(network.gates, Uses.ROW)
    for step in late:
        has_adjoint = step.is_unitary or step.name == "dephase" or step in undoable
        if not has_adjoint or step.uses & Uses.OTHER_ROW or set(step.wires) - set(network.outputs):
            return None
    adjoint = [_adjoint(step) for step in reversed(late)]
    detector = pattern_state(network.outputs, pattern)
    state = Network(early, network.outputs)
    effect = swapped(Network((*detector.gates, *adjoint), network.outputs))
    if equivalent(state, effect):
        effect = state
    return Halves(state, effect, 1 / math.prod(step.args[0] for step in late if step in undoable))


def _adjoint(step: Gate) -> Gate:
    if step.is_unitary:
        return step.inverse()
    if step.name == "loss":
        return replace(step, name="amplify", args=(1 / step.args[0],))
    return step


def is_symmetric(network: Network, coincidences: Parameters | None = None) -> bool:
    """Whether exchanging xi and xj provably leaves every gate as it is."""
    forward, backward = _both_orders(network)
    return forward is backward or _coincide(forward, backward, coincidences)


@lru_cache(maxsize=64)
def _both_orders(network: Network) -> tuple[Network, Network]:
    """The network and its mirror image, as one object if they are alike."""
    forward = network.marginal(network.outputs)
    backward = swapped(forward)
    if equivalent(forward, backward):
        return forward, forward
    return forward, backward


def _coincide(first: Network, second: Network, values: Parameters | None) -> bool:
    """Whether networks that differ as expressions are alike at these values."""
    if values is None or first is second or len(first.gates) != len(second.gates):
        return False
    fill = Substitution(values)
    return equivalent(first.map(fill), second.map(fill))
