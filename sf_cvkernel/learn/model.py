"""What the classifier and the regressor share: f(x) = Σ cᵢ K(x, xᵢ) + b over support vectors."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.gaussian_process.kernels import Kernel
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from .. import limits
from ..errors import SettingsError
from ..kernels import CVKernel
from .examples import Examples
from .inputs import checked_rows
from .nystroem import blocks, solve_nystroem
from .repair import is_sure_semidefinite
from .scaling import ColumnScaler
from .search import Loss, Search, choose_kernel, scaled

_SEARCH_ROWS = 600
_LANDMARKS = 2000


class KernelModel(BaseEstimator):
    """A fitted model is `scaler_`, `kernel_` and plain arrays, and predicts from those alone."""

    kernel: Any
    scale: bool | str
    n_components: int | str | None
    random_state: Any

    def set_params(self, **params: Any) -> Self:
        """Set parameters. ``kernel__r`` also works where `kernel` is a circuit."""
        kernel = params.get("kernel", self.kernel)
        if kernel is not None and any(name.startswith("kernel__") for name in params):
            params["kernel"] = _own_copy(kernel)
        return super().set_params(**params)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "dual_coef_")

    def _start_fit(self) -> int:
        """Forget any earlier fit, which a failure would leave half replaced. Returns a seed."""
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def _fit_kernel(
        self, examples: Examples, targets: Any, loss: Loss, alpha: float | None, seed: int
    ) -> Examples:
        """Settle `scaler_` and `kernel_`, and return the examples as the kernel sees them."""
        scalers = [
            None
            if method is None
            else ColumnScaler(method).fit(examples.rows, None, examples.weights)
            for method in self._scalings()
        ]
        if self.kernel is None:
            sample = examples.sample(_SEARCH_ROWS, seed)
            self.scaler_, self.kernel_ = choose_kernel(
                Search(sample, targets(sample), loss, alpha), scalers
            )
        else:
            self.scaler_, self.kernel_ = scalers[0], _own_copy(self.kernel)
        return replace(examples, rows=scaled(self.scaler_, examples.rows))

    def _scalings(self) -> list[str | None]:
        if isinstance(self.scale, str):
            return [self.scale]
        if not isinstance(self.scale, bool | np.bool_):
            raise SettingsError(f"scale must be True, False or a name, but is {self.scale!r}.")
        if not self.scale:
            return [None]
        return ["standard", "robust", "common", "range"] if self.kernel is None else ["range"]

    def _landmark_count(self, rows: int) -> int | None:
        """How many landmarks Nyström's method gets, or None for the exact solution."""
        if self.n_components is None:
            return None
        if isinstance(self.n_components, Integral) and self.n_components >= 1:
            return min(int(self.n_components), rows)
        if self.n_components != "auto":
            raise SettingsError(
                "n_components must be 'auto', None or a whole number from 1, "
                f"but is {self.n_components!r}."
            )
        most = limits.EXACT_ROWS if is_sure_semidefinite(self.kernel_) else limits.REPAIRED_ROWS
        return None if rows <= most else _LANDMARKS

    def _fit_nystroem(
        self, examples: Examples, targets: np.ndarray, alpha: float, seed: int
    ) -> None:
        assert self.n_components_ is not None
        landmarks = examples.take(
            np.random.default_rng(seed).permutation(len(examples))[: self.n_components_]
        )
        solution = solve_nystroem(
            self.kernel_, landmarks.rows, examples.rows, targets, examples.weights, alpha
        )
        self._keep(landmarks, *solution)

    def _keep(self, examples: Examples, coefficients: np.ndarray, intercepts: np.ndarray) -> None:
        """Store the solution, without the rows that take no part in it."""
        used = np.flatnonzero(coefficients.any(axis=0))
        used = used[np.argsort(examples.origins[used])]
        self.support_, self.support_vectors_ = examples.origins[used], examples.rows[used]
        self.intercept_ = intercepts
        self.dual_coef_ = np.ascontiguousarray(coefficients[:, used])

    def _outputs(self, X: Any) -> Iterator[np.ndarray]:
        """f(x), of shape (rows, outputs), for one block of rows after another."""
        check_is_fitted(self)
        rows = scaled(self.scaler_, checked_rows(self, X, reset=False))
        for block in blocks(len(rows), max(self.dual_coef_.shape)):
            yield (
                self.kernel_(rows[block], self.support_vectors_) @ self.dual_coef_.T
                + self.intercept_
            )


def _own_copy(kernel: Any) -> Kernel:
    """A kernel that we may change, from a kernel or a circuit."""
    return clone(kernel) if isinstance(kernel, Kernel) else CVKernel(kernel)
