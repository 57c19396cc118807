"""Gram matrices with negative eigenvalues, which sampled and lossy kernels can give.

The nearest positive semidefinite matrix has those eigenvalues set to zero. That is KP, where
the projector P = I - RRᵀ removes their eigenvectors R, so a new row k must become kP too
(Chen, Garcia, Gupta, Rahimi and Cazzanti's "spectrum clip", 2009).
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import lapack
from sklearn.gaussian_process import kernels as classical

from ...checks import as_rows
from ...errors import DataError
from ...kernels.base import BaseKernel
from ...limits import require_memory
from ..data.matrix_kernels import symmetric_gram

_VANISHING = 1e-250
_ROUNDING = 1e-12
"""Negative eigenvalues within this fraction of the trace are rounding errors."""


@dataclass(frozen=True)
class RepairedGram:
    """A positive semidefinite training matrix, and the directions removed to make it so.

    Attributes
    ----------
    gram : (n, n)
    removed : (n, negative eigenvalues)
        The eigenvectors whose eigenvalues were set to zero.
    """

    gram: np.ndarray
    removed: np.ndarray

    def project(self, matrix: Any) -> np.ndarray:
        """The kernel of new rows against the training rows, (m, n), repaired to match `gram`."""
        rows = as_rows(matrix, "The matrix")
        if rows.shape[1] != len(self.gram):
            raise DataError(
                f"The matrix needs a column for each of the {len(self.gram)} training rows, "
                f"but has the shape {rows.shape}."
            )
        return project_out(rows, self.removed)


def repair_gram(gram: Any) -> RepairedGram:
    """The nearest positive semidefinite matrix to a symmetric one, which is left unchanged.

    Examples
    --------
    >>> repaired = repair_gram([[1.0, 1.2], [1.2, 1.0]])
    >>> repaired.gram.round(3)
    array([[1.1, 1.1],
           [1.1, 1.1]])
    >>> repaired.project([[0.8, 0.2]]).round(3)
    array([[0.5, 0.5]])
    """
    return _clip_spectrum(symmetric_gram(gram, "gram"))


def training_gram(kernel: classical.Kernel, rows: np.ndarray) -> RepairedGram:
    """The kernel's matrix or, if that is indefinite, the nearest one that is not."""
    gram = kernel(rows)
    if gram.diagonal().max() < _VANISHING and gram.max() < _VANISHING:
        raise DataError(
            "The kernel vanishes for every pair of rows, so nothing can be learnt. "
            "With a circuit, use fewer columns, less loss or more shots."
        )
    if is_sure_semidefinite(kernel):
        return RepairedGram(gram, np.empty((len(gram), 0)))
    return _clip_spectrum(gram)


def _clip_spectrum(gram: np.ndarray) -> RepairedGram:
    """Set the negative eigenvalues to zero, in place."""
    if _has_cholesky_factor(gram):
        return RepairedGram(gram, np.empty((len(gram), 0)))
    require_memory(4 * gram.nbytes, "Repairing the kernel matrix", "Set n_components.")
    eigenvalues, vectors = np.linalg.eigh(gram)
    negative = eigenvalues < 0
    excess = vectors[:, negative] * np.sqrt(-eigenvalues[negative])
    gram += excess @ excess.T
    return RepairedGram(gram, vectors[:, negative])


def project_out(rows: np.ndarray, removed: np.ndarray) -> np.ndarray:
    """kP for each row k. Coefficients can take the place of rows, since (kP)·c = k·(cP)."""
    if not removed.size:
        return rows
    return rows - rows @ removed @ removed.T


def is_sure_semidefinite(kernel: classical.Kernel) -> bool:
    """Whether no matrix of this kernel can need repair."""
    if isinstance(kernel, classical.KernelOperator):
        return is_sure_semidefinite(kernel.k1) and is_sure_semidefinite(kernel.k2)
    if isinstance(kernel, BaseKernel):
        return kernel.is_positive_semidefinite
    if isinstance(kernel, classical.ConstantKernel):
        return kernel.constant_value >= 0
    return isinstance(kernel, classical.RBF | classical.WhiteKernel)


def _has_cholesky_factor(gram: np.ndarray) -> bool:
    """A test for negative eigenvalues that costs a small part of finding them."""
    require_memory(gram.nbytes, "Testing the kernel matrix", "Set n_components.")
    shifted = gram.copy()
    shifted[np.diag_indices_from(gram)] += _ROUNDING * np.trace(gram)
    _, failure = lapack.dpotrf(shifted.T, overwrite_a=True, clean=False)
    return not failure
