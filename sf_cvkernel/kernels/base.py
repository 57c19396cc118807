"""What makes each of our kernels a scikit-learn kernel."""

from __future__ import annotations

import copy
import inspect
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.gaussian_process.kernels import Hyperparameter, Kernel

from ..errors import SettingsError, suggest
from .inputs import as_pair, as_rows
from .matrix import Matrix

_STEP = 1e-5
"""Balances the differences' truncation error against rounding, at about 1e-10."""


@dataclass(frozen=True)
class Trainable:
    """A hyperparameter that optimisers may change, as a vector, and its bounds."""

    name: str
    values: np.ndarray
    low: float
    high: float
    is_scalar: bool = True


class BaseKernel(Kernel):
    """A kernel that can produce any tile of its matrix. Subclasses implement `_matrix`.

    `theta` holds the trainable values themselves. scikit-learn's kernels keep logarithms
    there, but a circuit's parameters may be zero or negative.
    """

    @abstractmethod
    def _matrix(self, X: np.ndarray, Y: np.ndarray | None) -> Matrix:
        """The kernel of checked, non-empty data. `Y` is None for `X` against itself."""

    def _diagonal(self, X: np.ndarray) -> np.ndarray:
        return self._matrix(X, None).diagonal()

    def _smooth(self) -> BaseKernel:
        """A copy without sampling or truncation noise, which differences would magnify."""
        return copy.copy(self)

    @property
    def trainables(self) -> list[Trainable]:
        """The hyperparameters that make up `theta`, in order."""
        return []

    @property
    def is_positive_semidefinite(self) -> bool:
        """Whether every Gram matrix is sure to be. If not, the estimators repair it."""
        return False

    @property
    def input_range(self) -> tuple[float, float] | None:
        """The values that the kernel is known for, if not for all."""
        return None

    def frozen(self) -> Self:
        """A copy that gives the same numbers at every call, and in every process."""
        frozen = copy.copy(self)
        for name, value in self._settings().items():
            if isinstance(value, BaseKernel):
                setattr(frozen, name, value.frozen())
        return frozen

    def matrix(self, X: Any, Y: Any = None) -> Matrix:
        """The kernel matrix with its states simulated, ready to be computed tile by tile."""
        rows, others = as_pair(X, Y)
        shape = len(rows), len(rows if others is None else others)
        if 0 in shape:
            return Matrix(shape, lambda rows, columns: np.empty(shape), others is None)
        return self._matrix(rows, others)

    def __call__(self, X: Any, Y: Any = None, eval_gradient: bool = False) -> Any:
        """The kernel matrix, of shape (len(X), len(Y)).

        With `eval_gradient`, also its derivatives by `theta`, of shape (len(X), len(Y), n_dims).
        """
        gram = self.matrix(X, Y).fill()
        if not eval_gradient:
            return gram
        gradient = np.empty((self.n_dims, *gram.shape))
        for target, derivative in zip(gradient, self.derivatives(X, Y), strict=True):
            target[:] = derivative
        return gram, gradient.transpose(1, 2, 0)

    def diag(self, X: Any) -> np.ndarray:
        """The diagonal of ``self(X)``, at a cost in proportion to the rows."""
        rows = as_rows(X, "X")
        return self._diagonal(rows) if len(rows) else np.empty(0)

    def derivatives(self, X: Any, Y: Any = None) -> Iterator[np.ndarray]:
        """The matrix's derivative by each entry of `theta` in turn, from second-order differences."""
        theta, bounds, kernel = self.theta, self.bounds, self._smooth()
        for index, (low, high) in enumerate(bounds):
            step = _STEP * max(1.0, abs(theta[index]))
            stencil = {-1: -0.5, 1: 0.5}
            if not low + step <= theta[index] <= high - step:
                stencil = {0: -1.5, 1: 2.0, 2: -0.5}
                step *= 1 if theta[index] - low < high - theta[index] else -1
            total: Any = 0.0
            for offset, weight in stencil.items():
                kernel.theta = theta + offset * step * (np.arange(len(theta)) == index)
                gram = kernel(X, Y)
                gram *= weight / step
                gram += total
                total = gram
            yield total

    @property
    def hyperparameters(self) -> list[Hyperparameter]:
        return [
            Hyperparameter(t.name, "numeric", (t.low, t.high), len(t.values))
            for t in self.trainables
        ]

    @property
    def theta(self) -> np.ndarray:
        return np.concatenate([np.empty(0), *(trainable.values for trainable in self.trainables)])

    @theta.setter
    def theta(self, theta: np.ndarray) -> None:
        trainables = self.trainables
        ends = np.cumsum([0, *(len(trainable.values) for trainable in trainables)])
        if len(theta) != ends[-1]:
            raise SettingsError(f"theta needs {ends[-1]} entries, but has {len(theta)}.")
        parts = np.split(np.array(theta, dtype=float), ends[1:])
        self._set_trained(
            {
                t.name: float(v[0]) if t.is_scalar else v
                for t, v in zip(trainables, parts, strict=False)
            }
        )

    def _set_trained(self, values: dict[str, Any]) -> None:
        self.set_params(**values)

    @property
    def bounds(self) -> np.ndarray:
        limits = [(t.low, t.high) for t in self.trainables for _ in t.values]
        return np.array(limits, dtype=float).reshape(-1, 2)

    def is_stationary(self) -> bool:
        return False

    def _settings(self) -> dict[str, Any]:
        """The constructor's arguments."""
        return Kernel.get_params(self)

    def set_params(self, **params: Any) -> Self:
        settings = self._settings()
        for name, value in params.items():
            if name not in settings:
                raise SettingsError(
                    f"{type(self).__name__} has no parameter {name!r}. {suggest(name, self.get_params())}"
                )
            setattr(self, name, value)
        return self

    def __sklearn_clone__(self) -> Self:
        """A copy that shares what has been read already, and what cannot be copied."""
        clone = copy.copy(self)
        for name, value in self._settings().items():
            if isinstance(value, dict | list | np.ndarray):
                setattr(clone, name, copy.deepcopy(value))
        return clone

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, BaseKernel) or type(self) is not type(other):
            return False
        theirs = other._settings()
        return all(np.array_equal(value, theirs[name]) for name, value in self._settings().items())

    def __repr__(self) -> str:
        defaults = inspect.signature(type(self).__init__).parameters
        shown = [
            f"{name}={_short(value)}"
            for name, value in self._settings().items()
            if not np.array_equal(value, defaults[name].default)
        ]
        return f"{type(self).__name__}({', '.join(shown)})"


def _short(value: Any) -> str:
    text = " ".join(repr(value).split())
    return text if len(text) <= 120 else f"{text[:100]}...{text[-1]}"
