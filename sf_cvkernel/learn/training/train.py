"""Training a circuit's parameters, and how it sees the columns, on labelled data."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.gaussian_process.kernels import Kernel

from ...checks import as_rows, check_column_names, one_of, whole_number
from ...errors import DataError, SettingsError
from ...kernels import CVKernel
from ...kernels.base import BaseKernel
from ...kernels.parameters.training_range import COLUMN_SCALES
from ...kernels.wrapper import Wrapper
from ...limits import require_memory
from ...parallel import serial_blas
from ..data.encoding import has_categories
from ..data.inputs import column_names
from ..data.scaled_kernel import ScaledKernel
from ..data.scaling import ColumnScaler, scaled
from ..data.training_set import TrainingSet, sampling_seed
from ..data.user_kernel import check_scale, copy_kernel, with_scaler
from .ascent import Ascent, TrainingStep
from .coordinates import Mixing, Theta
from .iterate import Iterate, starting_points
from .objectives import OBJECTIVES, Likelihood, Objective, UserObjective
from .stages import Trial, best_stage
from .targets import checked_length, checked_y, standardised

_MATRICES = 10
"""The most n × n matrices alive at once, whatever the number of parameters."""

_SERIAL_ROWS = 2000
"""Up to this size, BLAS's idle threads hold up the kernel's by more than they save."""

_MIXED_COLUMNS = 200
"""Past this, no mixing is tried unless asked for: it has the square as many entries."""


@dataclass(frozen=True, repr=False)
class Training:
    """What `train_kernel` found.

    Attributes
    ----------
    kernel
        The trained kernel. It takes rows in the units of the training data.
    history
        A `TrainingStep` for the start, and one for each iteration.
    converged
        False if `max_iter` or `progress` ended the search, or the line search gave up.
    noise
        For the likelihood, the fitted noise variance over the signal's: a ridge's ``alpha``.
    stage
        The last stage that was run: "parameters", "column_scales", "mixing" or "directions". It
        is "start" if no training helped on held-out rows, and the kernel is as it was given.
    """

    kernel: BaseKernel
    history: tuple[TrainingStep, ...]
    converged: bool
    noise: float | None
    stage: str

    @property
    def parameters(self) -> dict[str, Any]:
        """The trained values, under the names that the circuit's own kernel uses."""
        trained = self.kernel.trainables
        return {t.name.rpartition("kernel__")[2]: t.setting(t.values) for t in trained}

    @property
    def mixing(self) -> np.ndarray | None:
        """The matrix that multiplies the scaled rows from the right, if one was learnt."""
        if isinstance(self.kernel, ScaledKernel):
            return self.kernel.scaler.mixing_
        return None

    def __repr__(self) -> str:
        first, last = self.history[0], self.history[-1]
        ending = "converged" if self.converged else "stopped"
        return (
            f"<Training: stage {self.stage!r}, score from {first.score:.4g} to {last.score:.4g}, "
            f"{ending} after {last.iteration} iteration(s)>"
        )


def train_kernel(
    kernel: Any,
    X: Any,
    y: Any,
    *,
    objective: str | Callable[[np.ndarray, np.ndarray], Any] | None = None,
    task: str | None = None,
    scale: bool | str = True,
    column_scales: bool = True,
    mixing: bool | None = None,
    max_iter: int = 30,
    max_rows: int | None = 1000,
    random_state: Any = 0,
    progress: Callable[[TrainingStep], Any] | None = None,
) -> Training:
    """Fit a kernel to labelled data, within the bounds of its `theta`.

    By default, training shrinks towards the start and is judged on held-out rows. If it does
    not help there, the kernel comes back as it was given.

    Parameters
    ----------
    kernel
        A `CVKernel`, a variant, or a circuit. It is left unchanged. Its `trainable` setting
        says which parameters move, and between which bounds.
    X, y
        Rows, and their classes or their real targets, of shape (n,) or (n, outputs).
    objective
        Maximise this, with no penalty and no rows held out: "likelihood", the marginal
        likelihood of a Gaussian process with fitted noise; "alignment", the centred
        kernel-target alignment; or a function f(gram, y) that returns a score and its slope
        by `gram`.
    task
        "classification" or "regression". None tells them apart, or asks if it cannot.
    scale
        Scale the columns as the estimators do, and return a `ScaledKernel` that goes on doing
        so. A `ColumnScaler` method's name picks that method. False trains on `X` as it is.
    column_scales
        Give the kernel a scale for each column, starting at 1, unless it has them already.
    mixing
        Try a linear mixing of the scaled columns, which needs `scale` and trainable column
        scales. None does so where it can, unless an `objective` is given.
    max_iter
        The most iterations of each stage.
    max_rows, random_state
        Larger data are sampled down to this many rows, since the cost grows as their square.
        None takes them all. The seed also deals the folds.
    progress
        Called with each `TrainingStep` on all the rows, as ``print`` could be. It may raise
        `StopIteration`.

    Examples
    --------
    >>> X = np.random.default_rng(0).uniform(-1, 1, (100, 4))
    >>> training = train_kernel(CVKernel("coherent"), X, X[:, 0] * X[:, 1] > 0)
    >>> scales = training.parameters["column_scales"]
    >>> bool(scales[:2].min() > 5 * scales[2:].max())
    True
    """
    max_iter = whole_number(max_iter, "max_iter")
    check_scale(scale)
    if progress is not None and not callable(progress):
        raise SettingsError(f"progress must be a function, such as print, but is {progress!r}.")
    seed = sampling_seed(random_state)
    if has_categories(X):
        raise DataError("X has categorical columns. Encode them first, with a ColumnEncoder.")
    rows = as_rows(X, "X")
    if callable(objective):  # It alone knows what y means.
        targets = np.zeros((len(checked_length(y, len(rows))), 0))
    else:
        targets = checked_y(y, len(rows), task)
    size = len(rows)
    if max_rows is not None:
        size = min(size, whole_number(max_rows, "max_rows", least=2))
    require_memory(_MATRICES * 8 * size**2, "Training", "Set max_rows lower.")

    start = _start(_trainable_copy(kernel, X, rows.shape[1], column_scales), X, scale)
    can_mix = start.scaler is not None and bool(start.is_scale.any())
    if mixing and not can_mix:
        raise SettingsError("mixing needs scale, and column_scales among what is trained.")
    if mixing is None:
        mixing = can_mix and objective is None and 1 < rows.shape[1] <= _MIXED_COLUMNS

    with serial_blas() if size <= _SERIAL_ROWS else nullcontext():
        if objective is None:
            sample = TrainingSet.distinct(rows, targets, np.ones(len(rows))).sample(size, seed)
            alternatives = starting_points(start, sample.rows)
            if scale is True and not isinstance(kernel, ScaledKernel):
                standard = replace(start, scaler=ColumnScaler("standard").fit(X))
                alternatives += starting_points(standard, sample.rows)
            trial_on = partial(Trial, start, alternatives, max_iter)
            stage = best_stage(_stages(start, mixing), trial_on, sample, seed)
            trial = trial_on(sample, progress)
            return _result(trial.reach(stage), trial.ascent, stage)

        everything = TrainingSet(rows, targets, np.ones(len(rows)), np.arange(len(rows)))
        sample = everything.draw(size, seed)
        ascent = Ascent(sample.rows, _objective(objective, sample, y), max_iter, progress=progress)
        trained = ascent.climb(Theta(ascent.begin(start, starting_points(start, sample.rows))))
        if mixing:
            return _result(ascent.climb(Mixing(trained, sample.rows)), ascent, "mixing")
        return _result(trained, ascent, "parameters")


def _stages(start: Iterate, mixing: bool) -> list[str]:
    """Those that default training compares."""
    stages = ["parameters"]
    if start.is_scale.sum() > 1:
        stages.append("column_scales")
    if mixing:
        stages.append("mixing")
    return stages


def _trainable_copy(given: Any, X: Any, columns: int, column_scales: bool) -> BaseKernel:
    """A copy of the kernel that has a scale for each column, and knows the columns' names."""
    if isinstance(given, Kernel) and not isinstance(given, BaseKernel):
        raise SettingsError(
            f"train_kernel needs a CVKernel or a variant of one, but got {given!r}. "
            "scikit-learn's GaussianProcessRegressor can train sums and products."
        )
    kernel = core = copy_kernel(given)
    check_column_names(kernel.column_names, X)
    while isinstance(core, Wrapper):
        core = core.kernel
    core.column_names = column_names(X) or core.column_names
    if column_scales and isinstance(core, CVKernel) and core.column_scales is None:
        chosen = core.trainable
        if chosen is None or (np.iterable(chosen) and COLUMN_SCALES in chosen):
            core.column_scales = np.ones(columns)
    if not kernel.n_dims:
        raise SettingsError(f"{kernel!r} has no parameter to train.")
    return kernel


def _start(kernel: BaseKernel, X: Any, scale: bool | str) -> Iterate:
    """The kernel behind the scaler that an estimator would give it, and within its bounds."""
    start = Iterate(*with_scaler(kernel, scale, X))
    start.kernel.diag(scaled(start.scaler, as_rows(X, "X")))  # A fault shows under its own row.
    return start.with_theta(start.theta)


def _objective(given: Any, sample: TrainingSet, y: Any) -> Objective:
    if callable(given):
        return UserObjective(given, np.asarray(y)[sample.origins])
    return OBJECTIVES[one_of(given, "objective", OBJECTIVES)](standardised(sample))


def _result(trained: Iterate, ascent: Ascent, stage: str) -> Training:
    kernel = trained.kernel
    if trained.scaler is not None:
        kernel = ScaledKernel(kernel, trained.scaler)
    noise = None
    if isinstance(ascent.objective, Likelihood):
        noise = trained.noise * float(kernel.noiseless().diag(ascent.rows).mean())
    return Training(kernel, tuple(ascent.history), ascent.converged, noise, stage)
