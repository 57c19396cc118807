"""The counts of a shot so bright that the quick loops lose their digits.

Each mode's ket comes from the stable recurrence of `amplitudes_by_level`, many times more slowly.
"""

import math
from itertools import islice

import numpy as np

from ..errors import RoundingError
from ..states.gaussian.amplitudes import amplitudes_by_level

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
    levels = min(_MOST_LEVELS, int(_MOST_TERMS / (np.prod(counts + 1.0) * (len(counts) + 1) ** 2)))
    if levels < 100:
        raise _too_bright()
    ket, weights, norm = [], [], 0.0
    for table in islice(amplitudes_by_level(couplings, drive, counts), levels):
        ket.append(table[-1] / scale)
        if not abs(ket[-1]) < 1e150:
            break
        weights.append(abs(ket[-1]) ** 2)
        norm += weights[-1]
        if len(ket) > 17 and sum(weights[-8:]) < _TAIL * norm:
            return np.array(ket)
    raise _too_bright()


def _too_bright() -> RoundingError:
    return RoundingError(
        "The light is too bright for its photons to be counted in double precision. "
        "Use weaker light, or MeasureThreshold."
    )
