"""Cross-validated accuracy beside that of RBF kernels, on the same folds."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import bdtr
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from ..learn import rbf_baseline

FOLDS = 5


@dataclass(frozen=True)
class Accuracy:
    """Shares of held-out rows that were classified rightly.

    Attributes
    ----------
    kernel, baseline
        For the circuit's kernel, and for `learn.rbf_baseline`.
    nearest_rbf
        For the RBF kernel of least geometric difference, scaled and fitted as the circuit's is.
        A win over the baseline alone may only show that its width or its C is poor.
    balanced
        The circuit's kernel's share of each class, averaged over the classes.
    majority
        For always guessing the largest class.
    p_value
        McNemar's exact test of the circuit's kernel against the better of the two RBF kernels.
    """

    kernel: float
    baseline: float
    nearest_rbf: float
    balanced: float
    majority: float
    p_value: float


def dealt(codes: np.ndarray, seed: int) -> np.ndarray:
    """The rows class by class, so that every k-th of them makes a fair sample."""
    order = np.random.default_rng(seed).permutation(len(codes))
    return order[np.argsort(codes[order], kind="stable")]


def cross_validated(
    model: Any, twin: Any, rows: np.ndarray, codes: np.ndarray, seed: int
) -> Accuracy:
    folds = PredefinedSplit(np.argsort(dealt(codes, seed)) % FOLDS)
    mine, *rivals = (
        cross_val_predict(classifier, rows, codes, cv=folds) == codes
        for classifier in (model, rbf_baseline(), twin)
    )
    theirs = max(rivals, key=np.mean)
    wins, losses = np.sum(mine & ~theirs), np.sum(theirs & ~mine)
    return Accuracy(
        kernel=float(mine.mean()),
        baseline=float(rivals[0].mean()),
        nearest_rbf=float(rivals[1].mean()),
        balanced=float(np.mean(np.bincount(codes, mine) / np.bincount(codes))),
        majority=float(np.bincount(codes).max() / len(rows)),
        p_value=float(min(1, 2 * bdtr(min(wins, losses), wins + losses, 0.5))),
    )
