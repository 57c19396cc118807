"""One checked line of a circuit."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from .. import limits
from ..errors import CircuitError, LimitError, suggest
from .batch import Batch
from .domains import DEFECT, KET, Matrix, Requirement
from .expressions import (
    Array,
    Expression,
    Substitution,
    Uses,
    Value,
    apply,
    imag,
    number,
    real,
    sqrt,
    uses,
)
from .operations import OPERATIONS, REQUIRED, RIGHT_ANGLE, SHORTHANDS, Operation, Parameter
from .spelling import quote

NO_DATA = Batch({}, 1)


@dataclass(frozen=True)
class Instruction:
    """An operation, a value for each of its parameters, its modes, and its "file:line"."""

    operation: Operation
    args: tuple[Value, ...]
    modes: tuple[int, ...]
    place: str

    @classmethod
    def call(
        cls,
        name: str,
        args: Sequence[Value],
        keywords: Mapping[str, Value],
        modes: Sequence[Value],
        place: str,
    ) -> Instruction:
        """Match the arguments to the operation's parameters, and check all that is known."""
        origin = f"{place}: {name}"
        name, implied = SHORTHANDS.get(name, (name, ()))
        if name not in OPERATIONS:
            hint = suggest(name, [*OPERATIONS, *SHORTHANDS])
            raise CircuitError(f"{place}: there is no operation {name!r}. {hint}")
        if name == "Fouriergate" and list(args) == [RIGHT_ANGLE]:  # As Strawberry Fields writes it.
            args = []
        operation = OPERATIONS[name]
        values = _matched(operation, [*implied, *map(number, args)], keywords, origin)
        return cls(
            operation, values, checked_modes(modes, operation.modes, origin), place
        ).checked()

    @property
    def name(self) -> str:
        return self.operation.name

    @property
    def arguments(self) -> list[tuple[Parameter, Value]]:
        """Each of the operation's parameters, with its value."""
        return list(zip(self.operation.parameters, self.args, strict=True))

    @property
    def origin(self) -> str:
        return f"{self.place}: {self.name}"

    def argument(self, name: str) -> Value:
        """The value of a parameter, or None if the operation has none of that name."""
        for parameter, value in self.arguments:
            if parameter.name == name:
                return value
        return None

    def written_arguments(self) -> Iterator[tuple[Parameter, Value, str]]:
        """The arguments that are not at their defaults, each with its "name=" if it needs one."""
        is_positional = True
        for parameter, value in self.arguments:
            # Stock Blackbird takes a list only after a keyword.
            is_list = isinstance(value, Array) and not isinstance(parameter.domain, Matrix)
            is_default = value == parameter.default
            if is_default or is_list or parameter.name == "select":
                is_positional = False
            if not is_default:
                yield parameter, value, "" if is_positional else f"{parameter.name}="

    def as_call(
        self, name: str, modes: Sequence[int], *args: Value, **keywords: Value
    ) -> Instruction:
        """Another operation that stands for this line, or for part of it."""
        return Instruction.call(name, args, keywords, modes, self.place)

    def map(self, change: Callable[[Value], Value]) -> Instruction:
        """The instruction with `change` applied to each argument."""
        return replace(self, args=tuple(map(change, self.args)))

    def filled(self, fill: Substitution) -> Instruction:
        """The instruction with placeholders replaced.

        A ket that holds hyperparameters is normalised, so that each amplitude can move alone.
        """
        args = []
        for parameter, written in self.arguments:
            value = fill(written)
            is_free_ket = parameter.domain is KET and uses(written) & Uses.PARAMETER
            if is_free_ket and isinstance(value, Array):
                value = _normalised(value)
            args.append(value)
        return replace(self, args=tuple(args))

    def up_to_date(self) -> Instruction:
        """The instruction with the latest definition of its operation."""
        old, new = self.operation, self.operation.latest
        if (old.kind, old.modes, old.parameters) != (new.kind, new.modes, new.parameters):
            raise CircuitError(
                f"{self.origin} has been defined again, with other parameters or modes. "
                "Load the circuit again."
            )
        return replace(self, operation=new)

    def check_shapes(self, are_known: bool = False) -> None:
        """Refuse arguments of the wrong type or shape.

        Until shapes `are_known`, a hyperparameter such as ``{U}`` may stand for any array.
        """
        for parameter, value in self.arguments:
            domain = parameter.domain
            if value is parameter.default or domain.fits(value, len(self.modes)):
                continue
            if not are_known and domain.may_come_to_fit(value):
                continue
            given = f"shape {value.shape}" if isinstance(value, Array) else quote(value)
            if isinstance(value, Expression) and isinstance(domain, Matrix):
                given = f"the single number {given}"
            raise CircuitError(
                f"{self.origin} needs {domain.noun} as {parameter.name}, but got {given}."
            )

    def checked(self) -> Instruction:
        """Refuse arguments of the wrong type or shape, and constants out of range."""
        self.check_shapes()
        if self.argument("select") is not None and self.argument("dark_counts") is not None:
            raise CircuitError(f"{self.origin} cannot take both select and dark_counts.")
        for requirement in self.requirements():
            if not uses(requirement.value) & Uses.SYMBOLS:
                requirement.check(NO_DATA)
        return self

    def requirements(self) -> Iterator[Requirement]:
        """What the arguments must satisfy, once their placeholders have values."""
        for parameter, value in self.arguments:
            if value is None or value is parameter.default:
                continue
            for scalar, interval in parameter.domain.conditions(value):
                if interval is DEFECT:
                    noun, subject = parameter.domain.noun, f"the error in {parameter.name}"
                else:
                    noun, subject = interval.noun, scalar
                yield Requirement(scalar, interval, f"{self.origin} needs {noun}", subject)


def _normalised(ket: Array) -> Array:
    squares = [real(z) * real(z) + imag(z) * imag(z) for z in ket.entries]
    return apply(np.divide, ket, sqrt(sum(squares)))


def _matched(
    operation: Operation, args: Sequence[Value], keywords: Mapping[str, Value], origin: str
) -> tuple[Value, ...]:
    names = [parameter.name for parameter in operation.parameters]
    if len(args) > len(names):
        raise CircuitError(
            f"{origin} got too many arguments: {operation.name} takes ({', '.join(names)})."
        )
    given = dict(zip(names, args, strict=False))
    for key, value in keywords.items():
        if key not in names:
            raise CircuitError(f"{origin} has no argument {key!r}. {suggest(key, names)}")
        if key in given:
            raise CircuitError(f"{origin} got its argument {key!r} twice.")
        given[key] = number(value)
    for parameter in operation.parameters:
        if given.setdefault(parameter.name, parameter.default) is REQUIRED:
            raise CircuitError(f"{origin} is missing its argument {parameter.name!r}.")
    return tuple(given[name] for name in names)


def checked_modes(modes: Sequence[Value], wanted: int | None, origin: str) -> tuple[int, ...]:
    """The modes as distinct whole numbers, `wanted` of them unless that is None."""
    for mode in map(number, modes):
        if not (isinstance(mode, float) and mode.is_integer() and mode >= 0):
            raise CircuitError(f"{origin} needs modes 0, 1, 2, ..., but got mode {quote(mode)}.")
        if mode >= limits.MODES:
            raise LimitError(f"{origin} uses mode {mode:g}; the limit is {limits.MODES} modes.")
    whole = tuple(map(int, modes))
    if len(whole) != (wanted or len(whole) or 1):
        raise CircuitError(f"{origin} acts on {wanted or 'some'} mode(s), but got {len(whole)}.")
    if len(set(whole)) < len(whole):
        raise CircuitError(f"{origin} needs different modes, but got {list(whole)}.")
    return whole
