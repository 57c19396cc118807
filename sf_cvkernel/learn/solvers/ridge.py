"""Kernel ridge regression: minimise Σ w (y - f(x) - b)² + alpha ‖f‖², with b free."""

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve

from ...errors import SettingsError
from ..data.training_set import Examples

Solution = tuple[np.ndarray, np.ndarray]
"""Coefficients (outputs, n) and intercepts (outputs,)."""


def solve_ridge(gram: np.ndarray, examples: Examples, alpha: float) -> Solution:
    """The exact solution. `gram` is overwritten."""
    targets, weights = examples.responses(), examples.weights
    mean = np.average(targets, axis=0, weights=weights)
    solved = solve_shifted(
        gram, alpha / weights, np.column_stack([np.ones(len(gram)), targets - mean])
    )
    ones, free = solved[:, :1], solved[:, 1:]
    intercepts = free.sum(axis=0) / ones.sum()
    return (free - ones * intercepts).T, intercepts + mean


def solve_shifted(matrix: np.ndarray, shift: np.ndarray | float, right: np.ndarray) -> np.ndarray:
    """(matrix + diag(shift))⁻¹ right, in the matrix's own memory."""
    matrix.flat[:: len(matrix) + 1] += shift
    try:
        factor = cho_factor(matrix.T, overwrite_a=True, check_finite=False)
    except LinAlgError:
        raise SettingsError(
            "The regularisation is too weak for this kernel matrix, which is singular. "
            "Raise alpha or lower C, or leave them unset."
        ) from None
    return cho_solve(factor, right, check_finite=False)


def leave_one_out(
    gram: np.ndarray, targets: np.ndarray, weights: np.ndarray, alphas: np.ndarray
) -> np.ndarray:
    """The prediction for each row from all the others, of shape (alphas, n, outputs).

    If R takes targets to residuals, leaving row i out divides its residual by Rᵢᵢ. One
    eigendecomposition gives R for every penalty.
    """
    if len(gram) == 1:
        return np.broadcast_to(targets, (len(alphas), *targets.shape))
    roots = np.sqrt(weights)
    eigenvalues, vectors = _centred_spectrum(gram, weights)
    unexplained = alphas[:, None] / (eigenvalues + alphas[:, None])
    components = vectors.T @ (roots[:, None] * targets)
    residuals = np.tensordot(unexplained[:, :, None] * components, vectors, (1, 1)).swapaxes(1, 2)
    return targets - residuals / (unexplained @ (vectors**2).T * roots)[:, :, None]


def _centred_spectrum(gram: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Eigenpairs of √W K √W among the directions that the intercept leaves to the kernel."""
    means = gram @ weights / weights.sum()
    centred = gram - means - means[:, None] + means @ weights / weights.sum()
    # A constant moves the intercept's direction to the bottom of the spectrum, clear of the rest.
    centred -= np.abs(centred).max() or 1.0
    roots = np.sqrt(weights)
    eigenvalues, vectors = np.linalg.eigh(centred * roots * roots[:, None])
    return np.maximum(eigenvalues[1:], 0), vectors[:, 1:]
