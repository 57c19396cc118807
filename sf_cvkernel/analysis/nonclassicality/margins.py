"""How far below the classical bound shot noise can take the estimate of a classical kernel.

Each margin is passed with at most the given chance, for any number of shots.
"""

import math

import numpy as np
from scipy.stats import chi2

from ...readouts import Readout

_MOST_SKEW = math.sqrt(40) + 1 / math.sqrt(40)
"""How far an error in the variances can grow in Vqp, at the angle of `tomogram.middle_slope`."""


def counting_margin(readout: Readout, shots: float, least: np.ndarray, chance: float) -> np.ndarray:
    """For a mean of outcomes in [-1, 1] whose expectation is `least` or more.

    This is Bernstein's inequality. It covers a product of columns' means too: that is an average,
    over all ways of matching the shots up, of the mean of their products (Hoeffding's argument).
    """
    surprise = -math.log(chance)
    return np.sqrt(2 * surprise * readout.variance(least, shots)) + 4 * surprise / (3 * shots)


def homodyne_margin(shots: float, columns: int, least: np.ndarray, chance: float) -> np.ndarray:
    """For a product over columns of Gaussian fits, 2 exp(-μᵀS⁻¹μ/2)/√det S with S = V + 1.

    Let each variance be within a share ε of its value, which χ² decides, and each mean within δ
    in the norm of S⁻¹. The fitted √det S is then at most 1 + ε times the true one. The fitted S is
    at least 1 - ε(1 + s) times the true one, where the skew s is at most 2/K by the uncertainty
    relation. The means' part of L = -log K is at most L itself. So for C columns the estimate has

        L′ ≤ C log(1 + ε) + (√(2L) + δ√C)² / (2 - 2ε(1 + s)).
    """
    # Two orders of each pair, each with three variances that can stray either way, and a mean.
    chance /= 2 * 7 * columns
    freedom = shots - 1
    stray = max(chi2.isf(chance, freedom) / freedom - 1, 1 - chi2.ppf(chance, freedom) / freedom)
    if stray >= 1:
        return least
    offset = math.sqrt(chi2.isf(chance, 2) * (1 + stray) / (1 - stray) / shots * columns)
    least = np.maximum(least, 1e-300)
    shrinkage = np.maximum(1 - stray * (1 + np.minimum(2 / least, _MOST_SKEW)), 1e-300)
    exponent = (np.sqrt(-2 * np.log(least)) + offset) ** 2 / (2 * shrinkage)
    return least - np.exp(-exponent - columns * math.log1p(stray))
