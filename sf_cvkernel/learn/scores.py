"""From the machines' outputs to a score for each class, and from scores to probabilities."""

import numpy as np
from scipy.special import log_softmax

_SLOPES = np.geomspace(0.05, 50, 61)


def worst_margins(pairwise: np.ndarray, classes: int) -> np.ndarray:
    """Each class's least margin against any other, from outputs (n, pairs) for pairs i < j.

    Only a class that wins all its pairs has a positive score. Where there is none, a vote
    would tie, and these scores still rank the classes.
    """
    first, second = np.triu_indices(classes, 1)
    scores = np.empty((len(pairwise), classes))
    for label in range(classes):
        margins = np.hstack([pairwise[:, second == label], -pairwise[:, first == label]])
        scores[:, label] = margins.min(axis=1)
    return scores


def signs(labels: np.ndarray) -> np.ndarray:
    """Least-squares targets (n, classes): 1 for a row's own class, and -1 for the others."""
    return np.where(labels[:, None] == np.arange(labels.max() + 1), 1.0, -1.0)


def calibrate(scores: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """The temperature T under which softmax(scores / T) fits held-out rows best, and the loss.

    As in Platt's method, the labels are softened by one row's worth, so that a sample with
    no errors does not lead to certainty.
    """
    if not len(labels):
        return 1.0, 0.0
    doubt = 1 / (len(labels) + 2)
    slopes = _SLOPES / (np.ptp(scores, axis=1).mean() or 1.0)
    logs = log_softmax(slopes[:, None, None] * scores, axis=2)
    fits = (1 - doubt) * logs[:, np.arange(len(labels)), labels] + doubt * logs.mean(axis=2)
    losses = -fits @ weights / weights.sum()
    return float(1 / slopes[losses.argmin()]), float(losses.min())
