"""An unbiased estimate of a state's characteristic function, with its noise.

The function χ(k, φ) is the mean of exp(ikx) over the quadrature x at angle φ, so the samples
estimate it linearly. It is the Fourier transform of the pattern functions. Three steps make a
few angles go far:

1. The samples are centred. A displacement is only a phase of χ, and is put back exactly.
2. The Gaussian fit's χ is known at every angle. Only the remainder is interpolated.
3. Beyond the `support`, χ vanishes and its estimate would be all noise.

A detector's blur multiplies χ by exp(-blur k²/2), which is divided out.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.stats import norm

from ...errors import DataError
from .gaussian_fit import design
from .harmonics import harmonics, orders_within, resolved_orders
from .remainder import BLOCKS, Remainder, deviations_of
from .samples import Samples

_TAIL_SHARES = np.geomspace(0.1, 1e-5, 41)


@dataclass(frozen=True)
class PolarGrid:
    """Nodes for (1/π) ∫ dφ ∫ |k| dk: Gauss-Legendre in k > 0, and even steps over half a turn."""

    radii: np.ndarray
    weights: np.ndarray
    angles: np.ndarray

    @classmethod
    def covering(cls, support: float, separation: float = 0.0) -> PolarGrid:
        """For overlaps of states with this support, whose centres are at most so far apart."""
        radial, angular = cls.shape_for(support, separation)
        nodes, weights = np.polynomial.legendre.leggauss(radial)
        radii = support * (nodes + 1) / 2
        return cls(radii, support * weights * radii / angular, np.arange(angular) * np.pi / angular)

    @staticmethod
    def shape_for(support: float, separation: float) -> tuple[int, int]:
        """The radii and the angles that such a grid needs."""
        radial = support * (2 * support + separation) / 4
        angular = support * (1.5 * support + separation) / 2
        return math.ceil(radial) + 8, math.ceil(angular) + 8


class Characteristic(NamedTuple):
    """χ of a centred state at the nodes of a grid, times the roots of their weights.

    Attributes
    ----------
    values : (angles, radii)
    deviations : (BLOCKS, angles, radii)
    unresolved : (angles, radii)
        The finest harmonics that were measured, as a measure of those that were not. It is zero
        if they are only noise, or if the angles suffice.
    """

    values: np.ndarray
    deviations: np.ndarray
    unresolved: np.ndarray


def support(samples: Samples, is_gaussian: bool) -> float:
    """The k beyond which χ is negligible beside the noise.

    χ(k) compares the state with itself shifted by 2k, so it ends where the quadratures end. If a
    share p of them lies further out, about p/10 of tr ρ² is lost.
    """
    if is_gaussian:
        return math.sqrt(12 / np.linalg.eigvalsh(samples.fit.covariance)[0])
    # The blur adds to the reach as it would to a Gaussian state's.
    squares = samples.reach(_TAIL_SHARES) ** 2 - samples.blur * norm.isf(_TAIL_SHARES / 2) ** 2
    radii = np.sqrt(np.maximum(squares, 1))
    # About the error that the noise inside each radius leaves in tr ρ², by its square.
    noise = radii**2 * np.exp(np.minimum(samples.blur * radii**2, 100)) / len(samples)
    chosen = np.argmax(np.maximum(noise + 1 / math.sqrt(len(samples)), 1e-5) >= _TAIL_SHARES)
    if noise[chosen] > 20:
        raise DataError(
            f"Undoing an efficiency of {samples.efficiency:g} for so wide a state would leave only "
            f"noise from {len(samples):,} samples. If the state is Gaussian, pass gaussian=True."
        )
    return float(radii[chosen])


def _outline(samples: Samples, directions: np.ndarray) -> np.ndarray:
    """For each direction φ, a k beyond which χ vanishes, though the `support` may reach further.

    χ(k, φ) shifts the quadrature at θ by 2k sin(φ - θ), which must be within its width.
    """
    widths = samples.widths(0.1 / math.sqrt(len(samples)))
    limits = np.full(len(directions), np.inf)
    for sector, width in zip(samples.sectors, widths, strict=True):
        angles = samples.angles[np.unique(samples.group[sector])]
        spread = angles[:: len(angles) // 16 + 1]  # A few stand for a whole sweep.
        slant = np.abs(np.sin(directions[:, None] - spread)).min(axis=1)
        limits = np.minimum(limits, width / np.maximum(slant, 1e-9))
    return limits


def characteristic(
    samples: Samples, is_gaussian: bool, grid: PolarGrid, radius: float
) -> Characteristic:
    """χ of the centred state, up to k = `radius`. For a Gaussian one it is just that of the fit."""
    k = grid.radii[grid.radii < radius]
    weights = design(grid.angles)
    variances = samples.fit.moments[2:] @ weights[2:] - samples.blur
    values = np.exp(-np.outer(variances, k**2) / 2).astype(complex)
    # The slopes of the fit's χ by the five moments are χ, times the design, times these.
    factors = np.array([1j * k] * 2 + [-(k**2) / 2] * 3)[:, None]
    slopes = factors * weights[:, :, None] * values
    deviations = np.zeros((BLOCKS, *values.shape), complex)
    unresolved = np.zeros_like(values)
    scales = np.sqrt(grid.weights[: len(k)])

    if not is_gaussian:
        remainder = Remainder(samples, k, radius)
        unblur = np.exp(samples.blur * k**2 / 2)
        basis = harmonics(remainder.orders, grid.angles).T
        # Even orders make the real part of χ, and odd orders its imaginary part.
        to_grid = basis * 1j ** (remainder.orders % 2)
        values += to_grid @ remainder.blocks.sum(axis=0) * unblur
        deviations += to_grid @ deviations_of(remainder.blocks) * unblur
        unresolved += (
            to_grid @ remainder.unresolved(grid.weights[: len(k)] * len(grid.angles)) * unblur
        )
        # What the remainder measures for itself does not depend on the fit.
        slopes -= factors * (basis @ remainder.fit_slopes) * unblur
        scales = scales * (k < _outline(samples, grid.angles)[:, None])

    shares = [samples.fit.influence[:, block::BLOCKS].sum(axis=1) for block in range(BLOCKS)]
    deviations += np.tensordot(deviations_of(np.array(shares)), slopes, axes=1)

    def on_grid(array: np.ndarray) -> np.ndarray:
        whole = np.zeros((*array.shape[:-1], len(grid.radii)), np.complex64)
        whole[..., : len(k)] = array * scales
        return whole

    return Characteristic(on_grid(values), on_grid(deviations), on_grid(unresolved))


def require_resolved(samples: Samples) -> None:
    """Refuse a state that plainly has finer harmonics than the angles resolve."""
    radius = float(samples.reach(0.01))
    if resolved_orders(samples, orders_within(radius)) < orders_within(radius):
        grid = PolarGrid.covering(radius)
        Remainder(samples, grid.radii, radius).unresolved(grid.weights * len(grid.angles))
