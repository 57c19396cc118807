"""From states to estimates with error bars: detectors, shots, tomography and lab records."""

from .detectors import READOUTS, Clicks, Counts, Homodyne, Parity, Readout
from .tomography import Tomogram, tomography

__all__ = [
    "READOUTS",
    "Clicks",
    "Counts",
    "Homodyne",
    "Parity",
    "Readout",
    "Tomogram",
    "tomography",
]
