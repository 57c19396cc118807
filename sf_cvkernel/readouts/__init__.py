"""From states to estimates with error bars: detectors, shots, tomography and lab records."""

from .detectors import READOUTS, Clicks, Counts, Homodyne, Parity, Readout
from .engine import Engine
from .levels import infer_loss
from .tomography import Tomogram, tomography
from .vacuum import vacuum_probability

__all__ = [
    "READOUTS",
    "Clicks",
    "Counts",
    "Engine",
    "Homodyne",
    "Parity",
    "Readout",
    "Tomogram",
    "infer_loss",
    "tomography",
    "vacuum_probability",
]
