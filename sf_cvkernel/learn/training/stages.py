"""Default training: stages that shrink towards their start, judged on rows that are held out.

    "start"           the kernel as it was given
    "parameters"      the circuit's parameters, and one width for all columns
    "column_scales"   from there, a scale for each column
    "mixing"          or from there, a linear mixing of the columns

Each maximises the marginal likelihood under a normal prior. That can still overfit, so all are
run without some of the rows, and only the stage that predicts those rows best is run on all.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..data.scaling import ColumnScaler, scaled
from ..data.training_set import TrainingSet
from ..solvers.repair import project_out, training_gram
from ..solvers.ridge import solve_ridge
from ..tuning.leave_one_out import RIDGE_SEARCH, SVC_SEARCH
from ..tuning.search import cautious_excess
from ..tuning.validation import stratified_folds
from .ascent import Ascent, Step
from .coordinates import Mixing, Theta
from .iterate import Iterate, starting_points
from .objectives import Likelihood
from .targets import standardised

_FOLDS = 4
_ENOUGH_ROWS = 400
"""Once this many rows have been held out, the other folds are skipped."""


@dataclass(frozen=True)
class Stages:
    """The stages that are open to one kernel.

    Attributes
    ----------
    scalers
        Fitted scalers that training may take up: the start's own, and perhaps another.
    names
        The stages to try, besides "start".
    """

    start: Iterate
    scalers: Sequence[ColumnScaler | None]
    names: Sequence[str]
    max_iter: int

    def choose(self, sample: TrainingSet, seed: int) -> str:
        """The best stage. It must beat the start by the standard error of their difference."""
        losses: dict[str, list[np.ndarray]] = defaultdict(list)
        weights = np.empty(0)
        for held in stratified_folds(sample.strata(), _FOLDS, seed):
            kept = np.delete(np.arange(len(sample)), held)
            is_constant = (sample.targets[kept] == sample.targets[kept[0]]).all()
            if is_constant or len(weights) >= _ENOUGH_ROWS:
                continue
            tuned, ascent = self.run("parameters", sample.take(kept))
            losses["start"].append(_held_out_losses(self.start, sample, kept, held))
            for stage in self.names:
                iterate = _continued(stage, tuned, ascent)
                losses[stage].append(_held_out_losses(iterate, sample, kept, held))
            weights = np.append(weights, sample.weights[held])

        def excess(stage: str) -> float:
            differences = np.concatenate(losses[stage]) - np.concatenate(losses["start"])
            return cautious_excess(differences, weights)

        return min(losses, key=excess, default="start")

    def run(
        self, stage: str, sample: TrainingSet, progress: Callable[[Step], object] | None = None
    ) -> tuple[Iterate, Ascent]:
        """The result of one stage, and the ascent that led there."""
        targets = standardised(sample)
        # The likelihood is for each entry of the targets, and so is the penalty.
        entries = targets.size
        if sample.has_classes:
            entries -= len(targets)  # The last class's column follows from the others.
        ascent = Ascent(sample.rows, Likelihood(targets), self.max_iter, 1 / entries, progress)
        if stage == "start":
            return ascent.begin(self.start), ascent
        alternatives = []
        for scaler in self.scalers:
            alternatives += starting_points(replace(self.start, scaler=scaler), sample.rows)
        iterate = ascent.climb(Theta(ascent.begin(self.start, alternatives), ~self.start.is_scale))
        return _continued(stage, iterate, ascent), ascent


def _continued(stage: str, tuned: Iterate, ascent: Ascent) -> Iterate:
    """The result of a stage, given that of "parameters"."""
    if stage == "column_scales":
        return ascent.climb(Theta(tuned, tuned.is_scale))
    if stage == "mixing":
        return ascent.climb(Mixing(tuned, ascent.rows))
    return tuned


def _held_out_losses(
    iterate: Iterate, sample: TrainingSet, kept: np.ndarray, held: np.ndarray
) -> np.ndarray:
    """The loss of each held row under ridge regression on the kept ones, tuned as an estimator is.

    A sampled kernel keeps its shot noise here, so a contrast too fine to measure is no gain.
    """
    search = SVC_SEARCH if sample.has_classes else RIDGE_SEARCH
    kernel, angles = iterate.kernel, scaled(iterate.scaler, sample.rows)
    repaired = training_gram(kernel, angles[kept])
    alpha = search.best(repaired.gram, sample.take(kept)).alpha
    coefficients, intercepts = solve_ridge(repaired.gram, sample.take(kept), alpha)
    values = project_out(kernel(angles[held], angles[kept]), repaired.removed)
    return search.loss(values @ coefficients.T + intercepts, sample.responses()[held]).sum(axis=1)
