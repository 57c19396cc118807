"""Pictures. Each function draws on the Matplotlib axes that it is given, and returns them."""

from .analyses import spectrum, wigner_function, witness
from .boundary import decision_boundary
from .kernels import gram_matrix, kernel_profile

__all__ = [
    "decision_boundary",
    "gram_matrix",
    "kernel_profile",
    "spectrum",
    "wigner_function",
    "witness",
]
