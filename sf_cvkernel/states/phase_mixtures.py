"""Mixtures ρ = Σₐ wₐ ρₐ of Gaussian states, as phase noise leaves them.

    tr ρρ′ = Σₐ Σᵦ wₐ w′ᵦ tr ρₐρ′ᵦ.

No weight is negative, so no digits cancel.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from .base import Moments, States, Tile, TilePullback
from .gaussian import GaussianStates

_BLOCK = 1024
"""About how many components of each side are compared at once."""


class PhaseMixtures(States):
    """n mixtures of J Gaussian states each.

    Attributes
    ----------
    components
        n·J states: those of the first mixture, then those of the second, and so on.
    weights : (n, J)
    """

    def __init__(self, components: GaussianStates, weights: np.ndarray) -> None:
        self.components = components
        self.weights = weights

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def nbytes(self) -> int:
        return self.components.nbytes + self.weights.nbytes

    @property
    def count(self) -> int:
        """J, the number of components in each mixture."""
        return self.weights.shape[1]

    def take(self, index: slice | np.ndarray) -> PhaseMixtures:
        places = np.arange(self.weights.size).reshape(self.weights.shape)[index]
        return PhaseMixtures(self.components.take(places.ravel()), self.weights[index])

    @classmethod
    def join(cls, batches: Sequence[PhaseMixtures]) -> PhaseMixtures:
        """Mixtures with fewer components repeat their last one, with no weight."""
        count = max(batch.count for batch in batches)
        components, weights = [], []
        for batch in batches:
            padding = (0, 0), (0, count - batch.count)
            places = np.arange(batch.weights.size).reshape(batch.weights.shape)
            components.append(batch.components.take(np.pad(places, padding, "edge").ravel()))
            weights.append(np.pad(batch.weights, padding))
        return cls(type(components[0]).join(components), np.concatenate(weights))

    def overlaps(self, other: PhaseMixtures, tol: float) -> Tile:
        by_component = self.components.overlaps(other.components, tol)

        def tile(rows: slice, columns: slice) -> np.ndarray:
            block = np.empty((rows.stop - rows.start, columns.stop - columns.start))
            for i, mine, my_weights in self._blocks(rows):
                for j, theirs, their_weights in other._blocks(columns):
                    terms = by_component(mine, theirs).reshape(*my_weights.shape, -1)
                    partial = (my_weights[:, None] @ terms).reshape(-1, *their_weights.shape)
                    block[i, j] = np.einsum("ijb,jb->ij", partial, their_weights)
            return block

        return tile

    def overlap_pullback(self, other: PhaseMixtures, tol: float) -> TilePullback:
        """A mixture's cotangent is those of its components, side by side."""
        by_component = self.components.overlap_pullback(other.components, tol)

        def pullback(
            rows: slice, columns: slice, weights: np.ndarray
        ) -> tuple[np.ndarray, np.ndarray]:
            by_rows: dict[int, np.ndarray] = {}
            by_columns: dict[int, np.ndarray] = {}
            for i, mine, my_weights in self._blocks(rows):
                for j, theirs, their_weights in other._blocks(columns):
                    shares = np.einsum("ia,ij,jb->iajb", my_weights, weights[i, j], their_weights)
                    left, right = by_component(mine, theirs, shares.reshape(my_weights.size, -1))
                    by_rows[i.start] = left + by_rows.get(i.start, 0)
                    by_columns[j.start] = right + by_columns.get(j.start, 0)
            left, right = np.vstack([*by_rows.values()]), np.vstack([*by_columns.values()])
            return left.reshape(weights.shape[0], -1), right.reshape(weights.shape[1], -1)

        return pullback

    def _blocks(self, span: slice) -> Iterator[tuple[slice, slice, np.ndarray]]:
        """Runs of mixtures: their place in the span, their components' place, and their weights."""
        step = max(_BLOCK // self.count, 1)
        for start in range(span.start, span.stop, step):
            stop = min(start + step, span.stop)
            within = slice(start - span.start, stop - span.start)
            yield within, slice(start * self.count, stop * self.count), self.weights[start:stop]

    def moments(self) -> Moments:
        """The covariance is the components' mean one, plus that of their means."""
        means, covariances = self.components.moments()
        mean = self._averaged(means)
        offsets = means - np.repeat(mean, self.count, axis=0)
        return Moments(mean, self._averaged(covariances + offsets[:, :, None] * offsets[:, None]))

    def probabilities(self, patterns: np.ndarray) -> np.ndarray:
        return self._averaged(self.components.probabilities(patterns))

    def wigner(self, q: np.ndarray, p: np.ndarray) -> np.ndarray:
        return self._averaged(self.components.wigner(q, p))

    def _averaged(self, values: np.ndarray) -> np.ndarray:
        """From a value for each component, (n·J, ...), to one for each mixture."""
        grouped = values.reshape(*self.weights.shape, *values.shape[1:])
        return np.einsum("na,na...->n...", self.weights, grouped)
