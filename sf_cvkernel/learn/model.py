"""What the classifier and the regressor share: f(x) = Σ cᵢ K(x, xᵢ) + b over support vectors."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from .. import limits
from ..circuit import load_circuit
from ..errors import SettingsError
from .data.inputs import checked_rows
from .data.scaling import METHODS, ColumnScaler, scaled
from .data.training_set import Examples
from .data.user_kernel import adopt, own_copy
from .solvers.kernel_data import Problem
from .solvers.nystroem import blocks
from .solvers.repair import is_sure_semidefinite
from .solvers.ridge import Solution
from .tuning.leave_one_out import Criterion
from .tuning.search import choose

_LANDMARKS = 2000


class KernelModel(BaseEstimator):
    """A fitted model is `scaler_`, `kernel_` and plain arrays, and predicts from those alone."""

    kernel: Any
    scale: bool | str
    n_components: int | str | None
    random_state: Any

    def __setattr__(self, name: str, value: Any) -> None:
        # An sf.Program with feedforward cannot be copied or pickled, so it is read at once.
        is_program = name == "kernel" and hasattr(value, "reg_refs")
        super().__setattr__(name, load_circuit(value) if is_program else value)

    def set_params(self, **params: Any) -> Self:
        """Set parameters. Those of the kernel, such as ``kernel__r``, are set on a copy of it."""
        if nested := [name for name in params if name.startswith("kernel__")]:
            if (kernel := params.get("kernel", self.kernel)) is None:
                raise SettingsError(f"{nested[0]} needs a kernel: try kernel='squeezing_phase'.")
            params["kernel"] = own_copy(kernel)
        return super().set_params(**params)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "dual_coef_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _start_fit(self) -> None:
        """Forget any earlier fit, which a failure would leave half replaced."""
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        if not isinstance(self.scale, bool | np.bool_ | str):
            raise SettingsError(f"scale must be True, False or a name, but is {self.scale!r}.")
        count = self.n_components
        is_auto = isinstance(count, str) and count == "auto"
        if not (is_auto or count is None or (isinstance(count, Integral) and int(count) >= 1)):
            raise SettingsError(
                f"n_components must be 'auto', None or a whole number from 1, but is {count!r}."
            )

    def _pose(self, examples: Examples, criterion: Criterion) -> Problem:
        """The problem with the kernel that was given, or else the best."""
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        if self.kernel is not None:
            return Problem.of(*adopt(self.kernel, self.scale, examples), examples, criterion, seed)
        best = choose(examples, criterion, list(self._scalers(examples)), seed)
        return best.problem(examples, criterion, seed)

    def _scalers(self, examples: Examples) -> Iterator[ColumnScaler | None]:
        """The scalers to choose among, the default first."""
        if not self.scale:
            yield None
            return
        for method in [self.scale] if isinstance(self.scale, str) else METHODS:
            yield ColumnScaler(method).fit(examples.rows, None, examples.weights)

    def _landmark_count(self, problem: Problem) -> int | None:
        """How many landmarks Nyström's method gets, or None for the exact solution."""
        rows = len(problem.examples)
        if self.n_components != "auto":
            return None if self.n_components is None else min(int(self.n_components), rows)
        most = limits.EXACT_ROWS if is_sure_semidefinite(problem.kernel) else limits.REPAIRED_ROWS
        return None if rows <= most else min(_LANDMARKS, rows)

    def _settle(self, problem: Problem) -> None:
        self.scaler_, self.kernel_ = problem.scaler, problem.kernel
        self.n_components_ = self._landmark_count(problem)

    def _keep(self, examples: Examples, solution: Solution) -> None:
        """Store the solution, without the rows that take no part in it."""
        coefficients, self.intercept_ = solution
        used = np.flatnonzero(coefficients.any(axis=0))
        used = used[np.argsort(examples.origins[used])]
        self.support_, self.support_vectors_ = examples.origins[used], examples.rows[used]
        self.dual_coef_ = coefficients.take(used, axis=1)

    def _outputs(self, X: Any) -> Iterator[np.ndarray]:
        """f(x), of shape (rows, outputs), for one block of rows after another."""
        check_is_fitted(self)
        rows = checked_rows(self, X, reset=False)
        for block in blocks(len(rows), max(self.dual_coef_.shape)):
            values = self.kernel_(scaled(self.scaler_, rows[block]), self.support_vectors_)
            yield values @ self.dual_coef_.T + self.intercept_
