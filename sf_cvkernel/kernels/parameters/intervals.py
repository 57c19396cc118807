"""Interval arithmetic: a range that is sure to hold an expression, given those of its symbols.

Each function maps its arguments' ranges to the least range that holds all its values (Moore,
*Interval Analysis*, 1966). A symbol that appears twice is treated as two, so the result can be too
wide, but never too narrow. Arguments are first cut to the function's domain. A complex value has
the range (-R, R), where R bounds its modulus. The ends may be arrays, for many cases at once.
"""

from collections.abc import Callable, Iterable, Mapping
from itertools import product
from typing import Any, TypeAlias

import numpy as np

from ...circuit.batch import Batch
from ...circuit.expressions import Expression, Uses, Value, uses, walk

Range: TypeAlias = tuple[Any, Any]

_ANYTHING = (-np.inf, np.inf)

DOMAINS: dict[Any, tuple[float, float]] = {
    np.sqrt: (0, np.inf),
    np.log: (0, np.inf),
    np.arcsin: (-1, 1),
    np.arccos: (-1, 1),
    np.arccosh: (1, np.inf),
    np.arctanh: (-1, 1),
}
"""Where the functions that are not defined everywhere are."""

_MONOTONIC = {*DOMAINS, np.negative, np.exp, np.sinh, np.tanh, np.arctan, np.arcsinh, np.sign}


def enclose(value: Value, ranges: Mapping[Expression, Range]) -> Range:
    """The least and the most that the value can be. A symbol without a range can be anything."""
    found: dict[Expression, Range] = {}

    def range_of(part: Value) -> Range:
        if isinstance(part, Expression):
            return found[part]
        if isinstance(part, complex):
            return -abs(part), abs(part)
        return np.float64(part), np.float64(part)

    with np.errstate(all="ignore"):
        for node in walk([value]):
            if node.function is None:
                found[node] = ranges.get(node, _ANYTHING)
            else:
                found[node] = _step(node, *map(range_of, node.args))
    return range_of(value)


def enclose_convex(value: Value, ranges: Mapping[Expression, Range]) -> Range:
    """The range of a convex function that is never negative. It is largest at a corner."""
    corners = []
    for corner in product(*ranges.values()):
        columns = dict(zip(ranges, np.broadcast_arrays(*corner), strict=True))
        corners.append(Batch(columns, 1)[value])
    return 0.0, np.max(corners, axis=0)


def is_affine(values: Iterable[Value]) -> bool:
    """Whether the values are made of hyperparameters by sums and constant factors alone."""
    for node in walk(values):
        is_varying = [isinstance(arg, Expression) for arg in node.args]
        if node.function is None:
            is_linear = node.uses == Uses.PARAMETER
        elif node.function is np.multiply:
            is_linear = not all(is_varying)
        elif node.function is np.divide:
            is_linear = not is_varying[1]
        else:
            is_linear = node.function in (np.add, np.subtract, np.negative)
        if not is_linear:
            return False
    return True


def _step(node: Expression, *args: Range) -> Range:
    function: Any = node.function
    if uses(*node.args) & Uses.COMPLEX:
        return _of_complex(node, *args)
    if function in _MONOTONIC:
        ends = [function(np.clip(end, *DOMAINS.get(function, _ANYTHING))) for end in args[0]]
        return np.minimum(*ends), np.maximum(*ends)
    if function is np.multiply and node.args[0] is node.args[1]:
        return _power(args[0], (2.0, 2.0))
    if function in _RULES:
        return _RULES[function](*args)
    return _ANYTHING


def _of_complex(node: Expression, *args: Range) -> Range:
    moduli = [_size(arg)[1] for arg in args]
    if node.function is np.angle:
        return -np.pi, np.pi
    if node.function is np.abs:
        return 0.0, moduli[0]
    if node.function in (np.add, np.subtract, np.negative, np.real, np.imag):
        return -sum(moduli), sum(moduli)
    if node.function is np.multiply:
        return _product((-moduli[0], moduli[0]), args[1])
    return _ANYTHING


def _product(a: Range, b: Range) -> Range:
    corners = np.array(np.broadcast_arrays(*(x * y for x in a for y in b)))
    corners[np.isnan(corners)] = 0  # Zero times an end that is never reached.
    return corners.min(axis=0), corners.max(axis=0)


def _reciprocal(a: Range) -> Range:
    low, high = a
    has_pole = (low < 0) & (high > 0)
    least = np.where(has_pole | (high == 0), -np.inf, np.divide(1, high))
    most = np.where(has_pole | (low == 0), np.inf, np.divide(1, low))
    return least, most


def _size(a: Range) -> Range:
    low, high = a
    return np.maximum(np.maximum(low, -high), 0), np.maximum(-low, high)


def _power(base: Range, exponent: Range) -> Range:
    low, high = exponent
    if np.ndim(low) or low != high or low % 1:  # Then the base must be positive.
        logarithm = np.log(np.maximum(base[0], 0)), np.log(np.maximum(base[1], 0))
        least, most = _product(exponent, logarithm)
        return np.exp(least), np.exp(most)
    if low < 0:
        return _reciprocal(_power(base, (-low, -low)))
    if low % 2 == 0:
        base = _size(base)
    return np.power(base[0], low), np.power(base[1], low)


def _passes(a: Range, point: float, period: float) -> Any:
    """Whether the range holds the point, give or take whole periods."""
    return np.floor((a[1] - point) / period) >= np.ceil((a[0] - point) / period)


def _wave(function: Callable[..., Any], crest: float, a: Range) -> Range:
    ends = function(a[0]), function(a[1])
    least = np.where(_passes(a, crest + np.pi, 2 * np.pi), -1.0, np.minimum(*ends))
    most = np.where(_passes(a, crest, 2 * np.pi), 1.0, np.maximum(*ends))
    return least, most


def _tangent(a: Range) -> Range:
    has_pole = _passes(a, np.pi / 2, np.pi)
    return np.where(has_pole, -np.inf, np.tan(a[0])), np.where(has_pole, np.inf, np.tan(a[1]))


_RULES: dict[Any, Callable[..., Range]] = {
    np.add: lambda a, b: (a[0] + b[0], a[1] + b[1]),
    np.subtract: lambda a, b: (a[0] - b[1], a[1] - b[0]),
    np.multiply: _product,
    np.divide: lambda a, b: _product(a, _reciprocal(b)),
    np.power: _power,
    np.maximum: lambda a, b: (np.maximum(a[0], b[0]), np.maximum(a[1], b[1])),
    np.abs: _size,
    np.cosh: lambda a: tuple(map(np.cosh, _size(a))),
    np.sin: lambda a: _wave(np.sin, np.pi / 2, a),
    np.cos: lambda a: _wave(np.cos, 0.0, a),
    np.tan: _tangent,
    np.real: lambda a: a,
    np.imag: lambda a: (0.0, 0.0),
    np.angle: lambda a: (0.0, np.pi),
}
