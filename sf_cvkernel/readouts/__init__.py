"""From states to estimates with error bars: detectors, shots, tomography and lab records."""

from .detectors import READOUTS, Clicks, Counts, Homodyne, Parity, Readout
from .engine import Engine
from .levels import infer_loss
from .records import RecordFormat, read_record
from .tomogram import Tomogram, tomography
from .traces import ModeFunction
from .vacuum import vacuum_probability

__all__ = [
    "READOUTS",
    "Clicks",
    "Counts",
    "Engine",
    "Homodyne",
    "ModeFunction",
    "Parity",
    "Readout",
    "RecordFormat",
    "Tomogram",
    "infer_loss",
    "read_record",
    "tomography",
    "vacuum_probability",
]
