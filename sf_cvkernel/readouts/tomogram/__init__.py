"""One mode's state from homodyne samples.

`samples` holds a record and its `gaussian_fit`. From it, `vacuum` finds the vacuum probability,
`likelihood` the density matrix, and `overlaps` a Gram matrix, by way of `characteristic`.
"""

from .gaussian_fit import ANGLES, fit, middle_slope, vacuum_overlap
from .inputs import LARGEST_ANGLE, gaussian_samples, require_three_angles
from .overlaps import state_overlaps
from .state import Tomogram, tomography

__all__ = [
    "ANGLES",
    "LARGEST_ANGLE",
    "Tomogram",
    "fit",
    "gaussian_samples",
    "middle_slope",
    "require_three_angles",
    "state_overlaps",
    "tomography",
    "vacuum_overlap",
]
