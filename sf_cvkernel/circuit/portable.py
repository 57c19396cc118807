"""Instructions rewritten to mean the same, but to steer clear of Strawberry Fields' faults.

* Its Fock backend gets two-mode gates wrong when the second mode is 0, so modes ascend.
* It skips ``MZgate(0, φ)`` and cannot load ``sMZgate``, so both are spelt out.
* Its Gaussian ``ThermalLossChannel`` heats every mode, so a spare mode brings the heat.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from .expressions import Array, Value, arccos, sqrt
from .instruction import Instruction
from .operations import RIGHT_ANGLE

SAME_AS_PRIMITIVE = {"rotate": "Rgate", "split": "BSgate"}


def portable(instructions: Sequence[Instruction]) -> list[Instruction]:
    """The rewritten instructions. They may use one mode more, and leave it in vacuum."""
    spare = max(mode for line in instructions for mode in line.modes) + 1
    return [part for line in instructions for part in _rewritten(line, spare)]


def spelt_out(line: Instruction) -> list[Instruction]:
    """A Mach-Zehnder gate as its phase shifters and beam splitters."""
    gates = line.operation.definition(line.modes, *line.args)
    return [Instruction(SAME_AS_PRIMITIVE[g.name], g.args, g.wires, line.place) for g in gates]


def _rewritten(line: Instruction, spare: int) -> Iterator[Instruction]:
    def call(name: str, modes: Sequence[int], *args: Value) -> Instruction:
        return Instruction.call(name, args, {}, modes, line.place)

    ascending = tuple(sorted(line.modes))
    if line.name in ("MZgate", "sMZgate"):
        yield from (part for gate in spelt_out(line) for part in _rewritten(gate, spare))
    elif line.name == "ThermalLossChannel" and spare > 1:
        transmissivity, photons = line.args
        yield call("Thermal", [spare], photons)
        yield call("BSgate", [*line.modes, spare], arccos(sqrt(transmissivity)), 0)
        yield call("Vacuum", [spare])
    elif line.modes == ascending:
        yield line
    elif line.name == "BSgate":
        yield call("BSgate", ascending, *(-angle for angle in line.args))
    elif line.name in ("S2gate", "CZgate", "CKgate"):
        yield replace(line, modes=ascending)
    elif line.name == "CXgate":
        yield call("Rgate", line.modes[1:], RIGHT_ANGLE)
        yield call("CZgate", ascending, *line.args)
        yield call("Rgate", line.modes[1:], -RIGHT_ANGLE)
    elif line.name == "Interferometer":
        order = np.argsort(line.modes)
        unitary = Array.of(line.args[0].numbers()[np.ix_(order, order)])
        yield call(line.name, ascending, unitary, *line.args[1:])
    else:
        yield line
