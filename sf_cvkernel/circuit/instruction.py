"""One checked line of a circuit."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from .. import limits
from ..errors import CircuitError, LimitError, suggest
from .batch import Batch
from .domains import DEFECT, Requirement
from .expressions import Array, Uses, Value, number, uses
from .operations import OPERATIONS, REQUIRED, SHORTHANDS, Operation
from .spelling import quote

NO_DATA = Batch({}, 1)


@dataclass(frozen=True)
class Instruction:
    """An operation, a value for each of its parameters, its modes, and its "file:line"."""

    name: str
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
        spelt = name
        name, implied = SHORTHANDS.get(name, (name, ()))
        if name not in OPERATIONS:
            hint = suggest(name, [*OPERATIONS, *SHORTHANDS])
            raise CircuitError(f"{place}: there is no operation {name!r}. {hint}")
        operation = OPERATIONS[name]
        origin = f"{place}: {spelt}"
        values = _matched(operation, [*implied, *map(number, args)], keywords, origin)
        return cls(name, values, checked_modes(modes, operation.modes, origin), place).checked()

    @property
    def operation(self) -> Operation:
        return OPERATIONS[self.name]

    @property
    def origin(self) -> str:
        return f"{self.place}: {self.name}"

    def argument(self, name: str) -> Value:
        """The value of a parameter, or None if the operation has none of that name."""
        named = zip(self.operation.parameters, self.args, strict=True)
        return next((value for parameter, value in named if parameter.name == name), None)

    def map(self, change: Callable[[Value], Value]) -> Instruction:
        """The instruction with `change` applied to each argument."""
        return replace(self, args=tuple(map(change, self.args)))

    def checked(self) -> Instruction:
        """Refuse arguments of the wrong type or shape, and constants out of range."""
        for parameter, value in zip(self.operation.parameters, self.args, strict=True):
            if value is not parameter.default and not parameter.domain.fits(value, len(self.modes)):
                given = f"shape {value.shape}" if isinstance(value, Array) else quote(value)
                raise CircuitError(
                    f"{self.origin} needs {parameter.domain.noun} as {parameter.name}, "
                    f"but got {given}."
                )
        if self.argument("select") is not None and self.argument("dark_counts") is not None:
            raise CircuitError(f"{self.origin} cannot take both select and dark_counts.")
        for requirement in self.requirements():
            if not uses(requirement.value) & Uses.SYMBOLS:
                requirement.check(NO_DATA)
        return self

    def requirements(self) -> Iterator[Requirement]:
        """What the arguments must satisfy, once their placeholders have values."""
        for parameter, value in zip(self.operation.parameters, self.args, strict=True):
            if value is None or value is parameter.default:
                continue
            for scalar, interval in parameter.domain.conditions(value):
                if interval is DEFECT:
                    noun, subject = parameter.domain.noun, f"the error in {parameter.name}"
                else:
                    noun, subject = interval.noun, scalar
                yield Requirement(scalar, interval, f"{self.origin} needs {noun}", subject)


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
