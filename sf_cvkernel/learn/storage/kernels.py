"""The kernels, readouts and circuits that a saved file may hold."""

from pathlib import Path
from typing import Any

from sklearn.gaussian_process import kernels as classical

from ...circuit import Circuit
from ...circuit.blackbird.reader import read_blackbird
from ...files.objects import Storable, arguments_of
from ...kernels import CVKernel, FidelityKernel, PowerKernel, ProjectedKernel
from ...lab import MeasuredKernel, MeasuredPairs
from ...readouts import READOUTS

_OTHER_KERNELS = (MeasuredKernel, MeasuredPairs, FidelityKernel, PowerKernel, ProjectedKernel)
_CLASSICAL = (
    classical.ConstantKernel,
    classical.DotProduct,
    classical.Exponentiation,
    classical.ExpSineSquared,
    classical.Matern,
    classical.Product,
    classical.RationalQuadratic,
    classical.RBF,
    classical.Sum,
    classical.WhiteKernel,
)


def _circuit_arguments(circuit: Circuit) -> dict[str, Any]:
    return {"blackbird": circuit.to_blackbird()}


def _build_circuit(blackbird: str) -> Circuit:
    """Saved text has its includes written out, so one that is left could only read other files."""
    if "include" in blackbird and '"' in blackbird:
        raise ValueError("its circuit includes another file")
    return read_blackbird(blackbird, "<saved circuit>", Path())


def _kernel_arguments(kernel: CVKernel) -> dict[str, Any]:
    return arguments_of(kernel) | {
        "circuit": kernel.loaded_circuit,
        "column_names": kernel.column_names,
    }


def _build_kernel(circuit: Any, column_names: Any = None, **arguments: Any) -> CVKernel:
    """`CVKernel` would take a string for a path, and read it."""
    if not isinstance(circuit, Circuit):
        raise ValueError("its kernel does not hold a circuit")
    kernel = CVKernel(circuit, **arguments)
    kernel.column_names = column_names
    return kernel


KERNEL_CLASSES = [
    Storable(Circuit, _circuit_arguments, _build_circuit),
    Storable(CVKernel, _kernel_arguments, _build_kernel),
    *map(Storable, (*_OTHER_KERNELS, *_CLASSICAL, *READOUTS.values())),
]
