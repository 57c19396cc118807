"""The choice of scaling, circuit and squeezing, from the training data alone.

Both circuits fall off at first like exp(-γΔ²), so one number, γ, sets the width of either:

    squeezing_phase   K = (1 + sinh²(2r) sin²(Δ/2))^(-1/2)   γ = sinh²(2r) / 8
    coherent          K = exp(-scale² Δ²)                    γ = scale²
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...kernels import CVKernel
from ..data.scaling import ColumnScaler, moments, scaled
from ..data.training_set import TrainingSet
from .leave_one_out import PenaltySearch
from .validation import SMALL_SAMPLE, map_fits, validation_sample

_CIRCUITS = ("squeezing_phase", "coherent")
_SHARPNESS = range(-6, 17)
_FIRST_LOOK = (0, -3, 3, 6, 9)
_MOST_GROWTH = 10
"""Sets that outgrow their sample further get landmarks, and those do not grow with the rows."""


@dataclass(frozen=True)
class Candidate:
    """A scaler and a circuit, with γ = 2^sharpness over the scaled data's total variance."""

    scaler: ColumnScaler | None
    circuit: str = "squeezing_phase"
    sharpness: float = 0

    def kernel(self, training: TrainingSet) -> CVKernel:
        _, spreads = moments(scaled(self.scaler, training.rows), training.weights)
        gamma = 2.0**self.sharpness / (spreads @ spreads or 1.0)
        if self.circuit == "coherent":
            return CVKernel(self.circuit, {"scale": math.sqrt(gamma)})
        return CVKernel(self.circuit, {"r": math.asinh(math.sqrt(8 * gamma)) / 2})


class CandidateSearch:
    """Candidates compared with a default one, by their leave-one-out losses on one sample."""

    def __init__(self, sample: TrainingSet, penalties: PenaltySearch, default: Candidate) -> None:
        self._sample = sample
        self._penalties = penalties
        self._default = default
        self._losses: dict[Candidate, np.ndarray] = {}

    def best(self, candidates: Iterable[Candidate]) -> Candidate:
        """The first of those with the least score."""
        candidates = list(candidates)
        untried = list({self._default, *candidates} - self._losses.keys())
        losses = map_fits(self._row_losses, untried, self._sample)
        self._losses.update(zip(untried, losses, strict=True))
        return min(candidates, key=self._score)

    def refine(self, start: Candidate) -> Candidate:
        """Change the sharpness by one step at a time, for as long as that helps."""
        nearby = (start.sharpness, start.sharpness - 1, start.sharpness + 1)
        best = self.best(replace(start, sharpness=value) for value in nearby if value in _SHARPNESS)
        if best == start:
            return best
        return self.refine(best)

    def _row_losses(self, candidate: Candidate) -> np.ndarray:
        gram = candidate.kernel(self._sample)(scaled(candidate.scaler, self._sample.rows))
        return self._penalties.best(gram, self._sample).losses

    def _score(self, candidate: Candidate) -> float:
        differences = self._losses[candidate] - self._losses[self._default]
        return cautious_excess(differences, self._sample.weights)


def cautious_excess(differences: np.ndarray, weights: np.ndarray) -> float:
    """The mean of the rows' excess losses over a default's, plus its standard error.

    It is negative only for a gain that a small sample's noise does not explain.
    """
    mean, deviation = moments(differences, weights)
    return float(mean + deviation * np.linalg.norm(weights / weights.sum()))


def choose_candidate(
    training: TrainingSet,
    penalties: PenaltySearch,
    scalers: Sequence[ColumnScaler | None],
    seed: int,
) -> Candidate:
    """Explore on a small sample. A larger one can show finer structure, so sharpen on that."""
    small = training.sample(SMALL_SAMPLE, seed)
    large = validation_sample(training, seed)
    best = _explore(small, penalties, scalers)
    if len(large) > len(small):
        best = CandidateSearch(large, penalties, best).refine(best)
    if not training.has_classes or len(training) <= len(large):
        return best
    # The whole set is larger still, and a kernel's best width shrinks as rows^(-1/(columns + 4)).
    columns = np.count_nonzero(large.rows.max(axis=0) > large.rows.min(axis=0))
    growth = min(len(training) / len(large), _MOST_GROWTH)
    return replace(best, sharpness=best.sharpness + 2 * math.log2(growth) / (columns + 4))


def _explore(
    sample: TrainingSet, penalties: PenaltySearch, scalers: Sequence[ColumnScaler | None]
) -> Candidate:
    """One choice at a time: a rough width, then the scaling, then the circuit and its width."""
    default = Candidate(scalers[0])
    search = CandidateSearch(sample, penalties, default)
    best = search.best(replace(default, sharpness=sharpness) for sharpness in _FIRST_LOOK)
    # A scaling that suits the data badly says little of the sharpness that suits another.
    rescaled = []
    for scaler in scalers:
        rescaled += [replace(best, scaler=scaler), replace(default, scaler=scaler)]
    best = search.best(rescaled)
    return search.best(search.refine(replace(best, circuit=circuit)) for circuit in _CIRCUITS)
