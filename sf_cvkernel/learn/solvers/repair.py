"""Gram matrices with negative eigenvalues, which sampled and lossy kernels can give."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack
from sklearn.gaussian_process.kernels import (
    RBF,
    ConstantKernel,
    Kernel,
    KernelOperator,
    WhiteKernel,
)

from ...errors import DataError
from ...kernels.base import BaseKernel
from ...limits import require_memory

_VANISHING = 1e-250
_ROUNDING = 1e-12
"""Negative eigenvalues within this fraction of the trace are rounding errors."""


@dataclass(frozen=True)
class Gram:
    """A positive semidefinite training matrix, and the directions removed to make it so.

    Attributes
    ----------
    values : (n, n)
    removed : (n, negative eigenvalues)
    """

    values: np.ndarray
    removed: np.ndarray

    @classmethod
    def of(cls, kernel: Kernel, rows: np.ndarray) -> "Gram":
        """The kernel's matrix or, if that is indefinite, the nearest one that is not."""
        values = kernel(rows)
        if values.diagonal().max() < _VANISHING and values.max() < _VANISHING:
            raise DataError(
                f"The kernel vanishes for every pair of rows, over {rows.shape[1]} "
                "column(s), so nothing can be learnt. Use fewer columns, less loss or more shots."
            )
        if is_sure_semidefinite(kernel) or _has_cholesky_factor(values):
            return cls(values, np.empty((len(rows), 0)))
        require_memory(4 * values.nbytes, "Repairing the kernel matrix", "Set n_components.")
        eigenvalues, vectors = np.linalg.eigh(values)
        negative = eigenvalues < 0
        excess = vectors[:, negative] * np.sqrt(-eigenvalues[negative])
        values += excess @ excess.T
        return cls(values, vectors[:, negative])

    def for_raw_rows(self, coefficients: np.ndarray) -> np.ndarray:
        """Coefficients (outputs, n) that take kernel rows as they come, with no repair.

        The repair is K -> KP for a projector P. A new row k must become kP too, and
        (kP)c = k(Pc).
        """
        if not self.removed.size:
            return coefficients
        return coefficients - coefficients @ self.removed @ self.removed.T


def is_sure_semidefinite(kernel: Kernel) -> bool:
    """Whether no matrix of this kernel can need repair."""
    if isinstance(kernel, KernelOperator):
        return is_sure_semidefinite(kernel.k1) and is_sure_semidefinite(kernel.k2)
    if isinstance(kernel, BaseKernel):
        return kernel.is_positive_semidefinite
    if isinstance(kernel, ConstantKernel):
        return kernel.constant_value >= 0
    return isinstance(kernel, RBF | WhiteKernel)


def _has_cholesky_factor(values: np.ndarray) -> bool:
    require_memory(values.nbytes, "Testing the kernel matrix", "Set n_components.")
    shifted = values.copy()
    shifted.flat[:: len(values) + 1] += _ROUNDING * np.trace(values)
    _, failure = lapack.dpotrf(shifted.T, overwrite_a=True, clean=False)
    return not failure
