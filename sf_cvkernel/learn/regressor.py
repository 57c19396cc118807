"""Regression with a circuit's kernel."""

from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import Tags

from ..errors import SettingsError
from .data.inputs import check_positive, checked_rows, checked_targets, checked_weights
from .data.scaling import ColumnScaler
from .data.training_set import Examples
from .model import KernelModel
from .solvers.kernel_data import Problem
from .solvers.nystroem import Nystroem
from .solvers.ridge import Solution, solve_ridge
from .solvers.svm import solve_svr
from .tuning.leave_one_out import (
    RIDGE_PENALTIES,
    SVM_PENALTIES,
    Criterion,
    absolute_error,
    natural_alpha,
    squared_error,
)

_SVR_COSTS = 4.0 ** np.arange(-1, 5)
_NARROWEST_TUBE = 1e-3
_OUTLIER = 2.0
"""Interquartile ranges from the median: about where Tukey's fences stand."""


class CVKernelRegressor(RegressorMixin, KernelModel):
    """Kernel ridge or support vector regression on the kernel of a photonic circuit.

    Whatever is left as None is chosen from the training data, whatever the target's offset
    and scale. The intercept is not penalised.

    Parameters
    ----------
    kernel, scale, n_components, random_state
        As for `CVKernelClassifier`. On landmarks, "svr" has Huber's loss in place of a tube.
    method
        "ridge" minimises squared errors, for any number of targets. "svr" takes one target,
        resists outliers in it, and keeps only the rows outside its tube.
    alpha, C
        The penalty, as in ``KernelRidge``, or the cost of an error, as in ``SVR``. They are
        one setting, with C = 1/(2 alpha), so give at most one.
    epsilon
        For "svr": errors up to this size, in the target's units, cost nothing.

    Attributes
    ----------
    kernel_, scaler_, n_components_, support_, support_vectors_
        As for `CVKernelClassifier`.
    alpha_, C_, epsilon_
        The settings in use: the first for "ridge", and the others for "svr".
    dual_coef_, intercept_ : (targets, support), (targets,) or ()

    Examples
    --------
    >>> X = np.linspace(0, 6, 40).reshape(-1, 1)
    >>> model = CVKernelRegressor().fit(X, 1000 + np.sin(X[:, 0]))
    >>> model.predict([[np.pi / 2]]).round(2)
    array([1001.])
    """

    def __init__(
        self,
        kernel: Any = None,
        *,
        method: str = "ridge",
        alpha: float | None = None,
        C: float | None = None,
        epsilon: float | None = None,
        scale: bool | str = True,
        n_components: int | str | None = "auto",
        random_state: Any = 0,
    ) -> None:
        self.kernel = kernel
        self.method = method
        self.alpha = alpha
        self.C = C
        self.epsilon = epsilon
        self.scale = scale
        self.n_components = n_components
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Choose whatever was left unset, and fit. A weight of 2 counts a row twice."""
        self._start_fit()
        self._check_settings()
        rows = checked_rows(self, X, reset=True)
        y = checked_targets(y, len(rows), several=self.method == "ridge")
        weights = checked_weights(sample_weight, len(rows))
        examples = Examples.distinct(rows, y.reshape(len(y), -1), weights)

        scaler = ColumnScaler("standard" if self.method == "ridge" else "robust")
        scaler.fit(examples.targets, None, examples.weights)
        center, unit = scaler.center_, np.nan_to_num(scaler.spread_, posinf=1)
        examples = replace(examples, targets=(examples.targets - center) / unit)
        support, (coefficients, intercepts) = (
            self._ridge(examples) if self.method == "ridge" else self._svr(examples, unit[0])
        )
        intercepts = (intercepts * unit + center).reshape(y.shape[1:])
        self._keep(support, (coefficients * unit[:, None], intercepts))
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Predictions of shape (rows,) or (rows, targets), as `y` was."""
        return np.concatenate(list(self._outputs(X))).reshape(-1, *np.shape(self.intercept_))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = self.method == "ridge"
        return tags

    def _check_settings(self) -> None:
        if self.method not in ("ridge", "svr"):
            raise SettingsError(f"method must be 'ridge' or 'svr', but is {self.method!r}.")
        check_positive("alpha", self.alpha)
        check_positive("C", self.C)
        check_positive("epsilon", self.epsilon, or_zero=True)
        if self.alpha is not None and self.C is not None:
            raise SettingsError("alpha and C are one setting, with C = 1/(2 alpha). Give only one.")
        if self.method == "ridge" and self.epsilon is not None:
            raise SettingsError("epsilon needs method='svr'.")

    def _ridge(self, examples: Examples) -> tuple[Examples, Solution]:
        alpha = self.alpha if self.C is None else 0.5 / self.C
        problem = self._pose(examples, Criterion(squared_error, RIDGE_PENALTIES, alpha))
        self._settle(problem)
        self.alpha_ = float(problem.alpha)
        if self.n_components_ is None:
            return problem.solve(partial(solve_ridge, alpha=self.alpha_))
        return problem.approximate(self.n_components_, partial(Nystroem.ridge, alpha=self.alpha_))

    def _svr(self, examples: Examples, unit: float) -> tuple[Examples, Solution]:
        """The targets have been divided by `unit`. C and epsilon scale with them."""
        # Outliers sway ridge regression, which chooses the settings, far more than the final fit.
        tame = replace(examples, targets=examples.targets.clip(-_OUTLIER, _OUTLIER))
        problem = self._pose(tame, Criterion(absolute_error, SVM_PENALTIES, None))
        self._settle(problem)
        self.epsilon_ = float(_tube(problem) * unit if self.epsilon is None else self.epsilon)
        epsilon = self.epsilon_ / unit
        given = self.C if self.alpha is None else 0.5 / self.alpha
        self.C_ = float(given or _best_cost(problem, epsilon) * unit)
        C = self.C_ / unit
        problem = replace(problem, examples=replace(problem.examples, targets=examples.targets))
        if self.n_components_ is None:
            return problem.solve(partial(solve_svr, C=C, epsilon=epsilon))
        solver = partial(Nystroem.huber, C=C, width=max(epsilon, _NARROWEST_TUBE))
        return problem.approximate(self.n_components_, solver)


def _tube(problem: Problem) -> float:
    """Half the typical error, but no less than libsvm can resolve."""
    return max(float(np.median(problem.held_out.losses)) / 2, _NARROWEST_TUBE)


def _best_cost(problem: Problem, epsilon: float) -> float:
    """C, raised for as long as the held-out error falls, since each step takes longer."""
    costs = _SVR_COSTS / natural_alpha(problem.sample_gram.values, problem.sample.weights)
    best, least = costs[0], np.inf
    for C in costs:
        held, outputs = problem.cross_validate(partial(solve_svr, C=C, epsilon=epsilon))
        error = held.weights @ absolute_error(outputs, held.targets)[:, 0]
        if error >= least:
            break
        best, least = C, error
    return float(best)
