"""Checks on what an analysis is called with."""

from typing import Any

import numpy as np

from ..checks import as_rows
from ..errors import DataError, SettingsError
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
            f"This analysis reads a circuit, so it needs a CVKernel, not a {type(kernel).__name__}."
        )
    return kernel


def as_point(kernel: Any, at: Any) -> np.ndarray:
    """One row, of shape (1, columns). None is a row of zeros that the kernel takes."""
    if at is not None:
        return as_rows([np.ravel(at)], "The row")
    if not isinstance(kernel, CVKernel):
        return np.zeros((1, 1))
    return np.zeros((1, kernel.template.columns or np.size(kernel.column_scales)))


def encode_labels(y: Any, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The classes in order, and each row's place among them."""
    labels = np.asarray(y)
    if labels.shape != (rows,):
        raise DataError(f"y must hold one label for each of {rows} rows, not {labels.shape}.")
    return np.unique(labels, return_inverse=True)
