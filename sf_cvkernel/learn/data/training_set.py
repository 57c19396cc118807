"""Training rows with their targets and weights, and the samples that searches run on."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

_FEW_LEVELS = 32
_MANY_REPEATS = 1.5
_LIGHTEST = 1e-12
"""Of the heaviest weight. The held-out error of a still lighter row would be lost in rounding."""
_RARE = 1 / 8
"""A class below this fraction of the mean size is drawn from as if it had that size."""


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

    def responses(self) -> np.ndarray:
        """What least squares fits, (n, outputs). For classes, 1 for a row's own and else -1."""
        if not self.has_classes:
            return self.targets
        return np.where(self.targets[:, None] == np.arange(self.targets.max() + 1), 1.0, -1.0)

    def take(self, index: np.ndarray) -> Examples:
        return Examples(*(values[index] for values in vars(self).values()))

    def strata(self) -> np.ndarray:
        """The groups that a sample or a fold should hold in proportion."""
        return self.targets if self.has_classes else np.zeros(len(self), dtype=int)

    def draw(self, count: int, seed: int) -> np.ndarray:
        """The places of `count` random rows. Rare classes get more than their share."""
        order = np.random.default_rng(seed).permutation(len(self))
        strata = self.strata()[order]
        sizes = np.bincount(strata)
        turns = _ranks_within(strata) / np.maximum(sizes, _RARE * sizes.mean())[strata]
        return np.sort(order[np.argsort(turns, kind="stable")[:count]])

    def sample(self, size: int, seed: int) -> Examples:
        """The rows on which to compare settings: at most `size`, or else two for each class."""
        pool = self._unmerged(size) if self._repeats_by_chance() else self
        sizes = np.bincount(pool.strata())
        drawn = pool.take(pool.draw(max(size, 2 * len(sizes)), seed))
        excess = np.bincount(drawn.strata()) / len(drawn) / (sizes / len(pool))
        weights = drawn.weights / excess[drawn.strata()]
        return replace(drawn, weights=np.maximum(weights, _LIGHTEST * weights.max()))

    def _repeats_by_chance(self) -> bool:
        """Whether so few rows are possible (the birthday bound) that new data will repeat them.

        A held-out row must then keep its copies in training, as a new row would find them.
        """
        if self.weights.mean() < _MANY_REPEATS:
            return False
        levels = np.array([len(np.unique(column)) for column in self.rows.T])
        return levels.max() <= _FEW_LEVELS and np.log(levels).sum() < 2 * np.log(self.weights.sum())

    def _unmerged(self, size: int) -> Examples:
        """Each row split into equal copies: as many as its weight, or in that proportion."""
        thinning = min(1.0, max(size, 2 * len(self)) / self.weights.sum())
        copies = np.maximum(np.rint(self.weights * thinning), 1).astype(int)
        return replace(self, weights=self.weights * thinning / copies).take(
            np.repeat(np.arange(len(self)), copies)
        )


def _ranks_within(groups: np.ndarray) -> np.ndarray:
    """For each entry, how many earlier ones belong to its group."""
    order = np.argsort(groups, kind="stable")
    ranks = np.empty(len(groups), dtype=int)
    ranks[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return ranks
