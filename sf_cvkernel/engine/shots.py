"""What each measurement of a program shows, shot by shot, with ħ = 2.

Linear feedforward is a gate, so all detectors can read one state. For any other, the outcome that
is fed forward is drawn first, and the program is run again with that outcome selected.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..backends import Accuracy
from ..circuit import Instruction
from ..circuit.batch import Batch
from ..circuit.expressions import (
    Array,
    Substitution,
    Uses,
    Value,
    entries,
    outcome,
    placeholder,
    symbols,
)
from ..circuit.feedforward import NonlinearFeedforward
from ..circuit.lowering import Detection, Lowered, lower
from ..errors import CircuitError
from .light import Light
from .outcomes import draw_shots

Readings = list[np.ndarray]
"""For each measurement in order, an array of shape (its modes, shots)."""


@dataclass(frozen=True)
class Sampler:
    """Takes shots. A batch has a row for each, with the quadratures that were drawn so far."""

    generator: np.random.Generator
    accuracy: Accuracy

    def at_once(self, lowered: Lowered, batch: Batch) -> Readings:
        """The readings of a program with no feedforward but the linear kind."""
        lowered.check(batch)
        kinds = {}
        for detection in lowered.detections:
            if is_drawn(detection.instruction):
                kinds.update(dict.fromkeys(detection.wires, detection.instruction.operation.kind))
        light = Light(lowered.network.marginal(kinds), batch, self.accuracy)
        values = draw_shots(light, list(kinds.values()), batch.size, self.generator)
        outcomes = dict(zip(kinds, values, strict=True))
        return [self._reading(detection, outcomes, batch) for detection in lowered.detections]

    def in_turn(self, lines: Sequence[Instruction], batch: Batch) -> Readings:
        """The readings of any program."""
        try:
            return self.at_once(lower(lines, Substitution({})), batch)
        except NonlinearFeedforward:
            index = _first_fed_forward(lines)
        line, before, after = lines[index], lines[:index], lines[index + 1 :]
        reading = self.in_turn([*before, line], batch)[-1]
        members, parts = [], []
        for shots, select, part in _cases(line, reading, batch):
            members.append(shots)
            parts.append(self.in_turn([*before, selecting(line, select), *after], part))
        order = np.argsort(np.concatenate(members))
        return [np.hstack(pieces)[:, order] for pieces in zip(*parts, strict=True)]

    def _reading(
        self, detection: Detection, outcomes: dict[int, np.ndarray], batch: Batch
    ) -> np.ndarray:
        line, kind = detection.instruction, detection.instruction.operation.kind
        select = line.argument("select")
        if select is not None:
            values = np.stack([np.full(batch.size, v) for v in batch.all(entries(select))])
        else:
            values = np.stack([outcomes[wire] for wire in detection.wires])
            if kind == "heterodyne":
                values = (values[:1] + 1j * values[1:]) / math.sqrt(2)
        if not _counts_photons(line):
            return values.astype(complex) if kind == "heterodyne" else values
        rates = line.argument("dark_counts")
        if rates is not None:
            values = values + [self.generator.poisson(rate, batch.size) for rate in entries(rates)]
        return (values > 0 if kind == "click" else values).astype(int)


def is_drawn(line: Instruction) -> bool:
    """Whether the line is a measurement whose outcome is left to chance."""
    return line.operation.measures and line.argument("select") is None


def _counts_photons(line: Instruction) -> bool:
    return line.operation.kind in ("count", "click")


def _first_fed_forward(lines: Sequence[Instruction]) -> int:
    """The first measurement with an outcome that is still unknown, and that a later line uses."""
    latest: dict[Value, int] = {}
    used: set[int] = set()
    for index, line in enumerate(lines):
        used.update(latest[name] for name in symbols(line.args, Uses.OUTCOME))
        if line.operation.measures:
            latest.update(dict.fromkeys(map(outcome, line.modes), index))
    first = min(index for index in used if is_drawn(lines[index]))
    if lines[first].argument("dark_counts") is not None:
        raise CircuitError(f"{lines[first].origin} has dark counts, so it cannot be fed forward.")
    for line in lines[first:]:
        if line.operation.measures and not is_drawn(line):
            raise CircuitError(
                f"{line.origin} cannot select an outcome after a measurement that is fed forward "
                "nonlinearly. Leave select out, and keep the samples that show that outcome."
            )
    return first


def _cases(
    line: Instruction, reading: np.ndarray, batch: Batch
) -> Iterator[tuple[np.ndarray, Value, Batch]]:
    """Shots that can run together, the value that selects their outcome, and their batch."""
    if _counts_photons(line):
        patterns, kinds = np.unique(reading.T, axis=0, return_inverse=True)
        for kind, pattern in enumerate(patterns):
            shots = np.flatnonzero(kinds == kind)
            yield shots, Array.of(pattern), batch.take(shots)
        return
    real, imaginary = (placeholder(f"x{len(batch.data) + k}") for k in (0, 1))
    data = {**batch.data, real: reading[0].real, imaginary: reading[0].imag}
    select = real + 1j * imaginary if np.iscomplexobj(reading) else real
    yield np.arange(batch.size), select, Batch(data, batch.size, batch.describe)


def selecting(line: Instruction, select: Value) -> Instruction:
    """The measurement with this outcome selected."""
    named = zip(line.operation.parameters, line.args, strict=True)
    return replace(line, args=tuple(select if p.name == "select" else arg for p, arg in named))
