"""Training rows with their targets and weights, and the samples that searches run on."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

_FEW_LEVELS = 32


@dataclass(frozen=True)
class Examples:
    """Weighted training data.

    Attributes
    ----------
    rows : (n, columns)
    targets : (n,) class numbers, or (n, outputs) real values
    weights : (n,)
    origins : (n,)
        Where each row is in the user's data.
    """

    rows: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    origins: np.ndarray

    @classmethod
    def distinct(cls, rows: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> Examples:
        """Sorted, with repeats merged into one weight, and without the rows of zero weight.

        So a fit does not depend on the order of the rows, a weight of 2 is the same as a row
        given twice, and a held-out row has no copy among those it is predicted from.
        """
        kept = np.flatnonzero(weights)
        table = np.column_stack([rows, targets])[kept]
        _, first, places = np.unique(table, axis=0, return_index=True, return_inverse=True)
        origins = kept[first]
        return cls(
            rows[origins], targets[origins], np.bincount(places.ravel(), weights[kept]), origins
        )

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def has_classes(self) -> bool:
        return self.targets.ndim == 1

    def take(self, index: np.ndarray) -> Examples:
        return Examples(*(values[index] for values in vars(self).values()))

    def sample(self, size: int, seed: int) -> Examples:
        """About `size` rows at most, in random order, on which to compare models."""
        pool = self._unmerged(size) if self._repeats_by_chance() else self
        order = np.random.default_rng(seed).permutation(len(pool))
        if len(pool) <= size or not self.has_classes:
            return pool.take(order[:size])

        # A rare class keeps enough rows to be learnt, at a weight that keeps its share.
        counts = np.bincount(pool.targets)
        quotas = np.minimum(
            counts, np.maximum(counts * size // len(pool), size // 8 // len(counts))
        )
        quotas = np.maximum(quotas, 1)
        drawn = pool.take(order[ranks_within(pool.targets[order]) < quotas[pool.targets[order]]])
        boost = counts / quotas * len(drawn) / len(pool)
        return replace(drawn, weights=drawn.weights * boost[drawn.targets])

    def _repeats_by_chance(self) -> bool:
        """Whether so few rows are possible that new data will repeat the training rows."""
        if self.weights.max() < 2 or self.weights.min() < 1:
            return False
        levels = np.array([len(np.unique(column)) for column in self.rows.T])
        return levels.max() <= _FEW_LEVELS and np.log(levels).sum() < 2 * np.log(self.weights.sum())

    def _unmerged(self, size: int) -> Examples:
        """Rows of weight 1, each about as often as its weight says, or in that proportion."""
        mass = np.cumsum(self.weights)
        count = int(min(mass[-1], max(size, len(self))))
        pool = self.take(np.searchsorted(mass, (np.arange(count) + 0.5) * mass[-1] / count))
        if self.has_classes and len(np.unique(pool.targets)) < len(np.unique(self.targets)):
            return self
        return replace(pool, weights=np.ones(count))


def ranks_within(groups: np.ndarray) -> np.ndarray:
    """For each entry, how many earlier ones belong to its group."""
    order = np.argsort(groups, kind="stable")
    ranks = np.empty(len(groups), dtype=int)
    ranks[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return ranks
