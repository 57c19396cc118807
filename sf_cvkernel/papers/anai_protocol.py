"""The data sets of Anai et al., and the way that they score a kernel."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import product
from typing import Any

import numpy as np
import sklearn
from sklearn.datasets import make_blobs, make_circles, make_moons
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import RepeatedKFold
from sklearn.preprocessing import minmax_scale
from sklearn.svm import SVC

from ..lab import Lattice
from ..parallel import thread_map
from .tables import ResultTable, stacked

Kernel = Callable[..., np.ndarray]
Case = tuple[dict[str, Any], Kernel]
"""A kernel, after the columns that name it in a table."""

LATTICE = Lattice()
RBF: Kernel = partial(rbf_kernel, gamma=3.0)
FOLDS = 4

# The paper names scikit-learn's generators, but not their settings. These are ours.
GENERATORS: dict[str, Callable[..., Any]] = {
    "moons": partial(make_moons, noise=0.15),
    "circles": partial(make_circles, noise=0.03, factor=0.8),
    "blobs": partial(make_blobs, centers=[(2, 2), (-2, -2)], cluster_std=1.2),
}


@dataclass(frozen=True)
class Protocol:
    """How much is measured and averaged. The defaults are the paper's.

    Parameters
    ----------
    rows
        Points in a data set.
    data_sets
        Data sets of each kind.
    divisions
        Ways in which each is divided into four folds.
    shots, repeats
        Samples at each homodyne angle, and measurements of each lattice difference.
    study_divisions
        `divisions` for the two studies that go beyond the paper, which score many more kernels.
    seed
        Of the data sets, the divisions and the shots.
    """

    rows: int = 300
    data_sets: int = 10
    divisions: int = 10
    shots: int = 10_000
    repeats: int = 5
    study_divisions: int = 3
    seed: int = 0

    @cached_property
    def data(self) -> dict[str, list[tuple[np.ndarray, np.ndarray]]]:
        """For each kind, the data sets as points on the lattice and labels of ±1."""
        seeds = range(self.seed * self.data_sets, (self.seed + 1) * self.data_sets)
        data = {}
        for kind, generate in GENERATORS.items():
            data[kind] = [_on_lattice(*generate(self.rows, random_state=seed)) for seed in seeds]
        return data

    def accuracies(self, cases: list[Case], divisions: int) -> ResultTable:
        """Each kernel's accuracy on each kind of data, with its deviation over the data sets."""
        splitter = RepeatedKFold(n_splits=FOLDS, n_repeats=divisions, random_state=self.seed)
        folds = list(splitter.split(np.arange(self.rows)))

        def row(kind_and_case: tuple[str, Case]) -> dict[str, Any]:
            kind, (names, kernel) = kind_and_case
            scores = [_accuracy(kernel(X), y, folds) for X, y in self.data[kind]]
            return {"data": kind, **names, "accuracy": np.mean(scores), "deviation": np.std(scores)}

        return stacked(thread_map(row, list(product(self.data, cases))))


def decisions(training: np.ndarray, labels: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The argument of the sign in Eq. 2, for the rows of `others`, from an SVM with C = 1."""
    # The checks would take longer than these small fits, of which there are thousands.
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        machine = SVC(kernel="precomputed", C=1.0).fit(training, labels)
    return others[:, machine.support_] @ machine.dual_coef_[0] + machine.intercept_[0]


def _on_lattice(X: np.ndarray, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The points scaled and snapped to the lattice, and their labels as ±1."""
    return LATTICE.snap(minmax_scale(X, (LATTICE.low, LATTICE.high))), 2 * classes - 1


def _accuracy(gram: np.ndarray, labels: np.ndarray, folds: list[Any]) -> float:
    """The share of rows that are classified rightly when their fold is left out."""
    hits = []
    for train, test in folds:
        known = gram.take(train, axis=1)
        hits.append(decisions(known[train], labels[train], known[test]) * labels[test] > 0)
    return float(np.concatenate(hits).mean())
