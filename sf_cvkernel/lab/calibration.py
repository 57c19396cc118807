"""From the records of one circuit setting to its state: calibration and feedforward."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import DataError
from ..readouts.tomogram import Tomogram, fit, gaussian_samples
from .records import Record

FEWEST_SHOTS = 100
"""In one record. With fewer, neither the error bars nor the checks on a record would hold."""


@dataclass(frozen=True, eq=False)
class Vacuum:
    """Each detector's offset and unit, from a record with the signal blocked."""

    record: Record
    offsets: np.ndarray
    units: np.ndarray

    @classmethod
    def of(cls, record: Record) -> "Vacuum":
        for samples in record.samples:
            _check(samples, record.source)
        return cls(record, record.samples.mean(axis=1), record.samples.std(axis=1, ddof=1))

    def calibrated(self, record: Record, detectors: int) -> np.ndarray:
        """The first detectors' samples, in units where the vacuum has mean 0 and variance 1."""
        for lacking in (r for r in (record, self.record) if len(r.samples) < detectors):
            raise DataError(
                f"{lacking.source} lacks the ancilla's detector, which the feedforward needs. "
                "If the feedforward was optical, say so."
            )
        if not math.isclose(record.step, self.record.step, rel_tol=0.01):
            raise DataError(
                f"{record.source} and {self.record.source} must be recorded alike: both as "
                "samples, or both as traces at one sample rate."
            )
        used = slice(detectors), None
        return (record.samples[:detectors] - self.offsets[used]) / self.units[used]


@dataclass(frozen=True, eq=False)
class Moments:
    """One record in vacuum units: the means and covariance of the output and the ancilla.

    The quadrature after feedforward is ``weights`` · (output, ancilla), with weights of 1
    and g sin φ (Anai et al., Eq. 22).
    """

    angle: float
    shots: int
    weights: np.ndarray
    mean: np.ndarray
    covariance: np.ndarray

    @classmethod
    def of(cls, record: Record, vacuum: Vacuum, angle: float, gain: float) -> "Moments":
        """`gain` is that of the feedforward still to be done, so 0 if it was optical."""
        weights = np.array([1.0, round(gain * math.sin(angle), 14)])
        samples = vacuum.calibrated(record, 2 if weights[1] else 1)
        samples = np.concatenate([samples, np.zeros((2 - len(samples), samples.shape[1]))])
        _check(weights @ samples, record.source)
        if weights[1] and _is_correlated(samples[0], weights[1] * samples[1]):
            raise DataError(
                f"{record.source}: the feedforward adds the ancilla's noise instead of cancelling "
                "it. One detector's polarity may be reversed, which a negative g puts right; or "
                "the feedforward was optical, and is done already."
            )
        return cls(angle, samples.shape[1], weights, samples.mean(axis=1), np.cov(samples))


def output_state(records: Sequence[Moments], vacuum: Vacuum) -> tuple[Tomogram, np.ndarray]:
    """The state, and how its vacuum probability moves with each error of the calibration.

    Those are one standard error in each detector's offset and unit. All settings share them.
    """

    def estimate(offsets: np.ndarray, scales: np.ndarray) -> Tomogram:
        rows = [
            (r.shots, weights @ (r.mean + offsets), weights @ r.covariance @ weights)
            for r in records
            for weights in [r.weights * (1 + scales)]
        ]
        return fit([r.angle for r in records], *np.transpose(rows))

    def moved(errors: np.ndarray) -> float:
        return estimate(errors[:2], errors[2:]).vacuum_probability

    errors = np.diag([1, 1, 0.5**0.5, 0.5**0.5]) / math.sqrt(vacuum.record.samples.shape[1])
    shifts = [(moved(error) - moved(-error)) / 2 for error in errors]
    return estimate(np.zeros(2), np.zeros(2)), np.array(shifts)


def _check(samples: np.ndarray, source: str) -> None:
    if len(samples) < FEWEST_SHOTS:
        raise DataError(
            f"{source} has too few samples: {len(samples)}, where {FEWEST_SHOTS} are needed."
        )
    gaussian_samples(samples, source)
    if _is_correlated(samples[1:], samples[:-1]):
        raise DataError(
            f"{source}: each sample follows the one before, so they are not separate shots. "
            "If this is a trace, give it a time column or a sample rate."
        )


def _is_correlated(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether the correlation is positive, sizeable, and beyond chance."""
    with np.errstate(all="ignore"):
        return bool(np.corrcoef(first, second)[0, 1] > max(0.2, 6 / math.sqrt(len(first))))
