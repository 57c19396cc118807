"""Expressions of pairs, with each stretch of plain arithmetic as one pass through memory.

A pair circuit works its gates out for every pair. Step by step in NumPy, most of that time would
go on storing values that only the next step needs. Small batches come this way too, so that a
pair's value is the same to the last bit in any tile.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from . import fusion_loop as loop
from .expressions import Expression, Uses, Value, uses, walk

_OPERATIONS: dict[Any, int] = {
    np.add: loop.ADD,
    np.subtract: loop.SUBTRACT,
    np.multiply: loop.MULTIPLY,
    np.power: loop.MULTIPLY,  # Only squares.
    np.divide: loop.DIVIDE,
    np.negative: loop.NEGATIVE,
    np.abs: loop.ABS,
    np.sqrt: loop.SQRT,
    np.sin: loop.SIN,
    np.cos: loop.COS,
}


class Stretch(NamedTuple):
    """Steps for the loop, between the values that they read and those that they leave."""

    constants: list[Value]
    inputs: list[Expression]
    steps: np.ndarray
    wanted: np.ndarray
    outputs: list[Expression]

    def run(self, known: dict[Expression, Any]) -> None:
        """Add the outputs to the values that are `known`."""
        constants = np.array([known.get(value, value) for value in self.constants], dtype=float)
        inputs = np.array([known[value] for value in self.inputs], dtype=float)
        outputs = np.empty((len(self.outputs), inputs.shape[1]))
        loop.run(self.steps, constants, inputs, self.wanted, outputs)
        known.update(zip(self.outputs, outputs, strict=True))


def fused_order(
    values: Sequence[Expression], known: dict[Expression, Any]
) -> list[Stretch | Expression]:
    """The work that leads from the `known` values to these. A stretch keeps only what is needed."""
    return _parts(tuple(walk(values, skip=known.__contains__)), tuple(values))


@lru_cache(maxsize=256)
def _parts(
    nodes: tuple[Expression, ...], values: tuple[Expression, ...]
) -> list[Stretch | Expression]:
    """The nodes in an order to work them out in, with plain ones joined into stretches."""
    order = sorted(nodes, key=_varies)
    last_use = {arg: place for place, node in enumerate(order) for arg in node.args}
    last_use.update(dict.fromkeys(values, len(order)))
    parts: list[Stretch | Expression] = []
    end = 0
    for is_plain, group in groupby(order, key=_is_plain):
        members = list(group)
        end += len(members)
        if is_plain:
            parts.append(_stretch(members, [node for node in members if last_use[node] >= end]))
        else:
            parts += members
    return parts


def _varies(value: Value) -> bool:
    return bool(uses(value) & (Uses.DATA | Uses.OUTCOME))


def _is_plain(node: Expression) -> bool:
    """Whether the step is real arithmetic on data, of a kind that the loop knows."""
    if node.function is np.power and node.args[1] != 2:
        return False
    is_real = not uses(*node.args) & (Uses.COMPLEX | Uses.OUTCOME)
    return node.function in _OPERATIONS and is_real and _varies(node)


def _stretch(nodes: list[Expression], outputs: list[Expression]) -> Stretch:
    inside = set(nodes)
    given = dict.fromkeys(arg for node in nodes for arg in node.args if arg not in inside)
    constants = [arg for arg in given if not _varies(arg)]
    inputs = [arg for arg in given if _varies(arg)]
    register = {value: k for k, value in enumerate(constants + inputs + nodes)}
    steps = []
    for node in nodes:
        first, second = node.args[0], node.args[-1]
        if node.function is np.power:
            second = first
        steps.append((_OPERATIONS[node.function], register[first], register[second]))
    wanted = np.array([register[node] for node in outputs])
    return Stretch(constants, inputs, np.array(steps), wanted, outputs)
