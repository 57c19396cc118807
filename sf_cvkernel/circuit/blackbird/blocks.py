"""Blackbird text cut into parsed lines, with indented ones under their array or loop."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from ... import limits
from ...errors import CircuitError, LimitError
from ..expressions import Array, SizeNeededError
from .syntax import Line, parse

Block = list[tuple[str, Line, Any]]
"""Parsed lines, each with its place and its body: an array's rows, or a loop's own block."""


def parse_blocks(text: str, source: str) -> Block:
    """The whole text. `source` names it in errors."""
    lines = [
        _Text(f"{source}:{number}", line)
        for number, line in enumerate(re.split(r"\r\n?|\n", text.removeprefix("\ufeff")), 1)
        if line.partition("#")[0].strip()
    ]
    return _parse(lines, 0, source)


@dataclass(frozen=True)
class _Text:
    """A line that is neither blank nor a comment."""

    place: str
    text: str

    @property
    def indent(self) -> int:
        expanded = self.text.expandtabs(4)
        return len(expanded) - len(expanded.lstrip())


@contextmanager
def located(place: str, source: str) -> Iterator[None]:
    """Put the place in front of errors that do not have one yet."""
    try:
        yield
    except (CircuitError, LimitError) as error:
        if isinstance(error, SizeNeededError):
            raise
        if re.match(rf"({re.escape(source)}|[^\n]*?:[0-9]+):", str(error)):
            raise
        raise type(error)(f"{place}: {error}") from None


def _parse(lines: Sequence[_Text], depth: int, source: str) -> Block:
    block: Block = []
    position = 0
    while position < len(lines):
        head = lines[position]
        position += 1
        with located(head.place, source):
            line = parse(head.text, "line")
            body: Any = None
            if line.rule in ("array", "loop"):
                inside = _indented(lines, position)
                position += len(inside)
                body = _parse_body(line, inside, depth + 1, source)
            elif depth and line.rule not in ("statement", "variable"):
                raise CircuitError("this line cannot stand inside a loop.")
        block.append((head.place, line, body))
    return block


def _indented(lines: Sequence[_Text], start: int) -> list[_Text]:
    """The lines from `start` that belong to the array or loop just before it."""
    head = lines[start - 1]
    inside: list[_Text] = []
    for position in range(start, len(lines)):
        line = lines[position]
        if line.indent <= head.indent:
            break
        if inside and line.indent < inside[0].indent:
            raise CircuitError(
                f"{line.place}: this line is indented less than the one at {inside[0].place}, but "
                "more than the line that opens their block. Align it with one of the two."
            )
        inside.append(line)
    return inside


def _parse_body(line: Line, inside: list[_Text], depth: int, source: str) -> Any:
    if not inside:
        raise CircuitError(f"this {line.rule} needs indented lines below it.")
    if depth > limits.NESTING:
        raise LimitError(f"loops may be nested {limits.NESTING} deep at most.")
    if line.rule == "loop":
        return _parse(inside, depth, source)
    rows = []
    for row in inside:
        with located(row.place, source):
            rows.append(parse(row.text, "row").parts)
            if len(rows[-1]) != len(rows[0]):
                raise CircuitError(
                    f"this row has {len(rows[-1])} entries, but the first has {len(rows[0])}."
                )
    return Array.of(rows)
