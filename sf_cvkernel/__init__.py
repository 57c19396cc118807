"""Continuous-variable quantum kernels for scikit-learn, written in Blackbird."""

from typing import TYPE_CHECKING

from .lazy import loader

if TYPE_CHECKING:
    from .circuit import Circuit as Circuit
    from .circuit import bundled_circuits as bundled_circuits
    from .circuit import load_circuit as load_circuit
    from .engine import Engine as Engine
    from .engine import vacuum_probability as vacuum_probability
    from .errors import CVKernelError as CVKernelError
    from .features import CVFeatures as CVFeatures
    from .kernels import CVKernel as CVKernel
    from .lab import MeasuredKernel as MeasuredKernel
    from .learn import CVKernelClassifier as CVKernelClassifier
    from .learn import CVKernelRegressor as CVKernelRegressor
    from .learn import load_model as load_model
    from .learn import save_model as save_model
    from .learn import train_kernel as train_kernel
    from .strawberry import sf as sf
    from .units import db_to_r as db_to_r
    from .units import r_to_db as r_to_db

__version__ = "0.2.0"

# Names load on first use: Strawberry Fields alone takes seconds to import,
# and most jobs never need it.
_HOMES = {
    "CVKernel": "kernels",
    "CVKernelClassifier": "learn",
    "CVKernelRegressor": "learn",
    "CVFeatures": "features",
    "Engine": "engine",
    "MeasuredKernel": "lab",
    "CVKernelError": "errors",
    "Circuit": "circuit",
    "bundled_circuits": "circuit",
    "db_to_r": "units",
    "load_circuit": "circuit",
    "load_model": "learn",
    "r_to_db": "units",
    "train_kernel": "learn",
    "save_model": "learn",
    "sf": "strawberry",
    "vacuum_probability": "engine",
}
__all__ = list(_HOMES)
__getattr__ = loader(__name__, _HOMES)


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
