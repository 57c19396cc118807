"""The syntax of one line of Blackbird; `blackbird.lark` holds the grammar."""

import math
import re
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import lark
import numpy as np

from ...errors import CircuitError, suggest
from .. import expressions
from ..expressions import FUNCTIONS, Array, Value, apply

RULES = ("name", "version", "target", "kind", "include", "variable", "array", "loop", "statement")


class Line(NamedTuple):
    """The name of the grammar rule that matched, and its parts."""

    rule: str
    parts: list[Any]


@dataclass(frozen=True)
class Arguments:
    positional: tuple[Value, ...] = ()
    keywords: tuple[tuple[str, Value], ...] = ()


@dataclass(frozen=True)
class LoopRange:
    bounds: tuple[Value, ...]


class _Power(NamedTuple):
    """A power outside brackets, which a minus sign must not precede."""

    value: Value


def parse(text: str, start: str) -> Line:
    """Parse a "line", or a "row" of an array."""
    _refuse_loose_complex(text)
    try:
        return _parser().parse(text, start=start)
    except lark.UnexpectedCharacters as error:
        found, column = repr(text[error.pos_in_stream]), error.column
    except lark.UnexpectedToken as error:
        token = error.token  # type: ignore[attr-defined]
        if token.type == "$END":
            raise CircuitError(f"the line ends too soon: {_excerpt(text)}") from None
        found, column = repr(str(token)[:30]), error.column
    raise CircuitError(f"unexpected {found} at column {column}: {_excerpt(text)}")


def _excerpt(text: str) -> str:
    return text.strip() if len(text) <= 100 else text.strip()[:100] + "..."


_REAL = r"(?<![\w.])[0-9][0-9.]{0,40}(?:[eE][+-]?[0-9]{1,9})?"
_COMPLEX = rf"{_REAL}[+-][0-9][0-9.]{{0,40}}(?:[eE][+-]?[0-9]{{1,9}})?[jJ]"
_LOOSE_COMPLEX = re.compile(
    rf"({_COMPLEX})\s*[*/]|(?:[*/][\s+-]{{0,9}}|-[\s+-]{{1,9}})({_COMPLEX})"
)


def _refuse_loose_complex(text: str) -> None:
    """Stock Blackbird reads 1+2j as one number even in 1+2j*x, against convention."""
    code = " ".join(text.partition("#")[0].split())
    match = _LOOSE_COMPLEX.search(code)
    if match:
        literal = match[1] or match[2]
        raise CircuitError(
            f"{literal} is ambiguous here: stock Blackbird reads it as one number, mathematics "
            f"as a sum. Add brackets, as in ({literal})."
        )


def _plain(value: Any) -> Any:
    return value.value if isinstance(value, _Power) else value


def _operator(function: Any) -> Any:
    return lambda self, parts: apply(function, *map(_plain, parts))


def _line(rule: str) -> Any:
    return lambda self, parts: Line(
        rule, [str(p) if isinstance(p, str) else _plain(p) for p in parts]
    )


class _Builder(lark.Transformer):
    """Builds values while parsing, so that no tree is ever walked."""

    add = _operator(np.add)
    subtract = _operator(np.subtract)
    multiply = _operator(np.multiply)
    divide = _operator(np.divide)

    def raise_to(self, parts: list[Any]) -> _Power:
        return _Power(apply(np.power, *map(_plain, parts)))

    def negate(self, parts: list[Any]) -> Value:
        if isinstance(parts[0], _Power):
            raise CircuitError(
                "-a**b is ambiguous: stock Blackbird reads (-a)**b, mathematics -(a**b). "
                "Add brackets."
            )
        return apply(np.negative, parts[0])

    def bracketed(self, parts: list[Any]) -> Value:
        return _plain(parts[0])

    def number(self, parts: list[str]) -> Value:
        return complex(parts[0]) if parts[0][-1] in "jJ" else float(parts[0])

    def name_of(self, parts: list[str]) -> Value:
        return math.pi if parts[0] == "pi" else expressions.symbol(str(parts[0]))

    def placeholder(self, parts: list[str]) -> Value:
        return expressions.placeholder(str(parts[0]))

    def entry(self, parts: list[Any]) -> Value:
        name, *index = parts
        return expressions.Entry(str(name)).at(*map(_plain, index))

    def call(self, parts: list[Any]) -> Value:
        name = str(parts[0])
        if name not in FUNCTIONS:
            raise CircuitError(f"there is no function {name!r}. {suggest(name, FUNCTIONS)}")
        return apply(FUNCTIONS[name], _plain(parts[1]))

    def index(self, parts: list[Any]) -> Value:
        return expressions.element(expressions.symbol(str(parts[0])), _plain(parts[1]))

    def text(self, parts: list[str]) -> str:
        return str(parts[0])[1:-1]

    def flag(self, parts: list[str]) -> bool:
        return parts[0] == "True"

    def type(self, parts: list[str]) -> str:
        return str(parts[0])

    def range(self, parts: list[Any]) -> LoopRange:
        return LoopRange(tuple(map(_plain, parts)))

    def keyword(self, parts: list[Any]) -> Arguments:
        return Arguments(keywords=((str(parts[0]), _plain(parts[1])),))

    def arguments(self, parts: list[Any]) -> Arguments:
        positional = [_plain(part) for part in parts if not isinstance(part, Arguments)]
        named = parts[len(positional) :]
        if not all(isinstance(part, Arguments) for part in named):
            raise CircuitError("arguments with a name must come after those without.")
        keywords = tuple(part.keywords[0] for part in named)
        if len(dict(keywords)) < len(keywords):
            raise CircuitError("an argument is named twice.")
        return Arguments(tuple(positional), keywords)

    def listing(self, parts: list[Any]) -> Array:
        return Array((len(parts),), tuple(map(_plain, parts)))

    def nested(self, rows: list[Array]) -> Array:
        if len({row.shape for row in rows}) > 1:
            raise CircuitError("the rows of this list differ in length.")
        entries = tuple(entry for row in rows for entry in row.entries)
        return Array((len(rows), *rows[0].shape), entries)

    shape = sequence = listing
    name, version, target, kind, include, variable, array, loop, statement, row = map(
        _line, (*RULES, "row")
    )


@cache
def _parser() -> Any:
    grammar = files(__package__).joinpath("blackbird.lark").read_text(encoding="utf-8")
    return lark.Lark(
        grammar,
        parser="lalr",
        start=["line", "row"],
        transformer=_Builder(),
        maybe_placeholders=True,
    )
