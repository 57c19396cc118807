"""The density matrix under which homodyne samples are most likely.

With ψₙ the number states' wave functions, the quadrature at angle φ has the density

    p(x, φ) = Σ ρ[n, m] exp(i(m - n)φ) ψₙ(x) ψₘ(x).

A lossy detector sees Σ B[n, k] B[n + d, k + d] ρ[n, n + d] in place of ρ[k, k + d], where B[n, k]²
is the chance that k of n photons arrive. The mean of log p over the samples has the slope
R = mean of Π/p, with Π the effect of a sample, and is greatest where Rρ = ρ. Writing
ρ = AA†/tr AA† keeps ρ a state, and leaves an unconstrained search over A for L-BFGS.
"""

import math

import numpy as np
from scipy.optimize import minimize
from scipy.stats import binom

from ...backends.fock.channels import position_waves
from ...errors import LimitError
from ...limits import TOMOGRAPHY_LEVELS, require_memory
from ...parallel import serial_blas
from .samples import Samples

_MOST_STEPS = 1000
_START_MIXING = 0.01
"""The search cannot raise the rank of ρ, so it starts with a little of every level."""


def levels_needed(samples: Samples) -> int:
    """Enough number states to explain every sample: level n reaches beyond 2√n."""
    radius = max(np.abs(samples.values).max(), samples.reach(0) + math.hypot(*samples.fit.mean))
    levels = math.ceil(radius**2 / 4) + 3
    if levels > TOMOGRAPHY_LEVELS:
        raise LimitError(
            f"The quadratures reach {radius:.3g} times the vacuum's deviation, so a density matrix "
            f"needs {levels} levels; the limit is {TOMOGRAPHY_LEVELS}. Look for glitches, or "
            "subtract a large displacement first."
        )
    return levels


def gaussian_density_matrix(samples: Samples, levels: int) -> np.ndarray:
    """The fitted Gaussian state, from its kernel ρ(x, x′). Noise below det V = 1 is made up."""
    q, p = samples.fit.mean
    (narrow, wide), axes = np.linalg.eigh(samples.fit.covariance)
    wide = max(wide, 1)
    (vq, vqp), (_, vp) = axes * [max(narrow, 1 / wide), wide] @ axes.T

    # The levels end at this q and this p, so steps of π/edge sum their products without error.
    edge = 2 * math.sqrt(levels) + 6
    x = np.arange(-edge, edge, np.pi / edge)
    middle, gap = (x[:, None] + x) / 2 - q, x[:, None] - x
    exponent = -(middle**2) / (2 * vq) - gap**2 * (vp - vqp**2 / vq) / 8
    phase = gap * (p + middle * vqp / vq) / 2
    waves = position_waves(levels, x)
    matrix = waves @ np.exp(exponent + 1j * phase) @ waves.T
    return matrix / matrix.trace().real


@serial_blas()  # The matrices are small, and BLAS's threads would mostly wait for each other.
def most_likely(samples: Samples, levels: int) -> np.ndarray:
    """The density matrix (levels, levels) of greatest likelihood.

    The search starts from the Gaussian fit, which so decides what the samples leave open.
    """
    histogram = _Histogram(samples, levels)

    def objective(numbers: np.ndarray) -> tuple[float, np.ndarray]:
        root = numbers.view(complex).reshape(levels, levels)
        trace = numbers @ numbers
        value, slope = histogram.log_likelihood(root @ root.conj().T / trace)
        by_root = 2 * (slope @ root - root) / trace
        return -value, -by_root.view(float).ravel()

    weights, kets = np.linalg.eigh(gaussian_density_matrix(samples, levels))
    start = kets * np.sqrt(np.abs(weights) + _START_MIXING / levels) @ kets.conj().T
    # A step that gains under 0.001 in the total log-likelihood is far inside the error bars.
    options = {"maxiter": _MOST_STEPS, "ftol": 1e-3 / len(samples), "gtol": 0}
    found = minimize(
        objective, start.view(float).ravel(), jac=True, method="L-BFGS-B", options=options
    )
    root = found.x.view(complex).reshape(levels, levels)
    return root @ root.conj().T / (found.x @ found.x)


class _Histogram:
    """The samples as detected, in bins far finer than any fringe of these levels."""

    def __init__(self, samples: Samples, levels: int) -> None:
        step = min(0.05, 0.25 / math.sqrt(levels))  # A twelfth of the shortest fringe, or less.
        sectors = max(256, 8 * levels)
        angles = samples.angles
        if len(angles) > sectors:
            angles = np.round(angles * sectors / (2 * np.pi)) % sectors * 2 * np.pi / sectors
        angles, rows = np.unique(angles, return_inverse=True)
        detected = samples.values * math.sqrt(samples.efficiency)
        places, columns = np.unique(np.round(detected / step), return_inverse=True)
        self._cells, counts = np.unique(
            rows[samples.group] * len(places) + columns, return_counts=True
        )
        self._shares = counts / len(samples)

        require_memory(4 * len(places) * levels**2, "Maximum likelihood", "Free some memory.")
        waves = position_waves(levels, places * step)
        photons = np.arange(levels)
        kept = np.sqrt(binom.pmf(photons, photons[:, None], samples.efficiency))
        # For each diagonal d, what ρ[n, n + d] adds to the density at each place, and its phase.
        self._products = []
        for d in range(levels):
            loss = kept[: levels - d, : levels - d] * kept[d:, d:]
            self._products.append(loss @ (waves[: levels - d] * waves[d:]))
        self._phases = np.exp(1j * np.outer(angles, photons))

    def log_likelihood(self, matrix: np.ndarray) -> tuple[float, np.ndarray]:
        """The mean of log p over the samples, and R."""
        diagonals = np.empty((len(matrix), 2, self._products[0].shape[1]))
        for d, products in enumerate(self._products):
            entries = matrix.diagonal(d) * (2 if d else 1)  # With the conjugate diagonal below.
            diagonals[d] = np.array([entries.real, -entries.imag]) @ products
        phases = self._phases.view(float)
        density = phases @ diagonals.reshape(2 * len(matrix), -1)
        seen = np.maximum(density.flat[self._cells], 1e-100)

        ratios = np.zeros_like(density)
        ratios.flat[self._cells] = self._shares / seen
        by_diagonal = (phases.T @ ratios).reshape(diagonals.shape)
        slope = np.empty_like(matrix)
        for d, products in enumerate(self._products):
            real, imaginary = by_diagonal[d] @ products.T
            np.fill_diagonal(slope[d:], real + 1j * imaginary)
            np.fill_diagonal(slope[:, d:], real - 1j * imaginary)
        return float(self._shares @ np.log(seen)), slope
