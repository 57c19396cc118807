"""A circuit drawn in text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from .expressions import Array, Uses, Value, outcome_mode, symbols
from .instruction import Instruction
from .spelling import quote

if TYPE_CHECKING:
    from .circuit import Circuit

_WIDTH = 100
_LONGEST_ARGUMENT = 24
_MOST_OPERATIONS = 400
_LIGHT, _MEASURED = "─", "═"

Cell = tuple[str, str]
"""Text, and the wire that follows it."""


def draw(circuit: Circuit) -> str:
    """A line for each mode, with time running to the right. A double line is a measured mode.

    An operation on several modes is bracketed, and has its arguments on the first of them.
    """
    defaults = ", ".join(f"{name}={_brief(value)}" for name, value in circuit.default_values)
    lines = [f"{circuit.name} ({defaults})" if defaults else circuit.name]
    shown = circuit.instructions[:_MOST_OPERATIONS]
    modes = sorted({mode for instruction in shown for mode in instruction.modes})
    names = [f"{mode:>{len(str(modes[-1]))}}: " for mode in modes]
    for index, page in enumerate(_pages(_rendered(_layers(shown, modes), modes), names)):
        lines += [""] * (index > 0) + page
    rest = len(circuit.instructions) - len(shown)
    if rest:
        lines.append(f"and {rest:,} more operations")
    return "\n".join(lines)


def _layers(instructions: Sequence[Instruction], modes: list[int]) -> list[dict[int, Cell]]:
    """Each operation as far left as its modes, those it crosses and those it reads allow."""
    layers: list[dict[int, Cell]] = []
    free = dict.fromkeys(modes, 0)
    for instruction in instructions:
        cells = _cells(instruction, modes)
        read = [outcome_mode(name) for name in symbols(instruction.args, Uses.OUTCOME)]
        depth = max(free[mode] for mode in [*cells, *read])
        if depth == len(layers):
            layers.append({})
        layers[depth].update(cells)
        free.update(dict.fromkeys(cells, depth + 1))
    return layers


def _cells(instruction: Instruction, modes: list[int]) -> dict[int, Cell]:
    top, bottom = min(instruction.modes), max(instruction.modes)
    wire = _MEASURED if instruction.operation.measures else _LIGHT
    cells = {mode: ("│", "") for mode in modes if top < mode < bottom}
    for mode in instruction.modes:
        bracket = "" if top == bottom else {top: "╭", bottom: "╰"}.get(mode, "├")
        text = _call(instruction) if mode == instruction.modes[0] else instruction.name
        cells[mode] = bracket + text, wire
    return cells


def _call(instruction: Instruction) -> str:
    """The operation with the arguments that are not at their defaults."""
    arguments = [name + _brief(value) for _, value, name in instruction.written_arguments()]
    return f"{instruction.name}({', '.join(arguments)})" if arguments else instruction.name


def _brief(value: Value) -> str:
    """The value or, if that is long, what it depends on."""
    if isinstance(value, Array) and len(value.shape) > 1:
        return f"[{'×'.join(map(str, value.shape))}]"
    text = quote(value)
    if len(text) <= _LONGEST_ARGUMENT and "..." not in text:
        return text
    names = sorted(name.args[0] for name in symbols([value], Uses.DATA | Uses.OUTCOME))
    names = names or [name.args[0] for name in symbols([value], Uses.PARAMETER)]
    return f"f({', '.join(names[:3])}{', …' * (len(names) > 3)})" if names else "…"


def _rendered(layers: list[dict[int, Cell]], modes: list[int]) -> Iterator[list[str]]:
    """For each layer, a piece of equal width for each mode."""
    wires = dict.fromkeys(modes, _LIGHT)
    for layer in layers:
        width = max(len(text) for text, _ in layer.values()) + 1
        pieces = []
        for mode, before in wires.items():
            text, after = layer.get(mode, ("", ""))
            wires[mode] = after or before
            pieces.append(before + text.ljust(width, wires[mode]))
        yield pieces


def _pages(layers: Iterator[list[str]], names: list[str]) -> Iterator[list[str]]:
    page = names
    for pieces in layers:
        if page is not names and len(page[0]) + len(pieces[0]) > _WIDTH:
            yield page
            page = names
        page = [line + piece for line, piece in zip(page, pieces, strict=True)]
    yield page
