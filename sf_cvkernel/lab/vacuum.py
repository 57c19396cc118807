"""The vacuum record, which gives each homodyne detector's zero and unit."""

import math
from dataclasses import dataclass

import numpy as np

from ..errors import DataError
from ..readouts.tomogram import gaussian_samples
from .records import Record

FEWEST_SHOTS = 100
"""In one record. With fewer, neither the error bars nor the checks on a record would hold."""


@dataclass(frozen=True, eq=False)
class Vacuum:
    """A record with no light but the local oscillators."""

    record: Record

    def __post_init__(self) -> None:
        for samples in self.record.samples:
            require_usable(samples, self.record.source)
            gaussian_samples(samples, self.record.source)

    def require_alike(self, record: Record, needs_ancilla: bool = False) -> None:
        """Refuse a record that this one cannot calibrate."""
        for needed in (record, self.record):
            if needs_ancilla and len(needed.samples) < 2:
                raise DataError(
                    f"{needed.source} lacks the ancilla's detector, which the feedforward needs. "
                    "If the feedforward was optical, say so."
                )
        if not record.is_sampled_like(self.record):
            raise DataError(
                f"{record.source} and {self.record.source} must be recorded alike: both as "
                "samples, or both as traces at one sample rate."
            )

    def calibrated(self, record: Record) -> np.ndarray:
        """Samples of shape (2, shots), in units where the vacuum has mean 0 and variance 1.

        An ancilla that was not recorded reads 0 throughout.
        """
        calibrated = np.zeros((2, record.shots))
        pairs = zip(record.samples, self.record.samples, strict=False)
        for detector, (samples, blank) in enumerate(pairs):
            calibrated[detector] = (samples - blank.mean()) / blank.std(ddof=1)
        return calibrated


def require_usable(samples: np.ndarray, source: str) -> None:
    """Refuse samples at one angle that are too few, constant, or no separate shots."""
    if len(samples) < FEWEST_SHOTS:
        raise DataError(
            f"{source} has too few samples: {len(samples)}, where {FEWEST_SHOTS} are needed."
        )
    if np.ptp(samples) == 0:
        raise DataError(f"{source} has samples that never vary, as no quadrature does.")
    require_separate_shots(samples, source)


def require_separate_shots(samples: np.ndarray, source: str) -> None:
    """Refuse samples at one angle that are points of one smooth trace."""
    centred = samples - samples.mean()
    largest_correlation = max(0.2, 6 / math.sqrt(len(samples)))
    if centred[1:] @ centred[:-1] > largest_correlation * (centred @ centred):
        raise DataError(
            f"{source}: each sample follows the one before, so they are not separate shots. "
            "If this is a trace, give it a time column or a sample rate."
        )
