"""Means and covariances from a few diagonals of a density matrix.

With q = a + a† and p = i(a† - a), and N = ⟨aⱼ†aₖ⟩ and M = ⟨aⱼaₖ⟩ taken about the mean,

    V_qq = 1 + 2 Re(N + M),    V_pp = 1 + 2 Re(N - M),    V_qp = 2 Im(N + M).

Loss scales each a by √η in these normally ordered moments, and changes nothing else.
"""

from collections.abc import Callable

import numpy as np

from ..base import Moments


def quadrature_moments(
    basis: np.ndarray,
    entries: Callable[[np.ndarray, np.ndarray], np.ndarray],
    transmissivities: np.ndarray,
) -> Moments:
    """The moments after this loss (n, M). ``entries(basis, columns)`` is ρ there, as (n, D)."""
    count, modes = transmissivities.shape
    steps = np.eye(modes, dtype=np.int64)
    mean = np.empty((count, modes), complex)
    number, pairing = np.empty((2, count, modes, modes), complex)
    for k in range(modes):
        lowered, factor = basis - steps[k], np.sqrt(basis[:, k])
        mean[:, k] = entries(basis, lowered) @ factor
        for j in range(k + 1):
            left = np.maximum(lowered[:, j], 0)
            number[:, j, k] = entries(basis, lowered + steps[j]) @ (factor * np.sqrt(left + 1))
            pairing[:, j, k] = entries(basis, lowered - steps[j]) @ (factor * np.sqrt(left))
            number[:, k, j], pairing[:, k, j] = number[:, j, k].conj(), pairing[:, j, k]

    kept = np.sqrt(transmissivities)
    both = kept[:, :, None] * kept[:, None]
    number = both * (number - mean.conj()[:, :, None] * mean[:, None])
    pairing = both * (pairing - mean[:, :, None] * mean[:, None])
    covariance = np.empty((count, 2 * modes, 2 * modes))
    covariance[:, ::2, ::2] = 2 * (number + pairing).real
    covariance[:, 1::2, 1::2] = 2 * (number - pairing).real
    covariance[:, ::2, 1::2] = 2 * (number + pairing).imag
    covariance[:, 1::2, ::2] = covariance[:, ::2, 1::2].swapaxes(1, 2)
    return Moments((2 * kept * mean).view(float), covariance + np.eye(2 * modes))
