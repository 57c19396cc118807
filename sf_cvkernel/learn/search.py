"""The choice of scaling, circuit and squeezing, by leave-one-out error on the training data."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from sklearn.gaussian_process.kernels import Kernel

from ..kernels import CVKernel
from ..parallel import thread_map
from .examples import Examples
from .ridge import leave_one_out
from .scaling import ColumnScaler, moments

Loss = Callable[[np.ndarray, Examples], np.ndarray]
"""From held-out predictions (models, n, outputs) to each model's loss on each row (models, n)."""

CIRCUITS: dict[str, Callable[[float], dict[str, float]]] = {
    "squeezing_phase": lambda gamma: {"r": math.asinh(math.sqrt(8 * gamma)) / 2},
    "coherent": lambda gamma: {"scale": math.sqrt(gamma)},
}
"""Each circuit's parameters for a kernel that falls off at first like exp(-gamma Δ²)."""

_SHARPNESS = range(-6, 13)


@dataclass(frozen=True)
class Candidate:
    """A scaler and a circuit, with gamma = 2^sharpness over the data's total variance."""

    scaler: ColumnScaler | None
    circuit: str
    sharpness: int


@dataclass(frozen=True)
class Trial:
    """How a candidate did under its best penalty."""

    candidate: Candidate
    kernel: Kernel
    loss: float


@dataclass
class Search:
    """Candidates compared on one sample. None is tried twice."""

    sample: Examples
    targets: np.ndarray
    loss: Loss
    alpha: float | None
    trials: dict[Candidate, Trial] = field(default_factory=dict)

    def best(self, candidates: Sequence[Candidate]) -> Trial:
        """The first of those with the least loss."""
        new = [candidate for candidate in candidates if candidate not in self.trials]
        self.trials.update(zip(new, thread_map(self._try, new), strict=True))
        return min((self.trials[c] for c in candidates), key=lambda trial: trial.loss)

    def climb(self, start: Candidate, step: int) -> Trial:
        """Change the sharpness for as long as that helps."""
        while True:
            nearby = [start.sharpness + offset for offset in (0, -step, step)]
            best = self.best(
                [Candidate(start.scaler, start.circuit, s) for s in nearby if s in _SHARPNESS]
            )
            if best.candidate == start:
                return best
            start = best.candidate

    def _try(self, candidate: Candidate) -> Trial:
        rows, weights = scaled(candidate.scaler, self.sample.rows), self.sample.weights
        variance = np.sum(moments(rows, weights)[1] ** 2) or 1.0
        params = CIRCUITS[candidate.circuit](2.0**candidate.sharpness / variance)
        kernel = CVKernel(candidate.circuit, params)
        _, predictions = leave_one_out(kernel(rows), self.targets, weights, self.alpha)
        losses = self.loss(predictions, self.sample) @ weights / weights.sum()
        return Trial(candidate, kernel, float(losses.min()))


def choose_kernel(
    search: Search, scalers: Sequence[ColumnScaler | None]
) -> tuple[ColumnScaler | None, Kernel]:
    first = search.climb(Candidate(scalers[0], "squeezing_phase", 0), 2).candidate
    scaler = search.best([Candidate(s, first.circuit, first.sharpness) for s in scalers])
    best = min(
        (
            search.climb(Candidate(scaler.candidate.scaler, circuit, first.sharpness), 1)
            for circuit in CIRCUITS
        ),
        key=lambda trial: trial.loss,
    )
    return best.candidate.scaler, best.kernel


def scaled(scaler: ColumnScaler | None, rows: np.ndarray) -> np.ndarray:
    """The rows as the kernel is to see them."""
    return rows if scaler is None else scaler.angles(rows)
