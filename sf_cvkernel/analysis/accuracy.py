"""Cross-validated accuracy beside that of RBF kernels, on the same folds."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import binomtest
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import cross_val_predict

from ..learn import rbf_baseline
from ..learn.tuning.validation import stratified_splits

_FOLDS = 5


@dataclass(frozen=True)
class HeldOutAccuracy:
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
    folds
        Five, unless no class has so many rows.
    """

    kernel: float
    baseline: float
    nearest_rbf: float
    balanced: float
    majority: float
    p_value: float
    folds: int


def cross_validated(
    model: Any, twin: Any, rows: np.ndarray, codes: np.ndarray, seed: int
) -> HeldOutAccuracy:
    """Score the circuit's `model`, and its `twin` with the nearest RBF kernel."""
    folds = stratified_splits(codes, _FOLDS, seed)
    predicted = cross_val_predict(model, rows, codes, cv=folds)
    mine = predicted == codes
    baseline = cross_val_predict(rbf_baseline(), rows, codes, cv=folds) == codes
    nearest = cross_val_predict(twin, rows, codes, cv=folds) == codes

    rival = max(baseline, nearest, key=np.mean)
    wins, disputed = int(np.sum(mine & ~rival)), int(np.sum(mine != rival))
    return HeldOutAccuracy(
        kernel=float(mine.mean()),
        baseline=float(baseline.mean()),
        nearest_rbf=float(nearest.mean()),
        balanced=float(balanced_accuracy_score(codes, predicted)),
        majority=float(np.bincount(codes).max() / len(rows)),
        p_value=float(binomtest(wins, max(disputed, 1)).pvalue),
        folds=len(folds),
    )
