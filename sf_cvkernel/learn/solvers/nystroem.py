"""Linear models on Nyström features, in memory that does not grow with the rows.

With the landmarks' Gram matrix K_LL = UΛUᵀ, a row x has the features φ(x) = K(x, L) UΛ^(-1/2),
so that φ(x)·φ(x′) approximates K(x, x′) (Williams and Seeger, 2001).
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from sklearn.gaussian_process.kernels import Kernel
from sklearn.utils import gen_batches

from ...limits import require_memory
from ..data.training_set import TrainingSet
from .ridge import Solution, solve_shifted

_BLOCK_ENTRIES = 2**23
_REWEIGHTINGS = 6


@dataclass(frozen=True)
class Nystroem:
    """Models confined to the span of the landmarks' states. Coefficients are the landmarks'."""

    kernel: Kernel
    landmarks: np.ndarray

    @cached_property
    def _basis(self) -> np.ndarray:
        """Combinations of the landmarks that are orthonormal in feature space.

        scikit-learn's transformer inverts every singular value, which would turn an indefinite
        matrix's noise into its largest features. Noise reaches as far above zero as below it,
        so everything within that distance goes.
        """
        count = len(self.landmarks)
        require_memory(40 * count**2, f"A basis of {count} landmarks", "Lower n_components.")
        eigenvalues, vectors = np.linalg.eigh(self.kernel(self.landmarks))
        kept = eigenvalues > max(-eigenvalues[0], 1e-13 * eigenvalues[-1])
        return vectors[:, kept] / np.sqrt(eigenvalues[kept])

    def ridge(self, training: TrainingSet, alpha: float) -> Solution:
        """Ridge regression, from normal equations that are summed in one pass over the rows."""
        targets, weights = training.responses(), training.weights
        rank = self._basis.shape[1]
        mean = np.average(targets, axis=0, weights=weights)
        roots = np.sqrt(weights)
        total = np.zeros(rank)  # Σ w φ
        scatter = np.zeros((rank, rank))  # Σ w φφᵀ
        cross = np.zeros((rank, targets.shape[1]))  # Σ w φ (y - mean)
        for block, values in self._kernel_blocks(training):
            features = values @ self._basis
            features *= roots[block, None]
            scatter += features.T @ features
            cross += features.T @ (roots[block, None] * (targets[block] - mean))
            total += roots[block] @ features

        center = total / weights.sum()
        slopes = solve_shifted(scatter - np.outer(total, center), alpha, cross)
        return (self._basis @ slopes).T, mean - center @ slopes

    def huber(self, training: TrainingSet, C: float, width: float) -> Solution:
        """Close to the least ½‖f‖² + C Σ w|error|, with |error| a parabola within `width` of 0.

        Each round is ridge regression that weighs a row by the inverse of its last error.
        """
        errors = np.ones(len(training))
        for _ in range(_REWEIGHTINGS):
            weights = training.weights / np.maximum(errors, width)
            coefficients, intercepts = self.ridge(replace(training, weights=weights), 1 / C)
            fitted = np.concatenate([k @ coefficients[0] for _, k in self._kernel_blocks(training)])
            errors = np.abs(fitted + intercepts - training.targets[:, 0])
        return coefficients, intercepts

    def _kernel_blocks(self, training: TrainingSet) -> Iterator[tuple[slice, np.ndarray]]:
        for block in blocks(len(training), len(self.landmarks)):
            yield block, self.kernel(training.rows[block], self.landmarks)


def blocks(rows: int, width: int) -> Iterator[slice]:
    """Slices of the rows whose kernel values against `width` others take 64 MiB at most."""
    return gen_batches(rows, max(1, _BLOCK_ENTRIES // max(width, 1)))
