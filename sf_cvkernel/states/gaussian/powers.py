"""Powers of Gaussian states, which are Gaussian with the same mean.

Each normal mode is thermal, with populations (1 - t)tᵏ and the symplectic eigenvalue
ν = (1 + t)/(1 - t). The nth power turns t into tⁿ, so that

    ν → F(ν) = (1 + tⁿ)/(1 - tⁿ),   tr ρⁿ = Π (1 - t)ⁿ/(1 - tⁿ).

With V = LLᵀ and the symplectic form Ω, the eigenvalues of iLᵀΩL are ±ν.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from .band import Band
from .slopes import as_cotangent

if TYPE_CHECKING:
    from .states import GaussianStates

_DEGENERATE = 1e-5
"""Closer eigenvalues than this, relative to their size, take F′ as their divided difference."""


def raised(root: np.ndarray, exponent: int) -> tuple[np.ndarray, np.ndarray]:
    """The root of ρⁿ / tr ρⁿ, and tr ρⁿ. Stretching L along the singular vectors changes just ν."""
    root = root.transpose(2, 0, 1)
    vectors, nu, _ = np.linalg.svd(_twisted(root))
    nu = np.maximum(nu, 1)
    ground, new_ground = _ground(nu, 1), _ground(nu, exponent)
    stretched = root @ vectors * np.sqrt((2 / new_ground - 1) / nu)[:, None]
    triangle = np.linalg.qr(stretched.swapaxes(1, 2), mode="r")
    triangle *= np.sign(np.einsum("naa->na", triangle))[..., None]
    return triangle.T, np.prod(np.sqrt(ground**exponent / new_ground), axis=1)


def pull_back(
    states: GaussianStates,
    exponent: int,
    trace: np.ndarray,
    cotangent: np.ndarray,
    by_trace: np.ndarray,
) -> np.ndarray:
    """The states' cotangent, from that of their powers and the slopes by tr ρⁿ.

    In the eigenbasis of iLᵀΩL, each entry of a change of V is multiplied by a divided difference
    of F (the Daleckii-Krein formula), and the diagonal ones are the relative changes of ν.
    """
    root, band = states.root.transpose(2, 0, 1), Band.full(len(states.mean))
    values, vectors = np.linalg.eigh(1j * _twisted(root))
    nu = np.maximum(np.abs(values), 1)
    t, new_ground = (nu - 1) / (nu + 1), _ground(nu, exponent)
    mapped = np.sign(values) * (2 / new_ground - 1)
    derivative = 4 * exponent * t ** (exponent - 1) / (new_ground * (nu + 1)) ** 2
    by_log_nu = -exponent * nu * (1 - t ** (exponent - 1)) / ((nu + 1) * new_ground)

    gaps = values[:, :, None] - values[:, None]
    divided = (derivative[:, :, None] + derivative[:, None]) / 2
    is_apart = np.abs(gaps) > _DEGENERATE * nu[:, None]
    np.divide(mapped[:, :, None] - mapped[:, None], gaps, out=divided, where=is_apart)

    forward, backward = root @ vectors, np.linalg.inv(root).swapaxes(1, 2) @ vectors
    by_power = band.symmetric(cotangent[:, : band.entries].T).transpose(2, 0, 1)
    inner = divided * (forward.conj().swapaxes(1, 2) @ by_power @ forward)
    inner += ((by_trace * trace)[:, None] * by_log_nu / 2)[:, None] * np.eye(len(states.mean))
    by_covariance = (backward @ inner @ backward.conj().swapaxes(1, 2)).real
    rows, columns = band.places
    slopes = np.hstack([by_covariance[:, rows, columns], cotangent[:, band.entries :]])
    return as_cotangent(states, band, slopes)


def _twisted(root: np.ndarray) -> np.ndarray:
    """LᵀΩL."""
    half = root[:, ::2].swapaxes(1, 2) @ root[:, 1::2]
    return half - half.swapaxes(1, 2)


def _ground(nu: np.ndarray, exponent: int) -> np.ndarray:
    """1 - tⁿ, with all its digits where t is near 1."""
    with np.errstate(divide="ignore"):
        return -np.expm1(exponent * np.log1p(-2 / (nu + 1)))
