"""What makes each of our kernels a scikit-learn kernel."""

from __future__ import annotations

import copy
import inspect
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.gaussian_process.kernels import Hyperparameter, Kernel

from ..checks import as_pair, as_rows
from ..errors import SettingsError, suggest
from ..limits import require_memory
from .differences import derivative
from .matrix import Matrix


@dataclass(frozen=True)
class Trainable:
    """A hyperparameter that optimisers may change, as a vector, and its bounds."""

    name: str
    values: np.ndarray
    low: float
    high: float
    is_scalar: bool = True

    def setting(self, values: np.ndarray) -> Any:
        """New values in the form that ``set_params`` takes."""
        return float(values[0]) if self.is_scalar else values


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
        count = self.n_dims
        advice = "Use fewer rows, or train_kernel, which holds one derivative at a time."
        require_memory((count + 3) * gram.nbytes, f"The gradient by {count} parameters", advice)
        gradient = np.empty((count, *gram.shape))
        for target, slope in zip(gradient, self.derivatives(X, Y), strict=True):
            target[:] = slope
        return gram, gradient.transpose(1, 2, 0)

    def diag(self, X: Any) -> np.ndarray:
        """The diagonal of ``self(X)``, at a cost in proportion to the rows."""
        rows = as_rows(X, "X")
        return self._diagonal(rows) if len(rows) else np.empty(0)

    def derivatives(self, X: Any, Y: Any = None, rough: bool = False) -> Iterator[np.ndarray]:
        """The matrix's derivative by each entry of `theta` in turn, from differences.

        `rough` gives about four digits at half the cost or less: enough for an optimiser.
        """
        if not (trainables := self.trainables):
            return
        smooth, (rows, others) = self._smooth(), as_pair(X, Y)
        gram = smooth(rows, others)

        def moved(trainable: Trainable, index: int, value: float) -> np.ndarray:
            values, kernel = trainable.values.copy(), clone(smooth)
            values[index] = value
            kernel._set_trained({trainable.name: trainable.setting(values)})
            return kernel(rows, others)

        for t in trainables:
            for index, point in enumerate(t.values):
                yield derivative(partial(moved, t, index), point, gram, (t.low, t.high), rough)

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
        self._set_trained({t.name: t.setting(v) for t, v in zip(trainables, parts, strict=False)})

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
                hint = suggest(name, self.get_params())
                raise SettingsError(f"{type(self).__name__} has no parameter {name!r}. {hint}")
            setattr(self, name, value)
        return self

    def __sklearn_clone__(self) -> Self:
        """A copy that shares what has been read already, and what cannot be copied."""
        twin = copy.copy(self)
        for name, value in self._settings().items():
            if isinstance(value, BaseKernel):
                setattr(twin, name, clone(value))
            elif isinstance(value, dict | list | np.ndarray):
                setattr(twin, name, copy.deepcopy(value))
        return twin

    def __reduce__(self) -> tuple[Any, ...]:
        packages = {
            kind.__module__.partition(".")[0]
            for value in vars(self).values()
            for kind in type(value).__mro__
        }
        return _blank, (type(self), "strawberryfields" in packages), vars(self)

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


def _blank(kind: type[BaseKernel], holds_stock_backend: bool) -> BaseKernel:
    """The first step of unpickling. A worker can read a stock backend only after our import."""
    if holds_stock_backend:
        import_module("..strawberry", __package__)
    return object.__new__(kind)


def _short(value: Any) -> str:
    text = " ".join(repr(value).split())
    return text if len(text) <= 120 else f"{text[:100]}...{text[-1]}"
