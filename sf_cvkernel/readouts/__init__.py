"""From states to estimates with error bars: detectors, draws and tomography."""

from typing import TYPE_CHECKING

from ..lazy import loader
from .base import Readout
from .detectors import READOUTS, Clicks, Counts, Parity, find_readout
from .experiment import Experiment
from .homodyne import Homodyne
from .tomogram import Tomogram, state_overlaps, tomography

if TYPE_CHECKING:
    from ..lab import ModeFunction, RecordFormat, infer_loss, read_record

__all__ = [
    "READOUTS",
    "Clicks",
    "Counts",
    "Experiment",
    "Homodyne",
    "ModeFunction",
    "Parity",
    "Readout",
    "RecordFormat",
    "Tomogram",
    "find_readout",
    "infer_loss",
    "read_record",
    "state_overlaps",
    "tomography",
]

# The manual shows these names here. They live in later layers, so they load on first use.
__getattr__ = loader(
    __name__,
    {"ModeFunction": "lab", "RecordFormat": "lab", "infer_loss": "lab", "read_record": "lab"},
)
