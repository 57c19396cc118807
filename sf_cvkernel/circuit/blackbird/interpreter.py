"""Runs the lines of a Blackbird program: variables, arrays, loops, includes and operations."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ... import limits
from ...errors import CircuitError, LimitError, suggest
from ..circuit import Circuit
from ..expressions import (
    Array,
    Expression,
    SizeNeededError,
    Substitution,
    Uses,
    Value,
    element,
    entries,
    name_and_index,
    outcome,
    placeholder,
    require_numbers,
    symbol,
    uses,
    walk,
)
from ..instruction import Instruction
from ..parameters import with_stock_entries
from ..spelling import quote
from .blocks import Block, located, parse_blocks
from .budget import Budget
from .includes import inlined
from .syntax import RULES, Arguments, LoopRange

_HEADER_RULES = ("name", "version", "target", "kind", "include")

Sizes = tuple[tuple[Expression, Value], ...]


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


class Interpreter:
    """Runs the lines of one file. Each grammar rule has a method of its name."""

    def __init__(
        self,
        source: str,
        folder: Path,
        budget: Budget,
        parents: tuple[Path, ...] = (),
        sizes: Sizes = (),
    ):
        self.source = source
        self.folder = folder
        self.budget = budget
        self.parents = parents
        self.sizes = dict(sizes)
        self.needed: tuple[Expression, ...] = ()
        self.header: dict[str, Any] = {"name": "circuit"}
        self.declared: dict[str, str] = {}
        self.variables: dict[Expression, Value] = {}
        self.included: dict[str, Circuit] = {}
        self.instructions: list[Instruction] = []
        self.measured: set[int] = set()
        self.outdated: dict[Expression, str] = {}

    def read(self, text: str) -> Circuit:
        """The circuit; or just its header, if reading stops at sizes that are `needed`."""
        with located(self.source, self.source):
            self.budget.spend(characters=len(text))
        for place, line, body in parse_blocks(text, self.source):
            if self.needed and line.rule not in _HEADER_RULES:
                continue
            try:
                self._run([(place, line, body)])
            except SizeNeededError as stop:
                if self.parents or line.rule in _HEADER_RULES:
                    raise CircuitError(
                        f"{place}: a size may be a parameter only in the main file's operations."
                    ) from None
                self.needed, self.instructions = stop.args, []
        if not (self.instructions or self.needed):
            raise CircuitError(f"{self.source}: the circuit has no operations.")
        return Circuit(instructions=tuple(self.instructions), source=self.source, **self.header)

    def with_checked_defaults(self, circuit: Circuit) -> Circuit:
        """The circuit, once each of its defaults is known to belong to a parameter."""
        for name in with_stock_entries(circuit.defaults, circuit.shapes).keys() - circuit.shapes:
            raise CircuitError(
                f"{self.declared['kind']}: there is a default for {name!r}, but no such "
                f"parameter in the circuit. {suggest(name, circuit.parameters)}"
            )
        return circuit.with_defaults(circuit.defaults)

    def _run(self, block: Block) -> None:
        for place, line, body in block:
            parts = line.parts if body is None else [*line.parts, body]
            with located(place, self.source):
                self.budget.spend(steps=3)
                _RULES[line.rule](self, place, *parts)

    def _value(self, value: Value) -> Value:
        """The value with its variables filled in."""
        if isinstance(value, Expression) and type(self.variables.get(value)) is float:
            return self.variables[value]  # Most often it is just a loop's counter.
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
        known_now = {name: self.variables[name] for name in names} | self.sizes
        filled = Substitution(known_now, also=Uses.VARIABLE)(value)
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
            for entry in entries(value):
                if not (isinstance(entry, float | complex) and math.isfinite(abs(entry))):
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
        inner = Interpreter(str(path), path.parent, self.budget, (*self.parents, resolved))
        if resolved not in self.budget.files:
            self.budget.files[resolved] = read_text(path)
        circuit = inner.with_checked_defaults(inner.read(self.budget.files[resolved]))
        self.included |= inner.included | {circuit.name: circuit}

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
        """``{U}`` alone stands for the entries {U[0, 0]}, {U[0, 1]} and so on."""
        if whole.function is not None or whole.uses != Uses.PARAMETER or min(shape) < 1:
            return Array((1, 1), (whole,))
        name, index = name_and_index(whole)
        if index:
            return Array((1, 1), (whole,))
        self.budget.spend(steps=10 * math.prod(shape))
        rows, columns = map(range, shape)
        return Array(shape, tuple(placeholder(f"{name}[{i}, {j}]") for i in rows for j in columns))

    def loop(self, place: str, kind: str, name: str, over: LoopRange | Array, body: Block) -> None:
        values: Sequence[Value]
        if isinstance(over, LoopRange):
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
        require_numbers(modes)
        if name in self.included:
            for line in inlined(self.included[name], args, keywords, modes, place, self.budget):
                self._add(line)
        else:
            self.budget.spend(operations=1)
            self._add(Instruction.call(name, args, keywords, modes, place))

    def _add(self, line: Instruction) -> None:
        """A variable that holds q0 must not come to mean a later measurement of mode 0 unseen."""
        self.instructions.append(line)
        if not line.operation.measures:
            return
        again = set(map(outcome, self.measured.intersection(line.modes)))
        if again:
            for name, value in self.variables.items():
                held = entries(value) if uses(value) & Uses.OUTCOME else ()
                parts = list(walk(held, skip=lambda node: not node.uses & Uses.OUTCOME))
                self.budget.spend(steps=1 + len(held) + len(parts))
                if again.intersection(parts):
                    self.outdated[name] = line.place
        self.measured.update(line.modes)

    def _whole_numbers(self, values: Sequence[Value], purpose: str) -> tuple[int, ...]:
        numbers = [self._value(value) for value in values]
        require_numbers(numbers)
        for found in numbers:
            if not _TYPES["int"](found):
                raise CircuitError(f"{purpose} needs fixed, whole numbers, but has {quote(found)}.")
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
_RULES = {rule: getattr(Interpreter, rule) for rule in RULES}
