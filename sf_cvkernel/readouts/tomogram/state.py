"""`tomography`: one mode's state, from homodyne samples."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ...checks import as_rows, positive_number, true_or_false
from ...errors import SettingsError
from ...states import FockStates
from .calibration import Calibration
from .characteristic import require_resolved
from .inputs import values_and_angles
from .likelihood import gaussian_density_matrix, levels_needed, most_likely
from .samples import DOUBT, Samples
from .vacuum import vacuum_estimate


@dataclass(frozen=True, eq=False)
class Tomogram:
    """One mode's state as measured, with ħ = 2.

    Attributes
    ----------
    mean : (2,)
    covariance : (2, 2)
    vacuum_probability, standard_error
        The estimate is not clipped, since that would bias it: near the vacuum it may exceed 1.
    is_gaussian
        Whether the state was taken to be Gaussian.
    """

    mean: np.ndarray
    covariance: np.ndarray
    vacuum_probability: float
    standard_error: float
    is_gaussian: bool
    samples: Samples = field(repr=False)
    calibration: Calibration = field(repr=False)

    @cached_property
    def density_matrix(self) -> np.ndarray:
        """⟨n|ρ|m⟩ of the most likely state, or of the Gaussian fit. It is found at first use.

        It is always a valid state, and so is biased for a nearly pure one. Take overlaps from
        `state_overlaps` instead.

        Raises
        ------
        DataError
            If the angles are too few to determine the state.
        """
        levels = levels_needed(self.samples)
        if self.is_gaussian:
            return gaussian_density_matrix(self.samples, levels)
        require_resolved(self.samples)
        return most_likely(self.samples, levels)

    @property
    def state(self) -> FockStates:
        """`density_matrix`, as a batch of one state."""
        basis = np.arange(len(self.density_matrix))[:, None]
        return FockStates.from_densities(basis, self.density_matrix[:, :, None], tol=0)

    def wigner(self, q: Any, p: Any) -> np.ndarray:
        """The Wigner function of `density_matrix` on a grid, as (len(p), len(q))."""
        (across,), (up,) = as_rows([np.ravel(q)], "q"), as_rows([np.ravel(p)], "p")
        return self.state.wigner(across, up)[0]


def tomography(
    samples: Any,
    hbar: float | None = None,
    *,
    angles: Any = None,
    vacuum: Any = None,
    efficiency: float = 1.0,
    gaussian: bool = False,
) -> Tomogram:
    """Estimate any state of one mode from homodyne samples at three or more angles.

    Parameters
    ----------
    samples
        ``{angle: samples}``, or one array of samples. Angles are in radians.
    hbar
        Twice the variance of the vacuum's samples. By default 2, unless ``sf.hbar`` was set.
    angles
        For one array of samples, the angle of each.
    vacuum
        Samples with the signal blocked, which give the zero and the unit in place of `hbar`. Their
        own noise enters every error bar.
    efficiency
        The detector's known efficiency, which is undone. It must be above ½ unless `gaussian`.
    gaussian
        Take the state to be Gaussian. The error bars are tighter, but any other state is read
        wrongly, and the samples need not show it.

    Raises
    ------
    DataError
        If no state could give these samples, which usually means that `hbar` is wrong.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> thermal = {angle: rng.normal(0, 3**0.5, 100_000) for angle in (0, 1, 2)}
    >>> state = tomography(thermal)
    >>> round(state.vacuum_probability, 2), round(state.standard_error, 3)
    (0.5, 0.002)
    """
    calibration = Calibration.of(hbar, vacuum)
    efficiency = positive_number(efficiency, "efficiency", most=1)
    gaussian = true_or_false(gaussian, "gaussian")
    if efficiency <= 0.5 and not gaussian:
        raise SettingsError(
            f"An efficiency of {efficiency:g} cannot be undone for an unknown state: at ½ or less "
            "the variance is infinite. If the state is Gaussian, pass gaussian=True."
        )
    values, angles = values_and_angles(samples, angles)
    measured = Samples((values - calibration.zero) / calibration.unit, angles, efficiency)
    measured.require_physical(calibration.error)
    if gaussian:
        measured.require_gaussian()
    probability, error = vacuum_estimate(measured, gaussian, calibration.error)
    for variant in calibration.variants(measured):
        moved, _ = vacuum_estimate(variant, gaussian)
        error = math.hypot(error, moved - probability)
    # With few samples, the pattern function's rare large values may be missing from the error.
    allowed = 0.01 + DOUBT * max(error, 1 / math.sqrt(len(measured)))
    if not -allowed < probability < 1 + allowed:
        raise measured.unphysical(f"give a vacuum probability of {probability:.3g} ± {error:.2g}")
    mean, covariance = measured.fit.mean.copy(), measured.fit.covariance.copy()
    return Tomogram(mean, covariance, probability, error, gaussian, measured, calibration)
