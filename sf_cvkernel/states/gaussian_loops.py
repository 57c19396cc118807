"""Tuned loops for Gaussian overlaps. `gaussian.square_root_overlaps` is the plain version.

Each loop fills a tile for the states in the rows of `left` against those in the columns of
`right`, from column `start` on. A state is the packed entries of all its factors, one
factor after another. The overlap is ``scale * exp(exponent)``; NumPy takes the exponential.
"""

import numpy as np

from .lanes import WIDTH, Lanes, Registers, compiled, gather, registers, splat, sqrt, store

_FACTORS_PER_ROOT = 8
"""Determinants are multiplied up before each square root, but not until they overflow."""


@compiled
def one_mode(
    left: np.ndarray,
    right: np.ndarray,
    start: int,
    size: int,
    memory: np.ndarray,
    scale: np.ndarray,
    exponent: np.ndarray,
) -> None:
    """Factors of one mode: (a, b, c²) for V = TTᵀ, T = [[a, 0], [b, c]], then any mean.

    det(V + V′) = (a² + a′²)(c² + c′²) + (ab′ - a′b)² has no term that cancels another,
    so it stays exact at any squeezing. `size` is 3 entries, or 5 with a mean.
    """
    theirs = registers(memory, 0)
    for block in range(0, scale.shape[1], WIDTH):
        gather(theirs, right, start + block)
        for row in range(len(left)):
            total, determinants, quadratic = splat(1.0), splat(1.0), splat(0.0)
            pending = 0
            for k in range(0, left.shape[1], size):
                a, b, a2, b2 = left[row, k], left[row, k + 1], theirs[k], theirs[k + 1]
                spread = left[row, k + 2] + theirs[k + 2]
                cross = a * b2 - a2 * b
                determinant = (a * a + a2 * a2) * spread + cross * cross
                if size == 5:
                    q, p = left[row, k + 3] - theirs[k + 3], left[row, k + 4] - theirs[k + 4]
                    u, v = b * q - a * p, b2 * q - a2 * p
                    quadratic += (u * u + v * v + spread * (q * q)) / determinant
                if pending == _FACTORS_PER_ROOT:
                    total, determinants, pending = total * sqrt(determinants), splat(1.0), 0
                determinants *= 0.25 * determinant
                pending += 1
            store(scale, row, block, 1.0 / (total * sqrt(determinants)))
            if size == 5:
                store(exponent, row, block, -0.5 * quadratic)


@compiled
def eliminate(work: Registers, scaled: Registers, pivots: int, size: int) -> Lanes:
    """LDLᵀ elimination of a symmetric matrix [[S, C], [Cᵀ, Z]], packed by lower rows.

    Replaces Z with Z - CᵀS⁻¹C and returns 1/det(S/2). `scaled` is 2·pivots spare registers.
    """
    inverse_determinant = splat(1.0)
    row = 0
    for a in range(size):
        other = 0
        for b in range(a + 1):
            entry = work[row + b]
            for k in range(min(b, pivots)):
                entry -= scaled[k] * work[other + k]
            work[row + b] = entry
            if b < pivots:
                if b == a:
                    scaled[pivots + b] = 1.0 / entry
                    inverse_determinant *= 2.0 * scaled[pivots + b]
                else:
                    scaled[b] = entry * scaled[pivots + b]
            other += b + 1
        row += a + 1
    return inverse_determinant


@compiled
def many_modes(
    left: np.ndarray,
    right: np.ndarray,
    start: int,
    quadratures: int,
    memory: np.ndarray,
    scale: np.ndarray,
    exponent: np.ndarray,
) -> None:
    """Factors of several modes: V's lower rows, then the mean, which `right` holds negated."""
    size = quadratures * (quadratures + 3) // 2
    work, scaled = registers(memory, 0), registers(memory, size + 1)
    theirs = registers(memory, size + 1 + 2 * quadratures)
    for block in range(0, scale.shape[1], WIDTH):
        gather(theirs, right, start + block)
        for row in range(len(left)):
            total, quadratic = splat(1.0), splat(0.0)
            for first in range(0, left.shape[1], size):
                for k in range(size):
                    work[k] = left[row, first + k] + theirs[first + k]
                work[size] = quadratic
                total *= sqrt(eliminate(work, scaled, quadratures, quadratures + 1))
                quadratic = work[size]
            store(scale, row, block, total)
            store(exponent, row, block, 0.5 * quadratic)


@compiled
def distances(
    left: np.ndarray, right: np.ndarray, start: int, memory: np.ndarray, exponent: np.ndarray
) -> None:
    """Minus the squared distance, by differences: the matrix-product form cancels far from 0."""
    theirs = registers(memory, 0)
    last = len(left) - 1
    for block in range(0, exponent.shape[1], WIDTH):
        gather(theirs, right, start + block)
        for row in range(0, len(left), 2):  # Two rows share each load.
            below = min(row + 1, last)
            first, second = splat(0.0), splat(0.0)
            for k in range(left.shape[1]):
                u, v = left[row, k] - theirs[k], left[below, k] - theirs[k]
                first -= u * u
                second -= v * v
            store(exponent, row, block, first)
            store(exponent, below, block, second)
