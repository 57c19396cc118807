"""Blackbird programs, read into circuits: variables, arrays, loops and includes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ... import limits
from ...errors import CircuitError, LimitError, suggest
from ..circuit import Circuit
from ..expressions import (
    Array,
    Expression,
    Substitution,
    Uses,
    Value,
    element,
    entries,
    outcome,
    placeholder,
    symbol,
    symbols,
    uses,
    walk,
)
from ..instruction import Instruction, checked_modes
from ..spelling import quote
from .blocks import Block, located, parse_blocks
from .budget import Budget
from .syntax import RULES, Arguments, Range


def read_blackbird(text: str, source: str, folder: Path) -> Circuit:
    """Read a program. Its includes must lie within `folder`."""
    return _Reader(source, folder, Budget(folder.resolve()), ()).read(text)


def read_text(path: Path) -> str:
    """The text of a circuit file."""
    try:
        if path.exists() and not path.is_file():
            raise CircuitError(f"{path}: this is not a file.")
        with path.open(encoding="utf-8-sig") as file:
            return file.read(limits.CIRCUIT_BYTES + 1)
    except UnicodeDecodeError:
        raise CircuitError(f"{path}: this is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise CircuitError(f"{path}: {error.strerror}.") from None


class _Reader:
    def __init__(self, source: str, folder: Path, budget: Budget, parents: tuple[Path, ...]):
        self.source = source
        self.folder = folder
        self.budget = budget
        self.parents = parents
        self.header: dict[str, Any] = {"name": "circuit"}
        self.declared: dict[str, str] = {}
        self.variables: dict[Expression, Value] = {}
        self.included: dict[str, Circuit] = {}
        self.instructions: list[Instruction] = []
        self.measured: set[int] = set()
        self.outdated: dict[Expression, str] = {}

    def read(self, text: str) -> Circuit:
        with located(self.source, self.source):
            self.budget.spend(characters=len(text))
        self._run(parse_blocks(text, self.source))
        if not self.instructions:
            raise CircuitError(f"{self.source}: the circuit has no operations.")
        circuit = Circuit(instructions=tuple(self.instructions), source=self.source, **self.header)
        for name in circuit.defaults.keys() - set(circuit.parameters):
            raise CircuitError(
                f"{self.declared['kind']}: there is a default for {name!r}, but no such "
                f"parameter in the circuit. {suggest(name, circuit.parameters)}"
            )
        return circuit

    def _run(self, block: Block) -> None:
        for place, line, body in block:
            with located(place, self.source):
                self.budget.spend(steps=1)
                _RULES[line.rule](self, place, *line.parts, *([] if body is None else [body]))

    def _value(self, value: Value) -> Value:
        """The value with its variables filled in."""
        steps = list(walk([value], skip=lambda node: not node.uses & Uses.VARIABLE))
        names = [node for node in steps if node.function is None]
        for name in names:
            if name in self.outdated:
                raise CircuitError(
                    f"{name.args[0]!r} holds the outcome of a mode that is measured again at "
                    f"{self.outdated[name]}. Only the last outcome can be fed forward: use it "
                    "before that line, or set the variable again after it."
                )
            if name not in self.variables:
                known = [variable.args[0] for variable in self.variables]
                hint = f"For a placeholder, write {{{name.args[0]}}}."
                raise CircuitError(
                    f"{name.args[0]!r} is not defined. "
                    f"{suggest(name.args[0], known) + ' ' if known else ''}{hint}"
                )
        operands = [
            value,
            *(a for node in steps if node.function is not element for a in node.args),
        ]
        widest = max(len(entries(self.variables.get(operand, operand))) for operand in operands)
        # Arithmetic on a whole array takes a step for each entry.
        self.budget.spend(steps=len(steps) * (1 if isinstance(value, Array) else widest) + widest)
        filled = Substitution({name: self.variables[name] for name in names})(value)
        if any(isinstance(entry, Array) for entry in entries(filled)):
            raise CircuitError("an array cannot be an entry of another.")
        return filled

    def _keywords(self, arguments: Arguments | None) -> dict[str, Value]:
        return {key: self._value(value) for key, value in (arguments or Arguments()).keywords}

    def _options(self, arguments: Arguments | None) -> tuple[tuple[str, Value], ...]:
        options = self._keywords(arguments)
        if (arguments and arguments.positional) or uses(*options.values()) & Uses.SYMBOLS:
            raise CircuitError("options must be written name=value, with a fixed value.")
        return tuple(options.items())

    def _declare(self, rule: str, place: str, **header: Any) -> None:
        if rule in self.declared:
            raise CircuitError(f"this repeats the line at {self.declared[rule]}.")
        self.declared[rule] = place
        self.header.update(header)

    def name(self, place: str, name: str) -> None:
        self._declare("name", place, name=name)

    def version(self, place: str, version: str) -> None:
        self._declare("version", place)

    def target(self, place: str, name: str, arguments: Arguments | None) -> None:
        self._declare("target", place, target=name, target_options=self._options(arguments))

    def kind(self, place: str, name: str, arguments: Arguments | None) -> None:
        if name == "tdm":
            raise CircuitError("time-domain programs (type tdm) are not supported.")
        options = self._options(arguments) if name.lower() == "kernel" else ()
        for key, value in options:
            if not (isinstance(value, float | complex) and math.isfinite(abs(value))):
                raise CircuitError(f"the default for {key!r} must be a finite number.")
        self._declare("kind", place, default_values=options)

    def include(self, place: str, quoted: str) -> None:
        path = self.folder / quoted[1:-1]
        try:
            resolved = path.resolve()
        except (OSError, RuntimeError, ValueError):
            raise CircuitError(f"{quoted} is not a usable path.") from None
        if Path(quoted[1:-1]).is_absolute() or not resolved.is_relative_to(self.budget.root):
            raise CircuitError(f"{quoted} must be a relative path within the circuit's folder.")
        if resolved in self.parents:
            raise CircuitError(f"{quoted} includes itself.")
        if len(self.parents) >= limits.NESTING:
            raise LimitError(f"includes may be nested {limits.NESTING} deep at most.")
        self.budget.spend(steps=1000)
        reader = _Reader(str(path), path.parent, self.budget, (*self.parents, resolved))
        circuit = reader.read(read_text(path))
        self.included |= reader.included | {circuit.name: circuit}

    def variable(self, place: str, kind: str, name: str, value: Value) -> None:
        self._assign(kind, name, self._value(value))

    def array(self, place: str, kind: str, name: str, shape: Array | None, rows: Array) -> None:
        array = self._value(rows)
        if shape is not None:
            wanted = self._whole_numbers(shape.entries, "an array's shape")
            only = array.entries[0]
            if len(array.entries) == 1 and isinstance(only, Expression) and len(wanted) == 2:
                array = self._placeholder_array(only, wanted)
            if wanted not in (array.shape, array.shape[1:] * (array.shape[0] == 1)):
                raise CircuitError(f"{name} is declared as {wanted}, but has shape {array.shape}.")
        self._assign(kind, name, array)

    def _placeholder_array(self, whole: Expression, shape: tuple[int, ...]) -> Array:
        """``{U}`` alone stands for the placeholders U_0_0, U_0_1 and so on."""
        if whole.function is not None or whole.uses != Uses.PARAMETER or min(shape) < 1:
            return Array((1, 1), (whole,))
        self.budget.spend(steps=10 * math.prod(shape))
        stem = whole.args[0][1:-1]
        rows, columns = map(range, shape)
        return Array(shape, tuple(placeholder(f"{stem}_{i}_{j}") for i in rows for j in columns))

    def loop(self, place: str, kind: str, name: str, over: Range | Array, body: Block) -> None:
        values: Sequence[Value]
        if isinstance(over, Range):
            bounds = self._whole_numbers(over.bounds, "a loop's range")
            if bounds[2:] == (0,):
                raise CircuitError("a loop's step cannot be 0.")
            values = range(*bounds)
        else:
            values = [entry for item in over.entries for entry in entries(self._value(item))]
        if len(values[: limits.OPERATIONS + 1]) > limits.OPERATIONS:
            raise LimitError(f"a loop may run {limits.OPERATIONS:,} times at most.")
        outer = self.variables.get(symbol(name))
        for value in values:
            self._assign(kind, name, float(value) if type(value) is int else value)
            self._run(body)
        self.variables.pop(symbol(name), None)
        if outer is not None:
            self.variables[symbol(name)] = outer

    def statement(self, place: str, name: str, arguments: Arguments | None, listed: Array) -> None:
        args = [self._value(arg) for arg in (arguments or Arguments()).positional]
        modes = [mode for item in listed.entries for mode in entries(self._value(item))]
        keywords = self._keywords(arguments)
        if name in self.included:
            self._call(self.included[name], args, keywords, modes, place)
        else:
            self.budget.spend(operations=1)
            self._add(Instruction.call(name, args, keywords, modes, place))

    def _add(self, line: Instruction) -> None:
        """A variable that holds q0 must not come to mean a later measurement of mode 0 unseen."""
        self.instructions.append(line)
        if not line.operation.measures:
            return
        if again := set(map(outcome, self.measured.intersection(line.modes))):
            for name, value in self.variables.items():
                held = entries(value) if uses(value) & Uses.OUTCOME else ()
                parts = list(walk(held, skip=lambda node: not node.uses & Uses.OUTCOME))
                self.budget.spend(steps=1 + len(held) + len(parts))
                if again.intersection(parts):
                    self.outdated[name] = line.place
        self.measured.update(line.modes)

    def _call(
        self,
        circuit: Circuit,
        args: list[Value],
        keywords: dict[str, Value],
        modes: list[Value],
        place: str,
    ) -> None:
        """Add an included program, with its modes and outcomes moved to those of the call."""
        values = circuit.defaults | keywords
        if args or values.keys() != set(circuit.placeholders):
            wanted = ", ".join(f"{name}=..." for name in circuit.placeholders)
            raise CircuitError(f"{circuit.name} must be called as {circuit.name}({wanted}).")
        if any(isinstance(value, Array) for value in values.values()):
            raise CircuitError(f"{circuit.name} takes numbers as arguments, not arrays.")
        targets = checked_modes(modes, len(circuit.modes), f"{place}: {circuit.name}")
        moved = dict(zip(circuit.modes, targets, strict=True))
        passed = set(symbols(values.values(), Uses.OUTCOME))
        for line in circuit.instructions if passed else ():
            if line.operation.measures and passed & {outcome(moved[mode]) for mode in line.modes}:
                raise CircuitError(
                    f"{circuit.name} is given the outcome of a mode that it measures again at "
                    f"{line.place}. Only the last outcome can be fed forward."
                )
        inner = [value for line in circuit.instructions for value in line.args]
        size = sum(1 for _ in walk(inner)) + sum(len(entries(value)) for value in inner)
        self.budget.spend(operations=len(circuit.instructions), steps=size)
        fill = Substitution(
            {placeholder(name): value for name, value in values.items()}
            | {q: outcome(moved[int(q.args[0][1:])]) for q in symbols(inner, Uses.OUTCOME)}
        )
        for line in circuit.instructions:
            relocated = replace(line, modes=tuple(moved[mode] for mode in line.modes))
            self._add(relocated.map(fill).checked())

    def _whole_numbers(self, values: Sequence[Value], purpose: str) -> tuple[int, ...]:
        numbers = [self._value(value) for value in values]
        if not all(map(_TYPES["int"], numbers)):
            raise CircuitError(f"{purpose} must be given in fixed, whole numbers.")
        return tuple(map(int, numbers))

    def _assign(self, kind: str, name: str, value: Value) -> None:
        if name == "pi" or symbol(name).uses != Uses.VARIABLE:
            raise CircuitError(f"{name!r} is reserved, so it cannot name a variable.")
        for entry in entries(value):
            if not (isinstance(entry, Expression) or _TYPES[kind](entry)):
                raise CircuitError(f"{name} is declared {kind}, but is given {quote(entry)}.")
        self.variables[symbol(name)] = value
        self.outdated.pop(symbol(name), None)


_TYPES = {
    "int": lambda value: isinstance(value, float) and value.is_integer(),
    "float": lambda value: isinstance(value, float),
    "complex": lambda value: isinstance(value, float | complex),
    "bool": lambda value: isinstance(value, bool),
    "str": lambda value: isinstance(value, str),
}
_RULES = {rule: getattr(_Reader, rule) for rule in RULES}
