"""Ridge regression on Nyström features, in memory that does not grow with the rows."""

import numpy as np
from sklearn.gaussian_process.kernels import Kernel

from ..kernels.matrix import spans
from ..limits import require_memory
from .ridge import solve_shifted

_BLOCK_ENTRIES = 2**23


def blocks(rows: int, width: int) -> list[slice]:
    """Slices of the rows whose kernel values against `width` others take 64 MiB at most."""
    return spans(rows, max(1, _BLOCK_ENTRIES // max(width, 1)))


def solve_nystroem(
    kernel: Kernel,
    landmarks: np.ndarray,
    rows: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    alpha: float,
) -> tuple[np.ndarray, np.ndarray]:
    """`solve_ridge` with f confined to the landmarks' span: coefficients (outputs, landmarks)."""
    count = len(landmarks)
    require_memory(40 * count**2, f"Nyström's method with {count} landmarks", "Lower n_components.")
    basis = _orthonormal_basis(kernel(landmarks))
    mean = np.average(targets, axis=0, weights=weights)
    roots = np.sqrt(weights)

    covariance = np.zeros((basis.shape[1],) * 2)
    cross = np.zeros((basis.shape[1], targets.shape[1]))
    total = np.zeros(basis.shape[1])
    for block in blocks(len(rows), count):
        features = kernel(rows[block], landmarks) @ basis
        features *= roots[block, None]
        covariance += features.T @ features
        cross += features.T @ (roots[block, None] * (targets[block] - mean))
        total += roots[block] @ features

    center = total / weights.sum()
    covariance -= np.outer(total, center)
    slopes = solve_shifted(covariance, alpha, cross)
    return (basis @ slopes).T, mean - center @ slopes


def _orthonormal_basis(gram: np.ndarray) -> np.ndarray:
    """Combinations of the landmarks that are orthonormal in feature space.

    scikit-learn's `Nystroem` inverts every singular value, which would turn an indefinite
    matrix's noise into its largest features. Noise reaches as far above zero as below it,
    so everything within that distance goes.
    """
    eigenvalues, vectors = np.linalg.eigh(gram)
    kept = eigenvalues > max(-eigenvalues[0], 1e-13 * eigenvalues[-1])
    return vectors[:, kept] / np.sqrt(eigenvalues[kept])
