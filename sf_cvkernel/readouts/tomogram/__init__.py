"""One mode's state from homodyne samples."""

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
from .state import Tomogram, tomography

__all__ = [
    "ANGLES",
    "LARGEST_ANGLE",
    "GaussianFit",
    "Tomogram",
    "fit",
    "gaussian_samples",
    "middle_slope",
    "possible_covariance",
    "relative_variance",
    "require_three_angles",
    "tomography",
    "vacuum_overlap",
]
