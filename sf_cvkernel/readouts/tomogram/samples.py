"""Homodyne samples of one mode, with the mean and covariance that they give for any state.

Samples are held with ħ = 2, and divided by √η for a detector of efficiency η. Each is then the
state's own quadrature plus normal noise of variance (1 - η)/η, the `blur`.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from ...errors import DataError
from .gaussian_fit import (
    LARGEST_ANGLE,
    checked_samples,
    gaussian_samples,
    least_squares,
    mean_design,
    possible_covariance,
    real_column,
    require_three_angles,
    variance_design,
)

_SECTORS = 12
_REWEIGHTINGS = 8
_FEWEST_SAMPLES = 30
_LEAST_DETERMINANT = 0.98
"""det V is at least 1. No calibration is perfect, so variances may be 1% too small."""

DOUBT = 6
"""Standard errors by which an estimate must be impossible before its samples are refused."""


class Samples:
    """Quadratures, sorted by angle, and their fitted moments.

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
    moments : (5,)
        q, p, Vq, Vp and Vqp of the blurred state.
    influence : (5, n)
        Each sample's share of the moments' error. Its sum of squares is their variance.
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
        self.design = np.array([*mean_design(self.angles), *variance_design(self.angles)])
        self.moments, self.influence = self._fit()

    def __len__(self) -> int:
        return len(self.values)

    @property
    def covariance(self) -> np.ndarray:
        """The state's covariance (2, 2), without the blur."""
        vq, vp, vqp = self.moments[2:]
        return np.array([[vq, vqp], [vqp, vp]]) - self.blur * np.eye(2)

    @cached_property
    def means(self) -> np.ndarray:
        """The fitted mean at each distinct angle."""
        return self.moments[:2] @ self.design[:2]

    @cached_property
    def variances(self) -> np.ndarray:
        """The fitted variance at each distinct angle, blur included."""
        return np.maximum(self.moments[2:] @ self.design[2:], 0)

    @cached_property
    def centred(self) -> np.ndarray:
        """Each sample less its fitted mean."""
        return self.values - self.means[self.group]

    @cached_property
    def sector_starts(self) -> np.ndarray:
        """Where each run of neighbouring angles starts. Up to 12 angles have a run each."""
        sector = self.group * _SECTORS // len(self.angles)
        return np.flatnonzero(np.diff(sector, prepend=-1))

    def reach(self, shares: Any) -> Any:
        """How far from the mean all but these shares of the samples lie, along the widest axis."""
        sectors = np.split(np.abs(self.centred), self.sector_starts[1:])
        measured = np.max([np.quantile(sector, 1 - shares) for sector in sectors], axis=0)
        # The widest axis may lie between the angles.
        widest = np.linalg.eigvalsh(self.covariance)[-1] + self.blur
        return measured * math.sqrt(widest / self.variances.max())

    def determinant(self) -> tuple[float, float]:
        """det V, and its standard error."""
        (vq, vqp), (_, vp) = self.covariance
        shares = np.array([vp, vq, -2 * vqp]) @ self.influence[2:]
        return vq * vp - vqp**2, float(np.linalg.norm(shares))

    def require_physical(self, zero_error: float) -> None:
        """Refuse samples that break the uncertainty relation det V ≥ 1 beyond doubt.

        `zero_error` is the calibration's, which leaves each variance uncertain by √2 times that.
        """
        determinant, error = self.determinant()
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
        starts = self.sector_starts
        for start, sector in zip(starts, np.split(scores, starts[1:]), strict=True):
            if len(sector) > _FEWEST_SAMPLES:
                gaussian_samples(sector, f"The angle {self.angles[self.group[start]]:.4g}")

    def _fit(self) -> tuple[np.ndarray, np.ndarray]:
        """Least squares, with each angle weighted by the variance that the last round found."""
        counts, group = self.counts, self.group
        averages = np.bincount(group, self.values) / counts
        variances = np.ones(len(counts))
        for _ in range(_REWEIGHTINGS):
            to_mean = least_squares(tuple(self.design[:2]), np.sqrt(variances / counts))
            mean = to_mean @ averages
            centred = self.values - (mean @ self.design[:2])[group]
            squares = centred**2 * len(self) / (len(self) - 2)
            to_covariance = least_squares(tuple(self.design[2:]), variances / np.sqrt(counts))
            covariance = to_covariance @ (np.bincount(group, squares) / counts)
            fitted = covariance @ self.design[2:]
            # Noise may take a narrow variance below zero, and its weight must stay finite.
            used = variances
            variances = np.maximum(np.abs(fitted), min(0.1 * fitted.max(), 1 / fitted.max()))
            if np.ptp(np.log(variances / used)) < 0.1:  # Closer weights would gain nothing.
                break
        if min(covariance[:2]) <= 0:
            raise DataError("The variances at these angles fit no state. Are they in radians?")
        covariance[2] = possible_covariance(*covariance)
        by_mean = (to_mean / counts)[:, group] * centred
        by_covariance = (to_covariance / counts)[:, group] * (squares - fitted[group])
        return np.concatenate([mean, covariance]), np.vstack([by_mean, by_covariance])


def values_and_angles(samples: Any, angles: Any) -> tuple[np.ndarray, np.ndarray]:
    """Two checked vectors, from ``{angle: samples}`` or from an angle for each sample."""
    if isinstance(samples, Mapping) == (angles is not None):
        raise DataError(
            "Pass either {angle: samples}, or one array of samples with angles= for each of them."
        )
    if angles is None:
        if not all(isinstance(angle, Real) and math.isfinite(angle) for angle in samples):
            raise DataError(f"The keys must be angles in radians, but are {list(samples)[:5]}.")
        require_three_angles(np.array(list(samples), float), "The samples")
        groups = [checked_samples(samples[key], f"The angle {key:.4g}") for key in samples]
        values = np.concatenate(groups)
        angles = np.repeat(np.array(list(samples), float), list(map(len, groups)))
    else:
        values = checked_samples(samples, "The record")
        angles = real_column(angles, "angles")
        if angles.shape != values.shape:
            raise DataError(f"There are {angles.size} angles for {len(values)} samples.")
    if len(values) < _FEWEST_SAMPLES:
        raise DataError(f"There are too few samples: {len(values)} of {_FEWEST_SAMPLES}.")
    largest = angles[np.abs(angles).argmax()]
    if abs(largest) > LARGEST_ANGLE:
        raise DataError(
            f"The angles must be in radians, but one is {largest:g}. If that is a phase that ran "
            "through several turns, pass it modulo 2π."
        )
    return values, angles
