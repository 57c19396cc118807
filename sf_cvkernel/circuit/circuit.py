"""The immutable circuit."""

from __future__ import annotations

import cmath
import html
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Complex
from typing import Any

from ..errors import CircuitError, SettingsError, suggest
from .blackbird.writer import write_blackbird
from .diagram import draw
from .expressions import DATA_NAME, Substitution, Uses, Value, number, placeholder, symbols
from .instruction import Instruction
from .stock.programs import write_program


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

    def __post_init__(self) -> None:
        measured: set[int] = set()
        for instruction in self.instructions:
            for outcome in symbols(instruction.args, Uses.OUTCOME):
                (spelling,) = outcome.args
                if int(spelling[1:]) not in measured:
                    raise CircuitError(
                        f"{instruction.origin} uses {spelling} before that mode is measured."
                    )
            if instruction.operation.measures:
                measured.update(instruction.modes)

    @cached_property
    def modes(self) -> tuple[int, ...]:
        """The modes that some instruction acts on, in ascending order."""
        return tuple(sorted({mode for line in self.instructions for mode in line.modes}))

    @cached_property
    def placeholders(self) -> tuple[str, ...]:
        """The names of all placeholders, in order of appearance."""
        values = [value for line in self.instructions for value in line.args]
        return tuple(node.args[0][1:-1] for node in symbols(values, Uses.PARAMETER | Uses.DATA))

    @cached_property
    def parameters(self) -> tuple[str, ...]:
        """The names of the hyperparameters: the placeholders that are not data."""
        return tuple(name for name in self.placeholders if not DATA_NAME.fullmatch(name))

    @property
    def defaults(self) -> dict[str, Value]:
        """The hyperparameters' defaults, from the file's ``type kernel (...)`` line."""
        return dict(self.default_values)

    def bind(self, /, **values: complex) -> Circuit:
        """A copy with these placeholders filled in. Those not named keep their defaults."""
        fill = self._substitution(values, self.placeholders)
        return replace(
            self,
            instructions=tuple(line.map(fill).checked() for line in self.instructions),
            default_values=tuple(item for item in self.default_values if item[0] not in values),
        )

    def settle(self, values: Mapping[str, Any]) -> Substitution:
        """The substitution that gives every hyperparameter its value, or else its default."""
        settled = {**self.defaults, **values}
        fill = self._substitution(settled, self.parameters)
        if missing := [name for name in self.parameters if name not in settled]:
            raise SettingsError(
                f"{self.source}: no value for the parameter {', '.join(map(repr, missing))}. "
                f"Pass one, or give a default with the line 'type kernel ({missing[0]}=...)'."
            )
        return fill

    def to_blackbird(self) -> str:
        """Blackbird text.

        With its data bound, the circuit is written in plain numbers for the stock tools.
        Otherwise it is written as a template that `load_circuit` reads back. A stock engine
        runs the text of a ``Ket`` or ``DensityMatrix`` only at that array's own cutoff.
        """
        if set(self.placeholders) - self.defaults.keys():
            return write_blackbird(self)
        return write_blackbird(self._plain(), for_stock=True)

    def to_program(self) -> Any:
        """An ``sf.Program`` that a stock ``sf.Engine`` runs. Bind the data first."""
        return write_program(self._plain())

    def _plain(self) -> Circuit:
        if missing := [name for name in self.placeholders if name not in self.defaults]:
            raise SettingsError(
                f"{self.source}: no value for {', '.join(map(repr, missing))}. "
                f"Call bind({missing[0]}=...) first."
            )
        return self.bind(**self.defaults)

    def _substitution(self, values: Mapping[str, Any], known: tuple[str, ...]) -> Substitution:
        allowed = set(known)
        for name, value in values.items():
            if name not in allowed:
                hint = suggest(str(name), known)
                raise SettingsError(f"{self.source} has no parameter {name!r}. {hint}")
            if not _is_finite(value):
                raise SettingsError(
                    f"{self.source}: the parameter {name!r} must be a finite number, "
                    f"but is {value!r}."
                )
        return Substitution(
            {placeholder(name): number(value) * 1.0 for name, value in values.items()}
        )

    @cached_property
    def _hash(self) -> int:
        return hash((self.name, self.instructions))

    def __hash__(self) -> int:
        return self._hash

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "_hash"}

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


def _is_finite(value: Any) -> bool:
    try:
        return isinstance(value, Complex) and cmath.isfinite(complex(value))
    except OverflowError:  # A whole number past the range of floats.
        return False
