"""Which rows ``classify`` and ``regress`` hold out, and the scores that they print."""

from collections import Counter
from collections.abc import Mapping

import click
import numpy as np
from sklearn.metrics import mean_squared_error, r2_score

from ..errors import DataError
from ..learn.tuning.validation import stratified_splits

_FOLDS = 5
_CROSS_VALIDATED_ROWS = 1000
"""With more rows than this, one fold is test enough."""


def held_out(
    source: str, y: np.ndarray, regression: bool, seed: int
) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each fold, the rows to fit and the rows to score. Folds keep the classes' shares."""
    if regression:
        if len(y) < 2:
            raise DataError(f"{source} needs at least two rows, so that rows can be held out.")
        strata = np.zeros(len(y), int)
    else:
        _, strata, sizes = np.unique(y, return_inverse=True, return_counts=True)
        if np.sum(sizes > 1) < 2:
            raise DataError(
                f"{source} needs at least two classes with two rows each, so that rows can be "
                "held out."
            )
    folds = stratified_splits(strata, _FOLDS, seed)
    return folds if len(y) <= _CROSS_VALIDATED_ROWS else folds[:1]


def print_scores(
    truth: np.ndarray, predictions: Mapping[str, np.ndarray], method: str, regression: bool
) -> None:
    """A line for each model. Accuracy alone would flatter one that ignores a rare class."""
    click.echo(f"{'Scores' if regression else 'Accuracy'} {method}:")
    score = _regression_scores if regression else _accuracies
    width = max(map(len, predictions))
    for name, predicted in predictions.items():
        click.echo(f"  {name:{width}}  {score(truth, predicted)}")
    if not regression:
        ((label, count),) = Counter(truth.tolist()).most_common(1)
        click.echo(f"The largest class, {label!r}, has {count / len(truth):.1%} of these rows.")


def _regression_scores(truth: np.ndarray, predicted: np.ndarray) -> str:
    error = np.sqrt(mean_squared_error(truth, predicted))
    return f"R² {r2_score(truth, predicted):.3f}  RMSE {error:.4g}"


def _accuracies(truth: np.ndarray, predicted: np.ndarray) -> str:
    """The balanced accuracy is the mean of each class's own accuracy."""
    is_right = truth == predicted
    _, classes = np.unique(truth.astype(str), return_inverse=True)
    balanced = np.mean(np.bincount(classes, is_right) / np.bincount(classes))
    return f"{is_right.mean():.3f}  balanced {balanced:.3f}"
