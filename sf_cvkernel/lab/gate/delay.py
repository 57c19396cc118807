"""A delay between the two detectors, as from cables of unequal length or a slipped trigger.

The detectors share the ancilla's antisqueezing, so their cross-correlation peaks at the delay.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from ...errors import DataError
from ..records import Record
from ..roles import RecordFormat
from ..vacuum import Vacuum
from .moments import ANCILLA, OUTPUT
from .settings import Setting

_PROBES = 4
"""The records that are searched: those in which the detectors are most correlated."""

_FARTHEST_SHOTS = 20
_SIGNIFICANT = 6.0
_LARGEST_ECHO = 0.3
"""The correlation with a neighbouring shot, relative to the peak, that filters may cause."""


@dataclass(frozen=True)
class Delay:
    """The ancilla's detector lags by `points`. The detector `moved` is the one that is off."""

    points: int
    moved: int

    def undone(self, record: Record) -> Record:
        """The record with its detectors aligned. Shots at the ends that lack a partner go."""
        detectors, frames, length = record.traces.shape
        if frames > 1 and self.points % length == 0:
            axis, shift = 0, self.points // length
            margin = abs(shift)
        else:
            axis, shift = 1, self.points
            margin = abs(shift)
            if length >= 2 * record.window:  # Whole windows go, so that the rest keep their places.
                margin = math.ceil(margin / record.window) * record.window
            if length - 2 * margin < record.window:
                raise DataError(
                    f"{record.source}: {self.describe(record)}, and the frames are too short to "
                    "put that right. Match the cables, or deskew the oscilloscope's channels."
                )
        kept = np.arange(margin, record.traces[OUTPUT].shape[axis] - margin)
        shifts = np.zeros(2, dtype=int)
        shifts[self.moved] = (-shift, shift)[self.moved]
        traces = [record.traces[k].take(kept + shifts[k], axis) for k in range(detectors)]
        return replace(record, traces=np.stack(traces))

    def describe(self, record: Record) -> str:
        amount = f"{abs(self.points)} shot(s)"
        if record.step:
            amount = f"{abs(self.points) * record.step * 1e9:.4g} ns"
        side = "behind" if self.points > 0 else "ahead of"
        return f"the ancilla's detector is {amount} {side} the output's"


def find_delay(settings: Iterable[Setting], form: RecordFormat, vacuum: Vacuum) -> Delay | None:
    """The delay in a run, if it costs more of the correlation than one record can resolve."""
    # The correlation goes as √(T(1 − T)) sin φ, which is g sin φ / (1 + g²).
    ranked = sorted(settings, key=lambda setting: -abs(setting.weight) / (1 + setting.gain**2))
    probes = [setting for setting in ranked[:_PROBES] if setting.weight]
    records = [setting.read(form) for setting in probes]
    if not records:
        return None
    for record in records:
        vacuum.require_alike(record, needs_ancilla=True)
    first = records[0]
    reach = _FARTHEST_SHOTS * first.window
    shots = np.mean([record.shots for record in records])
    chance = _SIGNIFICANT / math.sqrt(shots * len(probes))

    signs = np.sign([setting.weight for setting in probes])
    strengths = np.abs(signs @ [_correlations(record, reach) for record in records]) / len(records)
    echo, peak = np.sort(strengths)[-2:]
    if not first.step and echo > max(chance, _LARGEST_ECHO * peak):
        raise DataError(
            f"{first.source}: the output is correlated with two of the ancilla's shots, so one "
            "detector is late by a part of a shot. Match the cables, or record traces."
        )
    if peak < chance or peak - strengths[reach] < 1 / math.sqrt(shots):
        return None

    # Light in pulses fills only its own window, so it matters which detector is moved.
    points = int(strengths.argmax()) - reach
    return max(
        (Delay(points, ANCILLA), Delay(points, OUTPUT)),
        key=lambda delay: abs(np.cov(delay.undone(first).samples)[OUTPUT, ANCILLA]),
    )


def _correlations(record: Record, reach: int) -> np.ndarray:
    """Between the two detectors, for lags of the ancilla from -`reach` to `reach` points."""
    from scipy.signal import correlate  # It is slow to import.

    traces = record.traces - record.traces.mean(axis=2, keepdims=True)
    output, ancilla = traces.reshape(2, -1)
    if record.step:
        weights = record.mode.weights(record.window, record.step)
        output, ancilla = correlate(output, weights, "valid"), correlate(ancilla, weights, "valid")
    products = correlate(np.pad(ancilla, reach), output, "valid", method="fft")
    return products / max(np.linalg.norm(output) * np.linalg.norm(ancilla), np.finfo(float).tiny)
