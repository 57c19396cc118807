"""What a circuit's data placeholders and closing detectors make of it as a kernel."""

from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import takewhile

from ..errors import CircuitError
from .circuit import Circuit
from .expressions import DATA_NAME, Substitution, entries
from .instruction import Instruction
from .lowering import Lowered, lower
from .network import Network
from .structure import groups

CLICK = -1
"""In a readout pattern: any photon number but zero."""


@dataclass(frozen=True, eq=False)
class KernelForm:
    """The part of a `Template` that the values of its symbols do not change.

    Attributes
    ----------
    lowered
        The circuit's gates. Templates that differ only in those values share this object.
    is_pair
        Whether the circuit takes two rows and gives a probability.
    columns
        How many columns a row must have; None if the circuit takes one column at a time.
    pattern
        For a pair circuit, the photon number that each output must show, or `CLICK`.
    """

    lowered: Lowered
    is_pair: bool
    columns: int | None
    pattern: tuple[int, ...]


def kernel_form(circuit: Circuit, parameters: Substitution) -> KernelForm:
    """Lower the circuit. A pair circuit that measures every mode ends in its readout."""
    is_pair, columns = _data_layout(circuit)
    lowered = lower(circuit.instructions, parameters)
    pattern = dict.fromkeys(lowered.modes, 0)
    if is_pair and not lowered.modes:
        body, readout = _closing_readout(circuit.instructions)
        for line in readout:
            pattern.update(_pattern(line.filled(parameters)))
            # A detector on a mode that nothing has touched still needs a wire.
            body += [line.as_call("Rgate", [mode], 0.0) for mode in line.modes]
        lowered = lower(body, parameters)
    if not lowered.modes:
        raise CircuitError(
            f"{circuit.source}: every mode is measured, so no state is left to make a kernel of. "
            "Remove the closing measurements; the kernel's readout option stands for them."
        )
    if is_pair:
        _refuse_early_readout(lowered)
    return KernelForm(lowered, is_pair, columns, tuple(pattern[mode] for mode in lowered.modes))


@lru_cache(maxsize=64)
def without_gates(form: KernelForm, positions: frozenset[int]) -> KernelForm:
    """The form less the gates at these positions in its network."""
    if not positions:
        return form
    network = form.lowered.network
    gates = tuple(gate for position, gate in enumerate(network.gates) if position not in positions)
    lowered = replace(form.lowered, network=Network(gates, network.outputs))
    if form.is_pair:
        _refuse_early_readout(lowered)
    return replace(form, lowered=lowered)


def _data_layout(circuit: Circuit) -> tuple[bool, int | None]:
    """Whether the circuit takes a pair of rows, and how many columns; None for one at a time."""
    found = list(filter(None, map(DATA_NAME.fullmatch, circuit.placeholders)))
    stems = {match[1] for match in found}
    suffixes = {match[2] for match in found}
    odd = [suffix for suffix in suffixes if len(suffix) > 6 or (suffix[1:] and suffix[0] == "0")]
    if not found:
        problem = "has no data placeholder, so it is not a kernel"
    elif stems not in ({"x"}, {"xi", "xj"}):
        problem = f"has the placeholders {' and '.join(sorted(stems))}, which make no kernel"
    elif "" in suffixes and len(suffixes) > 1:
        problem = "mixes numbered data placeholders with plain ones"
    elif odd:
        problem = f"has a data placeholder numbered {odd[0][:20]}"
    elif "" in suffixes:
        return "x" not in stems, None
    else:
        return "x" not in stems, max(map(int, suffixes)) + 1
    raise CircuitError(
        f"{circuit.source} {problem}. Use {{x}} or {{x0}}, {{x1}}, ... for a feature map, "
        "and {xi} with {xj} or {xi0} with {xj0}, ... for a pair circuit."
    )


def _closing_readout(
    instructions: tuple[Instruction, ...],
) -> tuple[list[Instruction], list[Instruction]]:
    """The instructions without the photon detectors that close the circuit, and those."""
    closing = list(takewhile(_ends_its_modes, reversed(instructions)))[::-1]
    readout = list(filter(_detects_photons, closing))
    modes = [mode for line in closing if line.operation.measures for mode in line.modes]
    if readout and len(set(modes)) < len(modes):
        raise CircuitError(f"{closing[-1].origin}: the closing lines measure a mode twice.")
    read = {mode for line in readout for mode in line.modes}
    others = []
    for line in closing:
        unread = tuple(mode for mode in line.modes if mode not in read)
        if unread:  # A `Del` may also name modes that have been read.
            others.append(replace(line, modes=unread))
    return [*instructions[: len(instructions) - len(closing)], *others], readout


def _ends_its_modes(line: Instruction) -> bool:
    return line.operation.kind not in ("gate", "preparation")


def _detects_photons(line: Instruction) -> bool:
    return line.operation.kind in ("count", "click")


def _refuse_early_readout(lowered: Lowered) -> None:
    """A detector that was meant as readout, but stands too early, would drop its data unseen."""
    detectors = {
        wire: detection.instruction
        for detection in lowered.detections
        if _detects_photons(detection.instruction)
        for wire in detection.wires
    }
    if not detectors:
        return
    for (group,) in groups(lowered.network):
        ends = detectors.keys() & group.wires
        if ends and group.data and not group.outputs:
            raise CircuitError(
                f"{detectors[min(ends)].origin} is not part of the readout, so the data on its "
                "modes would have no effect. Put the detectors last, on every remaining mode."
            )


def _pattern(line: Instruction) -> list[tuple[int, int]]:
    if line.argument("dark_counts") is not None:
        raise CircuitError(
            f"{line.origin} is the readout, and cannot take dark_counts. "
            "Give them to the kernel's clicks readout instead."
        )
    select = line.checked().argument("select")
    counts = [0] * len(line.modes) if select is None else [int(n.real) for n in entries(select)]
    scale = CLICK if line.operation.kind == "click" else 1
    return [(mode, scale * n) for mode, n in zip(line.modes, counts, strict=True)]
