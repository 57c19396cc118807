"""Support vector machines on a Gram matrix, solved by scikit-learn's libsvm."""

import math
from collections.abc import Callable
from itertools import combinations

import numpy as np
from sklearn import config_context
from sklearn.svm import SVC, SVR

from ...limits import require_memory
from ...parallel import thread_map
from ..data.training_set import Examples
from .ridge import Solution

_FOLDS = 5


def solve_svc(gram: np.ndarray, examples: Examples, C: float) -> Solution:
    """One machine for each pair of classes i < j, positive for j. `gram` is overwritten."""
    classes = examples.targets.max() + 1
    pairs = math.comb(classes, 2)
    require_memory(
        24 * pairs * len(gram),
        f"A machine for each pair of {classes} classes",
        "Set n_components.",
    )
    size = _normalize(gram)
    machine = SVC(kernel="precomputed", C=C * size, random_state=0)
    _fit(machine, gram, examples.targets, examples.weights)

    coefficients = np.zeros((pairs, len(gram)))
    members = np.split(np.arange(len(machine.support_)), np.cumsum(machine.n_support_))
    for row, (i, j) in zip(coefficients, combinations(range(classes), 2), strict=True):
        row[machine.support_[members[i]]] = machine.dual_coef_[j - 1, members[i]]
        row[machine.support_[members[j]]] = machine.dual_coef_[i, members[j]]
    sign = 1 if classes == 2 else -1  # scikit-learn turns libsvm's sign round for two classes.
    coefficients *= sign / size
    return coefficients, sign * machine.intercept_


def solve_svr(gram: np.ndarray, examples: Examples, C: float, epsilon: float) -> Solution:
    """The machine for one target. `gram` is overwritten."""
    size = _normalize(gram)
    machine = SVR(kernel="precomputed", C=C * size, epsilon=epsilon)
    _fit(machine, gram, examples.targets[:, 0], examples.weights)
    coefficients = np.zeros((1, len(gram)))
    coefficients[:, machine.support_] = machine.dual_coef_ / size
    return coefficients, machine.intercept_


def cross_validate(
    solve: Callable[[np.ndarray, Examples], Solution], gram: np.ndarray, sample: Examples
) -> tuple[np.ndarray, np.ndarray]:
    """The rows that could be held out, and the outputs for them of machines fitted without."""
    strata = sample.strata()
    order = np.argsort(strata, kind="stable")
    order = order[np.bincount(strata)[strata[order]] > 1]  # A class's only row is always needed.
    folds = [order[start::_FOLDS] for start in range(min(_FOLDS, len(order)))]

    def outputs(held: np.ndarray) -> np.ndarray:
        kept = np.delete(np.arange(len(sample)), held)
        coefficients, intercepts = solve(gram[kept].take(kept, axis=1), sample.take(kept))
        return gram[held].take(kept, axis=1) @ coefficients.T + intercepts

    if not folds:
        return order, np.empty((0, 1))
    return np.concatenate(folds), np.concatenate(thread_map(outputs, folds))


def _normalize(gram: np.ndarray) -> float:
    """Divide by the largest entry, since libsvm's single precision would lose a tiny kernel."""
    size = float(gram.diagonal().max()) or 1.0
    if not 0.1 < size < 10:
        gram /= size
        return size
    return 1.0


def _fit(machine: SVC | SVR, gram: np.ndarray, y: np.ndarray, weights: np.ndarray) -> None:
    with config_context(assume_finite=True, skip_parameter_validation=True):
        machine.fit(gram, y, weights)
