"""Photon counts of a pure Gaussian state, drawn one mode at a time.

The state is ψ(z) = exp(zᵀBz/2 + γᵀz), and the amplitude of the counts n is √n! times the
coefficient of zⁿ. A heterodyne outcome β on a mode sets its z to β̄. So with the counts n on the
modes before k, and heterodyne outcomes on those after it, mode k is left in P(a†)|g⟩. Here g is a
Gaussian state of one mode, and P is a polynomial whose degree is the photons counted so far.
"""

import math

import numpy as np

from ..compiling import compiled

DRAWN, TOO_MANY_PHOTONS, ROUNDED_AWAY = range(3)

_TOLERANCE = 1e-5
"""The largest relative error of an amplitude. It would take 1e10 shots to show."""

_TAIL = 1e-13
_MOST_LEVELS = 2**20


@compiled
def draw_counts(
    couplings: np.ndarray,
    drives: np.ndarray,
    heterodynes: np.ndarray,
    uniforms: np.ndarray,
    most_entries: int,
    counts: np.ndarray,
) -> int:
    """Fill in `counts`, from B (M, M), and from γ, β̄ and uniform numbers that are (shots, M)."""
    shots, modes = counts.shape
    for shot in range(shots):
        drive = drives[shot].copy()
        for later in range(modes):
            for earlier in range(later):
                drive[earlier] += couplings[earlier, later] * heterodynes[shot, later]
        drawn_amplitude = 1.0 + 0j
        for mode in range(modes):
            beta = heterodynes[shot, mode]
            entries = 1.0
            for earlier in range(mode):
                drive[earlier] -= couplings[earlier, mode] * beta
                entries *= counts[shot, earlier] + 1
            if entries > most_entries:
                return TOO_MANY_PHOTONS
            polynomial = _polynomial(couplings, drive, counts[shot, :mode])

            # With this mode's heterodyne outcome back in place, P is the last mode's amplitude.
            value = 0j
            for coefficient in polynomial[::-1]:
                value = value * beta + coefficient
            if not abs(value - drawn_amplitude) <= _TOLERANCE * abs(drawn_amplitude):
                return ROUNDED_AWAY

            ket = _ket(polynomial / drawn_amplitude, couplings[mode, mode], drive[mode])
            if len(ket) == 0:
                return ROUNDED_AWAY
            totals = np.cumsum(ket.real**2 + ket.imag**2)
            count = np.searchsorted(totals, uniforms[shot, mode] * totals[-1], side="right")
            counts[shot, mode] = count
            drawn_amplitude *= ket[count]
    return DRAWN


@compiled
def _polynomial(couplings: np.ndarray, drive: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The coefficients of P for the next mode k.

    The amplitudes T of the counted modes follow from the recurrence

        √mᵢ T[m] = γᵢ T[m - eᵢ] + Σⱼ Bᵢⱼ √(mⱼ - δᵢⱼ) T[m - eᵢ - eⱼ],

    which is stablest along the largest mᵢ. Then P(z) = Σₘ T[m] Πᵢ (Bᵢₖz)ˢ √(nᵢ!/mᵢ!) / s!, with
    s = nᵢ - mᵢ.
    """
    lit = np.flatnonzero(counts)
    size, photons = len(lit), counts.sum()
    roots = np.sqrt(np.arange(photons + 1.0))
    strides = np.ones(size + 1, np.int64)
    factors = np.ones((size, photons + 1), np.complex128)
    for axis, mode in enumerate(lit):
        strides[axis + 1] = strides[axis] * (counts[mode] + 1)
        for m in range(counts[mode], 0, -1):
            step = roots[m] / (counts[mode] - m + 1)
            factors[axis, m - 1] = factors[axis, m] * couplings[mode, len(counts)] * step

    table = np.empty(strides[size], np.complex128)
    table[0] = 1
    polynomial = np.zeros(photons + 1, np.complex128)
    index = np.zeros(size + 1, np.int64)
    products = np.ones(size + 1, np.complex128)  # Of the factors of each axis and the slower ones.
    degree, carried = photons, size - 1
    for entry in range(len(table)):
        if entry:
            carried = 0
            while index[carried] == counts[lit[carried]]:
                degree += index[carried]
                index[carried] = 0
                carried += 1
            index[carried] += 1
            degree -= 1

            pivot = carried
            for axis in range(carried + 1, size):
                if index[axis] > index[pivot]:
                    pivot = axis
            below = entry - strides[pivot]
            row = couplings[lit[pivot]]
            total = drive[lit[pivot]] * table[below]
            for axis in range(carried, size):
                left = index[axis] - (axis == pivot)
                if left:
                    total += row[lit[axis]] * table[below - strides[axis]] * roots[left]
            table[entry] = total * (1 / roots[index[pivot]])
        for axis in range(carried, -1, -1):
            products[axis] = products[axis + 1] * factors[axis, index[axis]]
        polynomial[degree] += products[0] * table[entry]
    return polynomial


@compiled
def _ket(polynomial: np.ndarray, squeezing: complex, drive: complex) -> np.ndarray:
    """P(a†)|g⟩ on as many levels as it fills, or on none if rounding would spoil it."""
    levels = 16 + 2 * len(polynomial)
    while levels <= _MOST_LEVELS:
        roots = np.sqrt(np.arange(levels + 0.0))
        gaussian = np.ones(levels, np.complex128)
        gaussian[1] = drive
        for n in range(2, levels):
            raised = drive * gaussian[n - 1] + squeezing * roots[n - 1] * gaussian[n - 2]
            gaussian[n] = raised * (1 / roots[n])

        # Horner's rule, beside the same sum with no term cancelling another.
        ket, sizes = np.zeros(levels, np.complex128), np.zeros(levels)
        gaussian_sizes = np.abs(gaussian.real) + np.abs(gaussian.imag)
        for coefficient in polynomial[::-1]:
            size = abs(coefficient)
            for n in range(levels - 1, -1, -1):
                ket[n] = roots[n] * ket[n - 1] + coefficient * gaussian[n]
                sizes[n] = roots[n] * sizes[n - 1] + size * gaussian_sizes[n]

        weights = ket.real**2 + ket.imag**2
        norm = weights.sum()
        if not (0 < norm < math.inf):
            break
        if weights[-levels // 8 :].sum() < _TAIL * norm:
            if 1e-16 * math.sqrt(np.sum(sizes**2)) > _TOLERANCE * math.sqrt(norm):
                break
            return ket
        levels *= 2
    return np.zeros(0, np.complex128)
