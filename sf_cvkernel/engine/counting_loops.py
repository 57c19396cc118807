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
) -> np.ndarray:
    """Fill in `counts`, from B (M, M), and from γ, β̄ and uniform numbers that are (shots, M).

    The result says how each shot ended. After one with too many photons, no more are drawn.
    """
    shots, modes = counts.shape
    endings = np.zeros(shots, np.int64)
    for shot in range(shots):
        drive = drives[shot].copy()
        for later in range(modes):
            for earlier in range(later):
                drive[earlier] += couplings[earlier, later] * heterodynes[shot, later]
        drawn_amplitude, entries = 1.0 + 0j, 1.0
        for mode in range(modes):
            if entries > most_entries:
                endings[shot] = TOO_MANY_PHOTONS
                return endings
            beta = heterodynes[shot, mode]
            for earlier in range(mode):
                drive[earlier] -= couplings[earlier, mode] * beta
            polynomial = _polynomial(couplings, drive, counts[shot, :mode])

            # With this mode's heterodyne outcome back in place, P is the last mode's amplitude.
            value = 0j
            for degree in range(len(polynomial) - 1, -1, -1):
                polynomial[degree] /= drawn_amplitude
                value = value * beta + polynomial[degree]
            ket, norm = _ket(polynomial, couplings[mode, mode], drive[mode])
            if not (abs(value - 1) < _TOLERANCE and norm > 0):
                endings[shot] = ROUNDED_AWAY
                break

            count, rest = 0, uniforms[shot, mode] * norm - abs(ket[0]) ** 2
            while rest >= 0 and count < len(ket) - 1:
                count += 1
                rest -= abs(ket[count]) ** 2
            counts[shot, mode] = count
            drawn_amplitude *= ket[count]
            entries *= count + 1
    return endings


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
    roots = _roots(photons + 1)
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
def _ket(polynomial: np.ndarray, squeezing: complex, drive: complex) -> tuple[np.ndarray, float]:
    """P(a†)|g⟩ on as many levels as it fills, and its squared norm; or 0 if rounding spoils it."""
    levels = 16 + 2 * len(polynomial)
    while True:
        roots = _roots(levels)
        gaussian = np.ones(levels, np.complex128)
        gaussian[1] = drive
        for n in range(2, levels):
            raised = drive * gaussian[n - 1] + squeezing * roots[n - 1] * gaussian[n - 2]
            gaussian[n] = raised * (1 / roots[n])

        # Horner's rule, beside the same sum with no term cancelling another.
        ket, sizes = np.zeros(levels, np.complex128), np.zeros(levels)
        for degree in range(len(polynomial) - 1, -1, -1):
            for n in range(levels - 1, -1, -1):
                term = polynomial[degree] * gaussian[n]
                ket[n] = roots[n] * ket[n - 1] + term
                sizes[n] = roots[n] * sizes[n - 1] + abs(term.real) + abs(term.imag)

        norm = tail = rounding = 0.0
        for n in range(levels):
            weight = ket[n].real ** 2 + ket[n].imag ** 2
            norm += weight
            tail += weight * (8 * n >= 7 * levels)
            rounding += (1e-16 * sizes[n]) ** 2
        if not (rounding < _TOLERANCE**2 * norm < math.inf and levels < _MOST_LEVELS):
            return ket, 0.0
        if tail < _TAIL * norm:
            return ket, norm
        levels *= 2


@compiled
def _roots(count: int) -> np.ndarray:
    roots = np.zeros(count)
    for n in range(count):
        roots[n] = math.sqrt(n)
    return roots
