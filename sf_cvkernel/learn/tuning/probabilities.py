"""From the machines' outputs to a score for each class, and from scores to probabilities."""

import numpy as np
from scipy.special import log_softmax

from ..data.training_set import Examples

_SLOPES = np.geomspace(0.05, 50, 41)
"""Inverse temperatures, in units of the typical gap between a row's best and worst scores."""


def worst_margins(pairwise: np.ndarray, classes: int) -> np.ndarray:
    """Each class's least margin against any other, from outputs (n, pairs) for pairs i < j.

    Only a class that wins all its pairs has a positive score. Where there is none, a vote
    may tie, and these scores still rank the classes.
    """
    first, second = np.triu_indices(classes, 1)
    scores = np.empty((len(pairwise), classes))
    for label in range(classes):
        margins = np.hstack([pairwise[:, second == label], -pairwise[:, first == label]])
        scores[:, label] = margins.min(axis=1)
    return scores


def temperature(scores: np.ndarray, held_out: Examples) -> float:
    """The T under which softmax(scores / T) best fits the labels of rows that were held out.

    As in Platt's method, the labels are softened by one row's worth, so that a sample with
    no errors does not lead to certainty.
    """
    if not len(held_out):
        return 1.0
    doubt = 1 / (len(held_out) + 2)
    classes = scores.shape[1]
    is_true = held_out.targets[:, None] == np.arange(classes)
    beliefs = ((1 - doubt) * is_true + doubt / classes) * held_out.weights[:, None]
    slopes = _SLOPES / (np.ptp(scores, axis=1).mean() or 1.0)
    return float(1 / max(slopes, key=lambda s: np.vdot(beliefs, log_softmax(s * scores, axis=1))))
