"""Default training: stages that shrink towards their start, judged on rows that are held out.

    "start"           the kernel as it was given
    "parameters"      the circuit's parameters, and one width for all columns
    "column_scales"   from there, a scale for each column
    "mixing"          or from there, a linear mixing of the columns
    "directions"      from that mixing, one that keeps to its strong directions

Each maximises the marginal likelihood under a normal prior. That can still overfit, so they are
run without some of the rows, and only the stage that predicts those rows best is run on all.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from ..data.scaling import scaled
from ..data.training_set import TrainingSet
from ..solvers.repair import project_out, training_gram
from ..solvers.ridge import solve_ridge
from ..tuning.leave_one_out import RIDGE_SEARCH, SVC_SEARCH
from ..tuning.search import cautious_excess
from ..tuning.validation import stratified_folds
from .ascent import Ascent, TrainingStep
from .coordinates import Mixing, Theta
from .iterate import Iterate
from .objectives import Likelihood
from .targets import standardised

_FOLDS = 4
_TELLING_ROWS = 50
"""With fewer held out, a standard error is too rough to drop a stage by."""

_ENOUGH_ROWS = 400
"""Once this many rows have been held out, the other folds are skipped."""


class Trial:
    """The stages on one set of rows, each run when it is first wanted.

    They set out from the best of the start and its `alternatives`.
    """

    def __init__(
        self,
        start: Iterate,
        alternatives: Sequence[Iterate],
        max_iter: int,
        sample: TrainingSet,
        progress: Callable[[TrainingStep], object] | None = None,
    ) -> None:
        self._start, self._alternatives = start, alternatives
        self._reached: dict[str, Iterate] = {}
        targets = standardised(sample)
        # The likelihood is for each entry of the targets, and so is the penalty.
        entries = targets.size
        if sample.has_classes:
            entries -= len(targets)  # The last class's column follows from the others.
        self.ascent = Ascent(sample.rows, Likelihood(targets), max_iter, 1 / entries, progress)

    def reach(self, stage: str) -> Iterate:
        """The result of a stage."""
        if stage not in self._reached:
            self._reached[stage] = self._run(stage)
        return self._reached[stage]

    def _run(self, stage: str) -> Iterate:
        ascent, is_scale = self.ascent, self._start.is_scale
        if stage == "start":
            return ascent.begin(self._start)
        if stage == "parameters":
            return ascent.climb(Theta(ascent.begin(self._start, self._alternatives), ~is_scale))
        if stage == "column_scales":
            return ascent.climb(Theta(self.reach("parameters"), is_scale))
        if stage == "mixing":
            return ascent.climb(Mixing(self.reach("parameters"), ascent.rows))
        return ascent.climb(Mixing(self.reach("mixing"), ascent.rows, focused=True))


def best_stage(
    stages: Sequence[str], trial_on: Callable[[TrainingSet], Trial], sample: TrainingSet, seed: int
) -> str:
    """The stage that predicts held-out rows best, or "start". "directions" may follow "mixing"."""
    folds: list[_Fold] = []
    for held in stratified_folds(sample.strata(), _FOLDS, seed):
        kept = np.delete(np.arange(len(sample)), held)
        is_constant = (sample.targets[kept] == sample.targets[kept[0]]).all()
        if not is_constant and sum(len(fold.held) for fold in folds) < _ENOUGH_ROWS:
            folds.append(_Fold(sample, kept, held, trial_on(sample.take(kept))))
    best = _race(["start", *stages], folds)
    if best == "mixing":
        return _race(["mixing", "directions"], folds)
    return best


def _race(stages: list[str], folds: list[_Fold]) -> str:
    """The stage whose held-out loss is least, counting its standard error against the start's.

    After each fold, those that trail the leader by a standard error drop out, which spares their
    searches on the other folds. The first is the default, and is judged for as long as any other.
    """
    leader = default = stages[0]
    for count in range(1, len(folds) + 1):
        excess = partial(_excess, folds[:count])
        leader = min([default, *stages], key=partial(excess, rival="start"))
        if sum(len(fold.held) for fold in folds[:count]) >= _TELLING_ROWS:
            stages = [stage for stage in stages if excess(leader, stage) >= 0]
        if set(stages) <= {leader}:
            break
    return leader


def _excess(folds: list[_Fold], stage: str, rival: str) -> float:
    """A stage's held-out loss less a rival's, plus the standard error of that difference."""
    differences = [fold.losses(stage) - fold.losses(rival) for fold in folds]
    weights = [fold.sample.weights[fold.held] for fold in folds]
    return cautious_excess(np.concatenate(differences), np.concatenate(weights))


@dataclass(frozen=True)
class _Fold:
    """A trial on the `kept` rows of a sample, to be judged on the `held` ones."""

    sample: TrainingSet
    kept: np.ndarray
    held: np.ndarray
    trial: Trial
    _losses: dict[str, np.ndarray] = field(default_factory=dict)

    def losses(self, stage: str) -> np.ndarray:
        """Each held row's loss after this stage."""
        if stage not in self._losses:
            self._losses[stage] = self._judge(self.trial.reach(stage))
        return self._losses[stage]

    def _judge(self, iterate: Iterate) -> np.ndarray:
        """The losses of ridge regression, with its penalty tuned as in an estimator.

        A sampled kernel keeps its shot noise here, so a contrast too fine to measure is no gain.
        """
        sample = self.sample
        angles = scaled(iterate.scaler, sample.rows)
        training = sample.take(self.kept)
        search = SVC_SEARCH if sample.has_classes else RIDGE_SEARCH
        repaired = training_gram(iterate.kernel, angles[self.kept])
        alpha = search.best(repaired.gram, training).alpha
        coefficients, intercepts = solve_ridge(repaired.gram, training, alpha)
        values = project_out(iterate.kernel(angles[self.held], angles[self.kept]), repaired.removed)
        predictions = values @ coefficients.T + intercepts
        return search.loss(predictions, sample.responses()[self.held]).sum(axis=1)
