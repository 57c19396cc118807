"""A training problem whose kernel is settled, and whose penalty may not be."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from sklearn.gaussian_process.kernels import Kernel

from ..data.scaling import ColumnScaler, scaled
from ..data.training_set import Examples
from ..tuning.leave_one_out import Criterion, HeldOut
from .nystroem import Nystroem
from .repair import Gram
from .ridge import Solution
from .svm import cross_validate

Solver = Callable[[np.ndarray, Examples], Solution]
"""Fits a positive semidefinite Gram matrix, and may overwrite it."""


SMALL_SAMPLE, _LARGE_SAMPLE = 600, 1500


def sample_of(examples: Examples, seed: int) -> Examples:
    """All of a small set. Of a large one a sixth, so that choosing costs no more than fitting."""
    return examples.sample(np.clip(len(examples) // 6, SMALL_SAMPLE, _LARGE_SAMPLE), seed)


@dataclass(frozen=True)
class Problem:
    """Examples that have passed through `scaler`, for `kernel` to learn."""

    scaler: ColumnScaler | None
    kernel: Kernel
    examples: Examples
    criterion: Criterion
    seed: int

    @classmethod
    def of(
        cls,
        scaler: ColumnScaler | None,
        kernel: Kernel,
        raw: Examples,
        criterion: Criterion,
        seed: int,
    ) -> Self:
        return cls(scaler, kernel, replace(raw, rows=scaled(scaler, raw.rows)), criterion, seed)

    @cached_property
    def sample(self) -> Examples:
        """The rows on which settings are compared."""
        return sample_of(self.examples, self.seed)

    @cached_property
    def sample_gram(self) -> Gram:
        return Gram.of(self.kernel, self.sample.rows)

    @cached_property
    def held_out(self) -> HeldOut:
        return self.criterion.assess(self.sample_gram.values, self.sample)

    @property
    def alpha(self) -> float:
        """The penalty that was given, or else the best."""
        return self.criterion.alpha or self.held_out.alpha

    def cross_validate(self, solver: Solver) -> tuple[Examples, np.ndarray]:
        """Rows of the sample, and the outputs for each of a machine that has not seen it."""
        held, outputs = cross_validate(solver, self.sample_gram.values, self.sample)
        return self.sample.take(held), outputs

    def solve(self, solver: Solver) -> tuple[Examples, Solution]:
        """The exact solution, for kernel rows as they come. Use the sample first, not after."""
        is_whole = np.array_equal(self.sample.origins, self.examples.origins)
        gram = self.sample_gram if is_whole else Gram.of(self.kernel, self.examples.rows)
        coefficients, intercepts = solver(gram.values, self.examples)
        return self.examples, (gram.for_raw_rows(coefficients), intercepts)

    def approximate(
        self, count: int, solver: Callable[[Nystroem, Examples], Solution]
    ) -> tuple[Examples, Solution]:
        """The solution on `count` random landmarks."""
        landmarks = self.examples.take(self.examples.draw(count, self.seed))
        return landmarks, solver(Nystroem(self.kernel, landmarks.rows), self.examples)
