"""How one kernel does on training rows that are held out."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sklearn.gaussian_process.kernels import Kernel
from sklearn.model_selection import StratifiedKFold

from ...parallel import Item, Result, thread_map
from ..data.scaling import ColumnScaler, scaled
from ..data.training_set import TrainingSet
from ..solvers.nystroem import blocks
from ..solvers.repair import RepairedGram, training_gram
from ..solvers.ridge import Solution
from .leave_one_out import HeldOut, PenaltySearch

Solver = Callable[[np.ndarray, TrainingSet], Solution]
"""Fits a positive semidefinite Gram matrix, and may overwrite it."""

SMALL_SAMPLE = 600
_LARGE_SAMPLE = 1500
_FOLDS = 5
_THREADED_ROWS = 200
"""A fit on fewer rows is mostly Python, which threads only hold up."""


@dataclass(frozen=True)
class Validation:
    """A scaler and a kernel, tried on a sample of the training set. Each step waits until needed.

    Attributes
    ----------
    training
        The whole set, before scaling.
    seed
        For the sample and its folds.
    """

    scaler: ColumnScaler | None
    kernel: Kernel
    training: TrainingSet
    penalties: PenaltySearch
    seed: int

    @cached_property
    def sample(self) -> TrainingSet:
        return validation_sample(self.training, self.seed)

    @cached_property
    def repaired(self) -> RepairedGram:
        """The sample's Gram matrix."""
        return training_gram(self.kernel, scaled(self.scaler, self.sample.rows))

    @cached_property
    def held_out(self) -> HeldOut:
        """Ridge regression's leave-one-out predictions for the sample."""
        return self.penalties.best(self.repaired.gram, self.sample)

    @property
    def alpha(self) -> float:
        """The penalty that was given, or else the best."""
        return self.penalties.alpha or self.held_out.alpha

    def cross_validate(
        self, solver: Solver, summary: Callable[[np.ndarray], np.ndarray] = np.asarray
    ) -> tuple[TrainingSet, np.ndarray]:
        """Rows of the sample, and for each the `summary` of a machine that has not seen it."""
        gram, sample = self.repaired.gram, self.sample

        def predict(held: np.ndarray) -> np.ndarray:
            kept = np.delete(np.arange(len(sample)), held)
            coefficients, intercepts = solver(gram[kept].take(kept, axis=1), sample.take(kept))
            values = gram[held].take(kept, axis=1)
            summaries = []
            for block in blocks(len(held), len(intercepts)):
                summaries.append(summary(values[block] @ coefficients.T + intercepts))
            return np.concatenate(summaries)

        folds = stratified_folds(sample.strata(), _FOLDS, self.seed)
        if not folds:
            return sample.take(np.arange(0)), np.empty((0, 1))
        with warnings.catch_warnings():  # A fold may well hold few rows of each class.
            warnings.filterwarnings("ignore", "The number of unique classes")
            summaries = map_fits(predict, folds, sample)
        return sample.take(np.concatenate(folds)), np.concatenate(summaries)


def map_fits(fit: Callable[[Item], Result], items: list[Item], sample: TrainingSet) -> list[Result]:
    """Each item's fit on the sample, on all cores if that is quicker."""
    if len(sample) < _THREADED_ROWS:
        return list(map(fit, items))
    return thread_map(fit, items)


def validation_sample(training: TrainingSet, seed: int) -> TrainingSet:
    """All of a small set. Of a large one a sixth, so that choosing costs no more than fitting."""
    return training.sample(np.clip(len(training) // 6, SMALL_SAMPLE, _LARGE_SAMPLE), seed)


def stratified_folds(strata: np.ndarray, count: int, seed: int) -> list[np.ndarray]:
    """The places of the rows in each of up to `count` folds. A class's only row is in none."""
    spare = np.flatnonzero(np.bincount(strata)[strata] > 1)
    if not spare.size:
        return []
    return [spare[held] for _, held in stratified_splits(strata[spare], count, seed)]


def stratified_splits(
    strata: np.ndarray, count: int, seed: int
) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each of up to `count` folds, the rows to fit and the rows to hold out."""
    splitter = StratifiedKFold(
        min(count, np.bincount(strata).max()), shuffle=True, random_state=seed
    )
    # It warns of classes with fewer rows than folds, which are simply missing from some.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return list(splitter.split(strata, strata))
