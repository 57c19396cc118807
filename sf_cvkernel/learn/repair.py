"""Gram matrices with negative eigenvalues, which sampled and lossy kernels can give."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack
from sklearn.gaussian_process.kernels import Kernel, KernelOperator

from ..kernels.base import BaseKernel
from ..limits import require_memory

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
    return isinstance(kernel, BaseKernel) and kernel.is_positive_semidefinite


def _has_cholesky_factor(values: np.ndarray) -> bool:
    shifted = values.copy()
    shifted.flat[:: len(values) + 1] += _ROUNDING * np.trace(values)
    _, failure = lapack.dpotrf(shifted.T, overwrite_a=True, clean=False)
    return not failure
