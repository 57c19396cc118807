"""How a support vector classifier does on rows that it has not seen."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from ..data.training_set import Examples
from ..solvers.kernel_data import Problem
from ..solvers.svm import solve_svc
from .probabilities import worst_margins

_CONVINCING = 1.5
"""Standard errors. Less lets noise through, and more gives up real gains."""


@dataclass(frozen=True)
class Validation:
    """The classes' scores for each held-out row, under the problem's own penalty."""

    problem: Problem
    held: Examples
    scores: np.ndarray

    @classmethod
    def of(cls, problem: Problem) -> Validation:
        held, outputs = problem.cross_validate(partial(solve_svc, C=0.5 / problem.alpha))
        classes = problem.examples.targets.max() + 1
        scores = worst_margins(outputs, classes) if len(held) else np.empty((0, classes))
        return cls(problem, held, scores)

    def beats(self, other: Validation) -> bool:
        """Whether it makes fewer errors on the same rows than chance explains (McNemar's test)."""
        gains = other._errors() - self._errors()
        return bool(gains.sum() > _CONVINCING * np.linalg.norm(gains))

    def _errors(self) -> np.ndarray:
        return (self.scores.argmax(axis=1) != self.held.targets) * self.held.weights
