"""A circuit's parameters from measured data, by weighted least squares.

With J the residuals' slopes by the parameters, the covariance of the estimates is (JᵀJ)⁻¹. Where
the data leave a combination of parameters open, JᵀJ is singular. Each parameter in such a
combination is then named as undetermined, and the others keep their right errors.

Overlaps that share a measured state have errors in common, so the residuals have correlations R.
The covariance is then the sandwich (JᵀJ)⁻¹JᵀRJ(JᵀJ)⁻¹. χ² and its degrees of freedom are both
divided by tr R²/tr R (Satterthwaite, Biometrics Bull. 2, 110 (1946)).
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import least_squares
from scipy.sparse import csr_array
from scipy.stats import chi2
from sklearn.base import clone

from ..errors import SettingsError
from ..kernels import CVKernel
from ..readouts import READOUTS
from .measured import MeasuredKernel
from .pairs import MeasuredPairs, at_pairs
from .tabulated import require_kind

_POOR_FIT = 1e-3


@dataclass(frozen=True, repr=False)
class CircuitFit:
    """What `fit_run` or `fit_kernel` found. Print it, or read its attributes.

    Attributes
    ----------
    kernel
        The kernel at the best fit. Its undetermined parameters have one of many equal values.
    values, errors
        The determined parameters by name, and their standard errors.
    undetermined
        The names of those that the data leave open. Fix some, or measure more.
    covariance
        Of the determined parameters, in the order of `values`.
    chi_squared, degrees_of_freedom
        They are about equal if the circuit describes the data.
    """

    kernel: CVKernel
    values: dict[str, float]
    errors: dict[str, float]
    undetermined: tuple[str, ...]
    covariance: np.ndarray
    chi_squared: float
    degrees_of_freedom: int

    @property
    def p_value(self) -> float:
        """The chance of a worse fit, if the circuit is right. NaN if no data are spare."""
        return float(chi2.sf(self.chi_squared, self.degrees_of_freedom))

    def __repr__(self) -> str:
        lines = [
            f"{name} = {value:.5g} ± {self.errors[name]:.2g}" for name, value in self.values.items()
        ]
        if self.undetermined:
            lines.append(f"Not determined by these data: {', '.join(self.undetermined)}")
        lines.append(
            f"χ² = {self.chi_squared:.1f} for {self.degrees_of_freedom} degrees of freedom "
            f"(p = {self.p_value:.2g})"
        )
        if self.p_value < _POOR_FIT:
            lines.append("The circuit does not describe these data, so the errors do not hold.")
        return "\n".join(lines)


def fit_kernel(
    measured: MeasuredKernel | MeasuredPairs, kernel: CVKernel, free: Any = None
) -> CircuitFit:
    """Fit a kernel's parameters to measured values.

    For a measurement-induced gate, `fit_run` finds more: κ alone cannot tell the losses apart.

    Parameters
    ----------
    kernel
        The model, with the readout that was used. Its parameters are the starting point.
    free
        The parameters to fit, as for ``CVKernel(trainable=...)``. By default the kernel's,
        or else all.

    Examples
    --------
    >>> truth = CVKernel("squeezing_phase", {"r": 0.5}, readout="counts", shots=10**6)
    >>> fit = fit_kernel(MeasuredKernel.from_kernel(truth), CVKernel("squeezing_phase"))
    >>> round(fit.values["r"], 2)
    0.5
    """
    require_kind(kernel, CVKernel, "kernel")
    model = clone(kernel).set_params(column_scales=None)
    if isinstance(measured, MeasuredKernel):
        return _fit_lattice(measured, model, free)
    require_kind(measured, MeasuredPairs, "Unless it is a MeasuredKernel, measured")
    return _fit_pairs(measured, model, free)


def _fit_lattice(measured: MeasuredKernel, model: CVKernel, free: Any) -> CircuitFit:
    """The errors share the calibration, so the residuals are whitened by their covariance."""
    arrays, grid = measured.arrays(), measured.lattice.grid[:, None]
    used = np.flatnonzero(~np.isnan(arrays["values"]) & (arrays["errors"] > 0))
    if not used.size:
        raise SettingsError(f"{measured.source} has no error bars, which a fit needs.")
    errors = arrays["errors"][used]
    root = np.linalg.cholesky(arrays["correlations"][np.ix_(used, used)])

    def residuals(trial: CVKernel, _: np.ndarray) -> np.ndarray:
        misfits = trial.expectation(grid[:1], grid[used])[0] - arrays["values"][used]
        return np.linalg.solve(root, misfits / errors)

    return fit_parameters(model, free, residuals)


def _fit_pairs(measured: MeasuredPairs, model: CVKernel, free: Any) -> CircuitFit:
    ideal_detectors = [repr(kind()) for kind in READOUTS.values()]
    if model.readout == "exact" and measured.readout not in ("", *ideal_detectors):
        raise SettingsError(
            f"{measured.source} was measured with {measured.readout}. Give the model that readout "
            "(--readout and its settings), or an ideal one if the circuit holds the loss."
        )
    arrays = measured.arrays()
    _, used = np.unique(arrays["groups"], return_index=True)
    points, pairs = arrays["points"], arrays["pairs"][used]
    values, errors, shots = (arrays[name][used] for name in ("values", "errors", "shots"))
    if not errors.all():
        raise SettingsError(f"{measured.source} lacks error bars, which a fit needs.")

    def residuals(trial: CVKernel, _: np.ndarray) -> np.ndarray:
        return (at_pairs(trial.expectation, points, pairs) - values) / errors

    common = measured.common_errors()
    if common is not None:
        common = csr_array(common[used].multiply(1 / errors[:, None]))
    fit = fit_parameters(model, free, residuals, common=common)
    if model.readout == "exact" or not shots.all():
        return fit
    # A count that came out low has a small error bar too, and would pull the fit down. So the
    # second fit takes the errors that the first one predicts.
    one_shot = at_pairs(clone(fit.kernel).set_params(shots=1).standard_error, points, pairs)
    errors = np.maximum(one_shot / np.sqrt(shots), 1 / shots)
    return fit_parameters(fit.kernel, free, residuals, common=common)


def fit_parameters(
    kernel: CVKernel,
    free: Any,
    residuals: Callable[[CVKernel, np.ndarray], np.ndarray],
    nuisances: int = 0,
    common: csr_array | None = None,
) -> CircuitFit:
    """Minimise the squares of ``residuals(kernel, nuisance values)``.

    The nuisances are errors that all the data share. Each is known beforehand to be 0 ± 1.
    `common` is F in R = FFᵀ, off the diagonal, for residuals that are correlated.
    """
    trial = clone(kernel).set_params(tol=min(kernel.tol, 1e-10))
    if free is not None:
        trial.trainable = free
    elif trial.trainable is None:  # Training would leave out those that only spoil a kernel.
        circuit = trial.loaded_circuit
        trial.trainable = [
            name for name in circuit.parameters if name not in circuit.fixed_parameters
        ]
    names = _entry_names(trial)
    low, high = trial.bounds.T

    # The optimiser sees each parameter as a fraction of its range.
    def all_residuals(numbers: np.ndarray) -> np.ndarray:
        fractions, shared = np.split(numbers, [len(names)])
        trial.theta = low + fractions * (high - low)
        return np.concatenate([residuals(trial, shared), shared])

    start = np.concatenate(
        [np.clip((trial.theta - low) / (high - low), 1e-3, 1 - 1e-3), np.zeros(nuisances)]
    )
    is_parameter = np.arange(len(start)) < len(names)
    bounds = np.where(is_parameter, 0, -np.inf), np.where(is_parameter, 1, np.inf)
    best = least_squares(
        all_residuals, start, "3-point", bounds, x_scale=np.where(is_parameter, 0.01, 1)
    )
    all_residuals(best.x)

    covariance, is_determined, rank = _covariance(best.jac, is_parameter)
    redundancy = 1.0
    if common is not None:
        covariance, redundancy = _with_correlations(covariance, best.jac, common)
    chosen = np.flatnonzero(is_determined[: len(names)])
    widths = (high - low)[chosen]
    covariance = covariance[np.ix_(chosen, chosen)] * np.outer(widths, widths)
    determined = [names[k] for k in chosen.tolist()]
    return CircuitFit(
        trial.set_params(tol=kernel.tol),
        dict(zip(determined, trial.theta[chosen].tolist(), strict=True)),
        dict(zip(determined, np.sqrt(covariance.diagonal()).tolist(), strict=True)),
        tuple(name for name in names if name not in determined),
        covariance,
        2 * best.cost / redundancy,
        math.ceil((len(best.fun) - rank) / redundancy),
    )


def _covariance(slopes: np.ndarray, is_parameter: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """The covariance, which numbers it determines, and how many directions the data fix.

    A parameter is known beforehand to lie in its range, 1 wide. The data determine it if its
    error stays much the same when that range is made ten times as wide.
    """
    information = slopes.T @ slopes
    narrow, wide = (
        np.linalg.inv(information + np.diag(is_parameter / width**2)) for width in (1, 10)
    )
    is_determined = (wide.diagonal() < 2 * narrow.diagonal()) & (wide.diagonal() < 0.25**2)
    return wide, is_determined, round(np.trace(wide @ information))


def _with_correlations(
    covariance: np.ndarray, slopes: np.ndarray, common: csr_array
) -> tuple[np.ndarray, float]:
    """The sandwich, and tr R²/tr R. What F leaves of a residual's variance is its own."""
    shares = np.ravel(common.power(2).sum(axis=1))
    own = np.maximum(1 - shares, 0)
    responses = slopes @ covariance
    through_common = common.T @ responses
    sandwich = through_common.T @ through_common + responses.T @ (own[:, None] * responses)
    squares = (common.T @ common).power(2).sum() + own @ (own + 2 * shares)
    return sandwich, float(squares / (shares + own).sum())


def _entry_names(kernel: CVKernel) -> list[str]:
    """A name for each entry of `theta`."""
    names = []
    for trainable in kernel.trainables:
        if len(trainable.values) == 1:
            names.append(trainable.name)
        else:
            names += [f"{trainable.name}[{k}]" for k in range(len(trainable.values))]
    if not names:
        raise SettingsError(f"{kernel.loaded_circuit.source} has no parameter to fit.")
    return names
