"""Photon counts of Gaussian states, with no Fock basis and no cutoff.

Counts follow Bulmer et al., "The boundary for quantum advantage in Gaussian boson sampling" (2022).
A mixed state is a pure one that is displaced at random. Its modes are first given heterodyne
outcomes, which are normal. Then each outcome in turn is replaced by a count, drawn given the counts
before it and the heterodyne outcomes after it. A shot with the counts n takes time Π(nᵢ + 1).
"""

import numpy as np

from .. import limits
from ..errors import LimitError
from ..parallel import thread_map
from .bright_shots import bright_counts
from .counting_loops import ROUNDED_AWAY, TOO_MANY_PHOTONS, draw_counts

_SHOTS_AT_A_TIME = 32
_ROUNDING = 1e-12
_MOST_PHOTONS = 1e15
"""Double precision counts no further in whole numbers."""


def gaussian_counts(
    mean: np.ndarray, root: np.ndarray, generator: np.random.Generator
) -> np.ndarray:
    """Counts (M, shots), for a mean (2M, shots) in each shot, and the covariance root rootᵀ."""
    noise = generator.standard_normal(mean.shape)
    axes, spreads, _ = np.linalg.svd(root)
    if spreads.min() > 1 - _ROUNDING:  # With no squeezing, it is a mixture of coherent states.
        excess = np.sqrt(np.maximum(spreads**2 - 1, 0))
        photons = np.abs(_amplitudes(mean + axes * excess @ noise)) ** 2
        if photons.max() > _MOST_PHOTONS:
            raise LimitError(f"A shot holds over {_MOST_PHOTONS:.0e} photons, too many to count.")
        return generator.poisson(photons)

    # The singular values of rootᵀ Ω root are the symplectic eigenvalues ν, which are 1 if pure.
    twist = root[::2].T @ root[1::2]
    axes, nu, _ = np.linalg.svd(twist - twist.T)
    nu = np.maximum(nu, 1)
    alpha = _amplitudes(mean + root @ axes * np.sqrt(1 - 1 / nu) @ noise)
    spread = _amplitudes(root @ axes / np.sqrt(nu))

    # B = ⟨a a†⟩⁻¹ ⟨a a⟩, for the pure state without its displacement.
    antinormal = spread @ spread.conj().T + np.eye(len(spread)) / 2
    couplings = np.linalg.solve(antinormal, spread @ spread.T)
    drives = alpha - couplings @ alpha.conj()
    state_noise, detector_noise = generator.standard_normal((2, *mean.shape))
    heterodynes = alpha + spread @ state_noise + _amplitudes(detector_noise)
    return _counts(couplings, drives.T.copy(), heterodynes.conj().T.copy(), generator).T


def _amplitudes(quadratures: np.ndarray) -> np.ndarray:
    return (quadratures[::2] + 1j * quadratures[1::2]) / 2


def _counts(
    couplings: np.ndarray,
    drives: np.ndarray,
    heterodynes: np.ndarray,
    generator: np.random.Generator,
) -> np.ndarray:
    uniforms = generator.random(drives.shape)
    counts = np.zeros(drives.shape, np.int64)

    def draw(start: int) -> None:
        shots = slice(start, start + _SHOTS_AT_A_TIME)
        endings = draw_counts(
            couplings,
            drives[shots],
            heterodynes[shots],
            uniforms[shots],
            limits.COUNT_TABLE,
            counts[shots],
        )
        if TOO_MANY_PHOTONS in endings:
            raise LimitError(
                "A shot holds too many photons to count: the product of (count + 1) over its modes "
                f"is past {limits.COUNT_TABLE:,}, the limit. Use weaker light, or MeasureThreshold."
            )
        for shot in start + np.flatnonzero(endings == ROUNDED_AWAY):
            counts[shot] = bright_counts(couplings, drives[shot], heterodynes[shot], uniforms[shot])

    thread_map(draw, range(0, len(counts), _SHOTS_AT_A_TIME))
    return counts
