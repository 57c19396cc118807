"""From a lab's records to a kernel, by one of three routes.

=================================  ================================  =================
Measurement                        Plan, stand-in and reader         Gives
=================================  ================================  =================
A measurement-induced gate         `plan_run`, `simulate_run`,       `MeasuredKernel`
                                   `read_run`
Any circuit, on photon detectors   `write_jobs`, `simulate_jobs`,    `MeasuredPairs`
                                   `read_jobs`
Any one-mode states, by homodyne   `read_states`                     `MeasuredStates`
=================================  ================================  =================

`fit_run` and `fit_kernel` then find a circuit's parameters from what was measured.
"""

from .fitting import CircuitFit, fit_kernel
from .gate.fit import fit_run
from .gate.plan import plan_run, simulate_run
from .gate.run import read_run
from .jobs.plan import plan_jobs, simulate_jobs, write_jobs
from .jobs.results import read_jobs
from .jobs.shots import read_shots
from .lattice import Lattice
from .levels import infer_loss
from .measured import MeasuredKernel, load_measured
from .pairs import MeasuredPairs
from .records import read_record
from .roles import RecordFormat
from .states import MeasuredStates, read_states
from .traces import ModeFunction

__all__ = [
    "CircuitFit",
    "Lattice",
    "MeasuredKernel",
    "MeasuredPairs",
    "MeasuredStates",
    "ModeFunction",
    "RecordFormat",
    "fit_kernel",
    "fit_run",
    "infer_loss",
    "load_measured",
    "plan_jobs",
    "plan_run",
    "read_jobs",
    "read_record",
    "read_run",
    "read_shots",
    "read_states",
    "simulate_jobs",
    "simulate_run",
    "write_jobs",
]
