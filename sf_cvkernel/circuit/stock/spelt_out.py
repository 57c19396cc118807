"""An operation as the simple built-in ones that define it, for readers that do not know it."""

from collections.abc import Iterator, Sequence

from ...errors import CircuitError, CVKernelError
from ..expressions import Array, Uses, symbols, walk
from ..instruction import Instruction
from ..primitives import Gate
from ..spelling import can_spell

_SAME_ARGUMENTS = {"cubic": "Vgate", "ket": "Ket", "density": "DensityMatrix"}


def spelt_out(line: Instruction, spare: int = 0) -> list[Instruction]:
    """The line in simple operations. Its ancillas take modes from `spare`, and are then deleted."""
    operation = line.operation
    ancillas = tuple(range(spare, spare + operation.ancillas))
    args = [
        value if value is None else parameter.domain.normalised(value, len(line.modes))
        for parameter, value in line.arguments
    ]
    parts = []
    if operation.kind == "preparation" and not operation.is_built_in:
        parts += [line.as_call("Vacuum", [mode]) for mode in line.modes]
    for gate in operation.definition(line.modes + ancillas, *args):
        parts += as_operations(line, gate)
    if ancillas:
        parts.append(line.as_call("Del", ancillas))
    return parts


def without_own_operations(lines: Sequence[Instruction]) -> list[Instruction]:
    """The instructions with each operation that a user has defined spelt out."""
    spare = max(mode for line in lines for mode in line.modes) + 1
    written = []
    for line in lines:
        if line.operation.is_built_in:
            written.append(line)
        else:
            written += _own_operation(line, spare)
    return written


def _own_operation(line: Instruction, spare: int) -> list[Instruction]:
    refusal = f"{line.origin} is your own operation, and cannot be written in built-in ones"
    if line.operation.kind not in ("gate", "preparation"):
        raise CircuitError(f"{refusal}: it ends its modes.")
    try:
        parts = spelt_out(line, spare)
    except CVKernelError:
        raise
    except (AttributeError, TypeError, ValueError) as error:
        raise CircuitError(
            f"{refusal}: its definition needs numbers. Fill in its placeholders with bind(...)."
        ) from error
    values = [value for part in parts for value in part.args]
    kinds = Uses.PARAMETER | Uses.DATA
    if set(symbols(line.args, kinds)) - set(symbols(values, kinds)):
        raise CircuitError(f"{refusal}: its gates leave one of its placeholders unused.")
    if not all(map(can_spell, walk(values))):
        raise CircuitError(f"{refusal}: its gates need a function that Blackbird lacks.")
    return parts


def as_operations(line: Instruction, gate: Gate) -> Iterator[Instruction]:
    """The built-in operations that amount to one primitive gate."""
    name = gate.primitive.stock or _SAME_ARGUMENTS.get(gate.name)
    if name is not None:
        yield line.as_call(name, gate.wires, *gate.args)
    elif gate.name == "displace":
        q, p = gate.args
        yield line.as_call("Xgate", gate.wires, q)
        yield line.as_call("Zgate", gate.wires, p)
    elif gate.name == "shift":
        q, p = gate.args
        # The two controlled gates do not commute, and the shear of the control makes up for it.
        yield line.as_call("CXgate", gate.wires, q)
        yield line.as_call("CZgate", gate.wires, p)
        yield line.as_call("Pgate", gate.wires[:1], -(q * p))
    elif gate.name == "gkp":
        theta, phi, damping = gate.args
        yield line.as_call("GKP", gate.wires, Array.of([theta, phi]), damping)
    else:
        raise CircuitError(
            f"{gate.origin or line.origin} cannot be written out: no operation stands for its "
            f'gate "{gate.name}".'
        )
