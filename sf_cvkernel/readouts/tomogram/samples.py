"""Homodyne samples of one mode, with the mean and covariance that they give for any state.

Samples are held with ħ = 2, and divided by √η for a detector of efficiency η. Each is then the
state's own quadrature plus normal noise of variance (1 - η)/η, the `blur`.
"""

from __future__ import annotations

import math
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from ...errors import DataError
from .gaussian_fit import GaussianFit, design, least_squares
from .inputs import FEWEST_IN_ALL, gaussian_samples, require_three_angles

_SECTORS = 12
_REWEIGHTINGS = 8
_LEAST_DETERMINANT = 0.98
"""det V is at least 1. No calibration is perfect, so variances may be 1% too small."""

DOUBT = 6
"""Standard errors by which an estimate must be impossible before its samples are refused."""


class Samples:
    """Quadratures, sorted by angle, and the Gaussian state that fits them.

    Parameters
    ----------
    values, angles : (n,)
        Each sample as detected, with ħ = 2, and its angle.
    efficiency
        The detector's, which the estimates are to undo.

    Attributes
    ----------
    angles, counts : (K,)
        The distinct angles, and the samples at each.
    group : (n,)
        Which of them each sample has.
    design : (5, K)
        The weight of each moment at each of them.
    fit
        Its errors are those of the single samples, so they hold for any state.
    """

    def __init__(self, values: np.ndarray, angles: np.ndarray, efficiency: float) -> None:
        order = np.argsort(angles, kind="stable")
        self.values = values[order] / math.sqrt(efficiency)
        self.efficiency = efficiency
        self.blur = (1 - efficiency) / efficiency
        self.angles, self.group, self.counts = np.unique(
            angles[order], return_inverse=True, return_counts=True
        )
        require_three_angles(self.angles, "The samples")
        if not 1e-30 < np.ptp(values) < 1e30:
            raise self.unphysical(f"span {np.ptp(values):.1g} times the vacuum's deviation")
        self.design = design(self.angles)
        self.fit = self._fit()
        if np.linalg.eigvalsh(self.fit.covariance)[0] <= -1:  # Then P₀ has no value.
            raise self.unphysical("are narrower than the detector's own noise, or far too few")

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def means(self) -> np.ndarray:
        """The fitted mean at each distinct angle."""
        return self.fit.mean @ self.design[:2]

    @cached_property
    def variances(self) -> np.ndarray:
        """The fitted variance at each distinct angle, blur included."""
        return np.maximum(self.fit.moments[2:] @ self.design[2:], 0)

    @cached_property
    def centred(self) -> np.ndarray:
        """Each sample less its fitted mean."""
        return self.values - self.means[self.group]

    @cached_property
    def sectors(self) -> list[slice]:
        """The samples of each run of neighbouring angles. Up to 12 angles have a run each."""
        sector = self.group * _SECTORS // len(self.angles)
        starts = np.flatnonzero(np.diff(sector, prepend=-1))
        return [slice(start, stop) for start, stop in pairwise([*starts, len(self)])]

    def widths(self, shares: Any) -> np.ndarray:
        """For each sector, how far from the mean all but these shares of its samples lie."""
        widths = []
        for sector in self.sectors:
            distances = np.sort(np.abs(self.centred[sector]))
            ranks = np.arange(len(distances))
            widths.append(np.interp((1 - shares) * ranks[-1], ranks, distances))
        return np.array(widths)

    def reach(self, shares: Any) -> Any:
        """The same along the state's widest axis, which may lie between the angles."""
        widest = np.linalg.eigvalsh(self.fit.covariance)[-1] + self.blur
        return self.widths(shares).max(axis=0) * math.sqrt(widest / self.variances.max())

    def require_physical(self, zero_error: float) -> None:
        """Refuse samples that break the uncertainty relation det V ≥ 1 beyond doubt.

        `zero_error` is the calibration's, which leaves each variance uncertain by √2 times that.
        """
        determinant, error = self.fit.determinant()
        error = math.hypot(error, math.sqrt(8) * zero_error * determinant / self.efficiency)
        highest = determinant + DOUBT * error
        if determinant > 0:
            # Few samples that happen to be close together make the error look small too.
            relative = max(error / determinant, math.sqrt(8 / len(self)))
            highest = determinant * math.exp(min(DOUBT * relative, 50))
        if highest < _LEAST_DETERMINANT:
            raise self.unphysical(
                f"break the uncertainty relation: det V is {determinant:.3g} ± {error:.2g}, "
                "where the vacuum has 1 and no state has less"
            )

    def unphysical(self, finding: str) -> DataError:
        """The error for samples that no state could give."""
        causes = "Check their unit: hbar is twice the vacuum's variance at the same gain"
        if self.blur:
            causes += f". Or the efficiency is higher than {self.efficiency:g}"
        return DataError(f"The samples {finding}. {causes}.")

    def require_gaussian(self) -> None:
        """Refuse samples that are plainly not Gaussian in some direction."""
        scores = self.centred / np.sqrt(self.variances[self.group] + 1e-300)
        for sector in self.sectors:
            if len(scores[sector]) > FEWEST_IN_ALL:
                angle = self.angles[self.group[sector.start]]
                gaussian_samples(scores[sector], f"The angle {angle:.4g}")

    def _fit(self) -> GaussianFit:
        """Least squares, with each angle weighted by the variance that the last round found."""
        counts, group = self.counts, self.group
        averages = np.bincount(group, self.values) / counts
        variances = np.ones(len(counts))
        for _ in range(_REWEIGHTINGS):
            to_mean = least_squares(self.design[:2], np.sqrt(variances / counts))
            mean = to_mean @ averages
            centred = self.values - (mean @ self.design[:2])[group]
            squares = centred**2 * len(self) / (len(self) - 2)
            to_covariance = least_squares(self.design[2:], variances / np.sqrt(counts))
            covariance = to_covariance @ (np.bincount(group, squares) / counts)
            fitted = covariance @ self.design[2:]
            # Noise may take a narrow variance below zero, and its weight must stay finite.
            used = variances
            variances = np.maximum(np.abs(fitted), min(0.1 * fitted.max(), 1 / fitted.max()))
            if np.ptp(np.log(variances / used)) < 0.1:  # Closer weights would gain nothing.
                break
        by_mean = (to_mean / counts)[:, group] * centred
        by_covariance = (to_covariance / counts)[:, group] * (squares - fitted[group])
        return GaussianFit(mean, covariance, np.vstack([by_mean, by_covariance]), self.blur)
