"""What the classifier and the regressor share: f(x) = Σ cᵢ K(x, xᵢ) + b over support vectors.

A fit has three steps. `_validate` settles the scaler and the kernel. The estimator then reads
its penalty off that validation. `_solve` finds the coefficients, exactly or on landmarks.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .. import limits
from ..checks import whole_number
from ..circuit import load_circuit
from ..errors import SettingsError
from .data.encoding import ColumnEncoder, has_categories
from .data.inputs import check_columns, checked_rows, share_columns
from .data.matrix_kernels import PRECOMPUTED, PrecomputedKernel, is_precomputed, symmetric_gram
from .data.scaling import METHODS, ColumnScaler, scaled
from .data.training_set import TrainingSet, sampling_seed
from .data.user_kernel import (
    adopt_kernel,
    check_scale,
    check_trained_columns,
    copy_kernel,
    portable,
    with_scaler,
)
from .solvers.nystroem import Nystroem, blocks
from .solvers.repair import is_sure_semidefinite, project_out, training_gram
from .solvers.ridge import Solution
from .tuning.leave_one_out import PenaltySearch
from .tuning.search import choose_candidate
from .tuning.validation import Solver, Validation

_LANDMARKS = 2000


class KernelModel(BaseEstimator):
    """A fitted model predicts from `encoder_`, `scaler_`, `kernel_` and plain arrays alone."""

    kernel: Any
    scale: bool | str
    impute: bool
    n_components: int | str | None
    random_state: Any
    kernel_: Any
    encoder_: ColumnEncoder | None
    column_names_: tuple[str | int, ...] | None
    time_type_: str | None
    removed_directions_: np.ndarray | None

    def __setattr__(self, name: str, value: Any) -> None:
        # An sf.Program with feedforward cannot be copied or pickled, so it is read at once.
        if name == "kernel" and hasattr(value, "reg_refs"):
            value = load_circuit(value)
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "kernel": portable(self.kernel)}

    def set_params(self, **params: Any) -> Self:
        """Set parameters. Those of the kernel, such as ``kernel__r``, are set on a copy of it."""
        nested = [name for name in params if name.startswith("kernel__")]
        if nested:
            kernel = params.get("kernel", self.kernel)
            if kernel is None:
                raise SettingsError(f"{nested[0]} needs a kernel: try kernel='squeezing_phase'.")
            params["kernel"] = copy_kernel(kernel)
        return super().set_params(**params)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "dual_coef_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = bool(self.impute)
        tags.input_tags.pairwise = is_precomputed(self.kernel)
        return tags

    def _start_fit(self, X: Any, sample_weight: Any) -> np.ndarray:
        """The checked rows. Any earlier fit goes first: a failure would leave it half replaced."""
        for name in list(vars(self)):
            if name.endswith("_"):
                delattr(self, name)
        check_scale(self.scale)
        if self.n_components not in ("auto", None):
            whole_number(self.n_components, "n_components")

        self.encoder_ = None
        if self.impute and is_precomputed(self.kernel):
            raise SettingsError("impute fills gaps in a table, and not in a Gram matrix.")
        if self.impute or has_categories(X):
            self.encoder_ = ColumnEncoder(self.impute).fit(X, sample_weight=sample_weight)
        return self._rows(X, reset=True)

    def _training_set(
        self, rows: np.ndarray, targets: np.ndarray, weights: np.ndarray
    ) -> TrainingSet:
        """The distinct rows. Those of a precomputed matrix are known by their numbers."""
        if is_precomputed(self.kernel):
            self.kernel_ = PrecomputedKernel(symmetric_gram(rows, "X"))
            rows = self.kernel_.rows()
        return TrainingSet.distinct(rows, targets, weights)

    def _rows(self, X: Any, reset: bool) -> np.ndarray:
        """`X` as finite floats, with its categories encoded and its gaps filled."""
        check_trained_columns(self.kernel, X)
        if self.encoder_ is None:
            return checked_rows(self, X, reset)
        if reset:
            check_columns(self, X, reset)
        return self.encoder_.transform(X)

    def _validate(self, training: TrainingSet, penalties: PenaltySearch) -> Validation:
        """The validation of the kernel that was given, or else of the best that a search finds."""
        seed = sampling_seed(self.random_state)
        if self.kernel is None:
            best = choose_candidate(training, penalties, self._scalers(training), seed)
            scaler, kernel = best.scaler, best.kernel(training)
        elif is_precomputed(self.kernel):
            scaler, kernel = None, self.kernel_
        else:
            kernel = adopt_kernel(self.kernel)
            scaler, kernel = with_scaler(kernel, self.scale, training.rows, training.weights)
        self.n_components_ = self._landmark_count(kernel, len(training))
        return Validation(scaler, kernel, training, penalties, seed)

    def _scalers(self, training: TrainingSet) -> list[ColumnScaler | None]:
        """The fitted scalers to choose among, the default first."""
        if not self.scale:
            return [None]
        methods = [self.scale] if isinstance(self.scale, str) else METHODS
        return [ColumnScaler(name).fit(training.rows, None, training.weights) for name in methods]

    def _landmark_count(self, kernel: Any, rows: int) -> int | None:
        """How many landmarks Nyström's method gets, or None for the exact solution."""
        if self.n_components is None:
            return None
        if self.n_components != "auto":
            return min(int(self.n_components), rows)
        most = limits.EXACT_ROWS if is_sure_semidefinite(kernel) else limits.REPAIRED_ROWS
        if rows <= most:
            return None
        return min(_LANDMARKS, rows)

    def _solve(
        self,
        validation: Validation,
        training: TrainingSet,
        exactly: Solver,
        on_landmarks: Callable[[Nystroem, TrainingSet], Solution],
    ) -> None:
        """Fit and keep the model. This may overwrite the validation's matrix, so it comes last."""
        self.scaler_, self.kernel_ = validation.scaler, validation.kernel
        if self.scaler_ is not None and self.encoder_ is None:
            share_columns(self, self.scaler_)
        self.removed_directions_ = None
        training = replace(training, rows=scaled(self.scaler_, training.rows))
        if self.n_components_ is not None:
            landmarks = training.draw(self.n_components_, validation.seed)
            self._keep(landmarks, *on_landmarks(Nystroem(self.kernel_, landmarks.rows), training))
            return
        if np.array_equal(validation.sample.origins, training.origins):
            repaired = validation.repaired
        else:
            repaired = training_gram(self.kernel_, training.rows)
        coefficients, intercepts = exactly(repaired.gram, training)
        if issparse(coefficients) and repaired.removed.size:
            # Projecting the coefficients would fill in their zeros, so new rows are projected.
            self._keep(training, coefficients, intercepts, repaired.removed)
        else:
            self._keep(training, project_out(coefficients, repaired.removed), intercepts)

    def _keep(
        self,
        support: TrainingSet,
        coefficients: Any,
        intercepts: np.ndarray,
        removed: np.ndarray | None = None,
    ) -> None:
        """Store a solution in the user's order, without the rows that take no part in it."""
        used = np.argsort(support.origins)
        if removed is None:
            used = used[abs(coefficients).sum(axis=0)[used] > 0]
        else:
            self.removed_directions_ = removed[used]
        self.support_ = support.origins[used]
        self.support_vectors_ = support.rows[used]
        self.dual_coef_ = coefficients[:, used].copy()  # In C order, as a saved file gives it back.
        self.intercept_ = intercepts
        if is_precomputed(self.kernel):  # Prediction needs none of the training matrix.
            self.kernel_, self.support_vectors_ = PRECOMPUTED, np.empty((len(used), 0))

    def _outputs(self, X: Any) -> Iterator[np.ndarray]:
        """f(x), of shape (rows, outputs), for one block of rows after another."""
        check_is_fitted(self)
        rows = self._rows(X, reset=False)
        for block in blocks(len(rows), max(self.dual_coef_.shape)):
            if is_precomputed(self.kernel_):
                values = rows[block].take(self.support_, axis=1)
            else:
                values = self.kernel_(scaled(self.scaler_, rows[block]), self.support_vectors_)
            if self.removed_directions_ is not None:
                values = project_out(values, self.removed_directions_)
            yield values @ self.dual_coef_.T + self.intercept_
