"""Structure in a pair circuit that spares simulating it once for every pair."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import numpy as np

from .decompositions import two_mode_squeezer
from .expressions import Expression, Substitution, Uses, Value, symbol, uses, walk
from .network import Network
from .primitives import UNITARIES, Gate, gate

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
    return _cut(network, pattern) or _cut(swapped(network), pattern)


def _cut(network: Network, pattern: Sequence[int]) -> Halves | None:
    early: list[Gate] = []
    late: list[Gate] = []
    reached: set[int] = set()
    for step in network.gates:
        if step.uses & Uses.ROW or not reached.isdisjoint(step.wires):
            reached.update(step.wires)
            late.append(step)
        else:
            early.append(step)
    if not reached <= set(network.outputs) or not all(map(_has_adjoint, late)):
        return None
    ancillas = count(max(network.wires) + 1)
    adjoint = [part for step in reversed(late) for part in _adjoint(step, ancillas)]
    effect = Network((*pattern_state(network.outputs, pattern).gates, *adjoint), network.outputs)
    weight = 1 / math.prod(step.args[0] for step in late if step.name == "loss")
    return Halves(Network(tuple(early), network.outputs), swapped(effect), weight)


def _has_adjoint(step: Gate) -> bool:
    if step.name == "loss":
        return not step.uses and step.args[0] >= _LEAST_TRANSMISSIVITY
    return step.name in UNITARIES and not step.uses & Uses.OTHER_ROW


def _adjoint(step: Gate, ancillas: Iterator[int]) -> list[Gate]:
    """The adjoint of loss η is an amplifier of gain 1/η, times 1/η."""
    if step.name != "loss":
        return [step.inverse()]
    r = math.acosh(step.args[0] ** -0.5)
    amplifier = two_mode_squeezer((*step.wires, next(ancillas)), r, 0)
    return [replace(part, origin=step.origin) for part in amplifier]


_EVEN_FUNCTIONS = {np.cos, np.cosh, np.abs}
_ODD_FUNCTIONS = {np.sin, np.tan, np.sinh, np.tanh, np.arcsin, np.arctan, np.arcsinh, np.arctanh}


def is_symmetric(network: Network) -> bool:
    """Whether exchanging xi and xj provably leaves every gate as it is."""
    ours = [arg for step in network.gates for arg in step.args]
    theirs = [arg for step in swapped(network).gates for arg in step.args]
    forms: dict[Value, tuple[int, Any]] = {}
    labels: dict[Any, int] = {}

    def form(value: Value) -> tuple[int, Any]:
        return forms.get(value, (1, ("constant", value)))

    for node in walk(ours + theirs):
        sign, shape = _canonical(node, [form(arg) for arg in node.args])
        forms[node] = (
            sign,
            shape if isinstance(shape, int) else labels.setdefault(shape, len(labels)),
        )
    return all(form(a) == form(b) for a, b in zip(ours, theirs, strict=True) if uses(a))


def _canonical(node: Expression, parts: list[tuple[int, Any]]) -> tuple[int, Any]:
    """A sign and a shape, alike for expressions that differ by order of terms and factors."""
    function, (sign, shape) = node.function, parts[0]
    if function is np.negative:
        return -sign, shape
    if function in _EVEN_FUNCTIONS or (function is np.power and node.args[1] in (2, 4)):
        return 1, (function, shape, *parts[1:])
    if function in _ODD_FUNCTIONS:
        return sign, (function, shape)
    if function in (np.multiply, np.divide):
        shapes = [shape, parts[1][1]]
        order = sorted(shapes, key=repr) if function is np.multiply else shapes
        return sign * parts[1][0], (function, *order)
    if function in (np.add, np.subtract):
        second = parts[1][0] * (1 if function is np.add else -1), parts[1][1]
        (sign, shape), (other_sign, other) = sorted([parts[0], second], key=lambda p: repr(p[1]))
        return sign, (np.add, shape, sign * other_sign, other)
    return 1, (function, *parts)
