"""Sums of Gaussians times polynomials: photons, cats, GKP states and heralds, with no cutoff.

`terms` gives the form of a state, and `overlaps` the formulas for a pair of them.
"""

from .gaussians import Gaussians
from .hafnians import hafnian_terms, loop_hafnians
from .states import GaussianSums, from_gaussians

__all__ = ["GaussianSums", "Gaussians", "from_gaussians", "hafnian_terms", "loop_hafnians"]
