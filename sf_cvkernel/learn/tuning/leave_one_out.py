"""What the estimators minimise when they choose a setting: a leave-one-out loss."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...parallel import serial_blas
from ..data.training_set import Examples
from ..solvers.ridge import leave_one_out

RIDGE_PENALTIES = np.logspace(3, -7, 21)
SVM_PENALTIES = np.geomspace(0.5, 5e-4, 11)
"""C from 1 to 1000. Lower, and the hinge loss neglects small classes. Higher, and libsvm crawls."""


@dataclass(frozen=True)
class HeldOut:
    """Ridge regression's prediction for each row from all the others, and each row's loss."""

    alpha: float
    predictions: np.ndarray
    losses: np.ndarray


@dataclass(frozen=True)
class Criterion:
    """Ridge regression stands in for every machine, since its leave-one-out error is closed-form.

    Attributes
    ----------
    loss
        From predictions and responses to the loss of each.
    penalties
        The values of alpha to try, in units of `natural_alpha`.
    alpha
        If given, the only one.
    """

    loss: Callable[[np.ndarray, np.ndarray], np.ndarray]
    penalties: np.ndarray
    alpha: float | None

    def assess(self, gram: np.ndarray, sample: Examples) -> HeldOut:
        """The outcome under the best penalty."""
        alphas = self.penalties * natural_alpha(gram, sample.weights)
        if self.alpha is not None:
            alphas = np.array([self.alpha])
        responses = sample.responses()
        with serial_blas():  # At a sample's size, threads gain little, and stall on a busy machine.
            predictions = leave_one_out(gram, responses, sample.weights, alphas)
        losses = self.loss(predictions, responses).sum(axis=2)
        best = (losses @ sample.weights).argmin()
        return HeldOut(float(alphas[best]), predictions[best], losses[best])


def natural_alpha(gram: np.ndarray, weights: np.ndarray) -> float:
    """The penalty that is to this kernel and these weights what 1 is to data of unit variance."""
    size = gram.diagonal().mean()
    # Where the kernel is all but constant, its own size keeps the penalty above rounding.
    return float((max(size - gram.mean(), 1e-3 * size) or 1.0) * weights.mean())


def squared_error(predictions: np.ndarray, responses: np.ndarray) -> np.ndarray:
    return (predictions - responses) ** 2


def absolute_error(predictions: np.ndarray, responses: np.ndarray) -> np.ndarray:
    return np.abs(predictions - responses)


def squared_hinge(predictions: np.ndarray, signs: np.ndarray) -> np.ndarray:
    return np.maximum(1 - predictions * signs, 0) ** 2
