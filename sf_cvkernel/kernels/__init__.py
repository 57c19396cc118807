"""The scikit-learn kernel, and the evaluation of its matrices."""

from .cluster import gram_array
from .disk import write_gram
from .explanation import Explanation
from .kernel import CVKernel
from .lattice import Lattice
from .measured import MeasuredKernel
from .measured_plan import plan_run, simulate_run
from .measured_run import read_run
from .power import PowerKernel
from .projected import ProjectedKernel

__all__ = [
    "CVKernel",
    "Explanation",
    "Lattice",
    "MeasuredKernel",
    "PowerKernel",
    "ProjectedKernel",
    "gram_array",
    "plan_run",
    "read_run",
    "simulate_run",
    "write_gram",
]
