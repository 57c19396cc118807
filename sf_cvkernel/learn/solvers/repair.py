"""Gram matrices with negative eigenvalues, which sampled and lossy kernels can give.

The nearest positive semidefinite matrix has those eigenvalues set to zero. That is KP, where
the projector P = I - RRᵀ removes their eigenvectors R, so a new row k must become kP too
(Chen, Garcia, Gupta, Rahimi and Cazzanti's "spectrum clip", 2009).
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack
from sklearn.gaussian_process import kernels as classical

from ...errors import DataError
from ...kernels.base import BaseKernel
from ...limits import require_memory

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
    """

    gram: np.ndarray
    removed: np.ndarray


def training_gram(kernel: classical.Kernel, rows: np.ndarray) -> RepairedGram:
    """The kernel's matrix or, if that is indefinite, the nearest one that is not."""
    gram = kernel(rows)
    if gram.diagonal().max() < _VANISHING and gram.max() < _VANISHING:
        raise DataError(
            f"The kernel vanishes for every pair of rows, over {rows.shape[1]} "
            "column(s), so nothing can be learnt. Use fewer columns, less loss or more shots."
        )
    if is_sure_semidefinite(kernel) or _has_cholesky_factor(gram):
        return RepairedGram(gram, np.empty((len(rows), 0)))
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
