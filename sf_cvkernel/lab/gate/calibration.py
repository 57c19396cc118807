"""A run's records, tested against the optics, and corrected where they measure a mistake."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from ..records import read_record
from ..roles import RecordFormat
from ..vacuum import Vacuum
from . import wiring
from .delay import find_delay
from .moments import ANCILLA, DetectorMoments
from .output import GateOutput, output_state
from .phase import PhaseOffset, find_phase
from .settings import GateRun
from .shot_noise import ShotNoise, find_shot_noise

_SIGNIFICANT_PHASE = 3.5
"""Standard errors. A needless correction does no harm, so this is less than for a refusal."""

_NOTICEABLE_DOUBT = 0.02
_NO_MOVE = np.zeros(5)


@dataclass(frozen=True, eq=False)
class RunCalibration:
    """What all records share, and so an error that all values share.

    Attributes
    ----------
    zero_error
        The standard error of each detector's zero, in vacuum units.
    shot_noise
        Each detector's unit.
    phase
        The offset of the output's homodyne angles. None takes them as set.
    corrections
        What was found wrong and put right, in words.
    """

    zero_error: float
    shot_noise: ShotNoise
    phase: PhaseOffset | None = None
    corrections: tuple[str, ...] = ()

    @property
    def errors(self) -> np.ndarray:
        """Independent errors, one in each row, as moves of the five numbers that `apply` takes."""
        errors = np.zeros((5, 5))
        errors[:2, :2] = self.zero_error * np.eye(2)
        errors[2:4, 2:4] = np.linalg.cholesky(self.shot_noise.covariance).T
        if self.phase:
            errors[4, 4] = self.phase.error
        return errors

    def apply(
        self, moments: DetectorMoments, move: np.ndarray
    ) -> tuple[DetectorMoments, float | None]:
        """The moments in true units, and the phase offset.

        `move` changes the two zeros, the logarithms of the two shot-noise levels, and the phase.
        """
        levels = self.shot_noise.levels * np.exp(move[2:4])
        calibrated = moments.recalibrated(move[:2], 1 / np.sqrt(levels))
        if self.phase is None:
            return calibrated, None
        return calibrated, self.phase.angle + move[4]

    def output(self, moments: DetectorMoments, move: np.ndarray = _NO_MOVE) -> GateOutput:
        """The gate's output at one difference."""
        return output_state(*self.apply(moments, move))

    def corrected(self, words: str, **changes: Any) -> RunCalibration:
        """With these fields changed, for the reason in `words`."""
        return replace(self, corrections=(*self.corrections, words), **changes)


def calibrate(
    run: GateRun, form: RecordFormat, is_optical: bool, as_recorded: bool
) -> tuple[list[DetectorMoments], RunCalibration]:
    """Read every record, and test them all against the optics."""
    vacuum = Vacuum(read_record(run.vacuum, form))
    calibration = RunCalibration(1 / math.sqrt(vacuum.record.shots), ShotNoise.of(vacuum))

    delay = None
    if not (is_optical or as_recorded):
        delay = find_delay(chain(*run.groups), form, vacuum)
    moments = []
    for settings in run.groups:
        records = [setting.read(form) for setting in settings]
        if delay:
            records = [delay.undone(record) for record in records]
        moments.append(DetectorMoments.of(settings, records, vacuum, is_optical))
    if delay:
        calibration = calibration.corrected(delay.describe(vacuum.record))

    if not (as_recorded or run.has_other_optics):
        return moments, _tested(moments, vacuum, calibration)
    if not is_optical:
        wiring.require_cancelling(moments, [group.on_axes(0) for group in moments])
    return moments, calibration


def _tested(
    run: list[DetectorMoments], vacuum: Vacuum, calibration: RunCalibration
) -> RunCalibration:
    """The tests that do not depend on the units come first, since the units may be wrong."""
    wiring.require_output_follows_angle(run)
    phase = find_phase(run)
    is_turned = abs(phase.angle) > _SIGNIFICANT_PHASE * phase.error
    all_axes = [moments.on_axes(phase.angle * is_turned) for moments in run]
    if not run[0].is_optical:
        wiring.require_cancelling(run, all_axes)
    recorded, measured = find_shot_noise(run, all_axes, vacuum)
    if run[0].is_optical:
        wiring.require_optical_feedforward(run, all_axes)

    if is_turned:
        words = f"the output's homodyne angles are off by {math.degrees(phase.angle):+.1f}°"
        turned = calibration.corrected(words, phase=phase)
        if _matters(run, replace(calibration, phase=PhaseOffset(0, 0)), turned):
            calibration = turned
    if measured:
        output, ancilla = measured.levels - 1
        words = f"the run's shot noise differs from the vacuum record's by {output:+.1%} (output)"
        if not run[0].is_optical:
            words += f" and {ancilla:+.1%} (ancilla)"
        rescaled = calibration.corrected(words, shot_noise=measured)
        if _matters(run, calibration, rescaled):
            return rescaled
    doubt = recorded.errors[ANCILLA]
    if not run[0].is_optical and doubt > _NOTICEABLE_DOUBT + calibration.shot_noise.errors[ANCILLA]:
        calibration = calibration.corrected(
            f"the error bars allow for {doubt:.0%} in the ancilla's shot noise, which these "
            "records cannot tell from a mismatch of the detectors' modes"
        )
    return replace(calibration, shot_noise=recorded)


def _matters(run: list[DetectorMoments], before: RunCalibration, after: RunCalibration) -> bool:
    """Whether a correction moves any κ by more than its error bar."""
    for moments in run:
        old, new = before.output(moments), after.output(moments)
        if abs(new.values[0] - old.values[0]) > old.errors[0]:
            return True
    return False
