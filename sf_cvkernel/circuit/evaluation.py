"""Working expressions out, step by step, from the values of their symbols."""

import operator
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from .expressions import Expression, walk

_FEW_VALUES, _MANY_KNOWN = 8, 64


def evaluation_order(
    values: Sequence[Expression], known: Collection[Expression] = ()
) -> Sequence[Expression]:
    """The expressions within `values`, each after its arguments. Some `known` ones may be left out.

    A simulator asks for the same values with every batch, so their order is kept. But one that
    asks gate by gate must not go through all that is known each time.
    """
    if len(values) <= _FEW_VALUES and len(known) > _MANY_KNOWN:
        return tuple(walk(values, skip=known.__contains__))
    return _kept_order(tuple(values))


@lru_cache(maxsize=1024)
def _kept_order(values: tuple[Expression, ...]) -> tuple[Expression, ...]:
    return tuple(walk(values))


def evaluate(node: Expression, known: Mapping[Expression, Any]) -> Any:
    """The value of an expression, given those of its arguments as NumPy numbers or arrays."""
    args = [known[arg] if type(arg) is Expression else arg for arg in node.args]
    if node.function is None:
        raise LookupError(f"This batch has no value for {args[0]}.")
    return _OPERATORS.get(node.function, node.function)(*args)


_OPERATORS: dict[Any, Callable[..., Any]] = {
    np.add: operator.add,
    np.subtract: operator.sub,
    np.multiply: operator.mul,
    np.divide: operator.truediv,
    np.negative: operator.neg,
    np.power: operator.pow,  # It squares by multiplying, on NumPy 1 too.
}
"""The same arithmetic, and on single numbers many times quicker."""
