"""Classification with a circuit's kernel."""

from __future__ import annotations

from functools import partial
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import ClassifierMixin
from sklearn.utils import assert_all_finite, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from ..errors import DataError
from .examples import Examples
from .inputs import as_data_errors, check_positive, checked_rows, checked_weights
from .model import KernelModel
from .repair import Gram
from .ridge import leave_one_out
from .scores import calibrate, signs, worst_margins
from .svm import cross_validate, natural_penalty, solve_svc


class CVKernelClassifier(ClassifierMixin, KernelModel):
    """A support vector classifier on the kernel of a photonic circuit."""

    def __init__(
        self,
        kernel: Any = None,
        *,
        C: float | None = None,
        scale: bool | str = True,
        class_weight: Any = None,
        n_components: int | str | None = "auto",
        random_state: Any = 0,
    ) -> None:
        self.kernel = kernel
        self.C = C
        self.scale = scale
        self.class_weight = class_weight
        self.n_components = n_components
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Choose whatever was left unset, from these data alone, and fit."""
        seed = self._start_fit()
        check_positive("C", self.C)
        examples = self._examples(X, y, sample_weight)
        examples = self._fit_kernel(examples, lambda s: signs(s.targets), _loss, None, seed)
        self.n_components_ = self._landmark_count(len(examples))
        sample = examples.sample(1500, seed)
        gram = Gram.of(self.kernel_, sample.rows).values
        if self.n_components_ is not None:
            alphas, scores = leave_one_out(
                gram, signs(sample.targets), sample.weights, self.C and 0.5 / self.C
            )
            best = (_loss(scores, sample) @ sample.weights).argmin()
            self.C_ = float(0.5 / alphas[best])
            self.temperature_, _ = calibrate(scores[best], sample.targets, sample.weights)
            self._fit_nystroem(examples, signs(examples.targets), alphas[best], seed)
            return self
        results = []
        for C in (
            [self.C] if self.C else natural_penalty(gram, sample.weights) * 4.0 ** np.arange(-1, 4)
        ):
            held, outputs = cross_validate(partial(solve_svc, C=C), gram, sample)
            scores = self._class_scores(outputs) if len(held) else outputs
            results.append(
                (*calibrate(scores, sample.targets[held], sample.weights[held]), float(C))
            )
        self.temperature_, _, self.C_ = min(results, key=lambda result: result[1])
        whole = Gram.of(self.kernel_, examples.rows)
        coefficients, intercepts = solve_svc(whole.values, examples, self.C_)
        self._keep(examples, whole.for_raw_rows(coefficients), intercepts)
        return self

    def _examples(self, X: Any, y: Any, sample_weight: Any) -> Examples:
        rows = checked_rows(self, X, reset=True)
        with as_data_errors():
            y = column_or_1d(y, warn=True)
            assert_all_finite(y, input_name="y")
            check_consistent_length(rows, y)
            check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise DataError("y must have two classes or more, but has one class.")
        return Examples.distinct(rows, labels, checked_weights(sample_weight, len(rows)))

    def _class_scores(self, outputs: np.ndarray) -> np.ndarray:
        return worst_margins(outputs, len(self.classes_)) if self.n_components_ is None else outputs

    def _scores(self, X: Any) -> np.ndarray:
        return np.concatenate([self._class_scores(outputs) for outputs in self._outputs(X)])

    def decision_function(self, X: Any) -> np.ndarray:
        """A score for each class, (rows, classes); for two classes, the second one's, (rows,)."""
        scores = self._scores(X)
        return scores[:, 1] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> np.ndarray:
        """The class with the highest score."""
        best = self._scores(X).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each of `classes_`. The predicted class always has the highest."""
        return softmax(self._scores(X) / self.temperature_, axis=1)


def _loss(predictions: np.ndarray, sample: Examples) -> np.ndarray:
    return (np.maximum(1 - predictions * signs(sample.targets), 0) ** 2).sum(axis=2)
