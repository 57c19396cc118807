"""The immutable circuit."""

from __future__ import annotations

import html
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import CircuitError, SettingsError, suggest
from .blackbird.writer import write_blackbird
from .diagram import draw
from .domains import Matrix, Several
from .expressions import (
    DATA_NAME,
    Array,
    Expression,
    Substitution,
    Uses,
    Value,
    entries,
    name_and_index,
    outcome_mode,
    symbols,
    uses,
)
from .instruction import Instruction
from .operations import revision
from .parameters import (
    Values,
    checked_value,
    filled_out,
    replacements,
    to_value,
    with_stock_entries,
)
from .stock.programs import write_program

if TYPE_CHECKING:
    from .blackbird.reader import Script


@dataclass(frozen=True, repr=False)
class Circuit:
    """A photonic circuit, perhaps with placeholders. Make one with `load_circuit`.

    Examples
    --------
    >>> from sf_cvkernel import load_circuit
    >>> print(load_circuit("squeezing_phase").bind(r=0.5, x=1.2).to_blackbird())
    name squeezing_phase
    version 1.0
    <BLANKLINE>
    Sgate(0.5, 1.2) | 0
    <BLANKLINE>
    >>> print(load_circuit("single_photon"))
    single_photon (eta=1, scale=1)
    0: ─Fock(1)──LossChannel({eta})──Dgate({scale}*{x})─
    """

    name: str
    instructions: tuple[Instruction, ...]
    default_values: tuple[tuple[str, Value], ...] = ()
    target: str | None = None
    target_options: tuple[tuple[str, Value], ...] = ()
    source: str = "<circuit>"
    """Where the circuit came from, for messages."""
    script: Script | None = None
    """If its size is a parameter, its text. The instructions are then those of the default size."""

    def __post_init__(self) -> None:
        measured: set[int] = set()
        for instruction in self.instructions:
            for outcome in symbols(instruction.args, Uses.OUTCOME):
                if outcome_mode(outcome) not in measured:
                    raise CircuitError(
                        f"{instruction.origin} uses {outcome.args[0]} before that mode is measured."
                    )
            if instruction.operation.measures:
                measured.update(instruction.modes)

    @cached_property
    def modes(self) -> tuple[int, ...]:
        """The modes that some instruction acts on, in ascending order."""
        return tuple(sorted({mode for line in self.instructions for mode in line.modes}))

    @cached_property
    def symbols(self) -> tuple[Expression, ...]:
        """The placeholders as they are written, each entry of an array by itself."""
        values = [value for line in self.instructions for value in line.args]
        return tuple(symbols(values, Uses.PARAMETER | Uses.DATA))

    @cached_property
    def placeholders(self) -> tuple[str, ...]:
        """The names of all placeholders, in order of appearance."""
        names = [name_and_index(symbol)[0] for symbol in self.symbols]
        if self.script is not None:
            names = self.script.parameters + names
        return tuple(dict.fromkeys(names))

    @cached_property
    def parameters(self) -> tuple[str, ...]:
        """The names of the hyperparameters: the placeholders that are not data."""
        return tuple(name for name in self.placeholders if not DATA_NAME.fullmatch(name))

    @cached_property
    def is_pair(self) -> bool:
        """Whether it has placeholders for two rows."""
        return bool(uses(*self.symbols) & Uses.OTHER_ROW)

    @cached_property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """For each hyperparameter, the least shape that holds its indices; () if it has none."""
        shapes: dict[str, tuple[int, ...]] = dict.fromkeys(self.parameters, ())
        for name, index in map(name_and_index, self.symbols):
            if index and len(index) >= len(shapes[name]):
                known = shapes[name] + (0,) * len(index)
                shapes[name] = tuple(
                    max(k + 1, size) for k, size in zip(index, known, strict=False)
                )
        return shapes

    @cached_property
    def fixed_parameters(self) -> frozenset[str]:
        """Those that cannot vary freely: whole numbers, and entries of, say, a unitary matrix."""
        fixed: list[Expression] = []
        for line in self.instructions:
            for parameter, value in line.arguments:
                if parameter.domain.is_whole:
                    fixed += symbols([value], Uses.PARAMETER)
                elif isinstance(parameter.domain, Matrix) and parameter.domain.is_rigid:
                    fixed += set(entries(value)).intersection(self.symbols)
        return frozenset(name_and_index(symbol)[0] for symbol in fixed) & self.shapes.keys()

    @property
    def defaults(self) -> Values:
        """The hyperparameters' defaults, from the file's ``type kernel (...)`` line."""
        defaults = dict(self.default_values)
        for name, value in self.default_values:
            if isinstance(value, Array):
                defaults[name] = value.numbers()
        return defaults

    def with_defaults(self, values: Mapping[str, Any]) -> Circuit:
        """A copy with these defaults in place of its own."""
        checked = self._checked(values, self.parameters, self)
        defaults = tuple((name, to_value(value)) for name, value in checked.items())
        return replace(self, default_values=defaults)

    def sized(self, values: Mapping[str, Any]) -> Circuit:
        """The circuit of the size that these values give, with each operation as now defined."""
        if self.script is not None:
            return self.script.read({**self.defaults, **values})
        if revision() and any(
            line.operation.latest is not line.operation for line in self.instructions
        ):
            return replace(
                self, instructions=tuple(line.up_to_date() for line in self.instructions)
            )
        return self

    def settle(self, values: Mapping[str, Any]) -> Values:
        """Every hyperparameter's checked value, or else its default.

        A number given for an indexed parameter stands for each entry, and becomes an array.
        """
        sized = self.sized(values)
        settled = self._checked({**self.defaults, **values}, self.parameters, sized)
        missing = [name for name in sized.parameters if name not in settled]
        if missing:
            raise SettingsError(
                f"{self.source}: no value for the parameter {', '.join(map(repr, missing))}. "
                f"Pass one, or give a default with the line 'type kernel ({missing[0]}=...)'."
            )
        for name, shape in sized.shapes.items():
            if shape and name in sized._single_numbers:
                raise CircuitError(f"{self.source} uses {{{name}}} both with and without an index.")
            settled[name] = filled_out(settled[name], shape)
        return settled

    def bind(self, /, **values: Any) -> Circuit:
        """A copy with these placeholders filled in. Those not named keep their defaults.

        A value is a number or an array, and ``x=row`` fills x0, x1, ... Binding also
        fixes the circuit's size.
        """
        sized = self.sized(values)
        for stem in values.keys() & {"x", "xi", "xj"} - set(sized.placeholders):
            if np.ndim(checked_value(values[stem], stem, self.source)) == 1:
                row = {f"{stem}{column}": value for column, value in enumerate(values.pop(stem))}
                if row.keys() & values.keys():
                    raise SettingsError(f"{self.source}: give {stem} or its columns, not both.")
                values |= row
        checked = self._checked(values, self.placeholders + sized.placeholders, sized)
        numbers = {name: to_value(value) for name, value in checked.items()}
        fill = Substitution(replacements(sized.symbols, numbers, self.source))
        instructions = []
        for line in sized.instructions:
            if line.map(fill) != line:
                line = line.filled(fill).checked()
            instructions.append(line)
        defaults = tuple(item for item in sized.default_values if item[0] not in checked)
        return replace(sized, instructions=tuple(instructions), default_values=defaults)

    def to_blackbird(self) -> str:
        """Blackbird text.

        With its data bound, the circuit is written in plain numbers for the stock tools.
        Otherwise it is written as a template that `load_circuit` reads back. A stock engine
        runs the text of a ``Ket`` or ``DensityMatrix`` only at that array's own cutoff.
        """
        if not self._unbound():
            return write_blackbird(self._plain(), for_stock=True)
        if self.script is None:
            return write_blackbird(self.sized({}))
        is_ours = all(line.operation.is_built_in for line in self.instructions)
        if self.script.files or not is_ours:
            raise CircuitError(
                f"{self.source} has a size parameter, and also an include or an operation of your "
                "own, so it cannot be written as one text. Fix its size with bind(...) first."
            )
        return self.script.text

    def to_program(self) -> Any:
        """An ``sf.Program`` in the units of ``sf.hbar`` for stock engines. Bind the data first."""
        return write_program(self._plain())

    def _unbound(self) -> list[str]:
        """The placeholders that have no default."""
        defaults = dict(self.default_values)
        return [name for name in self.placeholders if name not in defaults]

    def _plain(self) -> Circuit:
        missing = self._unbound()
        if missing:
            raise SettingsError(
                f"{self.source}: no value for {', '.join(map(repr, missing))}. "
                f"Call bind({missing[0]}=...) first."
            )
        return self.bind(**self.defaults)

    def _checked(self, values: Mapping[str, Any], known: Iterable[str], sized: Circuit) -> Values:
        """The values as numbers and arrays. Each name must be one of those `known`."""
        allowed = set(known)
        if not allowed.issuperset(values):
            values = with_stock_entries(values, sized.shapes)
        checked = {}
        for name, value in values.items():
            if name not in allowed:
                hint = suggest(str(name), allowed)
                raise SettingsError(f"{self.source} has no parameter {name!r}. {hint}")
            checked[name] = checked_value(value, name, self.source)
            if isinstance(checked[name], np.ndarray) and name in sized._single_numbers:
                raise SettingsError(
                    f"{self.source}: the parameter {name!r} must be a finite number, but has the "
                    f"shape {checked[name].shape}. To use its entries, write {{{name}[k]}}."
                )
        return checked

    @cached_property
    def _single_numbers(self) -> set[str]:
        """The placeholders that stand, without an index, where one number is wanted."""
        scalars: list[Value] = []
        for line in self.instructions:
            for parameter, value in line.arguments:
                if isinstance(value, Array):
                    scalars += value.entries
                elif not isinstance(parameter.domain, Matrix | Several):
                    scalars.append(value)
        found = map(name_and_index, symbols(scalars, Uses.PARAMETER | Uses.DATA))
        return {name for name, index in found if not index}

    @cached_property
    def _hash(self) -> int:
        return hash((self.name, self.instructions))

    def __hash__(self) -> int:
        return self._hash

    def __getstate__(self) -> dict[str, Any]:
        state = {field.name: getattr(self, field.name) for field in fields(self)}
        if self.script is None:
            state["instructions"] = self.sized({}).instructions
        return state

    def __deepcopy__(self, memo: dict[int, Any]) -> Circuit:
        return self

    def __repr__(self) -> str:
        return (
            f"<Circuit {self.name}: {len(self.instructions)} operations on {len(self.modes)} modes>"
        )

    def __str__(self) -> str:
        """A diagram with a line for each mode."""
        return draw(self)

    def _repr_html_(self) -> str:
        """The diagram, as a notebook shows it."""
        return f'<pre style="line-height: 1.2; white-space: pre">{html.escape(str(self))}</pre>'
