"""Instructions to and from ``sf.Program`` and ``blackbird.BlackbirdProgram``.

These functions import Strawberry Fields, so they import `symbolic` and `stand_ins` only when
called.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ...errors import CircuitError
from ..domains import PHOTONS, Several
from ..expressions import Array, Substitution, Uses, Value, outcome, placeholder, symbols
from ..instruction import Instruction
from ..operations import RIGHT_ANGLE, Parameter
from ..parameters import STOCK_ENTRY
from .hbar import in_stock_units
from .portable import portable, state_tensor
from .spelt_out import spelt_out

if TYPE_CHECKING:
    from ..circuit import Circuit

# Settings that these operations keep beside their parameter list, or not at all.
_ATTRIBUTES = ("select", "dark_counts")


def read_program(program: Any) -> Iterator[Instruction]:
    """The instructions of an ``sf.Program``, with each dagger written out."""
    from .symbolic import from_sympy

    if hasattr(program, "timebins"):
        raise CircuitError("time-domain programs (TDMProgram) are not supported.")
    for position, command in enumerate(program.circuit, 1):
        place = f"<{program.name or 'program'}>:{position}"
        for op, registers in _commands(command):
            name, modes = type(op).__name__, [register.ind for register in registers]
            if name == "_New_modes":
                continue
            keywords = {}
            for key in _ATTRIBUTES:
                if getattr(op, key, None) is not None:
                    keywords[key] = from_sympy(getattr(op, key))
            line = Instruction.call(name, list(map(from_sympy, op.p)), keywords, modes, place)
            if getattr(op, "dagger", False):
                yield from _inverse(line)
            else:
                yield line


def _commands(command: Any) -> list[tuple[Any, Sequence[Any]]]:
    """Graph embeddings do not keep their settings, so they are read as their gates."""
    is_graph = type(command.op).__name__.endswith("GraphEmbed")
    parts = command.op.decompose(command.reg) if is_graph else [command]
    return [(part.op, part.reg) for part in parts]


def _inverse(line: Instruction) -> list[Instruction]:
    if line.name in ("MZgate", "sMZgate"):
        return [inverse for part in reversed(spelt_out(line)) for inverse in _inverse(part)]
    if line.name == "Fouriergate":
        return [line.as_call("Rgate", line.modes, -RIGHT_ANGLE)]
    if isinstance(line.args[0], Array):
        raise CircuitError(f"{line.origin} has no dagger here. Pass the inverse matrix instead.")
    return [replace(line, args=(-line.args[0], *line.args[1:]))]


def read_blackbird_program(program: Any) -> Iterator[Instruction]:
    """The instructions of a program that stock Blackbird has parsed."""
    from .symbolic import from_sympy

    for position, op in enumerate(program.operations, 1):
        args = [from_sympy(arg) for arg in op.get("args", ())]
        keywords = {key: from_sympy(value) for key, value in op.get("kwargs", {}).items()}
        place = f"<{program.name}>:{position}"
        yield _with_entries(Instruction.call(op["op"], args, keywords, op["modes"], place))


def _with_entries(line: Instruction) -> Instruction:
    """Stock Blackbird has turned a declared array ``{U}`` into U_0_0, U_0_1, ...; turn it back."""
    entries = {}
    for symbol in symbols(line.args, Uses.PARAMETER):
        match = STOCK_ENTRY.fullmatch(symbol.args[0][1:-1])
        if match:
            entries[symbol] = placeholder(f"{match[1]}[{int(match[2])}, {int(match[3])}]")
    return line.map(Substitution(entries))


def write_program(circuit: Circuit) -> Any:
    """An ``sf.Program`` for a circuit that has no placeholders."""
    from ...strawberry import LOCK, sf
    from .stand_ins import STATES, Outcome
    from .symbolic import to_sympy

    instructions = in_stock_units(tuple(portable(circuit.instructions)), sf.hbar)
    size = max(mode for line in instructions for mode in line.modes) + 1
    with LOCK:
        program = sf.Program(size, name=circuit.name)
        with program.context as register:
            fed_forward = symbols([a for line in instructions for a in line.args], Uses.OUTCOME)
            outcomes = {
                outcome(mode): Outcome(register[mode])
                for mode in range(size)
                if outcome(mode) in fed_forward
            }
            for line in instructions:
                keywords = {
                    parameter.name: _stock_type(parameter, to_sympy(value, outcomes))
                    for parameter, value in line.arguments
                    if value is not parameter.default
                }
                if line.name in STATES:
                    operation = STATES[line.name](state_tensor(line))
                else:
                    operation = getattr(sf.ops, line.name)(**keywords)
                operation | [register[mode] for mode in line.modes]
            for spare in range(circuit.modes[-1] + 1, size):
                sf.ops.Del | register[spare]
    return program


def _stock_type(parameter: Parameter, value: Any) -> Value:
    """Strawberry Fields wants photon numbers as integers, and patterns as lists."""
    domain = parameter.domain
    if isinstance(domain, Several):
        values = np.ravel(value)
        if domain.each.whole:
            return values.astype(int).tolist()
        return values if domain.per_mode and domain.length == 2 else values.tolist()
    return int(value) if domain is PHOTONS else value
