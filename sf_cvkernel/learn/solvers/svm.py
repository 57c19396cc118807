"""Support vector machines on a Gram matrix, solved by scikit-learn's libsvm."""

import math

import numpy as np
from scipy.sparse import csr_array
from sklearn import config_context
from sklearn.svm import SVC, SVR

from ...limits import require_memory
from ..data.training_set import TrainingSet
from .ridge import Solution

_DENSE_CLASSES = 32
"""A row takes part in 2/classes of the machines, so past this the coefficients are kept sparse."""


def solve_svc(gram: np.ndarray, training: TrainingSet, C: float) -> Solution:
    """One machine for each pair of classes i < j, positive for j. `gram` is overwritten."""
    classes = training.targets.max() + 1
    pairs = math.comb(classes, 2)
    purpose = f"A machine for each pair of {classes} classes"
    require_memory(64 * classes * len(gram), purpose, "Set n_components.")
    machine = SVC(kernel="precomputed", C=C, random_state=0)
    size = _fit(machine, gram, training.targets, training.weights)

    # libsvm lists a support vector's coefficients against each other class, in their order.
    machines = _machines_of_classes(classes)[training.targets[machine.support_]].T
    rows = np.broadcast_to(machine.support_, machines.shape)
    used = machine.dual_coef_ != 0
    entries = machine.dual_coef_[used] / size, (machines[used], rows[used])
    coefficients = csr_array(entries, shape=(pairs, len(gram)))
    if classes <= _DENSE_CLASSES:
        coefficients = coefficients.toarray()
    if classes == 2:
        return coefficients, machine.intercept_
    # With more classes, scikit-learn's machines are positive for i.
    return -coefficients, -machine.intercept_


def solve_svr(gram: np.ndarray, training: TrainingSet, C: float, epsilon: float) -> Solution:
    """The machine for one target. `gram` is overwritten."""
    machine = SVR(kernel="precomputed", C=C, epsilon=epsilon)
    size = _fit(machine, gram, training.targets[:, 0], training.weights)
    coefficients = np.zeros((1, len(gram)))
    coefficients[:, machine.support_] = machine.dual_coef_ / size
    return coefficients, machine.intercept_


def worst_margins(outputs: np.ndarray, classes: int) -> np.ndarray:
    """Each class's least margin against any other, (n, classes), from outputs (n, pairs).

    Only a class that wins all its pairs has a positive score. Where there is none, a vote
    may tie, and these scores still rank the classes.
    """
    scores = np.empty((len(outputs), classes))
    for label, machines in enumerate(_machines_of_classes(classes)):
        margins = outputs[:, machines]
        margins[:, label:] *= -1  # These machines are positive for the other class.
        scores[:, label] = margins.min(axis=1)
    return scores


def _machines_of_classes(classes: int) -> np.ndarray:
    """For each class, the numbers of its machines against the others, (classes, classes - 1)."""
    first, second = np.triu_indices(classes, 1)
    table = np.empty((classes, classes - 1), dtype=int)
    table[first, second - 1] = table[second, first] = np.arange(len(first))
    return table


def _fit(machine: SVC | SVR, gram: np.ndarray, y: np.ndarray, weights: np.ndarray) -> float:
    """Fit on (K - constant) / size, and return the size.

    libsvm's single precision would lose a tiny K, or the small variations of a nearly constant one.
    The constant has no effect on the machine, whose coefficients sum to zero.
    """
    size = float(gram.diagonal().max())
    least = float(gram[0].min())
    if least > size / 2:
        gram -= least
        size -= least
    if size == 0 or 0.1 < size < 10:
        size = 1.0
    else:
        gram /= size
        machine.C *= size
    with config_context(assume_finite=True, skip_parameter_validation=True):
        machine.fit(gram, y, weights)
    return size
