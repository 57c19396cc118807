"""Cross-validated accuracy beside an RBF kernel's, on the same folds."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import bdtr
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from ..errors import DataError
from ..learn import rbf_baseline

FOLDS = 5


@dataclass(frozen=True)
class Accuracy:
    """Shares of held-out rows that were classified rightly.

    Attributes
    ----------
    kernel, baseline
        For the circuit's kernel, and for `learn.rbf_baseline`.
    majority
        For always guessing the largest class.
    p_value
        The chance of so uneven a share of the rows that just one of the two gets right, if
        both were equally good (McNemar's exact test).
    """

    kernel: float
    baseline: float
    majority: float
    p_value: float


def dealt(codes: np.ndarray, seed: int) -> np.ndarray:
    """The rows class by class, so that every k-th of them makes a fair sample."""
    order = np.random.default_rng(seed).permutation(len(codes))
    return order[np.argsort(codes[order], kind="stable")]


def cross_validated(model: Any, rows: np.ndarray, codes: np.ndarray, seed: int) -> Accuracy:
    sizes = np.bincount(codes)
    if (sizes > 1).sum() < 2:
        raise DataError(
            "The labels need two classes with two rows each, so that rows can be held out, but "
            f"{len(rows)} rows have {np.count_nonzero(sizes)} different label(s)."
        )
    folds = PredefinedSplit(np.argsort(dealt(codes, seed)) % FOLDS)
    mine, theirs = (
        cross_val_predict(classifier, rows, codes, cv=folds) == codes
        for classifier in (model, rbf_baseline())
    )
    wins, losses = np.sum(mine & ~theirs), np.sum(theirs & ~mine)
    p_value = min(1, 2 * bdtr(min(wins, losses), wins + losses, 0.5))
    return Accuracy(*map(float, (mine.mean(), theirs.mean(), sizes.max() / len(rows), p_value)))
