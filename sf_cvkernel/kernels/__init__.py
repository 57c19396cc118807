"""The scikit-learn kernel, and the evaluation of its matrices."""

from typing import TYPE_CHECKING

from ..lazy import loader
from .cluster import gram_array
from .disk import write_gram
from .explanation import Explanation
from .kernel import CVKernel
from .variants.fidelity import FidelityKernel
from .variants.power import PowerKernel
from .variants.projected import ProjectedKernel

if TYPE_CHECKING:
    from ..lab import Lattice, MeasuredKernel, plan_run, read_run, simulate_run

__all__ = [
    "CVKernel",
    "Explanation",
    "FidelityKernel",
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

# The manual shows these names here. They live in later layers, so they load on first use.
__getattr__ = loader(
    __name__,
    {
        "Lattice": "lab",
        "MeasuredKernel": "lab",
        "plan_run": "lab",
        "read_run": "lab",
        "simulate_run": "lab",
    },
)
