"""Checks on the homodyne samples and angles that a user gives."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
from scipy.stats import kurtosis, normaltest, skew

from ...errors import DataError
from .gaussian_fit import ANGLES, design

LARGEST_ANGLE = 2 * math.pi + 0.01
"""Anything beyond is taken to be in degrees, and refused."""

FEWEST_IN_ALL = 30
_FEWEST_SAMPLES = 10
_FEWEST_TO_TEST = 100
_FALSE_ALARM = 1e-10
_HARMLESS_SHAPE = 0.15
"""Skewness and excess kurtosis up to this pass, however significant: no detector is perfect."""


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
        angles = _real_column(angles, "angles")
        if angles.shape != values.shape:
            raise DataError(f"There are {angles.size} angles for {len(values)} samples.")
    if len(values) < FEWEST_IN_ALL:
        raise DataError(f"There are too few samples: {len(values)} of {FEWEST_IN_ALL}.")
    largest = angles[np.abs(angles).argmax()]
    if abs(largest) > LARGEST_ANGLE:
        raise DataError(
            f"The angles must be in radians, but one is {largest:g}. If that is a phase that ran "
            "through several turns, pass it modulo 2π."
        )
    return values, angles


def require_three_angles(angles: Any, subject: str) -> None:
    """Refuse angles that leave the covariance open. Angles π apart measure the same variance."""
    if len(angles) >= 3 and np.linalg.matrix_rank(design(angles)[2:], 1e-3) == 3:
        return
    missing = []
    for angle in ANGLES:
        if np.all(np.abs(np.sin(np.subtract(angles, angle))) > 1e-3):
            missing.append(f"{angle:.4g} ({math.degrees(angle):.0f}°)")
    raise DataError(
        f"{subject} must cover three different homodyne angles. Missing: {', '.join(missing)}."
    )


def _real_column(values: Any, subject: str) -> np.ndarray:
    """The values as a vector of floats, with no gaps."""
    try:
        column = np.squeeze(np.asarray(values))
    except ValueError:  # Rows of unequal length.
        column = np.array(None)
    is_real = column.dtype.kind in "fiu" and np.isfinite(column).all()
    if not is_real or column.ndim > 1 or np.ma.is_masked(values):
        raise DataError(f"{subject} needs one column of finite real numbers.")
    return column.astype(float)


def checked_samples(values: Any, subject: str) -> np.ndarray:
    """The same, unless they are too few or could be no quadrature."""
    samples = _real_column(values, subject)
    if samples.size < _FEWEST_SAMPLES:
        raise DataError(f"{subject} has too few samples: {samples.size} of {_FEWEST_SAMPLES}.")
    if samples.min() == samples.max():
        raise DataError(f"{subject} has samples that never vary, as no quadrature does.")
    return samples


def gaussian_samples(values: Any, subject: str) -> np.ndarray:
    """The same, unless they are plainly not Gaussian."""
    samples = checked_samples(values, subject)
    if len(samples) < _FEWEST_TO_TEST:
        return samples
    skewness, excess = skew(samples), kurtosis(samples)
    is_misshapen = max(abs(skewness), abs(excess)) > _HARMLESS_SHAPE
    if is_misshapen and normaltest(samples).pvalue < _FALSE_ALARM:
        raise DataError(
            f"{subject} has samples that are not Gaussian (skewness {skewness:.2f}, excess "
            f"kurtosis {excess:.2f}), so their mean and variance do not give the vacuum "
            "probability. Look for glitches or clipping. If the state is not Gaussian, "
            "use tomography without gaussian=True."
        )
    return samples
