"""Values to and from the SymPy expressions that Strawberry Fields and Blackbird hold."""

import operator
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

import numpy as np
import sympy

from ...errors import CircuitError
from ...strawberry import sf
from ..expressions import (
    FUNCTIONS,
    Array,
    Expression,
    Value,
    apply,
    number,
    outcome,
    placeholder,
    walk,
)

_SYMPY_NAMES = {"abs": "Abs"} | {n: n.replace("arc", "a") for n in FUNCTIONS if n.startswith("arc")}
_TO_SYMPY: dict[Any, Callable[..., Any]] = {
    function: getattr(sympy, _SYMPY_NAMES.get(name, name)) for name, function in FUNCTIONS.items()
} | {np.add: sympy.Add, np.multiply: sympy.Mul, np.power: sympy.Pow}
_FROM_SYMPY = {symbolic: function for function, symbolic in _TO_SYMPY.items()}
_TO_SYMPY |= {np.subtract: operator.sub, np.divide: operator.truediv, np.negative: operator.neg}


def to_sympy(value: Value, outcomes: Mapping[Expression, sympy.Symbol]) -> Any:
    """An argument as a Strawberry Fields operation takes it."""
    if isinstance(value, Array):
        return value.numbers()
    built: dict[Expression, Any] = dict(outcomes)
    for node in walk([value], skip=outcomes.__contains__):
        built[node] = _TO_SYMPY[node.function](*(built.get(arg, arg) for arg in node.args))
    return built.get(value, value)


def from_sympy(value: Any, measured: bool = False) -> Value:
    """An argument of a Strawberry Fields or Blackbird operation as one of our values.

    In Blackbird's feedforward expressions (`measured`), a plain symbol q1 is an outcome.
    """
    if hasattr(value, "regrefs"):
        return from_sympy(value.expr, measured=True)
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if isinstance(value, list | tuple | np.ndarray):
        array = Array.of(value)
        return Array(array.shape, tuple(map(from_sympy, array.entries)))
    if not isinstance(value, sympy.Basic):
        return number(value)
    if isinstance(value, sympy.Symbol):
        is_register = measured and value.name[0] == "q" and value.name[1:].isdigit()
        is_outcome = is_register or isinstance(value, sf.parameters.MeasuredParameter)
        return outcome(int(value.name[1:])) if is_outcome else placeholder(value.name)
    if value.is_number:
        constant = complex(value)
        return constant if constant.imag else constant.real
    args = [from_sympy(arg, measured) for arg in value.args]
    if value.func is sympy.conjugate:
        return apply(np.real, *args) - 1j * apply(np.imag, *args)
    if value.func is sympy.atan2:
        return apply(np.angle, args[1] + 1j * args[0])
    function = _FROM_SYMPY.get(value.func)
    if function is None:
        raise CircuitError(f"the function {value.func} is not supported in a parameter.")
    return reduce(lambda a, b: apply(function, a, b), args) if args[1:] else apply(function, *args)
