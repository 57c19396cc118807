"""From the classes' scores to probabilities: softmax(scores / T), with one temperature T."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from ..data.training_set import TrainingSet

_TEMPERATURES = np.array([0.02, 20.0])
"""The range of T, in units of the typical gap between a row's best and worst scores."""


def fit_temperature(scores: np.ndarray, held_out: TrainingSet) -> float:
    """The T with the least cross-entropy, for the scores (n, classes) of rows that were held out.

    As in Platt's method, the labels are softened by one row's worth, so that a sample with
    no errors does not lead to certainty.
    """
    if not len(held_out):
        return 1.0
    doubt = 1 / (len(held_out) + 2)
    classes = scores.shape[1]
    is_true = held_out.targets[:, None] == np.arange(classes)
    beliefs = ((1 - doubt) * is_true + doubt / classes) * held_out.weights[:, None]

    def cross_entropy(log_temperature: float) -> float:
        return -np.vdot(beliefs, log_softmax(scores / np.exp(log_temperature), axis=1))

    gap = np.ptp(scores, axis=1).mean() or 1.0
    return float(np.exp(minimize_scalar(cross_entropy, bounds=np.log(gap * _TEMPERATURES)).x))
