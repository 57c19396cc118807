"""Pictures. Each function draws on the Matplotlib axes that it is given, and returns them."""

from .analyses import spectrum, wigner_function, witness
from .boundary import decision_boundary
from .kernels import gram_matrix, kernel_profile
from .page import report

__all__ = [
    "decision_boundary",
    "gram_matrix",
    "kernel_profile",
    "report",
    "spectrum",
    "wigner_function",
    "witness",
]
