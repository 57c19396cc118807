"""Classification with a circuit's kernel."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import ClassifierMixin

from ..errors import DataError, SettingsError
from .data.inputs import check_positive, checked_labels, checked_rows, checked_weights
from .data.training_set import Examples
from .model import KernelModel
from .solvers.kernel_data import SMALL_SAMPLE, Problem
from .solvers.nystroem import Nystroem
from .solvers.svm import solve_svc
from .tuning.leave_one_out import SVM_PENALTIES, Criterion, squared_hinge
from .tuning.probabilities import temperature, worst_margins
from .tuning.search import Candidate
from .tuning.validation import Validation


class CVKernelClassifier(ClassifierMixin, KernelModel):
    """A support vector classifier on the kernel of a photonic circuit.

    Whatever is left as None is chosen from the training data. A matrix that is not positive
    semidefinite, as a sampled kernel's may be, is repaired.

    Parameters
    ----------
    kernel
        A kernel, a scikit-learn expression of kernels, or a circuit in any form that `CVKernel`
        takes. It keeps its parameters. None chooses the circuit, its squeezing and the scaling.
    C
        The cost of a margin error, as in ``SVC``.
    scale
        True maps each column onto [-π/2, π/2] for a given kernel, and otherwise chooses among
        the methods of `ColumnScaler`. Name one to fix it. False leaves the data as they are.
    class_weight
        A factor on the weights of each class's rows, by label, or "balanced".
    n_components
        Fit least squares on this many Nyström landmarks, in bounded memory. None is always
        exact. "auto" is exact up to 15,000 rows, or 6,000 if the kernel may need repair.
    random_state
        Seeds the draw of landmarks, and of the rows on which a large set's settings are chosen.

    Attributes
    ----------
    classes_ : (classes,)
    kernel_, scaler_, C_, n_components_
        The settings in use. `kernel_` takes rows after `scaler_`, which is None without scaling.
    support_, support_vectors_ : (support,), (support, columns)
        Where the support vectors are in the training data, and their scaled values.
    dual_coef_, intercept_ : (machines, support), (machines,)
        A machine for each pair of classes i < j, positive for j. With landmarks, for each class.
    temperature_ : float
        Probabilities are the softmax of the classes' scores over this.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = CVKernelClassifier().fit(X[::2], y[::2])
    >>> model.predict(X[1::50])
    array([0, 1, 2])
    """

    def __init__(
        self,
        kernel: Any = None,
        *,
        C: float | None = None,
        scale: bool | str = True,
        class_weight: Mapping[Any, float] | str | None = None,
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
        """Choose whatever was left unset, and fit. A weight of 2 counts a row twice."""
        self._start_fit()
        check_positive("C", self.C)
        examples = self._examples(X, y, sample_weight)
        # ½‖f‖² + C·loss is loss + alpha‖f‖² with alpha = 1/(2C).
        alpha = None if self.C is None else 0.5 / self.C
        problem = self._pose(examples, Criterion(squared_hinge, SVM_PENALTIES, alpha))
        if (landmarks := self._landmark_count(problem)) is None:
            self._fit_machines(self._validated(problem, examples))
        else:
            self._fit_landmarks(problem, landmarks)
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """Scores of shape (rows, classes), or for two classes the second one's, (rows,).

        A class's score is its least margin against any other class.
        """
        scores = self._scores(X)
        return scores[:, 1] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> np.ndarray:
        """The class with the highest score."""
        best = self._scores(X).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each of `classes_`. The predicted class always has the highest."""
        return softmax(self._scores(X) / self.temperature_, axis=1)

    def _examples(self, X: Any, y: Any, sample_weight: Any) -> Examples:
        """The checked data. A class with no weight is as absent as a row with none."""
        rows = checked_rows(self, X, reset=True)
        classes, codes = checked_labels(y, len(rows))
        weights = checked_weights(sample_weight, len(rows))
        factors = self._class_factors(classes.tolist(), np.bincount(codes, weights))
        examples = Examples.distinct(rows, codes, weights * factors[codes])
        present, codes = np.unique(examples.targets, return_inverse=True)
        self.classes_ = classes[present]
        if len(present) < 2:
            raise DataError(
                "y needs two classes or more, but has no more than one class of any weight: "
                f"{self.classes_.tolist()}."
            )
        return replace(examples, targets=codes)

    def _class_factors(self, classes: list[Any], totals: np.ndarray) -> np.ndarray:
        given = {} if self.class_weight is None else self.class_weight
        if isinstance(given, str) and given == "balanced":
            return totals[totals > 0].mean() / np.where(totals > 0, totals, np.inf)
        if not isinstance(given, Mapping):
            raise SettingsError(
                f"class_weight must be None, 'balanced' or a dictionary, but is {given!r}."
            )
        # A fold may lack a rare class, so an unknown label is a slip only if a class has none.
        if (unknown := set(given) - set(classes)) and set(classes) - set(given):
            raise SettingsError(
                f"class_weight has the label {unknown.pop()!r}, which is not among {classes[:20]}."
            )
        for label, factor in given.items():
            check_positive(f"class_weight[{label!r}]", factor, or_zero=True)
        return np.array([1 if (f := given.get(label)) is None else f for label in classes], float)

    def _validated(self, problem: Problem, examples: Examples) -> Validation:
        """On a small set, tuning may fit noise, so it has to beat the standard RBF machine."""
        tuned = Validation.of(problem)
        if self.kernel is not None or len(examples) > SMALL_SAMPLE:
            return tuned
        alpha = problem.criterion.alpha or 0.5 * float(problem.sample.weights.mean())
        standard = Candidate(next(self._scalers(examples)), "coherent")
        untuned = Validation.of(
            standard.problem(examples, replace(problem.criterion, alpha=alpha), problem.seed)
        )
        return tuned if tuned.beats(untuned) else untuned

    def _fit_machines(self, validation: Validation) -> None:
        self._settle(problem := validation.problem)
        self.temperature_ = temperature(validation.scores, validation.held)
        self._keep(*problem.solve(partial(solve_svc, C=self.C_)))

    def _fit_landmarks(self, problem: Problem, count: int) -> None:
        self._settle(problem)
        self.temperature_ = temperature(problem.held_out.predictions, problem.sample)
        self._keep(*problem.approximate(count, partial(Nystroem.ridge, alpha=problem.alpha)))

    def _settle(self, problem: Problem) -> None:
        super()._settle(problem)
        self.C_ = float(self.C or 0.5 / problem.alpha)

    def _scores(self, X: Any) -> np.ndarray:
        return np.concatenate([self._class_scores(outputs) for outputs in self._outputs(X)])

    def _class_scores(self, outputs: np.ndarray) -> np.ndarray:
        return worst_margins(outputs, len(self.classes_)) if self.n_components_ is None else outputs
