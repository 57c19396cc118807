"""`tomography`: one mode's state, from homodyne samples."""

from __future__ import annotations

import math
import sys
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from ...checks import as_rows, positive_number
from ...errors import DataError, SettingsError
from ...states import FockStates
from .characteristic import require_resolved
from .likelihood import gaussian_density_matrix, levels_needed, most_likely
from .samples import Samples, values_and_angles
from .vacuum import gaussian_estimate, general_estimate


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
    if hbar is None:  # Nobody has set sf.hbar unless Strawberry Fields is imported.
        hbar = getattr(sys.modules.get("strawberryfields"), "hbar", 2.0)
    if not (isinstance(hbar, Real) and 0 < float(hbar) < math.inf):
        raise DataError(f"hbar must be a positive number, but is {hbar!r}.")
    efficiency = positive_number(efficiency, "efficiency", most=1)
    if efficiency <= 0.5 and not gaussian:
        raise SettingsError(
            f"An efficiency of {efficiency:g} cannot be undone for an unknown state: at ½ or less "
            "the variance is infinite. If the state is Gaussian, pass gaussian=True."
        )
    values, angles = values_and_angles(samples, angles)
    measured = Samples(values * math.sqrt(2 / float(hbar)), angles, efficiency)
    measured.require_physical()
    if gaussian:
        measured.require_gaussian()
        probability, error = gaussian_estimate(measured)
    else:
        probability, error = general_estimate(measured)
    mean = measured.moments[:2].copy()
    return Tomogram(mean, measured.covariance, probability, error, bool(gaussian), measured)
