"""The slopes that `BaseKernel.vjp` returns: exact where the backend allows, or by differences."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import clone

from ..checks import as_rows
from ..errors import BackendError, DataError, LimitError
from . import differences
from .evaluation.slopes import pull_back

if TYPE_CHECKING:
    from .base import BaseKernel


class Reverse:
    """A kernel matrix, kept with all that its gradient needs. Call it with the weights.

    It holds copies, so later changes to the kernel or the data do not reach it.
    """

    def __init__(self, kernel: BaseKernel, X: np.ndarray, Y: np.ndarray | None) -> None:
        self.kernel, self.X, self.Y = clone(kernel), X.copy(), Y
        if Y is not None:
            self.Y = Y.copy()
        self.shape = len(X), len(X if Y is None else Y)
        self.trainables = kernel.trainables
        self.is_exact = 0 not in self.shape
        if self.is_exact:
            try:
                self._trace()
            except (BackendError, LimitError):
                self.is_exact = False

    def _trace(self) -> None:
        """Simulate the states so that they can be run backwards."""
        names = [trainable.name for trainable in self.trainables]
        plan = self.kernel.noiseless()._differentiable(names)._plan(self.X, self.Y)
        plan.warn_if_long()
        left, right = plan.tables.prepared_by(plan.evaluator)
        self._tables = plan.tables
        # The pullback comes first, since it refuses at once what cannot be run backwards.
        filled: list[np.ndarray] = []
        self._pullback = plan.evaluator.pullback(left, right, lambda *block: filled[0][block])
        self._matrix = plan.evaluator.matrix(left, right, self.shape)
        self._values = self._matrix.fill()
        filled.append(self._values)

    def gram(self) -> np.ndarray:
        """The kernel's own matrix: for a sampled kernel, with its shot noise."""
        if self.is_exact and not self.kernel.is_sampled:
            return self._values.copy()
        return self.kernel(self.X, self.Y)

    def __call__(self, weights: Any) -> Slopes:
        if np.shape(weights) != self.shape:
            raise DataError(
                f"weights must have the matrix's shape {self.shape}, but have {np.shape(weights)}."
            )
        if 0 in self.shape:
            return Slopes(self, np.zeros(self.shape), {}, {})
        weights = as_rows(weights, "weights")
        if self.is_exact:
            try:
                totals = pull_back(self._pullback, self._matrix, self._tables, weights)
            except (BackendError, LimitError):  # A pair circuit meets its backend only now.
                self.is_exact = False
        if not self.is_exact:
            return Slopes(self, weights, {}, {})
        data = {"": self.X} if self.Y is None else {"X": self.X, "Y": self.Y}
        self.kernel._chain(totals, data)
        return Slopes(self, weights, totals.parameters, totals.rows)


class Slopes:
    """The gradient of ``(weights * gram).sum()``.

    What the reverse pass could not tell comes from differences, when it is first asked for.

    Attributes
    ----------
    theta : (n_dims,)
    X : like X
        With no `Y`, this counts each row's part in its row and its column of the matrix.
    Y : like Y, or None
    """

    def __init__(
        self,
        reverse: Reverse,
        weights: np.ndarray,
        by_name: dict[str, Any],
        by_rows: dict[str, np.ndarray],
    ) -> None:
        self._reverse = reverse
        parts = [np.empty(0)]
        for trainable in reverse.trainables:
            slope = np.full(len(trainable.values), np.nan)
            if trainable.name in by_name:
                slope = trainable.flat(by_name[trainable.name])
            parts.append(slope)
        self._theta = np.concatenate(parts)
        self._X, self._Y = by_rows.get("X", by_rows.get("")), by_rows.get("Y")
        known = [self._theta, *by_rows.values()]
        self.is_exact = reverse.is_exact and all(np.isfinite(slopes).all() for slopes in known)
        self._weights = weights
        if not self.is_exact:
            self._weights = weights.copy()  # The caller may reuse them meanwhile.

    @cached_property
    def theta(self) -> np.ndarray:
        reverse, slopes = self._reverse, self._theta
        unknown = np.flatnonzero(~np.isfinite(slopes))
        found = differences.by_theta(reverse.kernel, reverse.X, reverse.Y, unknown)
        for entry, derivative in zip(unknown, found, strict=True):
            slopes[entry] = np.vdot(self._weights, derivative)
        return slopes

    @cached_property
    def X(self) -> np.ndarray:
        reverse = self._reverse
        if self._X is not None and np.isfinite(self._X).all():
            return self._X
        if reverse.Y is None:
            weights = self._weights + self._weights.T
            return differences.by_rows(reverse.kernel, reverse.X, reverse.X, weights)
        return differences.by_rows(reverse.kernel, reverse.X, reverse.Y, self._weights)

    @cached_property
    def Y(self) -> np.ndarray | None:
        reverse = self._reverse
        if reverse.Y is None or (self._Y is not None and np.isfinite(self._Y).all()):
            return self._Y
        return differences.by_rows(reverse.kernel, reverse.Y, reverse.X, self._weights.T)
