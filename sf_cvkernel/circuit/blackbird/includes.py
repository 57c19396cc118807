"""A call of an included program, written out as that program's instructions."""

from collections.abc import Iterator
from dataclasses import replace

from ...errors import CircuitError
from ..circuit import Circuit
from ..expressions import Substitution, Uses, Value, entries, outcome, outcome_mode, symbols, walk
from ..instruction import Instruction, checked_modes
from ..parameters import replacements
from .budget import Budget


def inlined(
    circuit: Circuit,
    args: list[Value],
    keywords: dict[str, Value],
    modes: list[Value],
    place: str,
    budget: Budget,
) -> Iterator[Instruction]:
    """The circuit with its placeholders filled, and its modes and outcomes moved to `modes`."""
    values = dict(circuit.default_values) | keywords
    if args or values.keys() != set(circuit.placeholders):
        wanted = ", ".join(f"{name}=..." for name in circuit.placeholders)
        raise CircuitError(f"{circuit.name} must be called as {circuit.name}({wanted}).")
    targets = checked_modes(modes, len(circuit.modes), f"{place}: {circuit.name}")
    moved = dict(zip(circuit.modes, targets, strict=True))
    _refuse_overwritten_outcome(circuit, values, moved)

    inner = [value for line in circuit.instructions for value in line.args]
    steps = sum(1 for _ in walk(inner)) + sum(len(entries(value)) for value in inner)
    budget.spend(operations=len(circuit.instructions), steps=steps)

    changes = replacements(circuit.symbols, values, f"{place}: {circuit.name}")
    for measured in symbols(inner, Uses.OUTCOME):
        changes[measured] = outcome(moved[outcome_mode(measured)])
    fill = Substitution(changes)
    for line in circuit.instructions:
        relocated = replace(line, modes=tuple(moved[mode] for mode in line.modes))
        yield relocated.filled(fill).checked()


def _refuse_overwritten_outcome(
    circuit: Circuit, values: dict[str, Value], moved: dict[int, int]
) -> None:
    passed = {outcome_mode(measured) for measured in symbols(values.values(), Uses.OUTCOME)}
    for line in circuit.instructions:
        if line.operation.measures and any(moved[mode] in passed for mode in line.modes):
            raise CircuitError(
                f"{circuit.name} is given the outcome of a mode that it measures again at "
                f"{line.place}. Only the last outcome can be fed forward."
            )
