"""Training a circuit's parameters, and a scale for each column, on labelled data."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.gaussian_process.kernels import Kernel
from sklearn.utils import check_random_state

from ...checks import as_rows, check_column_names, whole_number
from ...errors import SettingsError, suggest
from ...kernels import CVKernel
from ...kernels.base import BaseKernel
from ...kernels.parameters.training_range import COLUMN_SCALES
from ...kernels.wrapper import Wrapper
from ...limits import require_memory
from ..data.inputs import column_names
from ..data.scaled_kernel import ScaledKernel
from ..data.scaling import ColumnScaler
from .ascent import Ascent, Step
from .objectives import OBJECTIVES
from .targets import training_targets

_MATRICES = 10
"""The most n × n matrices alive at once, whatever the number of parameters."""


@dataclass(frozen=True, repr=False)
class Training:
    """What `train_kernel` found.

    Attributes
    ----------
    kernel
        The trained kernel. It takes rows in the units of the training data.
    history
        A `Step` for the start, and one for each iteration.
    converged
        False if `max_iter` or `progress` ended the search, or the line search gave up.
    noise
        For the likelihood, the fitted noise variance over the signal's: a ridge's ``alpha``.
    """

    kernel: BaseKernel
    history: tuple[Step, ...]
    converged: bool
    noise: float | None

    @property
    def parameters(self) -> dict[str, Any]:
        """The trained values, under the names that the circuit's own kernel uses."""
        trained = self.kernel.trainables
        return {t.name.rpartition("kernel__")[2]: t.setting(t.values) for t in trained}

    def __repr__(self) -> str:
        first, last = self.history[0], self.history[-1]
        ending = "converged" if self.converged else "stopped"
        return (
            f"<Training: score from {first.score:.4g} to {last.score:.4g}, "
            f"{ending} after {last.iteration} iteration(s)>"
        )


def train_kernel(
    kernel: Any,
    X: Any,
    y: Any,
    *,
    objective: str | None = None,
    task: str | None = None,
    scale: bool | str = True,
    column_scales: bool = True,
    max_iter: int = 30,
    max_rows: int | None = 1000,
    random_state: Any = 0,
    progress: Callable[[Step], Any] | None = None,
) -> Training:
    """Fit a kernel's `theta` to labelled data, within its bounds, by L-BFGS-B.

    Parameters
    ----------
    kernel
        A `CVKernel`, a variant, or a circuit. It is left unchanged. Its `trainable` setting
        says which parameters move, and between which bounds.
    X, y
        Rows, and their classes or their real targets, of shape (n,) or (n, outputs).
    objective
        "likelihood", the marginal likelihood of a Gaussian process with fitted noise, or
        "alignment", the centred kernel-target alignment. None takes the alignment for classes,
        on which the likelihood tends to overfit, and the likelihood for real targets.
    task
        "classification" or "regression". None tells them apart, or asks if it cannot.
    scale
        Scale the columns as the estimators do, and return a `ScaledKernel` that goes on doing
        so. A `ColumnScaler` method's name picks that method. False trains on `X` as it is.
    column_scales
        Give the kernel a scale for each column, starting at 1, unless it has them already.
    max_iter
        The most iterations.
    max_rows, random_state
        Larger data are sampled down to this many rows, since the cost grows as their square.
        None takes them all.
    progress
        Called with each `Step`, as ``print`` could be. It may raise `StopIteration`.

    Examples
    --------
    >>> X = np.random.default_rng(0).uniform(0, 100, (60, 2))
    >>> training = train_kernel(CVKernel("coherent"), X, X[:, 0] > 50)
    >>> useful, useless = training.parameters["column_scales"]
    >>> bool(useful > 10 * useless)
    True
    """
    if objective not in (None, *OBJECTIVES):
        hint = suggest(str(objective), OBJECTIVES)
        raise SettingsError(f"There is no objective {objective!r}. {hint}")
    max_iter = whole_number(max_iter, "max_iter")
    rows = as_rows(X, "X")
    kept = np.arange(len(rows))
    if max_rows is not None and len(rows) > whole_number(max_rows, "max_rows", least=2):
        kept = np.sort(check_random_state(random_state).permutation(kept)[: int(max_rows)])
    task, targets = training_targets(y, len(rows), kept, task)
    usual = "alignment" if task == "classification" else "likelihood"
    score = partial(OBJECTIVES[objective or usual], targets=targets)
    require_memory(_MATRICES * 8 * len(kept) ** 2, "Training", "Set max_rows lower.")

    start = _starting_kernel(kernel, X, rows, scale, column_scales)
    start.diag(rows)  # A fault in the data shows here, under its row's own number.
    ascent = Ascent(start._smooth(), rows[kept], score, progress)
    converged = ascent.run(max_iter)
    theta = ascent.history[-1].theta
    noise = ascent.score(theta).noise
    return Training(start.clone_with_theta(theta), tuple(ascent.history), converged, noise)


def _starting_kernel(
    given: Any, X: Any, rows: np.ndarray, scale: bool | str, column_scales: bool
) -> BaseKernel:
    """A copy to train, with its column scales and its scaler."""
    if isinstance(given, Kernel) and not isinstance(given, BaseKernel):
        raise SettingsError(
            f"train_kernel needs a CVKernel or a variant of one, but got {given!r}. "
            "scikit-learn's GaussianProcessRegressor can train sums and products."
        )
    kernel = core = clone(given) if isinstance(given, Kernel) else CVKernel(given)
    while isinstance(core, Wrapper):
        core = core.kernel
    if column_scales and isinstance(core, CVKernel) and core.column_scales is None:
        chosen = core.trainable
        if chosen is None or (np.iterable(chosen) and COLUMN_SCALES in chosen):
            core.column_scales = np.ones(rows.shape[1])
    check_column_names(kernel.column_names, X)
    if not scale:
        core.column_names = column_names(X) or core.column_names
    if not kernel.n_dims:
        raise SettingsError(f"{kernel!r} has no parameter to train.")
    if isinstance(kernel, ScaledKernel) or not scale:
        return kernel
    scaler = ColumnScaler(scale) if isinstance(scale, str) else ColumnScaler()
    return ScaledKernel(kernel, scaler.fit(X))
