"""Checks on what an analysis is called with."""

from typing import Any

import numpy as np

from ..checks import as_rows
from ..errors import SettingsError
from ..kernels import CVKernel


def as_kernel(kernel: Any) -> Any:
    """A kernel as it is, or the kernel of a circuit."""
    if callable(kernel) and hasattr(kernel, "diag"):
        return kernel
    return CVKernel(kernel)


def as_circuit_kernel(kernel: Any) -> CVKernel:
    """The same, for analyses that look inside the circuit."""
    kernel = as_kernel(kernel)
    if not isinstance(kernel, CVKernel):
        raise SettingsError(
            f"This analysis needs a CVKernel to read, not a {type(kernel).__name__}. "
            "A trained kernel has its own as .kernel, and that takes rows from .scaler."
        )
    return kernel


def as_point(kernel: Any, at: Any) -> np.ndarray:
    """One row, of shape (1, columns). None is a row of zeros that the kernel takes."""
    if at is not None:
        return as_rows([np.ravel(at)], "The row")
    if not isinstance(kernel, CVKernel):
        return np.zeros((1, 1))
    return np.zeros((1, kernel.template.columns or np.size(kernel.column_scales)))
