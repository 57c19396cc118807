"""Pure Gaussian states as wave functions, whose overlap takes half the work.

    ψ(q) = exp(-qᵀZq/4 + bᵀq/2 + c/2),  up to a phase and a constant

Here A = cov(q, q), C = cov(q, p), Z = A⁻¹(1 - iC), b = Z⟨q⟩ + i⟨p⟩ and
c = -(⟨q⟩ᵀA⁻¹⟨q⟩ + log det A)/2 (after Menicucci et al., Phys. Rev. A 83, 042335 (2011)). The
integral of ψ*ψ′ then needs a complex M × M matrix in place of a real 2M × 2M one:

    |⟨ψ|ψ′⟩|² = exp(Re(vᵀS⁻¹v)/2 + c + c′) / |det(S/2)|,   S = Z* + Z′,   v = b* + b′.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..base import Tile
from ..loops import wavefunctions as loops
from ..packing import pack, spread, tiles
from .band import Band
from .inverses import inverted

if TYPE_CHECKING:
    from .states import GaussianStates

_MOST_MODES = 40
"""With more, the determinant could overflow."""

_FEWEST_PAIRS = 20_000
"""For fewer, finding the wave functions takes longer than it saves."""


class WaveFunctions(NamedTuple):
    """Z (M, M, n), b (M, n) and c (n,)."""

    quadratic: np.ndarray
    linear: np.ndarray
    constant: np.ndarray

    @classmethod
    def of(cls, states: GaussianStates) -> WaveFunctions:
        """The wave functions of pure states."""
        covariance = spread(states.covariance, len(states))
        inverse, log_determinant = inverted(covariance[::2, ::2])
        quadratic = inverse - 1j * np.einsum("akn,kbn->abn", inverse, covariance[::2, 1::2])
        q, p = states.mean[::2], states.mean[1::2]
        linear = (quadratic * q).sum(axis=1) + 1j * p
        constant = -((q * linear.real).sum(axis=0) + log_determinant) / 2
        return cls(quadratic, linear, constant)

    def packed(self, is_bra: bool) -> np.ndarray:
        """Z's lower rows and then b, each entry as its real and imaginary part; and last c."""
        rows, columns = Band.full(len(self.linear)).places
        entries = np.concatenate([self.quadratic[rows, columns], self.linear])
        if is_bra:
            entries = entries.conj()
        parts = np.stack([entries.real, entries.imag], axis=1).reshape(-1, len(self.constant))
        return pack([parts, self.constant[None]], len(self.constant))


def packed_size(modes: int) -> int:
    """The rows of `WaveFunctions.packed`."""
    return modes * (modes + 3) + 1


def suit(left: GaussianStates, right: GaussianStates, tol: float) -> bool:
    """Whether this form is quicker, and its exponent's three terms cannot cancel too far."""
    if not (left.is_pure and right.is_pure and left.modes <= _MOST_MODES):
        return False
    if len(left) * len(right) < _FEWEST_PAIRS:
        return False
    variance = max(left.variances.max(), right.variances.max())
    distance = max(np.square(states.mean).sum(axis=0).max() for states in (left, right))
    return bool(1e-15 * variance**2 * (1 + distance) <= min(tol, 1e-9))


def overlaps(left: GaussianStates, right: GaussianStates) -> Tile:
    """|⟨ψ|ψ′⟩|² for each pair."""
    bras, kets = left.wavefunctions.packed(True), right.wavefunctions.packed(False)
    return tiles(bras, kets, loops.overlaps, len(kets) + 4 * left.modes, left.modes)


def moment_slopes(states: GaussianStates, slopes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The slopes by the mean (2M, n) and the covariance (2M, 2M, n), from those by Z, b and c.

    `slopes` holds G, β and γ, packed as Z, b and c are, such that the change of the weighted sum
    is Re(tr(G dZ) + βᵀdb) + γ dc. The rest is the chain rule, with dZ = -A⁻¹(dA Z + i dC).
    """
    modes, count = states.modes, len(states)
    entries = slopes[:-1:2] + 1j * slopes[1::2]
    by_linear, by_constant = entries[-modes:].T[..., None], slopes[-1][:, None, None]
    quadratic = states.wavefunctions.quadratic.transpose(2, 0, 1)
    inverse, q = quadratic.real, states.mean[::2].T[..., None]

    by_quadratic = Band.full(modes).symmetric(entries[:-modes]).transpose(2, 0, 1)
    by_quadratic = (by_quadratic + q * by_linear.swapaxes(1, 2)) @ inverse
    pull = inverse @ q
    by_qq = by_constant * (pull * pull.swapaxes(1, 2) - inverse) / 2
    by_qq -= (quadratic @ by_quadratic).real

    by_mean = np.empty((2 * modes, count))
    by_mean[::2] = ((quadratic @ by_linear).real - by_constant * pull)[..., 0].T
    by_mean[1::2] = -by_linear.imag[..., 0].T
    by_covariance = np.zeros((2 * modes, 2 * modes, count))
    by_covariance[::2, ::2] = by_qq.T
    by_covariance[::2, 1::2] = by_quadratic.imag.T
    return by_mean, (by_covariance + by_covariance.swapaxes(0, 1)) / 2
