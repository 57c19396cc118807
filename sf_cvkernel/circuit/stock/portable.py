"""Instructions rewritten to mean the same, but to steer clear of Strawberry Fields' faults.

* Its Fock backend gets two-mode gates wrong when the second mode is 0, so modes ascend.
* It skips ``MZgate(0, φ)`` and a graph whose matrix is the identity, turns some pure ``Gaussian``
  states the wrong way, and cannot load ``sMZgate`` or ``Ggate``. All such are spelt out.
* Its Gaussian ``ThermalLossChannel`` heats every mode, so a spare mode brings the heat.
* Its Blackbird reader has no ``Del``, so the mode is reset instead.
* It takes no complex amplitude, so one goes in as modulus and argument.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ...errors import CircuitError
from ..domains import COMPLEX_AMPLITUDE
from ..expressions import (
    Array,
    Substitution,
    Uses,
    Value,
    absolute,
    apply,
    arccos,
    outcome,
    sqrt,
    uses,
)
from ..instruction import Instruction
from ..operations import RIGHT_ANGLE
from .spelt_out import spelt_out, without_own_operations

_SPELT_OUT = {
    "MZgate",
    "sMZgate",
    "GraphEmbed",
    "BipartiteGraphEmbed",
    "Gaussian",
    "GaussianTransform",
    "Ggate",
}

_BEYOND_STOCK = {
    "Photon": "internal modes in which photons could differ",
    "PhaseNoise": "channel that averages over a random phase",
}


def portable(instructions: Sequence[Instruction]) -> list[Instruction]:
    """The rewritten instructions. They may use further modes, and leave those in vacuum."""
    lines = without_own_operations(instructions)
    spare = max(mode for line in lines for mode in line.modes) + 1
    return [part for line in _with_real_amplitudes(lines) for part in _rewritten(line, spare)]


def state_tensor(line: Instruction) -> np.ndarray:
    """A bound ``Ket`` or ``DensityMatrix`` with an axis for each mode, or two: i₀, j₀, i₁, j₁, ...

    Strawberry Fields misreads the square matrix of several modes, and a ket written as a row.
    """
    state, modes = line.args[0].numbers(), len(line.modes)
    axes = modes * (1 if line.name == "Ket" else 2)
    tensor = state.reshape((round(state.size ** (1 / axes)),) * axes)
    if line.name == "Ket" or state.ndim == axes:
        return tensor
    return tensor.transpose(np.arange(axes).reshape(2, modes).T.ravel())


def _with_real_amplitudes(instructions: Sequence[Instruction]) -> Iterator[Instruction]:
    heterodyned: dict[Value, Value] = {}  # Each outcome as a value that is complex if it is.
    for line in instructions:
        if any(parameter.domain is COMPLEX_AMPLITUDE for parameter in line.operation.parameters):
            size, angle, *others = line.args
            if uses(Substitution(heterodyned)(size)) & Uses.COMPLEX:
                line = replace(line, args=(absolute(size), apply(np.angle, size) + angle, *others))
        if line.operation.measures:
            for q in map(outcome, line.modes):
                heterodyned[q] = 1j * q if line.operation.kind == "heterodyne" else q
        yield line


def _rewritten(line: Instruction, spare: int) -> Iterator[Instruction]:
    call = line.as_call
    ascending = tuple(sorted(line.modes))
    if line.name in _SPELT_OUT:
        yield from (part for gate in spelt_out(line) for part in _rewritten(gate, spare))
    elif line.name == "ThermalLossChannel" and spare > 1:
        transmissivity, photons = line.args
        yield call("Thermal", [spare], photons)
        yield call("BSgate", [*line.modes, spare], arccos(sqrt(transmissivity)), 0)
        yield call("Vacuum", [spare])
    elif line.name == "Photon" and line.args == (1, 0):
        yield call("Fock", line.modes, 1)
    elif line.name == "PhaseNoise" and line.args == (0,):
        yield call("Rgate", line.modes, 0)
    elif line.name in _BEYOND_STOCK:
        raise CircuitError(
            f"{line.origin} cannot be exported: Strawberry Fields has no "
            f"{_BEYOND_STOCK[line.name]}. Export the circuit without that noise."
        )
    elif line.name == "Del":
        yield from (call("Vacuum", [mode]) for mode in line.modes)
    elif line.name == "Interferometer":  # In the default mesh: others use Mach-Zehnder gates.
        order = np.argsort(line.modes)
        yield call(line.name, ascending, Array.of(line.args[0].numbers()[np.ix_(order, order)]))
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
    else:
        yield line
