"""Hyperparameters: the values that users give, and the real symbols that stand for them.

A value is a real or complex number, or an array of them. Each real number in it has one symbol:
``{r}``, ``{w[3]}``, or ``{a.re}`` and ``{a.im}``. An array's entries are counted along its rows,
and the imaginary parts follow all the real ones, as they do in a kernel's `theta`.
"""

import cmath
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from numbers import Complex, Real
from typing import Any, TypeAlias

import numpy as np

from .. import limits
from ..errors import LimitError, SettingsError
from .expressions import Array, Expression, Value, name_and_index, placeholder

Values: TypeAlias = dict[str, Any]
"""Checked values by name: floats, complex numbers and read-only arrays of either."""

STOCK_ENTRY = re.compile(r"(\w+)_([0-9]{1,9})_([0-9]{1,9})")


@dataclass(frozen=True)
class Layout:
    """The shape and kind of one hyperparameter's value. Make one with `layout_of`."""

    name: str
    shape: tuple[int, ...]
    is_complex: bool

    @cached_property
    def symbols(self) -> tuple[Expression, ...]:
        """One for each real number in the value."""
        stems = [self.name]
        if self.shape:
            stems = [f"{self.name}[{k}]" for k in range(math.prod(self.shape))]
        if self.is_complex:
            stems = [f"{stem}.{part}" for part in ("re", "im") for stem in stems]
        return tuple(map(placeholder, stems))

    def flat(self, value: Any) -> list[float]:
        """The real numbers in a value, in the order of `symbols`."""
        if type(value) is float and not self.is_complex:
            return [value]
        numbers = np.ravel(value)
        if self.is_complex:
            return [*numbers.real.tolist(), *numbers.imag.tolist()]
        return numbers.real.tolist()

    def value(self, flat: Sequence[float] | np.ndarray) -> Any:
        """The inverse of `flat`."""
        numbers = np.array(flat, dtype=float)
        if self.is_complex:
            numbers = numbers.reshape(2, -1).T.copy().view(complex)
        if self.shape:
            return numbers.reshape(self.shape)
        return numbers.item()

    def expression(self, parts: Sequence[Value]) -> Value:
        """The value made of these parts, a number or a symbol for each of `symbols`."""
        if self.is_complex:
            half = len(parts) // 2
            parts = [a + 1j * b for a, b in zip(parts[:half], parts[half:], strict=True)]
        if self.shape:
            return Array(self.shape, tuple(parts))
        return parts[0]


_shared_layout = lru_cache(maxsize=4096)(Layout)


def layout_of(name: str, value: Any) -> Layout:
    """The layout of a checked value."""
    if type(value) is float:
        return _shared_layout(name, (), False)
    return _shared_layout(name, np.shape(value), bool(np.iscomplexobj(value)))


def checked_value(value: Any, name: str, source: str) -> Any:
    """A user's value as a float, a complex number or a read-only array of either."""
    if type(value) is float and math.isfinite(value):
        return value
    try:
        if isinstance(value, Complex) and cmath.isfinite(complex(value)):
            return complex(value).real if isinstance(value, Real) else complex(value)
        given = np.asarray(value)
    except (OverflowError, TypeError, ValueError):  # A huge whole number, or ragged rows.
        given = np.array(None)
    if given.size > limits.EXPRESSION_STEPS:
        raise LimitError(
            f"{source}: the parameter {name!r} has {given.size:,} entries; the limit is "
            f"{limits.EXPRESSION_STEPS:,}."
        )
    is_numeric = given.dtype.kind in "biufc" and given.size and not np.ma.is_masked(value)
    if not (is_numeric and np.isfinite(given).all()):
        raise SettingsError(
            f"{source}: the parameter {name!r} must be a finite number, or an array of them, "
            f"but is {value!r:.200}."
        )
    array = given.astype(complex if given.dtype.kind == "c" else float)
    array.flags.writeable = False
    return array if array.ndim else array.item()


def to_value(checked: Any) -> Value:
    """A checked value as expressions hold it."""
    if isinstance(checked, np.ndarray):
        return Array(checked.shape, tuple(checked.ravel().tolist()))
    return checked


def filled_out(value: Any, shape: tuple[int, ...]) -> Any:
    """A number stands for every entry of an array of this shape. An array stays as it is."""
    if not shape or np.ndim(value):
        return value
    if math.prod(shape) > limits.EXPRESSION_STEPS:
        raise LimitError(
            f"an array of shape {shape} is past the limit of {limits.EXPRESSION_STEPS:,} entries."
        )
    return np.broadcast_to(value, shape)


def with_stock_entries(
    values: Mapping[str, Any], shapes: Mapping[str, tuple[int, ...]]
) -> dict[str, Any]:
    """The values, with each ``U_0_1``, stock Blackbird's name for an entry, put into U."""
    merged = dict(values)
    for name in values:
        match = STOCK_ENTRY.fullmatch(str(name))
        if not match or name in shapes or len(shapes.get(match[1], ())) != 2:
            continue
        stem, index = match[1], (int(match[2]), int(match[3]))
        matrix = np.array(
            filled_out(merged.get(stem, math.nan), shapes[stem]), dtype=object, ndmin=2
        )
        if index[0] < matrix.shape[0] and index[1] < matrix.shape[1]:
            matrix[index] = merged.pop(name)
            merged[stem] = matrix.tolist()
    return merged


def replacements(
    written: Iterable[Expression], values: Mapping[str, Value], source: str
) -> dict[Expression, Value]:
    """What each written placeholder stands for: a value, or with an index, one of its entries."""
    found = {}
    for symbol in written:
        name, index = name_and_index(symbol)
        if name not in values:
            continue
        found[symbol] = values[name]
        if index and isinstance(values[name], Array):
            found[symbol] = values[name].entries[_position(symbol, values[name].shape, source)]
    return found


def _position(symbol: Expression, shape: tuple[int, ...], source: str) -> int:
    """Where an indexed placeholder lies in its array. One index counts along the rows."""
    name, index = name_and_index(symbol)
    axes = shape
    if len(index) == 1:
        axes = (math.prod(shape),)
    elif len(shape) == 1:  # Stock Blackbird writes a list as a matrix of one row.
        axes = (1, *shape)
    if len(index) != len(axes) or any(k >= size for k, size in zip(index, axes, strict=True)):
        raise SettingsError(
            f"{source} uses {symbol.args[0]}, but the parameter {name!r} has the shape {shape}."
        )
    return int(np.ravel_multi_index(index, axes))
