"""How far a kernel is from every RBF kernel."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import cholesky, eigvalsh, solve_triangular
from scipy.optimize import minimize_scalar
from scipy.spatial.distance import pdist, squareform

from ..checks import as_rows, positive_number
from ..errors import DataError
from ..parallel import serial_blas
from .diagnostics import with_unit_trace

_NEGLIGIBLE = 1.1


@dataclass(frozen=True)
class GeometricDifference:
    """The least difference from an RBF kernel exp(-gamma |x - x′|²), and that gamma.

    For any labels, the RBF kernel's model complexity yᵀ(K + λ)⁻¹y is at most `value`² times
    this kernel's. So `value` is 1 for an RBF kernel. A large one only shows that some labels
    favour this kernel, and not that yours do.
    """

    value: float
    gamma: float

    @property
    def is_negligible(self) -> bool:
        """Whether `value` is under 1.1: whatever this kernel learns here, the RBF kernel does."""
        return self.value < _NEGLIGIBLE


@serial_blas()  # NumPy's and SciPy's thread pools take turns here, and each would stall the other.
def geometric_difference(gram: Any, X: Any, regularisation: float = 0.01) -> GeometricDifference:
    """g = √‖(K + λ)^½ (K_RBF + λ)⁻¹ (K + λ)^½‖, for the RBF kernel that makes it least.

    Parameters
    ----------
    gram : (n, n)
        The kernel among the rows of `X`. It is scaled to a mean diagonal of 1, and any negative
        eigenvalues are set to zero.
    X : (n, columns)
    regularisation
        λ. Differences in directions whose eigenvalues are well below it do not count.

    Examples
    --------
    >>> from sf_cvkernel import CVKernel
    >>> X = np.linspace(0, 2, 9)[:, None]
    >>> found = geometric_difference(CVKernel("coherent", {"scale": 2})(X), X)
    >>> round(found.value, 4), round(found.gamma, 4)
    (1.0, 4.0)
    """
    matrix, rows = with_unit_trace(gram), as_rows(X, "X")
    # A smaller λ would leave the RBF matrix singular to rounding.
    regularisation = max(positive_number(regularisation, "regularisation"), 1e-12)
    if len(rows) != len(matrix):
        raise DataError(f"X has {len(rows)} rows, but the Gram matrix has {len(matrix)}.")
    squares = pdist(rows, "sqeuclidean")
    if not squares.any():
        raise DataError("X must have two different rows.")
    eigenvalues, vectors = np.linalg.eigh(matrix * len(matrix))
    root = vectors * np.sqrt(np.maximum(eigenvalues, 0) + regularisation)
    distances, ridge = squareform(squares), regularisation * np.eye(len(rows))

    def log_difference(log_gamma: float) -> float:
        # Entries that underflow would slow the factorisation a hundredfold.
        rbf = np.exp(-np.minimum(math.exp(log_gamma) * distances, 50))
        whitened = solve_triangular(cholesky(rbf + ridge, lower=True), root, lower=True)
        (largest,) = eigvalsh(whitened @ whitened.T, subset_by_index=[len(rows) - 1] * 2)
        return math.log(largest) / 2

    # From a kernel that is flat over all the data, to one that tells close neighbours apart.
    nearest = np.where(distances > 0, distances, np.inf).min(axis=1)
    low, high = math.log(1e-6 / squares.max()), math.log(30 / np.quantile(nearest, 0.1))
    grid = np.linspace(low, high, 25)
    best = int(np.argmin([log_difference(point) for point in grid]))
    bounds = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
    found = minimize_scalar(log_difference, bounds=bounds, options={"xatol": 1e-7})
    return GeometricDifference(math.exp(found.fun), math.exp(found.x))
