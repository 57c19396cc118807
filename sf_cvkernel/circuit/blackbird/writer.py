"""Circuits written as Blackbird text."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ...errors import CircuitError
from ..domains import Matrix, square_density
from ..expressions import FUNCTIONS, Array, Expression, Uses, Value, entries, walk
from ..instruction import Instruction
from ..operations import SHORTHANDS
from ..spelling import spell
from ..stock.portable import portable, state_tensor
from ..stock.spelt_out import without_own_operations

if TYPE_CHECKING:
    from ..circuit import Circuit

_ARITHMETIC = {None, np.add, np.subtract, np.multiply, np.divide, np.power, np.negative}
_KEYWORDS = "name version target type include for in array int float complex str bool True False pi"
_NO_NAME = re.compile("|".join([*_KEYWORDS.split(), *FUNCTIONS, r"([0-9_].*)?|q[0-9]+|Measure.*"]))
"""What stock Blackbird does not take as a program's name."""

_MEASUREMENT_SHORTHANDS = {
    (name, (*implied, None)): short
    for short, (name, implied) in SHORTHANDS.items()
    if short in ("MeasureX", "MeasureP")
}


def write_blackbird(circuit: Circuit, for_stock: bool = False) -> str:
    """The circuit as text. `for_stock` keeps to what stock Blackbird reads and runs rightly."""
    if for_stock:
        instructions = list(map(_for_stock_reader, portable(circuit.instructions)))
    else:
        instructions = without_own_operations(circuit.instructions)
    name = re.sub(r"[^0-9A-Za-z_]", "_", circuit.name)
    lines = [f"name {'circuit_' + name if _NO_NAME.fullmatch(name) else name}", "version 1.0"]
    if circuit.target:
        lines.append(f"target {circuit.target}{_options(circuit.target_options)}")
    if circuit.default_values:
        lines.append(f"type kernel{_options(circuit.default_values)}")
    lines.append("")
    writer = _Writer([value for line in instructions for value in line.args])
    for instruction in instructions:
        lines += writer.lines(instruction)
    return "\n".join(lines) + "\n"


def _for_stock_reader(line: Instruction) -> Instruction:
    """Stock Blackbird knows no functions of outcomes, and no arrays but those of two axes."""
    if any(node.function not in _ARITHMETIC for node in walk(line.args)):
        problem = "needs a function of a measured value"
    elif line.name in ("Ket", "DensityMatrix"):
        tensor = state_tensor(line)
        if tensor.ndim == 1:
            density = Array.of(np.outer(tensor, tensor.conj()))
            return line.as_call("DensityMatrix", line.modes, density)
        if tensor.ndim == 2:
            return replace(line, args=(Array.of(tensor),))
        problem = f"needs an array of {tensor.ndim} axes"
    else:
        return line
    raise CircuitError(
        f"{line.origin} {problem}, which stock Blackbird cannot read. Use to_program() instead."
    )


def _options(options: tuple[tuple[str, Value], ...]) -> str:
    if not options:
        return ""
    return " (" + ", ".join(f"{key}={_nested(value)}" for key, value in options) + ")"


def _nested(value: Value) -> str:
    """A value, with a pair of brackets for each axis of an array."""
    if not isinstance(value, Array) or len(value.shape) < 2:
        return spell(value)
    return "[" + ", ".join(_nested(Array.of(row)) for row in value.numbers()) + "]"


class _Writer:
    """Writes instructions, each after the variables and arrays that it needs."""

    def __init__(self, values: list[Value]) -> None:
        self._use_counts = Counter(part for value in values for part in entries(value))
        self._use_counts.update(arg for node in walk(values) for arg in node.args)
        self._names: dict[Expression, str] = {}
        self._arrays = 0

    def lines(self, instruction: Instruction) -> Iterator[str]:
        yield from self._variables(instruction.args)
        arguments: list[str] = []
        for parameter, value, name in instruction.written_arguments():
            if isinstance(parameter.domain, Matrix) and isinstance(value, Array):
                yield from self._array(value, instruction.name == "DensityMatrix")
                arguments.append(f"{name}A{self._arrays}")
            else:
                arguments.append(name + self._spell(value))
        call = _MEASUREMENT_SHORTHANDS.get((instruction.name, instruction.args))
        modes = instruction.modes[0] if len(instruction.modes) == 1 else list(instruction.modes)
        yield f"{call or instruction.name + '(' + ', '.join(arguments) + ')'} | {modes}"

    def _variables(self, values: tuple[Value, ...]) -> Iterator[str]:
        """Name what is used twice: written out, the text could double with every line."""
        for node in walk(values, skip=self._names.__contains__):
            if node.function is not None and self._use_counts[node] > 1:
                text = spell(node, self._names)
                self._names[node] = f"v{len(self._names)}"
                yield f"{_type(node)} {self._names[node]} = {text}"

    def _array(self, array: Array, is_density: bool) -> Iterator[str]:
        table = np.array(array.entries, dtype=object).reshape(array.shape)
        rows = square_density(table) if is_density else table.reshape(-1, array.shape[-1])
        self._arrays += 1
        yield f"{_type(array)} array A{self._arrays} ="
        yield from ("    " + ", ".join(map(self._spell, row)) for row in rows)
        yield ""

    def _spell(self, value: Value) -> str:
        return self._names.get(value) or spell(value, self._names)


def _type(value: Array | Expression) -> str:
    return "complex" if value.uses & Uses.COMPLEX else "float"
