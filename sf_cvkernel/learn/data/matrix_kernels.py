"""Kernels that are not circuits: a Gram matrix that the user has already, or a plain function."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...checks import as_gram, as_rows
from ...errors import DataError
from .inputs import dense

PRECOMPUTED = "precomputed"


def is_precomputed(kernel: Any) -> bool:
    """Whether an estimator's `kernel` setting says that X is a Gram matrix."""
    return isinstance(kernel, str) and kernel == PRECOMPUTED


def symmetric_gram(matrix: Any, name: str) -> np.ndarray:
    """A copy of a user's Gram matrix (n, n), checked, and made symmetric to the last bit."""
    gram = as_gram(matrix, name)
    return (gram + gram.T) / 2


@dataclass(frozen=True)
class PrecomputedKernel:
    """Looks entries up in a training Gram matrix. Its "rows" are row numbers, (n, 1)."""

    gram: np.ndarray

    def rows(self) -> np.ndarray:
        """Each row's number, or its first copy's, so that repeated rows are seen to be equal."""
        first_copies: dict[bytes, int] = {}
        numbers = [first_copies.setdefault(row.tobytes(), i) for i, row in enumerate(self.gram)]
        return np.array(numbers, dtype=float)[:, None]

    def __call__(self, X: np.ndarray, Y: np.ndarray | None = None) -> np.ndarray:
        if Y is None:
            Y = X
        return self.gram[np.ix_(X[:, 0].astype(int), Y[:, 0].astype(int))]


@dataclass(frozen=True)
class FunctionKernel:
    """A function from two tables of rows to their kernel matrix, as ``SVC`` takes, checked."""

    function: Callable[[np.ndarray, np.ndarray], Any]

    def __call__(self, X: np.ndarray, Y: np.ndarray | None = None) -> np.ndarray:
        if Y is None:
            gram = self(X, X)
            return (gram + gram.T) / 2  # A noisy function gives two estimates of each entry.
        if not len(Y):
            return np.empty((len(X), 0))
        values = np.asarray(dense(self.function(X, Y)))
        if values.shape != (len(X), len(Y)):
            raise DataError(
                f"The kernel function must take tables of {len(X)} and {len(Y)} rows to a matrix "
                f"of the shape {len(X), len(Y)}, but gave the shape {values.shape}."
            )
        return as_rows(values, "The kernel function's matrix")
