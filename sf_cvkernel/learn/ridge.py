"""Kernel ridge regression: minimise Σ w (y - f(x) - b)² + alpha ‖f‖², with b free."""

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve

from ..errors import SettingsError

_PENALTIES = np.logspace(0.5, -8, 18)
"""Relative to the sum of the centred matrix's eigenvalues, from the strongest down."""


def solve_ridge(
    gram: np.ndarray, targets: np.ndarray, weights: np.ndarray, alpha: float
) -> tuple[np.ndarray, np.ndarray]:
    """Coefficients (outputs, n) and intercepts. `gram` is overwritten."""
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
    gram: np.ndarray, targets: np.ndarray, weights: np.ndarray, alpha: float | None
) -> tuple[np.ndarray, np.ndarray]:
    """Penalties, and under each the prediction for every row from all the others.

    One eigendecomposition serves them all. With no `alpha` they span the useful range.
    The predictions have the shape (penalties, n, outputs).
    """
    roots = np.sqrt(weights)
    eigenvalues, vectors = _centred_spectrum(gram, weights)
    # Where the kernel is all but constant, its own size keeps the penalty above rounding.
    size = max(eigenvalues.sum(), 1e-5 * weights @ gram.diagonal()) or 1.0
    alphas = _PENALTIES * size if alpha is None else np.array([alpha])
    if len(gram) == 1:
        return alphas, np.broadcast_to(targets, (len(alphas), *targets.shape))

    unexplained = alphas[:, None] / (eigenvalues + alphas[:, None])
    components = vectors.T @ (roots[:, None] * targets)
    residuals = np.tensordot(unexplained[:, :, None] * components, vectors, (1, 1)).swapaxes(1, 2)
    return alphas, targets - residuals / (unexplained @ (vectors**2).T * roots)[:, :, None]


def _centred_spectrum(gram: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Eigenpairs of √W K √W among the directions that the intercept leaves to the kernel."""
    means = gram @ weights / weights.sum()
    centred = gram - means - means[:, None] + means @ weights / weights.sum()
    # A constant moves the intercept's direction to the bottom of the spectrum, clear of the rest.
    centred -= np.abs(centred).max() or 1.0
    roots = np.sqrt(weights)
    eigenvalues, vectors = np.linalg.eigh(centred * roots * roots[:, None])
    return np.maximum(eigenvalues[1:], 0), vectors[:, 1:]
