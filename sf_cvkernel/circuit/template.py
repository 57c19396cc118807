"""A circuit with its hyperparameters set, read as a kernel: a feature map or a pair circuit.

A circuit is lowered with its hyperparameters as symbols, so new values cost no new lowering, and
whatever the backends derive from the network is kept too. Only values that change the structure
are folded in as numbers: whole numbers, fixed matrices, and any value that is exactly 0 or 1. Equal
values share a symbol, so that equal losses are seen to be equal. Then the gates that do nothing at
the current values are dropped, so that a lossless circuit is pure.

For gradients no gate may vanish. There the trained parameters all stay symbols, and the others
become numbers.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from ..errors import CircuitError, DataError
from .batch import Batch, Columns, Parameters, Slopes
from .circuit import Circuit
from .domains import check_all
from .expressions import Expression, Substitution, Uses, Value, placeholder
from .kernel_form import CLICK, KernelForm, kernel_form, without_gates
from .network import Network
from .operations import revision
from .parameters import Layout, Values, checked_value, layout_of, replacements
from .structure import Halves, halves, is_symmetric

__all__ = ["CLICK", "Template", "as_template"]

_Folding = tuple[tuple[Expression, Value], ...]


@dataclass(frozen=True, eq=False)
class Template(KernelForm):
    """A circuit with its hyperparameters set. Make one with `as_template`.

    Attributes
    ----------
    circuit
        The circuit, at the size that the hyperparameters give it.
    values, parameters
        The hyperparameters by name, and by symbol.
    differentiable
        The hyperparameters that it gives slopes by, if it was made for gradients.
    """

    circuit: Circuit
    values: Values
    parameters: Parameters
    differentiable: frozenset[str] | None

    @property
    def network(self) -> Network:
        return self.lowered.network

    @property
    def folded(self) -> Template:
        """The circuit's template with every hyperparameter a plain number."""
        return as_template(self.circuit, self.values, differentiable=())

    @cached_property
    def halves(self) -> Halves | None:
        """A pair circuit cut into a state and an effect, if it can be."""
        needs_both_rows = any(
            requirement.value.uses & Uses.DATA == Uses.DATA
            for requirement in self.lowered.requirements
        )
        if needs_both_rows or not self.is_pair:
            return None
        return halves(self.network, self.pattern, self.constants(), self._coincidences)

    @cached_property
    def is_symmetric(self) -> bool:
        """Whether a pair circuit is sure to give the same in both orders."""
        return is_symmetric(self.network, self._coincidences)

    @property
    def is_overlap(self) -> bool:
        """Whether the exact kernel is an inner product of states, so positive semidefinite."""
        if not self.is_pair:
            return True
        return self.halves is not None and self.halves.state == self.halves.effect

    @property
    def _coincidences(self) -> Parameters | None:
        """Values that may happen to make two gates equal. A gradient cannot rely on that."""
        if self.differentiable is None and self.network.parameters:
            return self.parameters
        return None

    def placeholders(self, stem: str) -> list[Expression]:
        """The placeholders that one row fills, for the stem "x", "xi" or "xj"."""
        return list(_placeholders(stem, self.columns))

    def check_width(self, width: int) -> None:
        """Refuse data with the wrong number of columns."""
        if self.columns is not None and self.columns != width:
            stem = "xi" if self.is_pair else "x"
            raise DataError(
                f"{self.circuit.source} takes {self.columns} column(s), up to "
                f"{{{stem}{self.columns - 1}}}, but the data have {width}."
            )

    def batch(self, rows: np.ndarray, stem: str = "x", label: str = "") -> Batch:
        """The settings for these rows: one a row, or for column circuits, column after column."""
        count, names = len(rows), self.placeholders(stem)
        if self.columns is None:
            return self.batch_of(
                {names[0]: rows.T.ravel()},
                rows.size,
                lambda index: f"row {index % count}, column {index // count}{label}",
            )
        data = dict(zip(names, np.ascontiguousarray(rows.T), strict=True))
        return self.batch_of(data, count, lambda index: f"row {index}{label}")

    def batch_of(
        self, data: Columns, size: int, describe: Callable[[int], str] = "row {}".format
    ) -> Batch:
        """A batch of any data, with this template's hyperparameters."""
        return Batch(data, size, describe, self.parameters)

    def constants(self) -> Batch:
        """The one setting of a network that no data enter."""
        return self.batch_of({}, 1)

    def row_slopes(self, by_symbol: Slopes, shape: tuple[int, ...], stem: str = "x") -> np.ndarray:
        """The slopes by the rows, of this shape, that `batch` made its settings from."""
        names = self.placeholders(stem)
        slopes = np.zeros(shape[::-1])
        for name, settings in zip(names, slopes.reshape(len(names), -1), strict=True):
            settings += by_symbol.get(name, 0.0)
        return slopes.T

    def parameter_slopes(self, by_symbol: Slopes) -> Values:
        """The slope by each differentiable hyperparameter, shaped like its value."""
        slopes = {}
        for name in self.values.keys() & (self.differentiable or ()):
            layout = layout_of(name, self.values[name])
            slopes[name] = layout.value([by_symbol.get(symbol, 0.0) for symbol in layout.symbols])
        return slopes


@lru_cache(maxsize=64)
def _placeholders(stem: str, columns: int | None) -> tuple[Expression, ...]:
    if columns is None:
        return (placeholder(stem),)
    return tuple(placeholder(f"{stem}{column}") for column in range(columns))


def as_template(
    circuit: Circuit, params: Mapping[str, Any], differentiable: Collection[str] | None = None
) -> Template:
    """Set the hyperparameters, and work out what kind of kernel the circuit is.

    Parameters
    ----------
    circuit, params
        The circuit, and the values that replace its defaults.
    differentiable
        For gradients, the names of the hyperparameters whose slopes are wanted.
    """
    exact_values = []
    for name, given in params.items():
        value = checked_value(given, name, circuit.source)
        if type(value) is not float:
            value = (np.shape(value), np.iscomplexobj(value), np.asarray(value).tobytes())
        exact_values.append((name, value))
    names = None if differentiable is None else frozenset(differentiable)
    return _template(_Request(circuit, tuple(exact_values), names, revision(), params))


@dataclass(frozen=True)
class _Request:
    """The arguments of `as_template`, in a form that a cache can compare."""

    circuit: Circuit
    exact_values: tuple[tuple[str, Any], ...]
    differentiable: frozenset[str] | None
    revision: int
    params: Mapping[str, Any] = field(compare=False)


@lru_cache(maxsize=64)
def _template(request: _Request) -> Template:
    settled = request.circuit.settle(request.params)
    circuit = request.circuit.sized(request.params)
    values = {name: settled[name] for name in circuit.parameters}
    layouts = tuple(layout_of(name, value) for name, value in values.items())

    numbers: dict[Expression, float] = {}
    for layout in layouts:
        numbers.update(zip(layout.symbols, layout.flat(values[layout.name]), strict=True))
    form = _form(circuit, layouts, _folding(circuit, layouts, numbers, request.differentiable))

    constants = Batch({}, 1, parameters=Parameters(numbers))
    check_all(form.lowered.parameter_requirements, constants)
    if request.differentiable is None:
        try:
            form = without_gates(form, form.lowered.network.idle_gates(constants))
        except CircuitError:  # A matrix has no decomposition. Lowering the numbers names its line.
            form = _form(circuit, layouts, tuple(numbers.items()))
    return Template(
        **vars(form),
        circuit=circuit,
        values=values,
        parameters=constants.parameters,
        differentiable=request.differentiable,
    )


def _folding(
    circuit: Circuit,
    layouts: tuple[Layout, ...],
    numbers: dict[Expression, float],
    differentiable: frozenset[str] | None,
) -> _Folding:
    """The symbols that lowering replaces: by their numbers, or by an earlier one of equal value."""
    folding: list[tuple[Expression, Value]] = []
    stand_ins: dict[float, Value] = {0.0: 0.0, 1.0: 1.0}
    for layout in layouts:
        is_untrained = differentiable is not None and layout.name not in differentiable
        if is_untrained or layout.name in circuit.fixed_parameters:
            folding += [(symbol, numbers[symbol]) for symbol in layout.symbols]
        elif differentiable is None:
            for symbol in layout.symbols:
                stand_in = stand_ins.setdefault(numbers[symbol], symbol)
                if stand_in is not symbol:
                    folding.append((symbol, stand_in))
    return tuple(folding)


@lru_cache(maxsize=64)
def _form(circuit: Circuit, layouts: tuple[Layout, ...], folding: _Folding) -> KernelForm:
    """The circuit lowered. This is the costly step that new values are spared."""
    stand_ins = dict(folding)
    values: dict[str, Value] = {}
    for layout in layouts:
        values[layout.name] = layout.expression([stand_ins.get(s, s) for s in layout.symbols])
    return kernel_form(circuit, Substitution(replacements(circuit.symbols, values, circuit.source)))
