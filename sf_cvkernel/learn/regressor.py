"""Regression with a circuit's kernel."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import check_array, check_consistent_length

from .examples import Examples
from .inputs import as_data_errors, check_positive, checked_rows, checked_weights
from .model import KernelModel
from .repair import Gram
from .ridge import leave_one_out, solve_ridge
from .scaling import moments
from .svm import cross_validate, natural_penalty, solve_svr


class CVKernelRegressor(RegressorMixin, KernelModel):
    """Kernel ridge or support vector regression on the kernel of a photonic circuit."""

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
        """Choose whatever was left unset, from these data alone, and fit."""
        seed = self._start_fit()
        check_positive("alpha", self.alpha)
        rows = checked_rows(self, X, reset=True)
        with as_data_errors():
            y = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
            check_consistent_length(rows, y)
        examples = Examples.distinct(
            rows, y.reshape(len(y), -1), checked_weights(sample_weight, len(y))
        )
        mean, spread = moments(examples.targets, examples.weights)
        spread[spread == 0] = 1
        examples = replace(examples, targets=(examples.targets - mean) / spread)
        examples = self._fit_kernel(examples, lambda s: s.targets, _loss, self.alpha, seed)
        self.n_components_ = self._landmark_count(len(examples))
        sample = examples.sample(1500, seed)
        gram = Gram.of(self.kernel_, sample.rows).values
        if self.method == "svr":
            epsilon = 0.1 if self.epsilon is None else self.epsilon / spread[0]
            results = []
            for C in (
                [self.C / spread[0]]
                if self.C
                else natural_penalty(gram, sample.weights) * 4.0 ** np.arange(-1, 4)
            ):
                held, outputs = cross_validate(
                    partial(solve_svr, C=C, epsilon=epsilon), gram, sample
                )
                results.append((_loss(outputs, sample.take(held)) @ sample.weights[held], C))
            C = min(results)[1]
            self.C_, self.epsilon_ = float(C * spread[0]), float(epsilon * spread[0])
            whole = Gram.of(self.kernel_, examples.rows)
            coefficients, intercepts = solve_svr(whole.values, examples, C, epsilon)
            self._keep(examples, whole.for_raw_rows(coefficients), intercepts)
        else:
            alphas, predictions = leave_one_out(gram, sample.targets, sample.weights, self.alpha)
            self.alpha_ = float(alphas[(_loss(predictions, sample) @ sample.weights).argmin()])
            if self.n_components_ is None:
                whole = Gram.of(self.kernel_, examples.rows)
                coefficients, intercepts = solve_ridge(
                    whole.values, examples.targets, examples.weights, self.alpha_
                )
                self._keep(examples, whole.for_raw_rows(coefficients), intercepts)
            else:
                self._fit_nystroem(examples, examples.targets, self.alpha_, seed)
        self.dual_coef_ *= spread[:, None]
        self.intercept_ = (self.intercept_ * spread + mean).reshape(y.shape[1:])
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Predictions of shape (rows,) or (rows, outputs), as `y` was."""
        return np.concatenate(list(self._outputs(X))).reshape(-1, *np.shape(self.intercept_))


def _loss(predictions: np.ndarray, sample: Examples) -> np.ndarray:
    return ((predictions - sample.targets) ** 2).sum(axis=-1)
