"""A Gaussian state's amplitudes in the number basis, by a recurrence that keeps its digits.

The amplitudes T of exp(zᵀBz/2 + γᵀz) obey one recurrence along each mode i. Any one of them lets
rounding errors grow without bound in strongly squeezed light. Their mean, weighted by mᵢ, builds
the states of each total |m| from those below, and lets no error outgrow them:

    |m| T[m] = Σᵢ √mᵢ (γᵢ T[m - eᵢ] + Σⱼ Bᵢⱼ √(mⱼ - δᵢⱼ) T[m - eᵢ - eⱼ]).

A density matrix is the same with twice the modes: those of its row, and those of its column.
"""

import math
from collections.abc import Iterator
from itertools import count

import numpy as np

from ..compiling import compiled
from ..errors import RoundingError


def number_basis(mean: np.ndarray, covariance: np.ndarray, cutoff: int, as_ket: bool) -> np.ndarray:
    """The ket, or the density matrix, of a state whose moments list all q before all p.

    With β = (α, ᾱ), and Q the covariance of the Husimi function, γ = β - Bβ̄ and
    T[0] = exp(-β†γ/2)/√det Q. A ket takes the first half of B and β, and the root of √det Q.
    """
    from thewalrus.quantum import Amat, Qmat, complex_to_real_displacements

    modes = len(mean) // 2
    # Each mode's row comes before its column.
    axes = np.arange(modes) if as_ket else np.arange(2 * modes).reshape(2, -1).T.ravel()
    axes = axes[::-1]  # In the table, the first axis runs fastest.
    beta = complex_to_real_displacements(mean)[axes]
    couplings = Amat(covariance).conj()[np.ix_(axes, axes)]
    drive = beta - couplings @ beta.conj()
    log_determinant = np.linalg.slogdet(Qmat(covariance))[1] * len(axes) / len(mean)

    entries = np.empty((cutoff,) * len(axes), complex)
    levels = amplitudes_by_level(couplings, drive, np.full(len(axes) - 1, cutoff - 1))
    for row, table in zip(entries.reshape(cutoff, -1), levels, strict=False):
        row[:] = table
    if not np.isfinite(entries).all():
        raise RoundingError('The state is too bright for this array. Use Engine("fock").')
    entries *= np.exp(-(np.vdot(beta, drive) + log_determinant) / 2)
    return entries


def amplitudes_by_level(
    couplings: np.ndarray, drive: np.ndarray, counts: np.ndarray
) -> Iterator[np.ndarray]:
    """T[m, n] / T[0] for n = 0, 1, ... and all m up to `counts`. Each overwrites the last."""
    strides = np.cumprod(np.append(1, counts + 1))
    size = strides[-1]
    table = np.zeros(3 * size, complex)  # At the levels n - 2, n - 1 and n.
    for level in count():
        table[: 2 * size] = table[size:]
        _fill_level(table, couplings, drive, counts, strides, level)
        yield table[2 * size :]


@compiled
def _fill_level(
    table: np.ndarray,
    couplings: np.ndarray,
    drive: np.ndarray,
    counts: np.ndarray,
    strides: np.ndarray,
    level: int,
) -> None:
    """The last third of the table, from the rest."""
    last, size = len(counts), strides[-1]
    index = np.zeros(last + 1, np.int64)
    index[last] = level
    for entry in range(2 * size, 3 * size):
        total, photons = 0j, 0
        for i in range(last + 1):
            if index[i]:
                below = entry - strides[i]
                term = drive[i] * table[below]
                for j in range(last + 1):
                    left = index[j] - (i == j)
                    if left:
                        term += couplings[i, j] * table[below - strides[j]] * math.sqrt(left)
                total += term * math.sqrt(index[i])
                photons += index[i]
        table[entry] = total * (1 / photons) if photons else 1
        for axis in range(last):
            index[axis] += 1
            if index[axis] <= counts[axis]:
                break
            index[axis] = 0
