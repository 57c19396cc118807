"""Regression with a circuit's kernel."""

from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import Tags

from ..checks import one_of, positive_number
from ..errors import SettingsError
from .data.inputs import checked_targets, checked_weights
from .data.scaling import ColumnScaler
from .data.training_set import TrainingSet
from .model import KernelModel
from .solvers.nystroem import Nystroem
from .solvers.ridge import solve_ridge
from .solvers.svm import solve_svr
from .tuning.leave_one_out import RIDGE_SEARCH, SVR_SEARCH, absolute_error, natural_alpha
from .tuning.validation import Validation

_TARGET_SCALING = {"ridge": "standard", "svr": "robust"}
_SVR_COSTS = 4.0 ** np.arange(-1, 5)
_NARROWEST_TUBE = 1e-3
"""What libsvm can resolve, in units of the target's spread."""

_OUTLIER = 2.0
"""Interquartile ranges from the median: about where Tukey's fences stand."""


class CVKernelRegressor(RegressorMixin, KernelModel):
    """Kernel ridge or support vector regression on the kernel of a photonic circuit.

    Whatever is left as None is chosen from the training data, whatever the target's offset
    and scale. The intercept is not penalised.

    Parameters
    ----------
    kernel, scale, impute, n_components, random_state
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
    encoder_, scaler_, kernel_, n_components_, support_, support_vectors_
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
        impute: bool = False,
        n_components: int | str | None = "auto",
        random_state: Any = 0,
    ) -> None:
        self.kernel = kernel
        self.method = method
        self.alpha = alpha
        self.C = C
        self.epsilon = epsilon
        self.scale = scale
        self.impute = impute
        self.n_components = n_components
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Choose whatever was left unset, and fit. A weight of 2 counts a row twice."""
        rows = self._start_fit(X, sample_weight)
        alpha = self._checked_penalty()
        y = checked_targets(y, len(rows), several=self.method == "ridge")
        weights = checked_weights(sample_weight, len(rows))
        training = self._training_set(rows, y.reshape(len(y), -1), weights)

        scaler = ColumnScaler(_TARGET_SCALING[self.method])
        scaler.fit(training.targets, sample_weight=training.weights)
        unit = np.nan_to_num(scaler.spread_, posinf=1)
        training = replace(training, targets=(training.targets - scaler.center_) / unit)
        if self.method == "ridge":
            self._fit_ridge(training, alpha)
        else:
            self._fit_svr(training, alpha, unit[0])
        self.dual_coef_ = self.dual_coef_ * unit[:, None]
        self.intercept_ = (self.intercept_ * unit + scaler.center_).reshape(y.shape[1:])
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Predictions of shape (rows,) or (rows, targets), as `y` was."""
        return np.concatenate(list(self._outputs(X))).reshape(-1, *np.shape(self.intercept_))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = self.method == "ridge"
        return tags

    def _checked_penalty(self) -> float | None:
        """alpha, from either of its spellings, once the settings are known to agree."""
        one_of(self.method, "method", _TARGET_SCALING)
        if self.epsilon not in (None, 0):
            positive_number(self.epsilon, "epsilon")
        if self.alpha is not None and self.C is not None:
            raise SettingsError("alpha and C are one setting, with C = 1/(2 alpha). Give only one.")
        if self.method == "ridge" and self.epsilon is not None:
            raise SettingsError("epsilon needs method='svr'.")
        if self.C is not None:
            return 0.5 / positive_number(self.C, "C")
        return None if self.alpha is None else positive_number(self.alpha, "alpha")

    def _fit_ridge(self, training: TrainingSet, alpha: float | None) -> None:
        validation = self._validate(training, replace(RIDGE_SEARCH, alpha=alpha))
        self.alpha_ = float(validation.alpha)
        exactly = partial(solve_ridge, alpha=self.alpha_)
        self._solve(validation, training, exactly, partial(Nystroem.ridge, alpha=self.alpha_))

    def _fit_svr(self, training: TrainingSet, alpha: float | None, unit: float) -> None:
        """The targets have been divided by `unit`. C and epsilon scale with them."""
        # Outliers sway ridge regression, which chooses the settings, far more than the final fit.
        clipped = replace(training, targets=training.targets.clip(-_OUTLIER, _OUTLIER))
        validation = self._validate(clipped, SVR_SEARCH)

        # Half the typical error.
        epsilon = max(float(np.median(validation.held_out.losses)) / 2, _NARROWEST_TUBE)
        if self.epsilon is not None:
            epsilon = self.epsilon / unit
        C = _best_cost(validation, epsilon) if alpha is None else 0.5 / alpha / unit
        self.C_ = float(self.C or C * unit)
        self.epsilon_ = float(self.epsilon or epsilon * unit)

        exactly = partial(solve_svr, C=C, epsilon=epsilon)
        huber = partial(Nystroem.huber, C=C, width=max(epsilon, _NARROWEST_TUBE))
        self._solve(validation, training, exactly, huber)


def _best_cost(validation: Validation, epsilon: float) -> float:
    """C, raised for as long as the held-out error falls, since each step takes longer."""
    costs = _SVR_COSTS / natural_alpha(validation.repaired.gram, validation.sample.weights)
    best, least_error = costs[0], np.inf
    for C in costs:
        held, outputs = validation.cross_validate(partial(solve_svr, C=C, epsilon=epsilon))
        error = held.weights @ absolute_error(outputs, held.targets)[:, 0]
        if error >= least_error:
            break
        best, least_error = C, error
    return float(best)
