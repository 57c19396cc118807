"""From a lab's records to a kernel: plans, records, calibration and the measured kernel."""

from .gate.plan import plan_run, simulate_run
from .gate.run import read_run
from .lattice import Lattice
from .levels import infer_loss
from .measured import MeasuredKernel
from .records import RecordFormat, read_record
from .traces import ModeFunction

__all__ = [
    "Lattice",
    "MeasuredKernel",
    "ModeFunction",
    "RecordFormat",
    "infer_loss",
    "plan_run",
    "read_record",
    "read_run",
    "simulate_run",
]
