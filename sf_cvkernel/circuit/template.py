"""What a circuit's placeholders make of it: a feature map or a pair circuit."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import takewhile
from typing import Any

import numpy as np

from ..errors import CircuitError, DataError
from .batch import Batch
from .circuit import Circuit
from .expressions import DATA_NAME, Expression, entries, placeholder
from .instruction import Instruction
from .lowering import Lowered, lower
from .network import Network
from .structure import groups

CLICK = -1
"""In a readout pattern: any photon number but zero."""


@dataclass(frozen=True, eq=False)
class Template:
    """A circuit with its hyperparameters set, read as a kernel.

    Attributes
    ----------
    is_pair
        Whether the circuit takes two rows and gives a probability.
    columns
        How many columns a row must have; None if the circuit takes one column at a time.
    pattern
        For a pair circuit, the photon number that each output must show, or `CLICK`.
    """

    circuit: Circuit
    lowered: Lowered
    is_pair: bool
    columns: int | None
    pattern: tuple[int, ...]

    @property
    def network(self) -> Network:
        return self.lowered.network

    def placeholders(self, stem: str) -> list[Expression]:
        """The placeholders that one row fills, for the stem "x", "xi" or "xj"."""
        suffixes = [""] if self.columns is None else map(str, range(self.columns))
        return [placeholder(stem + suffix) for suffix in suffixes]

    def check_width(self, width: int) -> None:
        if self.columns not in (None, width):
            stem = "xi" if self.is_pair else "x"
            raise DataError(
                f"{self.circuit.source} takes {self.columns} column(s), up to "
                f"{{{stem}{(self.columns or 0) - 1}}}, but the data have {width}."
            )

    def batch(self, rows: np.ndarray, stem: str = "x", label: str = "") -> Batch:
        """The settings for these rows: one a row, or for column circuits, column after column."""
        count = len(rows)
        if self.columns is None:
            return Batch(
                {placeholder(stem): rows.T.ravel()},
                rows.size,
                lambda index: f"row {index % count}, column {index // count}{label}",
            )
        data = dict(zip(self.placeholders(stem), np.ascontiguousarray(rows.T), strict=True))
        return Batch(data, count, lambda index: f"row {index}{label}")


def as_template(circuit: Circuit, params: Mapping[str, Any]) -> Template:
    """Set the hyperparameters, and work out what kind of kernel the circuit is."""
    try:
        settings = frozenset(params.items())
    except TypeError:
        circuit.settle(params)  # Names the value that is not a number.
        raise
    return _template(circuit, settings)


@lru_cache(maxsize=64)
def _template(circuit: Circuit, settings: frozenset[tuple[str, Any]]) -> Template:
    is_pair, columns = _data_layout(circuit)
    parameters = circuit.settle(dict(settings))
    lowered = lower(circuit.instructions, parameters)
    pattern = dict.fromkeys(lowered.modes, 0)
    if is_pair and not lowered.modes:
        body, readout = _closing_readout(circuit.instructions)
        # A detector on a mode that nothing has touched still needs a wire.
        idle = [
            replace(line, name="Rgate", args=(0.0,), modes=(mode,))
            for line in readout
            for mode in line.modes
        ]
        lowered = lower([*body, *idle], parameters)
        pattern = dict(item for line in readout for item in _pattern(line.map(parameters)))
    if not lowered.modes:
        raise CircuitError(
            f"{circuit.source}: every mode is measured, so no state is left to make a kernel of. "
            "Remove the closing measurements; the kernel's readout option stands for them."
        )
    if is_pair:
        _refuse_early_readout(lowered)
    return Template(circuit, lowered, is_pair, columns, tuple(pattern[m] for m in lowered.modes))


def _data_layout(circuit: Circuit) -> tuple[bool, int | None]:
    found = [match for name in circuit.placeholders if (match := DATA_NAME.fullmatch(name))]
    stems, suffixes = {match[1] for match in found}, {match[2] for match in found}
    problem = None
    if not found:
        problem = "has no data placeholder, so it is not a kernel"
    elif stems not in ({"x"}, {"xi", "xj"}):
        problem = f"has the placeholders {' and '.join(sorted(stems))}, which make no kernel"
    elif "" in suffixes and len(suffixes) > 1:
        problem = "mixes numbered data placeholders with plain ones"
    elif odd := [s for s in suffixes if len(s) > 6 or (len(s) > 1 and s[0] == "0")]:
        problem = f"has a data placeholder numbered {odd[0][:20]}"
    if problem:
        raise CircuitError(
            f"{circuit.source} {problem}. Use {{x}} or {{x0}}, {{x1}}, ... for a feature map, "
            "and {xi} with {xj} or {xi0} with {xj0}, ... for a pair circuit."
        )
    return "x" not in stems, None if "" in suffixes else max(map(int, suffixes)) + 1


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
    others = [line for line in closing if read.isdisjoint(line.modes)]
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
    for (group,) in groups(lowered.network) if detectors else ():
        if group.data and not group.outputs and (ends := detectors.keys() & group.wires):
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
