"""The choice of scaling, circuit and squeezing, from the training data alone."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...kernels import CVKernel
from ...parallel import thread_map
from ..data.scaling import ColumnScaler, moments, scaled
from ..data.training_set import Examples
from ..solvers.kernel_data import SMALL_SAMPLE, Problem, sample_of
from .leave_one_out import Criterion

_CIRCUITS: dict[str, Callable[[float], dict[str, float]]] = {
    "squeezing_phase": lambda gamma: {"r": math.asinh(math.sqrt(8 * gamma)) / 2},
    "coherent": lambda gamma: {"scale": math.sqrt(gamma)},
}
"""Each circuit's parameters for a kernel that falls off at first like exp(-gamma Δ²)."""

_SHARPNESS = range(-6, 17)
_MOST_GROWTH = 10
"""Sets that outgrow their sample further get landmarks, and those do not grow with the rows."""
_FIRST_LOOK = (0, -3, 3, 6, 9)


@dataclass(frozen=True)
class Candidate:
    """A scaler and a circuit, with gamma = 2^sharpness over the scaled data's total variance."""

    scaler: ColumnScaler | None
    circuit: str = "squeezing_phase"
    sharpness: float = 0

    def kernel(self, examples: Examples) -> CVKernel:
        _, spreads = moments(scaled(self.scaler, examples.rows), examples.weights)
        gamma = 2.0**self.sharpness / (spreads @ spreads or 1.0)
        return CVKernel(self.circuit, _CIRCUITS[self.circuit](gamma))

    def problem(self, examples: Examples, criterion: Criterion, seed: int) -> Problem:
        return Problem.of(self.scaler, self.kernel(examples), examples, criterion, seed)


class Contest:
    """Candidates compared on one sample, each with the one that holds the title.

    A challenger's score is the mean difference in loss plus its standard error, so that a small
    sample's noise does not lead away from a sound default.
    """

    def __init__(self, sample: Examples, criterion: Criterion, holder: Candidate) -> None:
        self._sample, self._criterion, self._holder = sample, criterion, holder
        self._losses: dict[Candidate, np.ndarray] = {}

    def best(self, candidates: Iterable[Candidate]) -> Candidate:
        """The first of those with the least score."""
        entrants = list(candidates)
        new = [c for c in dict.fromkeys([self._holder, *entrants]) if c not in self._losses]
        self._losses.update(zip(new, thread_map(self._try, new), strict=True))
        return min(entrants, key=self._score)

    def climb(self, start: Candidate) -> Candidate:
        """Change the sharpness for as long as that helps."""
        nearby = (start.sharpness + step for step in (0, -1, 1))
        best = self.best(replace(start, sharpness=s) for s in nearby if s in _SHARPNESS)
        return best if best == start else self.climb(best)

    def _try(self, candidate: Candidate) -> np.ndarray:
        gram = candidate.kernel(self._sample)(scaled(candidate.scaler, self._sample.rows))
        return self._criterion.assess(gram, self._sample).losses

    def _score(self, candidate: Candidate) -> float:
        weights = self._sample.weights
        mean, deviation = moments(self._losses[candidate] - self._losses[self._holder], weights)
        return float(mean + deviation * np.linalg.norm(weights / weights.sum()))


def choose(
    examples: Examples, criterion: Criterion, scalers: Sequence[ColumnScaler | None], seed: int
) -> Candidate:
    """Explore on a small sample. A larger one can show finer structure, so sharpen on that."""
    small, large = examples.sample(SMALL_SAMPLE, seed), sample_of(examples, seed)
    best = _explore(small, criterion, scalers)
    if len(large) > len(small):
        best = Contest(large, criterion, best).climb(best)
    if not examples.has_classes or len(examples) <= len(large):
        return best
    # The whole set is larger still, and a kernel's best width shrinks as rows^(-1/(columns + 4)).
    columns = np.count_nonzero(large.rows.max(axis=0) > large.rows.min(axis=0))
    growth = min(len(examples) / len(large), _MOST_GROWTH)
    return replace(best, sharpness=best.sharpness + 2 * math.log2(growth) / (columns + 4))


def _explore(
    sample: Examples, criterion: Criterion, scalers: Sequence[ColumnScaler | None]
) -> Candidate:
    """The best of every kind of candidate, one choice at a time, from the first scaler on."""
    default = Candidate(scalers[0])
    contest = Contest(sample, criterion, default)
    best = contest.best(replace(default, sharpness=sharpness) for sharpness in _FIRST_LOOK)
    # A scaling that suits the data badly says little of the sharpness that suits another.
    best = contest.best(
        Candidate(scaler, sharpness=sharpness)
        for scaler in scalers
        for sharpness in (best.sharpness, default.sharpness)
    )
    return contest.best(contest.climb(replace(best, circuit=circuit)) for circuit in _CIRCUITS)
