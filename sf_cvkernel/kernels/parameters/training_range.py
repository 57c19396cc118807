"""Which of a circuit's parameters are trained, and between which bounds.

Which ones are follows from the circuit's structure alone, so `theta` keeps its meaning wherever
the values come from, and however an optimiser moves them.
"""

import math
from collections.abc import Mapping
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np

from ...backends import find_backend
from ...circuit import Circuit
from ...circuit.domains import KET, Matrix
from ...circuit.expressions import Array, Expression, name_and_index
from ...circuit.parameters import Values, layout_of
from ...circuit.template import Template, as_template
from ...errors import SettingsError, suggest
from .default_bounds import SCALE, DefaultBounds, bounds_round, physical_ranges, unbounded_symbols
from .indefinite import spoiling_parameters
from .narrowing import is_settled_by_corners
from .trainable import Trainable

COLUMN_SCALES = "column_scales"

Bounds = tuple[Any, Any]
"""The lower and the upper bound, each a number or an array of shape (n,)."""

_ANYTHING = (-math.inf, math.inf)


def trainables(
    circuit: Circuit,
    values: Mapping[str, Any],
    scales: np.ndarray | None,
    chosen: Any,
    backend: Any = None,
) -> list[Trainable]:
    """The hyperparameters in `chosen`: None for all, a list of names, or names with bounds."""
    if COLUMN_SCALES in circuit.parameters:
        raise SettingsError(
            f"{circuit.source}: {COLUMN_SCALES!r} is a setting of the kernel, so a parameter of "
            "that name cannot be trained. Rename it."
        )
    ranges = _Ranges(circuit.sized(values), circuit.settle(values), scales, backend)
    if chosen is None:
        asked = dict.fromkeys(ranges.trained_by_default())
    else:
        asked = _asked(chosen, ranges.values)

    found = []
    for name, bounds in asked.items():
        if name not in ranges.free:
            raise SettingsError(
                f"{name!r} cannot be trained: it cannot vary freely, being a whole number or the "
                "entries of a matrix that must stay unitary, symplectic or a state."
            )
        find_bounds = partial(ranges.default, name)
        if bounds is not None:
            find_bounds = partial(ranges.given, name, bounds)
        found.append(Trainable(name, ranges.values[name], find_bounds))
    return found


def _asked(chosen: Any, available: Mapping[str, Any]) -> dict[str, Any]:
    """The chosen names, each with its bounds or None."""
    if isinstance(chosen, str) or not np.iterable(chosen):
        chosen = [chosen]
    for name in chosen:
        if not isinstance(name, str):
            raise SettingsError(
                f"trainable must be a list of names, or map names to bounds, but has {name!r}."
            )
        if name not in available:
            hint = "Give it a value first." if name == COLUMN_SCALES else suggest(name, available)
            raise SettingsError(f"There is no parameter {name!r} to train. {hint}")
    if isinstance(chosen, Mapping):
        return dict(chosen)
    if isinstance(chosen, set | frozenset):  # Its order differs between processes.
        chosen = sorted(chosen)
    return dict.fromkeys(chosen)


class _Ranges:
    """The bounds of a kernel's hyperparameters, worked out when they are first wanted."""

    def __init__(
        self, circuit: Circuit, values: Values, scales: np.ndarray | None, backend: Any
    ) -> None:
        self.circuit = circuit
        self.values = values
        self.backend = backend
        self.free = dict.fromkeys(
            name for name in circuit.parameters if name not in circuit.fixed_parameters
        )
        self._own_values = {name: values[name] for name in circuit.parameters}
        self._scales = scales
        if scales is not None:
            self.values[COLUMN_SCALES] = scales
            self.free[COLUMN_SCALES] = None

    def trained_by_default(self) -> list[str]:
        left_out = set(_in_constrained_matrices(self.circuit))
        if self.circuit.is_pair:
            left_out |= spoiling_parameters(self._template)
        return [name for name in self.free if name not in left_out]

    def given(self, name: str, bounds: Any) -> Bounds:
        """The user's bounds, cut to the physical range of each entry."""
        layout = layout_of(name, self.values[name])
        physical = physical_ranges(self._template.lowered)
        low, high = np.transpose([physical.get(symbol, _ANYTHING) for symbol in layout.symbols])
        return checked_bounds(name, bounds, (low, high), layout.shape)

    def default(self, name: str) -> Bounds:
        found = self._default_bounds
        if name == COLUMN_SCALES:
            low, high = found.box[SCALE]
            least = self.values[name].min()
            if least < low:
                low = -high if least < 0 else 0.0
            return low, high
        symbols = layout_of(name, self.values[name]).symbols
        demands = [found.unproved[symbol] for symbol in symbols if symbol in found.unproved]
        if name in _in_constrained_matrices(self.circuit):
            demands.append(_in_constrained_matrices(self.circuit)[name])
        if demands:
            raise SettingsError(
                f"No bounds for {name!r} follow from the circuit, where {demands[0]}. "
                f"Give them, as in trainable={{{name!r}: (low, high)}}."
            )
        low, high = np.transpose([found.box[symbol] for symbol in symbols])
        return low, high

    @cached_property
    def _template(self) -> Template:
        return as_template(self.circuit, self._own_values, differentiable=self.circuit.parameters)

    @cached_property
    def _default_bounds(self) -> DefaultBounds:
        """Drawn round the circuit's defaults, so that they stay put while an optimiser moves.

        Only if the values lie outside those bounds are they drawn round the values.
        """
        own: dict[Expression, float] = {}
        usual: dict[Expression, float] = {}
        defaults = self.circuit.defaults
        for name in filter(self.free.__contains__, self._own_values):
            layout = layout_of(name, self.values[name])
            own.update(zip(layout.symbols, layout.flat(self.values[name]), strict=True))
            if name in defaults and np.shape(defaults[name]) in ((), layout.shape):
                default = np.broadcast_to(defaults[name], layout.shape)
                usual.update(zip(layout.symbols, layout.flat(default), strict=True))
        if self._scales is not None:
            own[SCALE], usual[SCALE] = float(np.abs(self._scales).max()), 1.0

        backend = find_backend(
            self.backend or ("fock" if self.circuit.target == "fock" else "auto")
        )
        found = bounds_round(self._template.lowered, tuple((own | usual).items()), backend)
        is_inside = all(low <= own[symbol] <= high for symbol, (low, high) in found.box.items())
        if is_inside and not found.unproved:
            return found
        return bounds_round(self._template.lowered, tuple(own.items()), backend)


@lru_cache(maxsize=64)
def _in_constrained_matrices(circuit: Circuit) -> dict[str, str]:
    """The parameters that could, say, give a passive channel gain, each with its line's demand.

    Nothing here can tell how far they may move. A unitary or the like that is written as a formula
    is taken to keep its property, as is any matrix whose parameters are angles.
    """
    found = {}
    for line in circuit.instructions:
        for parameter, value in line.arguments:
            domain = parameter.domain
            if not isinstance(domain, Matrix) or domain is KET or domain.is_rigid:
                continue
            if not (isinstance(value, Array) and is_settled_by_corners(value.entries)):
                for symbol in unbounded_symbols([value]):
                    found[name_and_index(symbol)[0]] = f"{line.origin} needs {domain.noun}"
    return found


def checked_bounds(name: str, given: Any, physical: Bounds, shape: tuple[int, ...] = ()) -> Bounds:
    """The part of the bounds within the physical range. Each may be an array of this shape."""
    try:
        low, high = (
            np.broadcast_to(end, shape).astype(float, casting="same_kind") for end in given
        )
    except (TypeError, ValueError):
        low = high = np.full(shape, math.nan)
    count = np.size(physical[0])  # A complex value has the same bounds for both its parts.
    low = np.maximum(np.resize(low, count), physical[0])
    high = np.minimum(np.resize(high, count), physical[1])
    if not (low < high).all():
        raise SettingsError(
            f"The bounds of {name!r} must be (low, high) with low < high, within its physical "
            f"range ({np.min(physical[0]):g}, {np.max(physical[1]):g}), but are {given!r}."
        )
    return low, high
