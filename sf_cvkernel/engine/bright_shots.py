"""The counts of a shot so bright that the quick loops lose their digits.

The amplitudes T of exp(zᵀBz/2 + γᵀz) obey one recurrence along each mode i. Their mean, weighted
by mᵢ, builds the states of each total |m| from those below, and lets no error outgrow them:

    |m| T[m] = Σᵢ √mᵢ (γᵢ T[m - eᵢ] + Σⱼ Bᵢⱼ √(mⱼ - δᵢⱼ) T[m - eᵢ - eⱼ]).
"""

import math

import numpy as np

from ..compiling import compiled
from ..errors import RoundingError

_TAIL = 1e-12
_TOLERANCE = 1e-4
_MOST_TERMS = 2e10
"""About a minute's work for one mode."""

_MOST_LEVELS = 2**16


def bright_counts(
    couplings: np.ndarray, drive: np.ndarray, heterodynes: np.ndarray, uniforms: np.ndarray
) -> np.ndarray:
    """One shot's counts (M,), as `counting_loops.draw_counts` would draw them."""
    counts = np.zeros(len(drive), np.int64)
    drawn_amplitude = 1
    for mode, beta in enumerate(heterodynes):
        given = drive + couplings[:, mode + 1 :] @ heterodynes[mode + 1 :]
        ket = _ket(couplings, given, counts[:mode], drawn_amplitude)
        totals = np.cumsum(np.abs(ket) ** 2)

        # The ket's overlap with the heterodyne outcome's coherent state is known, which tests it.
        steps = np.append(np.exp(-(abs(beta) ** 2) / 2), beta / np.sqrt(np.arange(1, len(ket))))
        known = steps[0] * np.exp(couplings[mode, mode] * beta**2 / 2 + given[mode] * beta)
        if not abs(np.cumprod(steps) @ ket - known) < _TOLERANCE * math.sqrt(totals[-1]):
            raise _too_bright()
        counts[mode] = np.searchsorted(totals, uniforms[mode] * totals[-1], side="right")
        drawn_amplitude *= ket[counts[mode]]
    return counts


def _ket(
    couplings: np.ndarray, drive: np.ndarray, counts: np.ndarray, scale: complex
) -> np.ndarray:
    """T[counts, n] / scale, for as many n as the next mode fills."""
    strides = np.cumprod(np.append(1, counts + 1))
    size = int(strides[-1])
    levels = min(_MOST_LEVELS, int(_MOST_TERMS / (size * len(strides) ** 2)))
    if levels < 100:
        raise _too_bright()
    roots = np.sqrt(np.arange(max(levels, counts.sum() + 1)))
    table = np.zeros(3 * size, complex)  # At the levels n - 2, n - 1 and n of the next mode.
    ket, weights, norm = [], [], 0.0
    for level in range(levels):
        table[: 2 * size] = table[size:]
        _fill_level(table, couplings, drive, counts, strides, roots, level)
        ket.append(table[-1] / scale)
        if not abs(ket[-1]) < 1e150:
            break
        weights.append(abs(ket[-1]) ** 2)
        norm += weights[-1]
        if level > 16 and sum(weights[-8:]) < _TAIL * norm:
            return np.array(ket)
    raise _too_bright()


def _too_bright() -> RoundingError:
    return RoundingError(
        "The light is too bright for its photons to be counted in double precision. "
        "Use weaker light, or MeasureThreshold."
    )


@compiled
def _fill_level(
    table: np.ndarray,
    couplings: np.ndarray,
    drive: np.ndarray,
    counts: np.ndarray,
    strides: np.ndarray,
    roots: np.ndarray,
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
                        term += couplings[i, j] * table[below - strides[j]] * roots[left]
                total += term * roots[index[i]]
                photons += index[i]
        table[entry] = total * (1 / photons) if photons else 1
        for axis in range(last):
            index[axis] += 1
            if index[axis] <= counts[axis]:
                break
            index[axis] = 0
