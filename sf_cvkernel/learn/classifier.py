"""Classification with a circuit's kernel.

A support vector machine minimises ½‖f‖² + C Σ w max(0, 1 - y f(x)). Dividing by C gives the form
of ridge regression, loss + alpha ‖f‖², so the two share one search with alpha = 1/(2C).
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import ClassifierMixin

from ..checks import positive_number
from ..errors import DataError, SettingsError
from .data.inputs import checked_labels, checked_weights
from .data.training_set import TrainingSet
from .model import KernelModel
from .solvers.nystroem import Nystroem
from .solvers.svm import solve_svc, worst_margins
from .tuning.leave_one_out import SVC_SEARCH
from .tuning.probabilities import fit_temperature
from .tuning.search import Candidate
from .tuning.validation import SMALL_SAMPLE, Validation

_CONVINCING = 1.5
"""Standard errors by which tuning must win. Less lets noise through, and more gives up gains."""


class CVKernelClassifier(ClassifierMixin, KernelModel):
    """A support vector classifier on the kernel of a photonic circuit.

    Whatever is left as None is chosen from the training data. A matrix that is not positive
    semidefinite, as a sampled kernel's may be, is repaired. A frame's columns of the dtype
    "category" become a column for each category.

    Parameters
    ----------
    kernel
        A kernel, a scikit-learn expression of kernels, or a circuit in any form that `CVKernel`
        takes. It keeps its parameters. None chooses the circuit, its squeezing and the scaling.
        A function f(X, Y) may give the matrix instead. With "precomputed", X is that matrix:
        (n, n) in `fit`, and new rows against the training rows after.
    C
        The cost of a margin error, as in ``SVC``.
    scale
        True maps each column onto [-π/2, π/2] for a given kernel, and otherwise chooses among
        the methods of `ColumnScaler`. Name one to fix it. False leaves the data as they are.
    impute
        Fill gaps from the training rows, as `ColumnEncoder` does. If False, a gap is an error.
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
    encoder_, scaler_, kernel_
        What a row passes through, in order. The first two are None where they have no work.
    C_, n_components_
        The settings in use.
    support_, support_vectors_ : (support,), (support, columns)
        Where the support vectors are in the training data, and their scaled values.
    dual_coef_, intercept_ : (machines, support), (machines,)
        A machine for each pair of classes i < j, positive for j. With landmarks, for each class.
        Past 32 classes, `dual_coef_` is a SciPy sparse array.
    removed_directions_ : (support, negative eigenvalues) or None
        What a repair removes from a row of kernel values, if a sparse `dual_coef_` cannot.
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
        impute: bool = False,
        class_weight: Mapping[Any, float] | str | None = None,
        n_components: int | str | None = "auto",
        random_state: Any = 0,
    ) -> None:
        self.kernel = kernel
        self.C = C
        self.scale = scale
        self.impute = impute
        self.class_weight = class_weight
        self.n_components = n_components
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Choose whatever was left unset, and fit. A weight of 2 counts a row twice."""
        rows = self._start_fit(X, sample_weight)
        codes, weights = self._weighted_classes(y, sample_weight, len(rows))
        training = self._training_set(rows, codes, weights)
        penalties = SVC_SEARCH
        if self.C is not None:
            penalties = replace(penalties, alpha=0.5 / positive_number(self.C, "C"))
        validation = self._validate(training, penalties)

        if self.n_components_ is None:
            validation, held, scores = self._tuned_or_standard(validation)
        else:
            held, scores = validation.sample, validation.held_out.predictions
        self.temperature_ = fit_temperature(scores, held)
        self.C_ = float(self.C or 0.5 / validation.alpha)
        exactly = partial(solve_svc, C=self.C_)
        self._solve(validation, training, exactly, partial(Nystroem.ridge, alpha=validation.alpha))
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """Scores of shape (rows, classes), or for two classes the second one's, (rows,).

        A class's score is its least margin against any other class.
        """
        scores = self._scores(X)
        if len(self.classes_) == 2:
            return scores[:, 1]
        return scores

    def predict(self, X: Any) -> np.ndarray:
        """The class with the highest score."""
        best = self._scores(X).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each of `classes_`. The predicted class always has the highest."""
        return softmax(self._scores(X) / self.temperature_, axis=1)

    def _weighted_classes(
        self, y: Any, sample_weight: Any, count: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each row's place in `classes_`, and its weight. A class with no weight is absent."""
        classes, codes = checked_labels(y, count)
        weights = checked_weights(sample_weight, count)
        factors = self._class_factors(classes.tolist(), np.bincount(codes, weights))
        weights = weights * factors[codes]
        present = np.unique(codes[weights > 0])
        self.classes_ = classes[present]
        if len(present) < 2:
            raise DataError(
                "y needs two classes or more, but has no more than one class of any weight: "
                f"{self.classes_.tolist()}."
            )
        return np.searchsorted(present, codes), weights

    def _class_factors(self, classes: list[Any], totals: np.ndarray) -> np.ndarray:
        """`class_weight` as a factor for each class, given the total weight that each has."""
        given = self.class_weight
        factors = np.ones(len(classes))
        if given is None:
            return factors
        if isinstance(given, str) and given == "balanced":
            return totals[totals > 0].mean() / np.where(totals > 0, totals, np.inf)
        if not isinstance(given, Mapping):
            raise SettingsError(
                f"class_weight must be None, 'balanced' or a dictionary, but is {given!r}."
            )
        for label, factor in given.items():
            if factor != 0:
                positive_number(factor, f"class_weight[{label!r}]")
            if label in classes:
                factors[classes.index(label)] = factor
            # A fold may lack a rare class, so an unknown label is a slip only if a class has none.
            elif set(classes) - set(given):
                raise SettingsError(
                    f"class_weight has the label {label!r}, which is not among {classes[:20]}."
                )
        return factors

    def _tuned_or_standard(self, tuned: Validation) -> tuple[Validation, TrainingSet, np.ndarray]:
        """The settings to use, with the rows that were held out and their scores (n, classes).

        On a small set, tuning may fit noise. A tuned kernel must then make fewer errors than the
        standard RBF machine, by more than chance explains (McNemar's test).
        """
        training = tuned.training
        held, scores = self._cross_validate(tuned)
        if self.kernel is not None or len(training) > SMALL_SAMPLE:
            return tuned, held, scores

        rbf = Candidate(self._scalers(training)[0], "coherent")
        alpha = tuned.penalties.alpha or 0.5 * float(tuned.sample.weights.mean())
        penalties = replace(tuned.penalties, alpha=alpha)
        standard = Validation(rbf.scaler, rbf.kernel(training), training, penalties, tuned.seed)
        _, standard_scores = self._cross_validate(standard)

        is_right = scores.argmax(axis=1) == held.targets
        was_right = standard_scores.argmax(axis=1) == held.targets
        gains = held.weights * is_right - held.weights * was_right
        if gains.sum() > _CONVINCING * np.linalg.norm(gains):
            return tuned, held, scores
        return standard, held, standard_scores

    def _cross_validate(self, validation: Validation) -> tuple[TrainingSet, np.ndarray]:
        solver = partial(solve_svc, C=0.5 / validation.alpha)
        return validation.cross_validate(solver, self._class_scores)

    def _scores(self, X: Any) -> np.ndarray:
        return np.concatenate([self._class_scores(outputs) for outputs in self._outputs(X)])

    def _class_scores(self, outputs: np.ndarray) -> np.ndarray:
        """On landmarks there is a machine for each class, and otherwise for each pair."""
        if self.n_components_ is None:
            return worst_margins(outputs, len(self.classes_))
        return outputs
