"""Arithmetic on placeholders, kept as a graph until the numbers arrive.

A value is a plain number or an `Expression`. Constants fold as soon as they meet, and
equal expressions are one object, so shared work is done once and comparison is free.
Nothing here recurses, so depth costs no stack.
"""

from __future__ import annotations

import enum
import operator
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import Any, TypeAlias
from weakref import WeakValueDictionary

import numpy as np

from ..errors import CircuitError

Value: TypeAlias = Any
"""A number, an `Expression` or an `Array`; as an option of an operation, also text or None."""


class Uses(enum.IntEnum):
    """Bits that say what an expression is made from."""

    PARAMETER = 1
    ROW = 2  # {x}, {x0}, {xi}, {xi0}
    OTHER_ROW = 4  # {xj}, {xj0}
    OUTCOME = 8  # q0
    VARIABLE = 16  # only while a file is being read
    COMPLEX = 32
    DATA = ROW | OTHER_ROW
    SYMBOLS = PARAMETER | DATA | OUTCOME | VARIABLE


DATA_NAME = re.compile(r"(x[ij]?)([0-9]*)")


class Expression:
    """`function` applied to `args`; for a symbol, None and its spelling."""

    __slots__ = ("__weakref__", "args", "function", "uses")
    __array_ufunc__ = None  # NumPy scalars leave arithmetic to our operators.

    function: Callable[..., Any] | None
    args: tuple[Any, ...]
    uses: int

    def __add__(self, other: Value) -> Value:
        return apply(np.add, self, other)

    def __radd__(self, other: Value) -> Value:
        return apply(np.add, other, self)

    def __sub__(self, other: Value) -> Value:
        return apply(np.subtract, self, other)

    def __rsub__(self, other: Value) -> Value:
        return apply(np.subtract, other, self)

    def __mul__(self, other: Value) -> Value:
        return 0.0 if other == 0 else apply(np.multiply, self, other)

    def __rmul__(self, other: Value) -> Value:
        return 0.0 if other == 0 else apply(np.multiply, other, self)

    def __truediv__(self, other: Value) -> Value:
        return apply(np.divide, self, other)

    def __rtruediv__(self, other: Value) -> Value:
        return apply(np.divide, other, self)

    def __neg__(self) -> Value:
        return apply(np.negative, self)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickled as a flat list of steps, in which [k] stands for the result of step k."""
        order = {node: position for position, node in enumerate(walk([self]))}
        steps = [
            (node.function, [[order[a]] if a in order else a for a in node.args]) for node in order
        ]
        return _rebuild, (steps,)


@dataclass(frozen=True)
class Array:
    """An immutable array of values, stored by rows."""

    shape: tuple[int, ...]
    entries: tuple[Value, ...]

    @classmethod
    def of(cls, nested: Any) -> Array:
        array = np.asarray(nested, dtype=object)
        return cls(array.shape, tuple(map(number, array.flat)))

    @cached_property
    def uses(self) -> int:
        return uses(*self.entries)

    def numbers(self) -> np.ndarray:
        """The array itself, once no placeholder is left in it."""
        return np.array(self.entries).reshape(self.shape)


_interned: WeakValueDictionary[Any, Expression] = WeakValueDictionary()
_interning = threading.Lock()


def _node(function: Callable[..., Any] | None, args: tuple[Any, ...]) -> Expression:
    """The one expression with this function and these arguments."""
    bits = uses(*args)
    if function is None:
        bits = _symbol_kind(args[0])
    elif function in _REAL_VALUED:
        bits &= ~Uses.COMPLEX
    elif isinstance(function, Entry):
        bits |= Uses.VARIABLE
    key = (function, args, bits)
    with _interning:
        node = _interned.get(key)
        if node is None:
            node = _interned[key] = Expression()
            node.function, node.args, node.uses = function, args, int(bits)
    return node


def _rebuild(steps: list[tuple[Any, list[Any]]]) -> Expression:
    nodes: list[Expression] = []
    for function, args in steps:
        nodes.append(_node(function, tuple(nodes[a[0]] if type(a) is list else a for a in args)))
    return nodes[-1]


def _symbol_kind(spelling: str) -> Uses:
    if not spelling.startswith("{"):
        return Uses.OUTCOME if re.fullmatch(r"q(0|[1-9][0-9]{0,8})", spelling) else Uses.VARIABLE
    data = DATA_NAME.fullmatch(spelling[1:-1])
    if data:
        return Uses.OTHER_ROW if data[1] == "xj" else Uses.ROW
    return Uses.PARAMETER


@lru_cache(maxsize=4096)
def symbol(spelling: str) -> Expression:
    """The symbol that Blackbird spells this way: ``{r}``, ``q0`` or ``alpha``."""
    return _node(None, (spelling,))


def placeholder(name: str) -> Expression:
    """The symbol ``{name}``, for data or a hyperparameter."""
    return symbol(f"{{{name}}}")


@lru_cache(maxsize=2**16)
def name_and_index(symbol: Expression) -> tuple[str, tuple[int, ...]]:
    """The parts of a placeholder: ("w", (1, 2)) for ``{w[1, 2]}``, and ("r", ()) for ``{r}``."""
    name, _, index = symbol.args[0][1:-1].partition(".")[0].partition("[")
    return name, tuple(map(int, re.findall(r"[0-9]+", index)))


def outcome(mode: int) -> Expression:
    """The symbol for the last outcome of a measurement of this mode."""
    return symbol(f"q{mode}")


def outcome_mode(symbol: Expression) -> int:
    """The inverse of `outcome`: 3 for ``q3``."""
    return int(symbol.args[0][1:])


def number(value: Any) -> Value:
    """Any numeric type as a float or complex; everything else unchanged."""
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, int | np.integer | np.floating):
        return float(value)
    return complex(value) if isinstance(value, np.complexfloating) else value


def uses(*values: Value) -> int:
    """The `Uses` bits of all the values together."""
    bits = 0
    for value in values:
        if isinstance(value, Expression | Array):
            bits |= value.uses
        elif isinstance(value, complex):
            bits |= Uses.COMPLEX
    return bits


def apply(function: Callable[..., Any], *args: Value) -> Value:
    """``function(*args)``: now if the arguments are numbers, and entry by entry on arrays."""
    if function is element or isinstance(function, Entry):
        return function(*args)
    if any(isinstance(arg, str | bool) for arg in args):
        raise CircuitError("text, True and False cannot take part in arithmetic.")
    arrays = [arg for arg in args if isinstance(arg, Array)]
    if arrays:
        return _entrywise(function, args, arrays)
    args = tuple(map(number, args))
    if not any(isinstance(arg, Expression) for arg in args):
        with np.errstate(all="ignore"):  # The operation that gets a NaN reports it.
            return number(np.asarray(function(*args))[()])
    simpler = _simplified(function, *args) if len(args) <= 2 else None
    return _node(function, args) if simpler is None else simpler


def _entrywise(function: Callable[..., Any], args: tuple[Value, ...], arrays: list[Array]) -> Array:
    if len({array.shape for array in arrays}) > 1:
        raise CircuitError(
            f"arrays of shapes {arrays[0].shape} and {arrays[1].shape} do not match."
        )
    size = len(arrays[0].entries)
    columns = [arg.entries if isinstance(arg, Array) else (arg,) * size for arg in args]
    return Array(arrays[0].shape, tuple(map(partial(apply, function), *columns)))


def _simplified(function: Callable[..., Any], a: Value, b: Value = None) -> Value:
    """Identities that expose structure, or None. A user's 0*{x1} stays: it names a column."""
    if function in (np.multiply, np.add) and not isinstance(a, Expression):
        a, b = b, a
    if function is np.multiply and b in (1, -1):
        return a if b == 1 else -a
    if function in (np.add, np.subtract) and b == 0:
        return a
    if function is np.subtract and a == 0:
        return -b
    if function in (np.divide, np.power) and b == 1:
        return a
    if function is np.negative and a.function is np.negative:
        return a.args[0]
    return None


def element(array: Value, index: Value) -> Value:
    """``array[index]``, counting along the rows as Blackbird does."""
    if uses(array, index) & Uses.VARIABLE:
        return _node(element, (array, index))
    if not isinstance(array, Array):
        raise CircuitError("only an array can be indexed.")
    require_numbers([index])
    size = len(array.entries)
    if not (isinstance(index, float) and index.is_integer() and -size <= index < size):
        raise CircuitError(f"an index into this array must be a whole number below {size}.")
    return array.entries[int(index)]


@dataclass(frozen=True)
class Entry:
    """``{name[i, j]}`` while a file is read. Once its indices are known it is a placeholder."""

    name: str

    def at(self, *index: Value) -> Expression:
        """The entry as an expression, for the reader to fill in."""
        return _node(self, index)

    def __call__(self, *index: Value) -> Expression:
        require_numbers(index)
        if not all(isinstance(k, float) and k.is_integer() and 0 <= k < 1e9 for k in index):
            raise CircuitError(f"an index of {{{self.name}}} must be a whole number from 0.")
        listed = ", ".join(str(int(k)) for k in index)
        if not DATA_NAME.fullmatch(self.name):
            return placeholder(f"{self.name}[{listed}]")
        if len(index) > 1 or self.name not in ("x", "xi", "xj"):
            raise CircuitError("data take one index, the column's, as in {x[k]}.")
        return placeholder(self.name + listed)


class SizeNeededError(CircuitError):
    """Reading cannot go on until the hyperparameters in ``args`` have values."""


def require_numbers(values: Sequence[Value]) -> None:
    """Stop at hyperparameters that stand where the shape of the circuit is decided."""
    if uses(*values) & Uses.SYMBOLS == Uses.PARAMETER:
        raise SizeNeededError(*symbols(values, Uses.PARAMETER))


def derived(function: Callable[[np.ndarray], Any], array: Array, count: int) -> list[Value]:
    """The `count` real numbers that `function` makes of a matrix, which may hold placeholders."""
    vector = apply(MatrixFunction(function, array.shape), *array.entries)
    if isinstance(vector, Expression):
        return [_node(component, (vector, float(index))) for index in range(count)]
    return np.ravel(vector).tolist()


@dataclass(frozen=True)
class MatrixFunction:
    """A function from one matrix to a vector, called for each row of data."""

    function: Callable[[np.ndarray], Any]
    shape: tuple[int, ...]

    def __call__(self, *entries: Any) -> np.ndarray:
        stacked = np.stack(np.broadcast_arrays(*entries), axis=-1)
        results = [np.ravel(self.function(m)) for m in stacked.reshape(-1, *self.shape)]
        return np.reshape(results, (*stacked.shape[:-1], -1))


def component(vectors: np.ndarray, index: float) -> np.ndarray:
    """One entry of what a `MatrixFunction` returns."""
    return np.asarray(vectors)[..., int(index)][()]


_REAL_VALUED = {np.real, np.imag, np.abs, np.angle, component}


def walk(
    values: Iterable[Value], skip: Callable[[Expression], Any] = operator.not_
) -> Iterator[Expression]:
    """Each expression within `values` once, after its arguments, not entering those to `skip`."""
    stack = [(entry, False) for value in values for entry in entries(value)][::-1]
    seen: set[Expression] = set()
    while stack:
        node, entered = stack.pop()
        if entered:
            yield node
        elif isinstance(node, Expression) and node not in seen and not skip(node):
            seen.add(node)
            stack.append((node, True))
            stack.extend([(arg, False) for arg in node.args])


def entries(value: Value) -> tuple[Value, ...]:
    """The entries of an array, or a lone value as a tuple of one."""
    return value.entries if isinstance(value, Array) else (value,)


def symbols(values: Iterable[Value], kind: int) -> list[Expression]:
    """The symbols of one kind within `values`."""
    inside = walk(values, skip=lambda node: not node.uses & kind)
    return [node for node in inside if node.function is None]


class Substitution:
    """Replaces symbols in many values, sharing the work between them.

    Expressions with the `Uses` bits of `also` are worked out afresh, even if nothing in them is
    replaced.
    """

    def __init__(self, replacements: Mapping[Expression, Value], also: int = 0) -> None:
        self._kinds = uses(*replacements) | also
        self._done = {node: number(value) for node, value in replacements.items()}

    def __call__(self, value: Value) -> Value:
        if not uses(value) & self._kinds:
            return value
        done = self._done
        for node in walk([value], skip=lambda node: node in done or not node.uses & self._kinds):
            if node.function is None:
                done[node] = node
            else:
                done[node] = self._apply(node.function, *map(self._known, node.args))
        if isinstance(value, Array):
            return Array(value.shape, tuple(map(self._known, value.entries)))
        return done[value]

    def _apply(self, function: Callable[..., Any], *args: Value) -> Value:
        """One step, on arguments that have been replaced already."""
        return apply(function, *args)

    def _known(self, value: Value) -> Value:
        return self._done.get(value, value) if isinstance(value, Expression) else value


FUNCTIONS: dict[str, Callable[..., Any]] = {
    name: getattr(np, name)
    for name in (
        *("sqrt", "exp", "log", "sin", "cos", "tan", "sinh", "cosh", "tanh"),
        *("arcsin", "arccos", "arctan", "arcsinh", "arccosh", "arctanh"),
    )
} | {"abs": np.abs, "sign": np.sign, "re": np.real, "im": np.imag, "arg": np.angle}
"""Blackbird's functions, then five that only our reader knows."""

sqrt, exp, sin, cos = (partial(apply, f) for f in (np.sqrt, np.exp, np.sin, np.cos))
arccos, arctan, arcsinh = (partial(apply, f) for f in (np.arccos, np.arctan, np.arcsinh))
absolute, sign = (partial(apply, f) for f in (np.abs, np.sign))


def real(value: Value) -> Value:
    """The real part. Symbols are real: a complex hyperparameter is made of two."""
    return apply(np.real, value) if uses(value) & Uses.COMPLEX else value


def imag(value: Value) -> Value:
    return apply(np.imag, value) if uses(value) & Uses.COMPLEX else 0.0
