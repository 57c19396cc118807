"""Default training: stages that shrink towards their start, judged on rows that are held out.

    "start"           the kernel as it was given
    "parameters"      the circuit's parameters, and one width for all columns
    "column_scales"   from there, a scale for each column
    "mixing"          or from there, a linear mixing of the columns
    "directions"      from that mixing, one that keeps to its strong directions

Each maximises the marginal likelihood under a normal prior. That can still overfit, so all are
run without some of the rows, and only the stage that predicts those rows best is run on all.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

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
        The stages to try, besides "start". "directions" is tried if "mixing" is the best.
    """

    start: Iterate
    scalers: Sequence[ColumnScaler | None]
    names: Sequence[str]
    max_iter: int

    def choose(self, sample: TrainingSet, seed: int) -> str:
        """The best stage. It must beat the start by the standard error of their difference."""
        folds: list[_Fold] = []
        for held in stratified_folds(sample.strata(), _FOLDS, seed):
            kept = np.delete(np.arange(len(sample)), held)
            is_constant = (sample.targets[kept] == sample.targets[kept[0]]).all()
            if not is_constant and sum(len(fold.held) for fold in folds) < _ENOUGH_ROWS:
                tuned, ascent = self.run("parameters", sample.take(kept))
                folds.append(_Fold(kept, held, ascent, {"start": self.start, "parameters": tuned}))
        if not folds:
            return "start"
        weights = np.concatenate([sample.weights[fold.held] for fold in folds])

        @cache
        def losses(stage: str) -> np.ndarray:
            return np.concatenate([fold.losses(stage, sample) for fold in folds])

        def excess(stage: str) -> float:
            return cautious_excess(losses(stage) - losses("start"), weights)

        best = min(["start", *self.names], key=excess)
        if best == "mixing":
            return min(["mixing", "directions"], key=excess)
        return best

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
        return _reach(stage, {"parameters": iterate}, ascent), ascent


def _reach(stage: str, reached: dict[str, Iterate], ascent: Ascent) -> Iterate:
    """The result of a stage. `reached` has that of "parameters", and gains those on the way."""
    if stage in reached:
        return reached[stage]
    tuned = reached["parameters"]
    if stage == "column_scales":
        reached[stage] = ascent.climb(Theta(tuned, tuned.is_scale))
    elif stage == "mixing":
        reached[stage] = ascent.climb(Mixing(tuned, ascent.rows))
    else:
        mixed = _reach("mixing", reached, ascent)
        reached[stage] = ascent.climb(Mixing(mixed, ascent.rows, focused=True))
    return reached[stage]


@dataclass(frozen=True)
class _Fold:
    """Training on the `kept` rows of a sample, to be judged on the `held` ones."""

    kept: np.ndarray
    held: np.ndarray
    ascent: Ascent
    reached: dict[str, Iterate]

    def losses(self, stage: str, sample: TrainingSet) -> np.ndarray:
        """Each held row's loss under ridge regression, with its penalty tuned as in an estimator.

        A sampled kernel keeps its shot noise here, so a contrast too fine to measure is no gain.
        """
        iterate = _reach(stage, self.reached, self.ascent)
        angles = scaled(iterate.scaler, sample.rows)
        training = sample.take(self.kept)
        search = SVC_SEARCH if sample.has_classes else RIDGE_SEARCH
        repaired = training_gram(iterate.kernel, angles[self.kept])
        alpha = search.best(repaired.gram, training).alpha
        coefficients, intercepts = solve_ridge(repaired.gram, training, alpha)
        values = project_out(iterate.kernel(angles[self.held], angles[self.kept]), repaired.removed)
        predictions = values @ coefficients.T + intercepts
        return search.loss(predictions, sample.responses()[self.held]).sum(axis=1)
