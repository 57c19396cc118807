"""One mode's state from homodyne samples.

`samples` holds a record and its moments. From it, `vacuum` finds the vacuum probability,
`likelihood` the density matrix, and `overlaps` a Gram matrix, by way of `characteristic`.
"""

from .gaussian_fit import (
    ANGLES,
    LARGEST_ANGLE,
    GaussianFit,
    fit,
    gaussian_samples,
    middle_slope,
    possible_covariance,
    relative_variance,
    require_three_angles,
    vacuum_overlap,
)
from .overlaps import MeasuredOverlaps, state_overlaps
from .state import Tomogram, tomography

__all__ = [
    "ANGLES",
    "LARGEST_ANGLE",
    "GaussianFit",
    "MeasuredOverlaps",
    "Tomogram",
    "fit",
    "gaussian_samples",
    "middle_slope",
    "possible_covariance",
    "relative_variance",
    "require_three_angles",
    "state_overlaps",
    "tomography",
    "vacuum_overlap",
]
