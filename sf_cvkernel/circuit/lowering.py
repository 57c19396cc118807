"""From instructions on modes to primitive gates on wires.

Each preparation or measurement of a mode starts a new wire, and feedforward becomes a gate from the
measured wire. So the result has no order but that of its gates, and no branches. A condition on an
argument is checked now if the argument is a number, and is otherwise kept as a `Requirement`.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from .. import limits
from ..errors import CircuitError, LimitError
from .batch import Batch
from .domains import REAL, Matrix, Requirement, Several, check_all
from .expressions import Expression, Substitution, Uses, Value, entries, outcome, symbols, uses
from .feedforward import NonlinearFeedforward, deferred
from .instruction import NO_DATA, Instruction
from .network import Network
from .primitives import Gate
from .rewriting import Rewriting


@dataclass(frozen=True)
class Detection:
    """A measurement, and the wires in whose q or photon number its outcome can be read."""

    instruction: Instruction
    wires: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Lowered:
    """A circuit in primitive gates.

    Attributes
    ----------
    network
        All the gates. Its outputs are the wires of `modes`.
    modes
        The modes that are in use and unmeasured at the end, ascending.
    detections
        Every measurement, in order.
    requirements
        What the data must satisfy for the gates to be physical.
    parameter_requirements
        What the hyperparameters that are still symbols must satisfy.
    """

    network: Network
    modes: tuple[int, ...]
    detections: tuple[Detection, ...]
    requirements: tuple[Requirement, ...]
    parameter_requirements: tuple[Requirement, ...]

    def check(self, batch: Batch) -> None:
        """Refuse data that make a gate unphysical, naming the line and the row."""
        check_all(self.requirements, batch)


def lower(instructions: Iterable[Instruction], parameters: Substitution) -> Lowered:
    """Reduce instructions to gates. `parameters` gives numbers or real symbols for placeholders."""
    lowering = _Lowering(parameters)
    for instruction in instructions:
        lowering.add(instruction)
    modes = tuple(sorted(lowering.live))
    network = Network(tuple(lowering.gates), tuple(lowering.live[mode] for mode in modes))
    requirements = lowering.requirements.values()
    on_data = tuple(found for found in requirements if found.value.uses & Uses.DATA)
    on_parameters = tuple(found for found in requirements if not found.value.uses & Uses.DATA)
    return Lowered(network, modes, tuple(lowering.detections), on_data, on_parameters)


class _Lowering:
    """The work so far. `live` gives the wire of each mode, and `outcomes` what q0, q1, ... mean."""

    def __init__(self, parameters: Substitution) -> None:
        self.parameters = parameters
        self.rewriting = Rewriting()
        self.fresh = count()
        self.live: dict[int, int] = {}
        self.outcomes: dict[Expression, Value] = {}
        self.gates: list[Gate] = []
        self.detections: list[Detection] = []
        self.requirements: dict[tuple[Value, object], Requirement] = {}

    def add(self, written: Instruction) -> None:
        operation = written.operation
        instruction = self._with_values(written)
        for mode in instruction.modes:
            if mode not in self.live or operation.kind == "preparation":
                self.live[mode] = next(self.fresh)
        ancillas = [next(self.fresh) for _ in range(operation.ancillas)]
        wires = (*(self.live[mode] for mode in instruction.modes), *ancillas)

        for gate in self._gates(instruction, wires):
            if not gate.is_identity:
                self.gates.append(gate)
            if len(self.gates) > limits.OPERATIONS:
                raise LimitError(
                    f"{written.origin} takes the circuit past the limit of "
                    f"{limits.OPERATIONS:,} primitive gates."
                )
        if operation.measures:
            self._measure(instruction, wires)
        elif operation.kind == "deletion":
            for mode in instruction.modes:
                del self.live[mode]

    def _with_values(self, written: Instruction) -> Instruction:
        """Fill in hyperparameters and outcomes, and check or note each requirement."""
        measured = symbols(written.args, Uses.OUTCOME)
        if any(self.outcomes[name] is None for name in measured):
            raise NonlinearFeedforward(written.origin)
        outcomes = Substitution({name: self.outcomes[name] for name in measured})

        def fill(value: Value) -> Value:
            return self.rewriting(outcomes(self.parameters(value)))

        written = _cartesian(written)
        domains = [parameter.domain for parameter in written.operation.parameters]
        if any(isinstance(domain, Matrix | Several) for domain in domains):
            written = written.filled(self.parameters)
            written.check_shapes(are_known=True)
        instruction = written.map(fill)
        for requirement in written.requirements():
            self._require(replace(requirement, value=fill(requirement.value)))
        args = []
        for parameter, value in instruction.arguments:
            if value is not None:
                value = parameter.domain.normalised(value, len(written.modes))
            args.append(value)
        return replace(instruction, args=tuple(args))

    def _require(self, requirement: Requirement) -> None:
        used = uses(requirement.value)
        if used & Uses.OUTCOME:
            if used & Uses.COMPLEX and not requirement.interval.complex:
                raise CircuitError(
                    f"{requirement.demand}, but {requirement.subject} is complex. Take re() or "
                    "im() of a heterodyne outcome, or give it whole to Dgate."
                )
        elif used & Uses.SYMBOLS:
            self.requirements.setdefault((requirement.value, requirement.interval), requirement)
        else:
            requirement.check(NO_DATA)

    def _gates(self, instruction: Instruction, wires: tuple[int, ...]) -> Iterator[Gate]:
        try:
            defined = list(instruction.operation.definition(wires, *instruction.args))
        except CircuitError as error:
            raise CircuitError(f"{instruction.origin}: {error}") from None
        except TypeError as error:
            if instruction.operation.is_built_in or not uses(*instruction.args) & Uses.SYMBOLS:
                raise
            raise CircuitError(
                f"{instruction.origin} fails on an argument that holds a placeholder: {error}. "
                "Define it with the functions of sf_cvkernel.circuit.expressions, and no branches."
            ) from error
        for gate in defined:
            for part in deferred(replace(gate, origin=instruction.origin)):
                if gate.uses & Uses.OUTCOME:
                    demand = f"{instruction.origin} needs finite feedforward"
                    for gain in part.args:
                        self._require(Requirement(gain, REAL, demand, "its gain"))
                yield part

    def _measure(self, instruction: Instruction, wires: tuple[int, ...]) -> None:
        """Retire the wires. Later feedforward reads them; a later gate gets new vacuum."""
        self.detections.append(Detection(instruction, wires))
        kind, select = instruction.operation.kind, instruction.argument("select")
        values: Iterable[Value]
        if select is not None:
            values = entries(select)
        elif kind == "homodyne":
            values = [outcome(wires[0])]
        elif kind == "heterodyne":
            values = [(outcome(wires[0]) + 1j * outcome(wires[1])) / math.sqrt(2)]
        else:
            values = [None] * len(wires)  # Photon counts cannot be fed forward.
        for mode, value in zip(instruction.modes, values, strict=True):
            self.outcomes[outcome(mode)] = value
            del self.live[mode]


def _cartesian(instruction: Instruction) -> Instruction:
    """``Dgate(g*abs(z), arg(z))`` for a heterodyne outcome z is the linear ``Dgate(g*z)``."""
    if instruction.name not in ("Dgate", "Coherent"):
        return instruction
    r, phi = instruction.args
    if not (uses(phi) & Uses.OUTCOME and phi.function is np.angle and isinstance(r, Expression)):
        return instruction
    (z,) = phi.args
    factors = r.args if r.function is np.multiply else (1.0, r)
    for gain, size in (factors, factors[::-1]):
        if isinstance(size, Expression) and (size.function, size.args) == (np.abs, (z,)):
            return replace(instruction, args=(gain * z, 0.0))
    return instruction
