"""Recognises networks that are the same but for how their arithmetic is written."""

from typing import Any

import numpy as np

from ..expressions import Expression, Value, walk
from ..network import Network

Form = tuple[int, Any]
"""A sign and a shape, alike for values that differ by the order and signs of their parts."""

_EVEN = {np.cos, np.cosh, np.abs}
_ODD = {np.sin, np.tan, np.sinh, np.tanh, np.arcsin, np.arctan, np.arcsinh, np.arctanh}


def equivalent(first: Network, second: Network) -> bool:
    """Whether each wire provably undergoes the same gates in both. False may mean unproven."""
    forms: dict[Expression, Form] = {}
    labels: dict[Any, int] = {}

    def form(value: Value) -> Form:
        if isinstance(value, Expression):
            return forms[value]
        sign = -1 if isinstance(value, float) and value < 0 else 1
        return sign, labels.setdefault(("constant", -value if sign < 0 else value), len(labels))

    for node in walk(arg for gate in first.gates + second.gates for arg in gate.args):
        sign, shape = _canonical(node, [form(arg) for arg in node.args])
        forms[node] = (
            sign,
            shape if isinstance(shape, int) else labels.setdefault(shape, len(labels)),
        )

    def histories(network: Network) -> dict[int, list[Any]]:
        by_wire: dict[int, list[Any]] = {}
        for gate in network.gates:
            for wire in gate.wires:
                by_wire.setdefault(wire, []).append((gate.name, gate.wires, *map(form, gate.args)))
        return by_wire

    return histories(first) == histories(second)


def _canonical(node: Expression, parts: list[Form]) -> Form:
    function, (sign, shape) = node.function, parts[0]
    if function is np.negative:
        return -sign, shape
    if function in _EVEN or (function is np.power and node.args[1] in (2, 4)):
        return 1, (function, shape, *parts[1:])
    if function in _ODD:
        return sign, (function, shape)
    if function in (np.multiply, np.divide):
        shapes = [shape, parts[1][1]]
        return sign * parts[1][0], (
            function,
            *(sorted(shapes) if function is np.multiply else shapes),
        )
    if function in (np.add, np.subtract):
        second = parts[1][0] * (1 if function is np.add else -1), parts[1][1]
        (sign, shape), (other_sign, other) = sorted([parts[0], second], key=lambda part: part[1])
        return sign, (np.add, shape, sign * other_sign, other)
    return 1, (function, *parts)
