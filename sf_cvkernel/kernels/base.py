"""What makes each of our kernels a scikit-learn kernel."""

from __future__ import annotations

import copy
import inspect
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from importlib import import_module
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.gaussian_process.kernels import Hyperparameter, Kernel

from ..checks import as_pair, check_column_names
from ..errors import RoundingError, SettingsError, suggest
from ..limits import require_memory
from ..states import Tile
from . import differences
from .evaluation.evaluator import Evaluator, Plan, Rows, Tables
from .evaluation.slopes import Totals
from .gradients import Reverse, Slopes
from .matrix import TiledMatrix
from .parameters.trainable import Trainable


class BaseKernel(Kernel):
    """A kernel that can produce any tile of its matrix. Subclasses implement `_plan`.

    `theta` holds the trainable values themselves. scikit-learn's kernels keep logarithms
    there, but a circuit's parameters may be zero or negative.
    """

    column_names: tuple[Any, ...] | None = None
    """The columns of the data frame that the kernel was trained on. Other frames are refused."""

    @abstractmethod
    def _plan(self, X: np.ndarray, Y: np.ndarray | None) -> Plan:
        """The plan for checked, non-empty data. `Y` is None for `X` against itself."""

    def noiseless(self) -> Self:
        """A copy without shot noise: its matrix is this one's expectation."""
        return copy.copy(self)

    def _smooth(self) -> Self:
        """A copy without sampling or truncation noise, which differences would magnify."""
        return self.noiseless()

    @property
    def trainables(self) -> list[Trainable]:
        """The hyperparameters that make up `theta`, in order."""
        return []

    @property
    def is_positive_semidefinite(self) -> bool:
        """Whether every Gram matrix is sure to be. If not, the estimators repair it."""
        return False

    @property
    def is_sampled(self) -> bool:
        """Whether its values carry shot noise."""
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

    def plan(self, X: Any, Y: Any = None) -> Plan:
        """How ``self(X, Y)`` will be computed. Later changes to the kernel or data do not reach it.

        Nothing is simulated yet, and `Plan.seconds` estimates how long that would take.
        """
        rows, others = self._checked_pair(X, Y)
        if not len(rows) or (others is not None and not len(others)):
            return Plan(_NoRows(), Tables.of(rows, others))
        return self._plan(rows, others)

    def matrix(self, X: Any, Y: Any = None) -> TiledMatrix:
        """The kernel matrix with its states simulated, ready to be computed tile by tile."""
        return self.plan(X, Y).matrix()

    def _checked_pair(self, X: Any, Y: Any) -> tuple[np.ndarray, np.ndarray | None]:
        """The user's data as arrays. `Y` becomes None if it equals `X`."""
        check_column_names(self.column_names, X)
        check_column_names(self.column_names, Y)
        return as_pair(X, Y)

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
        plan = self.plan(X)
        return plan.evaluator.diagonal(plan.evaluator.prepare(plan.tables.left))

    def vjp(self, X: Any, Y: Any = None) -> tuple[np.ndarray, Callable[[Any], Slopes]]:
        """The kernel matrix, and its reverse: a function from weights to slopes.

        ``pullback(weights)`` is the gradient of ``(weights * gram).sum()``. Its attributes `theta`,
        `X` and `Y` are shaped like those. It costs a few matrices, however long `theta` is.
        A sampled kernel has the slopes of its expectation.

        Examples
        --------
        >>> from sf_cvkernel import CVKernel
        >>> gram, pullback = CVKernel("coherent").vjp([[0.0]], [[1.0]])  # exp(-scale² (x - y)²)
        >>> slopes = pullback([[1.0]])
        >>> slopes.theta.round(3), slopes.X.round(3), slopes.Y.round(3)
        (array([-0.736]), array([[0.736]]), array([[-0.736]]))
        """
        rows, others = self._checked_pair(X, Y)
        if Y is not None and others is None:  # Equal tables still have slopes of their own.
            others = rows
        reverse = Reverse(self, rows, others)
        return reverse.gram(), reverse

    def derivatives(self, X: Any, Y: Any = None) -> Iterator[np.ndarray]:
        """The matrix's derivative by each entry of `theta` in turn, from differences.

        Where rounding in the data would spoil differences, `vjp` gives those entries one by one.
        """
        rows, others = self._checked_pair(X, Y)
        spoilt = differences.spoilt_by_rounding(self, rows, others)
        partners = rows if others is None else others
        exact = np.empty((len(spoilt), self.n_dims))
        for slopes, (i, j) in zip(exact, spoilt, strict=True):
            found = Reverse(self, rows[[i]], partners[[j]])([[1.0]])
            if not found.is_exact:
                raise RoundingError(
                    f"Row {i} of X lies so far from zero that rounding spoils differences, and "
                    "there is no exact gradient here. Subtract each column's mean from the data."
                )
            slopes[:] = found.theta
        i, j = spoilt.T
        derivatives = differences.by_theta(self, rows, others, range(self.n_dims))
        for derivative, entries in zip(derivatives, exact.T, strict=True):
            derivative[i, j] = entries
            if others is None:
                derivative[j, i] = entries
            yield derivative

    def _differentiable(self, names: list[str]) -> Self:
        """A copy whose plans can be run backwards, with slopes by these of its `trainables`."""
        return self

    def _chain(self, totals: Totals, data: dict[str, np.ndarray]) -> None:
        """Turn a plan's slopes into those by `trainables` and by the user's data, in place."""

    @property
    def hyperparameters(self) -> list[Hyperparameter]:
        return [
            Hyperparameter(t.name, "numeric", np.column_stack([t.low, t.high]), len(t.values))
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
        limits = [np.column_stack([t.low, t.high]) for t in self.trainables]
        return np.concatenate([np.empty((0, 2)), *limits])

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
        return _is_same(self._settings(), other._settings())

    def __repr__(self) -> str:
        defaults = inspect.signature(type(self).__init__).parameters
        shown = [
            f"{name}={_short(value)}"
            for name, value in self._settings().items()
            if not _is_same(value, defaults[name].default)
        ]
        return f"{type(self).__name__}({', '.join(shown)})"


class _NoRows(Evaluator):
    """The evaluator of a matrix with no entries."""

    def prepare(self, rows: Rows) -> None:
        return None

    def compare(self, left: None, right: None) -> Tile:
        return lambda rows, columns: np.empty(
            (rows.stop - rows.start, columns.stop - columns.start)
        )

    def diagonal(self, prepared: None) -> np.ndarray:
        return np.empty(0)


def _blank(kind: type[BaseKernel], holds_stock_backend: bool) -> BaseKernel:
    """The first step of unpickling. A worker can read a stock backend only after our import."""
    if holds_stock_backend:
        import_module("..strawberry", __package__)
    return object.__new__(kind)


def _is_same(first: Any, second: Any) -> bool:
    """Whether two settings are equal. They may be arrays, or hold arrays."""
    if isinstance(first, Mapping) and isinstance(second, Mapping):
        return first.keys() == second.keys() and all(_is_same(first[k], second[k]) for k in first)
    return np.array_equal(first, second)


def _short(value: Any) -> str:
    text = " ".join(repr(value).split())
    if len(text) <= 120:
        return text
    return f"{text[:100]}...{text[-1]}"
