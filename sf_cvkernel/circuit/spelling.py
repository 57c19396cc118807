"""Values written as Blackbird text."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from .expressions import FUNCTIONS, Array, Expression, Value, walk

_SUM, _PRODUCT, _POWER, _ATOM = range(4)
_OPERATORS: dict[Any, tuple[str, int]] = {
    np.add: (" + ", _SUM),
    np.subtract: (" - ", _SUM),
    np.multiply: ("*", _PRODUCT),
    np.divide: ("/", _PRODUCT),
    np.power: ("**", _POWER),
}
_NAMES = {function: name for name, function in FUNCTIONS.items()}


def spell(value: Value, names: Mapping[Expression, str] | None = None) -> str:
    """Text that reads back as exactly this value. Parts found in `names` go by that name."""
    return _spell(value, names or {}, repr, shorten=str)


def can_spell(node: Expression) -> bool:
    """Whether Blackbird has a way to write the last step of this expression."""
    return node.function in (None, np.negative, *_OPERATORS, *_NAMES)


def quote(value: Value) -> str:
    """A short spelling, for messages."""
    return _spell(value, {}, "{:.6g}".format, shorten=lambda t: t if len(t) <= 60 else "...")


def _spell(
    value: Value,
    names: Mapping[Expression, str],
    digits: Callable[[float], str],
    shorten: Callable[[str], str],
) -> str:
    written: dict[Expression, tuple[str, int]] = {}

    def operand(part: Value, binding: int = _SUM) -> str:
        if not isinstance(part, Expression):
            text, strength = _constant(part, digits)
        else:
            text, strength = written.get(part) or (names[part], _ATOM)
        return text if strength >= binding else f"({text})"

    for node in walk([value], skip=lambda node: node in names and node is not value):
        first = node.args[0]
        if node.function is None:
            text, strength = first, _ATOM
        elif node.function is np.negative:
            text, strength = f"-{operand(first, _ATOM)}", _SUM
        elif node.function in _OPERATORS:
            sign, strength = _OPERATORS[node.function]
            left = _ATOM if strength == _POWER else strength
            text = operand(first, left) + sign + operand(node.args[1], strength + 1)
        else:
            text, strength = f"{_NAMES.get(node.function, 'f')}({operand(first)})", _ATOM
        written[node] = shorten(text), strength
    if isinstance(value, Array):
        return shorten(f"[{', '.join(map(operand, value.entries))}]")
    return operand(value)


def _constant(value: Value, digits: Callable[[float], str]) -> tuple[str, int]:
    if isinstance(value, complex):
        sign = "-" if value.imag < 0 else "+"
        return f"{digits(value.real)}{sign}{digits(abs(value.imag))}j", _SUM
    if isinstance(value, float):
        whole = value.is_integer() and abs(value) < 1e15
        return str(int(value)) if whole else digits(value), _SUM if value < 0 else _ATOM
    return f'"{value}"' if isinstance(value, str) else str(value), _ATOM
