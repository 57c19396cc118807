"""Kernel ridge regression: minimise Σ w (y - f(x) - b)² + alpha ‖f‖², with b free.

The minimum is f = Σ cᵢ K(·, xᵢ), where (K + alpha W⁻¹) c = y - b and Σ cᵢ = 0.
"""

from typing import Any

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve

from ...errors import SettingsError
from ..data.training_set import TrainingSet

Solution = tuple[Any, np.ndarray]
"""Coefficients (outputs, n), dense or sparse, and intercepts (outputs,)."""


def solve_ridge(gram: np.ndarray, training: TrainingSet, alpha: float) -> Solution:
    """The exact solution. `gram` is overwritten."""
    targets = training.responses()
    mean = np.average(targets, axis=0, weights=training.weights)
    right = np.column_stack([np.ones(len(gram)), targets - mean])
    solved = solve_shifted(gram, alpha / training.weights, right)
    for_ones, for_targets = solved[:, :1], solved[:, 1:]
    intercepts = for_targets.sum(axis=0) / for_ones.sum()
    return (for_targets - for_ones * intercepts).T, intercepts + mean


def solve_shifted(matrix: np.ndarray, shift: np.ndarray | float, right: np.ndarray) -> np.ndarray:
    """(matrix + diag(shift))⁻¹ right, in the matrix's own memory."""
    matrix[np.diag_indices_from(matrix)] += shift
    try:
        factor = cho_factor(matrix.T, overwrite_a=True, check_finite=False)
    except LinAlgError:
        raise SettingsError(
            "The regularisation is too weak for this kernel matrix, which is singular. "
            "Raise alpha or lower C, or leave them unset."
        ) from None
    return cho_solve(factor, right, check_finite=False)
