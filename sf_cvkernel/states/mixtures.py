"""States whose Wigner function is a sum of Gaussians, as the bosonic backend returns them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np

from .base import States, Tile


class Mixture(NamedTuple):
    """Weights (K,), means (K, 2M) and covariances (K, 2M, 2M); all may be complex."""

    weights: np.ndarray
    means: np.ndarray
    covariances: np.ndarray

    def conditioned(self, value: float) -> Mixture:
        """The other quadratures, given that the first was measured as `value`."""
        variance, cross = self.covariances[:, 0, 0], self.covariances[:, 1:, 0]
        shift = value - self.means[:, 0]
        logarithms = np.log(self.weights / np.sqrt(variance) + 0j) - shift**2 / (2 * variance)
        weights = np.exp(logarithms - logarithms.real.max())
        present = weights != 0
        gain = cross / variance[:, None]
        return Mixture(
            (weights / weights.sum())[present],
            (self.means[:, 1:] + gain * shift[:, None])[present],
            (self.covariances[:, 1:, 1:] - gain[:, :, None] * cross[:, None])[present],
        )

    def overlap(self, other: Mixture) -> float:
        total = 0j
        log_weights = np.log(other.weights.astype(complex))
        for weight, mean, covariance in zip(*self, strict=True):
            summed, shift = covariance + other.covariances, mean - other.means
            quadratic = np.einsum(
                "ka,ka->k", shift, np.linalg.solve(summed, shift[..., None])[..., 0]
            )
            # A cat's fringes pair a tiny weight with a huge exponential, so add their logarithms.
            terms = np.exp(np.log(complex(weight)) + log_weights - quadratic / 2)
            total += np.sum(terms / np.sqrt(np.linalg.det(summed / 2)))
        return total.real


@dataclass(frozen=True, eq=False)
class GaussianMixtures(States):
    members: tuple[Mixture, ...]

    def __len__(self) -> int:
        return len(self.members)

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for member in self.members for array in member)

    def take(self, index: slice | np.ndarray) -> GaussianMixtures:
        return GaussianMixtures(tuple(self.members[i] for i in np.arange(len(self))[index]))

    @classmethod
    def join(cls, batches: Sequence[GaussianMixtures]) -> GaussianMixtures:
        return cls(tuple(chain.from_iterable(batch.members for batch in batches)))

    def overlaps(self, other: GaussianMixtures, tol: float) -> Tile:
        return lambda rows, columns: np.array(
            [[a.overlap(b) for b in other.members[columns]] for a in self.members[rows]]
        )
