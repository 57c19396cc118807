"""Inverses of many small matrices at once, several times quicker than LAPACK on each."""

import numpy as np


def inverted(matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The inverses and log determinants of positive matrices (k, k, n), by Gauss-Jordan steps."""
    matrices = matrices.copy()
    log_determinant = np.zeros(matrices.shape[-1])
    for k in range(len(matrices)):
        pivot, column = matrices[k, k].copy(), matrices[:, k].copy()
        log_determinant += np.log(pivot)
        matrices[:, k], matrices[k, k], column[k] = 0, 1, 0
        matrices[k] /= pivot
        matrices -= column[:, None] * matrices[k]
    return matrices, log_determinant
