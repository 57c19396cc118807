"""Training rows with their targets and weights, and the samples that tuning runs on."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import resample

from ...readouts.draws import as_seed

_RARE_SHARE = 1 / 8
"""A draw reserves this fraction of an equal share for every class."""

_LIGHTEST = 1e-12
"""Of the heaviest weight. The held-out error of a still lighter row would be lost in rounding."""

_MANY_REPEATS = 1.5
_FEW_LEVELS = 32
"""Rows may repeat by chance past this mean weight, if no column takes more values than this."""


def sampling_seed(random_state: Any) -> int:
    """A seed for the draws and folds, in the 32 bits that scikit-learn takes."""
    return int(np.random.RandomState(as_seed(random_state) % 2**32).randint(2**31 - 1))


@dataclass(frozen=True)
class TrainingSet:
    """Weighted training data.

    Attributes
    ----------
    rows : (n, columns)
    targets : (n,) or (n, outputs)
        Class numbers from 0, or real values.
    weights : (n,)
    origins : (n,)
        Where each row is in the user's data.
    """

    rows: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    origins: np.ndarray

    @classmethod
    def distinct(cls, rows: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> TrainingSet:
        """Sorted, with repeats merged into one weight, and without the rows of zero weight.

        So a fit does not depend on the order of the rows, a weight of 2 is the same as a row
        given twice, and a held-out row has no copy among those it is predicted from.
        """
        kept = np.flatnonzero(weights)
        table = np.column_stack([rows, targets])[kept]
        _, first, places = np.unique(table, axis=0, return_index=True, return_inverse=True)
        origins = kept[first]
        merged_weights = np.bincount(places.ravel(), weights[kept])
        return cls(rows[origins], targets[origins], merged_weights, origins)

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

    def strata(self) -> np.ndarray:
        """Each row's group, (n,). A sample or a fold should hold the groups in proportion."""
        if self.has_classes:
            return self.targets
        return np.zeros(len(self), dtype=int)

    def take(self, index: np.ndarray) -> TrainingSet:
        """The rows at these places."""
        return TrainingSet(*(values[index] for values in vars(self).values()))

    def draw(self, count: int, seed: int) -> TrainingSet:
        """A stratified draw of `count` rows. A rare class gets more than its share."""
        if count >= len(self):
            return self
        strata = pd.Series(self.strata()).sample(frac=1, random_state=seed)
        equal_share = count // strata.nunique()
        quota = min(max(2, int(_RARE_SHARE * equal_share)), equal_share)
        drawn = strata.groupby(strata).head(quota).index.to_numpy()
        if count > len(drawn):
            rest = strata.drop(drawn)
            more = resample(
                rest, n_samples=count - len(drawn), replace=False, stratify=rest, random_state=seed
            )
            drawn = np.append(drawn, more.index)
        return self.take(np.sort(drawn))

    def sample(self, size: int, seed: int) -> TrainingSet:
        """The rows on which to compare settings: at most `size`, or else two for each class.

        Their weights undo the draw's favour to rare classes.
        """
        pool = self
        if self._repeats_by_chance():
            pool = self._unmerged(size)
        shares = np.bincount(pool.strata()) / len(pool)
        drawn = pool.draw(max(size, 2 * len(shares)), seed)
        excess = np.bincount(drawn.strata()) / len(drawn) / shares
        weights = drawn.weights / excess[drawn.strata()]
        return replace(drawn, weights=np.maximum(weights, _LIGHTEST * weights.max()))

    def _repeats_by_chance(self) -> bool:
        """Whether so few rows are possible that new data will repeat them.

        By the birthday bound, n rows repeat once fewer than n² are possible. A held-out row
        must then keep its copies in training, as a new row would find them.
        """
        if self.weights.mean() < _MANY_REPEATS:
            return False
        levels = pd.DataFrame(self.rows).nunique()
        return levels.max() <= _FEW_LEVELS and np.log(levels).sum() < 2 * np.log(self.weights.sum())

    def _unmerged(self, size: int) -> TrainingSet:
        """Each row split into equal copies: as many as its weight, or in that proportion."""
        thinning = min(1.0, max(size, 2 * len(self)) / self.weights.sum())
        copies = np.maximum(np.rint(self.weights * thinning), 1).astype(int)
        lightened = replace(self, weights=self.weights * thinning / copies)
        return lightened.take(np.repeat(np.arange(len(self)), copies))
