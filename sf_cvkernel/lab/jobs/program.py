"""The program that a device runs for one pair of rows, with {xi} and {xj} still to fill in.

================  =======================================  ================================
Kernel            Program                                  The kernel is
================  =======================================  ================================
A pair circuit    The circuit itself                       the chance of its pattern
Counts, clicks    The inversion test U†(xi) U(xj)          the chance of the probe's photons
Parity            Two copies, on balanced beam splitters   the difference ports' mean parity
================  =======================================  ================================
"""

from __future__ import annotations

import hashlib
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...circuit import Circuit
from ...circuit.batch import Batch
from ...circuit.expressions import Substitution, entries, outcome
from ...circuit.instruction import Instruction
from ...circuit.stock.spelt_out import as_operations
from ...circuit.template import CLICK, Template, as_template
from ...errors import SettingsError
from ...kernels import CVKernel
from ...readouts import Clicks, Counts, Parity
from ...readouts.experiment import as_pair_circuit
from ..tabulated import require_kind
from .shots import ANY, EVEN, counting_readout

_DEVICE_NOISE = ("Photon", "PhaseNoise")
"""Operations that describe a device's faults. It brings its own, and stock Blackbird has none."""


@dataclass(frozen=True, eq=False)
class JobProgram:
    """A kernel as a device runs it.

    Attributes
    ----------
    circuit
        Its last line measures every mode that is read out.
    pattern
        For each of those, what it must show: a photon number, `CLICK`, `EVEN` or `ANY`.
    has_two_orders
        Whether (xi, xj) and (xj, xi) can differ. The kernel is then their mean.
    leaves_out_noise
        Whether the kernel's circuit describes faults of the device, which the program lacks.
    """

    circuit: Circuit
    readout: Counts | Clicks | Parity
    pattern: tuple[int, ...]
    has_two_orders: bool
    leaves_out_noise: bool

    @classmethod
    def of(cls, kernel: CVKernel) -> JobProgram:
        require_kind(kernel, CVKernel, "kernel")
        readout, template = counting_readout(kernel.readout), kernel.template.folded
        if kernel.normalize:
            raise SettingsError("A device measures the plain kernel. Leave normalize off.")
        experiment = readout.experiment(template)  # Refuses what the detector cannot read.
        circuit = template.circuit.bind(**template.values)

        if isinstance(readout, Parity):
            lines, modes = _swap_test(circuit, template)
            pattern = (ANY,) * (len(modes) // 2) + (EVEN,) * (len(modes) // 2)
            has_two_orders = False
        else:
            pair = as_pair_circuit(template, readout.name)
            modes, pattern = list(template.lowered.modes), pair.pattern
            if template.is_pair:
                lines = _without_readout(circuit, modes)
            else:
                lines = list(_inversion_test(pair, circuit.instructions[0]))
            terms = [term for _, term in experiment.terms] or [pair]
            has_two_orders = not all(term.is_overlap or term.is_symmetric for term in terms)

        detector = "MeasureFock"
        if isinstance(readout, Clicks):
            detector, pattern = "MeasureThreshold", tuple(CLICK * bool(n) for n in pattern)
        closing = Instruction.call(detector, (), {}, modes, circuit.source)
        program = replace(circuit, instructions=(*_as_built(lines), closing), script=None)
        has_noise = any(line.name in _DEVICE_NOISE for line in circuit.instructions)
        return cls(program, readout, pattern, has_two_orders, has_noise)

    @cached_property
    def template(self) -> Template:
        """The program as a pair circuit, whose outputs are its detectors."""
        return as_template(self.circuit, {})

    @property
    def fingerprint(self) -> str:
        """The circuit's name and a checksum of its gates, by which two runs are known to match."""
        text = replace(self.circuit, name="program").to_blackbird()
        return f"{self.circuit.name}:{hashlib.sha256(text.encode()).hexdigest()[:8]}"

    def text(self, name: str, values: dict[str, float]) -> str:
        """Stock Blackbird, with these values of the data placeholders."""
        return replace(self.circuit.bind(**values), name=name).to_blackbird()

    def settings(self, batch: Batch) -> np.ndarray:
        """The arguments of all the gates that data enter, as (pairs, arguments)."""
        self.template.lowered.check(batch)
        columns = []
        for step in self.template.network.gates:
            if step.uses:
                scalars = [entry for arg in step.args for entry in entries(arg)]
                columns += [np.broadcast_to(batch[arg], batch.size) for arg in scalars]
        return np.reshape(columns, (-1, batch.size)).T


def _without_readout(circuit: Circuit, modes: list[int]) -> list[Instruction]:
    """A pair circuit less the detectors that close it, whose `select` the device cannot obey."""
    lines, still_open = [], set(modes)
    for line in reversed(circuit.instructions):
        if not (line.operation.measures and still_open.issuperset(line.modes)):
            lines.append(line)
        still_open -= set(line.modes)
    return lines[::-1]


def _inversion_test(pair: Template, line: Instruction) -> Iterator[Instruction]:
    """The primitives of U†(xi) U(xj) as stock operations, since Blackbird has no dagger."""
    mode_of = dict(zip(pair.network.outputs, pair.lowered.modes, strict=True))
    for step in pair.network.gates:
        if not step.is_mixing:  # What mixes here is a source's imperfection.
            modes = tuple(mode_of[wire] for wire in step.wires)
            yield from as_operations(line, replace(step, wires=modes))


def _swap_test(circuit: Circuit, template: Template) -> tuple[list[Instruction], list[int]]:
    """The lines, and the modes to measure: the sum ports and then the difference ports.

    `readouts.experiment.swap_test` is the same test in primitives, for simulation. A device needs
    the user's own lines, with their measurements. The splitters' sign puts the differences last.
    """
    width = max(circuit.modes) + 1
    lines = []
    for stem, shift in (("xi", 0), ("xj", width)):
        renamed = dict(zip(template.placeholders("x"), template.placeholders(stem), strict=True))
        renamed |= {outcome(mode): outcome(mode + shift) for mode in circuit.modes}
        for line in circuit.instructions:
            modes = tuple(mode + shift for mode in line.modes)
            lines.append(replace(line.map(Substitution(renamed)), modes=modes))
    sums = list(template.lowered.modes)
    for mode in sums:
        lines.append(lines[-1].as_call("BSgate", [mode, mode + width], -math.pi / 4, 0))
    return lines, sums + [mode + width for mode in sums]


def _as_built(lines: list[Instruction]) -> Iterator[Instruction]:
    """The lines less the noise that stock Blackbird cannot write."""
    for line in lines:
        if line.name == "Photon":
            yield line.as_call("Fock", line.modes, 1)
        elif line.name not in _DEVICE_NOISE:
            yield line
