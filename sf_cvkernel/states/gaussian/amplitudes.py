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

from ...compiling import compiled


def amplitude_table(couplings: np.ndarray, drive: np.ndarray, highest: np.ndarray) -> np.ndarray:
    """T[m] / T[0] for all m up to `highest`, with an axis for each mode."""
    table = np.empty(highest + 1, complex)
    # In a level, the first mode runs fastest. In the table, the last does.
    levels = amplitudes_by_level(np.flip(couplings), np.flip(drive), highest[:0:-1])
    for row, level in zip(table.reshape(len(table), -1), levels, strict=False):
        row[:] = level
    return table


def amplitudes_by_level(
    couplings: np.ndarray, drive: np.ndarray, counts: np.ndarray
) -> Iterator[np.ndarray]:
    """T[m, n] / T[0] for n = 0, 1, ... and all m up to `counts`. Each overwrites the last."""
    couplings, drive, counts = map(np.ascontiguousarray, (couplings, drive, counts))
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
