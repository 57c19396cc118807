"""Functions of the homodyne angle, from their values at whichever angles were measured.

Such a function is a sum of harmonics cos dφ + sin dφ, where order d comes from the entries
ρ[n, n ± d]. Turning by π only changes a quadrature's sign, so even and odd orders are fitted
separately. K distinct angles resolve the orders up to K - 1 at best.
"""

import math

import numpy as np
from scipy.linalg import toeplitz

from .samples import Samples

_LEAST_COVERAGE = 0.05
"""How well, beside evenly spread angles, the samples must cover each sum of harmonics."""


def harmonics(orders: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """cos dφ + sin dφ, as (orders, angles)."""
    return np.sqrt(2) * np.cos(np.outer(orders, angles) - np.pi / 4)


def orders_within(radius: float) -> int:
    """The highest order in a characteristic function that vanishes beyond this radius."""
    return math.ceil(radius**2 / 2) + 2


def resolved_orders(samples: Samples, wanted: int) -> int:
    """The highest order up to `wanted` that the angles resolve. Three angles always give 2."""
    highest = min(wanted, len(samples.angles) - 1)
    # Σ exp(2ijφ) for each j is all that the normal equations hold.
    turn, power = np.exp(2j * samples.angles), samples.counts / len(samples)
    sums = []
    for _ in range(highest + 1):
        sums.append(power.sum())
        power = power * turn
    while highest > 2 and np.linalg.eigvalsh(toeplitz(sums[: highest + 1]))[0] < _LEAST_COVERAGE:
        highest -= 1
    return max(highest, 2)


def harmonic_weights(samples: Samples, orders: np.ndarray) -> np.ndarray:
    """The weight (orders, K) of a sample at each angle in the fit of these orders of one parity."""
    design = harmonics(orders, samples.angles)
    return np.linalg.inv((design * samples.counts) @ design.T) @ design


def top_level(samples: Samples, offset: float = 0.0) -> float:
    """About the highest number state that the state holds, if centred this far from the origin.

    The quadratures of the number state n turn at 2√n, and reach a little further.
    """
    return (offset + samples.reach(0.003) - 0.7) ** 2 / 4
