"""Where the rows lie in feature space, from their Gram matrix.

The features are the states ρ(x), with the scalar product K(x, x′) = tr ρ(x)ρ(x′) (Ghobadi).
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..checks import as_gram, as_rows, positive_number
from ..errors import DataError


def squared_distances(gram: Any) -> np.ndarray:
    """d² = K(x, x) + K(x′, x′) - 2K(x, x′), for every pair of rows.

    >>> squared_distances([[1.0, 0.25], [0.25, 1.0]])
    array([[0. , 1.5],
           [1.5, 0. ]])
    """
    matrix = as_gram(gram)
    return matrix.diagonal()[:, None] + matrix.diagonal() - 2 * matrix


@dataclass(frozen=True, eq=False)
class CentreOfMass:
    """The mean ρ̄ of the encoded states.

    Attributes
    ----------
    squared_norm
        tr ρ̄².
    squared_distances : (n,)
        From each row's state to ρ̄.
    """

    squared_norm: float
    squared_distances: np.ndarray

    @property
    def spread(self) -> float:
        """The mean squared distance to ρ̄."""
        return float(self.squared_distances.mean())


def centre_of_mass(gram: Any) -> CentreOfMass:
    """The data's centre of mass in feature space.

    >>> centre_of_mass([[1.0, 0.25], [0.25, 1.0]]).spread
    0.375
    """
    matrix = as_gram(gram)
    norm = float(matrix.mean())
    return CentreOfMass(norm, matrix.diagonal() - 2 * matrix.mean(axis=1) + norm)


def generalisation_term(gram: Any, y: Any, regularisation: float = 1e-3) -> float:
    """B = CᵀKC, the squared norm of the ridge solution C = (K + λnI)⁻¹y.

    The bound on the generalisation error grows with B, so a kernel that fits the same targets
    with a smaller B needs fewer rows.

    Parameters
    ----------
    gram : (n, n)
    y : (n,)
        Numbers to fit; for two classes, ±1.
    regularisation
        λ.

    Examples
    --------
    >>> generalisation_term(np.eye(2), [1, -1], regularisation=0.5)
    0.5
    """
    matrix = as_gram(gram)
    regularisation = positive_number(regularisation, "regularisation")
    if np.shape(y) != (len(matrix),):
        raise DataError(
            f"y must hold one number for each of {len(matrix)} rows, not {np.shape(y)}."
        )
    targets = as_rows(np.reshape(np.asarray(y), (-1, 1)), "y")[:, 0]
    eigenvalues, vectors = np.linalg.eigh(matrix)
    # A sampled matrix can have negative eigenvalues, which the estimators also set to zero.
    eigenvalues = np.maximum(eigenvalues, 0)
    coefficients = targets @ vectors / (eigenvalues + regularisation * len(matrix))
    return float(eigenvalues @ coefficients**2)
