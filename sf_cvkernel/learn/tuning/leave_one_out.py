"""What the estimators minimise when they choose a setting: a leave-one-out loss.

Ridge regression stands in for every machine, since its leave-one-out error has a closed form.
If R takes targets to residuals, leaving row i out divides its residual by Rᵢᵢ. With the Gram
matrix UΛUᵀ, R = U diag(alpha / (Λ + alpha)) Uᵀ, so one eigendecomposition serves every penalty
(Rifkin and Lippert, "Notes on regularized least squares", 2007).
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...parallel import serial_blas
from ..data.training_set import TrainingSet


@dataclass(frozen=True)
class HeldOut:
    """Ridge regression's prediction for each row from all the others, under the penalty `alpha`.

    Attributes
    ----------
    predictions : (n, outputs)
    losses : (n,)
    """

    alpha: float
    predictions: np.ndarray
    losses: np.ndarray


@dataclass(frozen=True)
class PenaltySearch:
    """The search for the ridge penalty with the least leave-one-out loss.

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
    alpha: float | None = None

    def best(self, gram: np.ndarray, sample: TrainingSet) -> HeldOut:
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
    variance = max(size - gram.mean(), 1e-3 * size) or 1.0
    return float(variance * weights.mean())


def leave_one_out(
    gram: np.ndarray, targets: np.ndarray, weights: np.ndarray, alphas: np.ndarray
) -> np.ndarray:
    """The prediction for each row from all the others, of shape (alphas, n, outputs)."""
    if len(gram) == 1:
        return np.broadcast_to(targets, (len(alphas), *targets.shape))
    roots = np.sqrt(weights)
    eigenvalues, vectors = _centred_spectrum(gram, weights)
    unexplained = alphas[:, None] / (eigenvalues + alphas[:, None])
    components = vectors.T @ (roots[:, None] * targets)
    residuals = np.tensordot(unexplained[:, :, None] * components, vectors, (1, 1)).swapaxes(1, 2)
    diagonals = unexplained @ (vectors**2).T
    return targets - residuals / (diagonals * roots)[:, :, None]


def centred(gram: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The Gram matrix of the features less their weighted mean."""
    means = gram @ weights / weights.sum()
    return gram - means - means[:, None] + means @ weights / weights.sum()


def _centred_spectrum(gram: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Eigenpairs of √W K √W among the directions that the intercept leaves to the kernel."""
    gram = centred(gram, weights)
    # A constant moves the intercept's direction to the bottom of the spectrum, clear of the rest.
    gram -= np.abs(gram).max() or 1.0
    roots = np.sqrt(weights)
    eigenvalues, vectors = np.linalg.eigh(gram * roots * roots[:, None])
    return np.maximum(eigenvalues[1:], 0), vectors[:, 1:]


def squared_error(predictions: np.ndarray, responses: np.ndarray) -> np.ndarray:
    return (predictions - responses) ** 2


def absolute_error(predictions: np.ndarray, responses: np.ndarray) -> np.ndarray:
    return np.abs(predictions - responses)


def squared_hinge(predictions: np.ndarray, signs: np.ndarray) -> np.ndarray:
    return np.maximum(1 - predictions * signs, 0) ** 2


_SVM_PENALTIES = np.geomspace(0.5, 5e-4, 11)
"""C from 1 to 1000. Lower, and the hinge loss neglects small classes. Higher, and libsvm crawls."""

RIDGE_SEARCH = PenaltySearch(squared_error, np.logspace(3, -7, 21))
SVC_SEARCH = PenaltySearch(squared_hinge, _SVM_PENALTIES)
SVR_SEARCH = PenaltySearch(absolute_error, _SVM_PENALTIES)
