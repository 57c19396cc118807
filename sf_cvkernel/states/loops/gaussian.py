"""Tuned loops for Gaussian overlaps. `square_root_overlaps` is the plain version.

Each loop fills a tile for the states in the rows of `left` against those in the columns of
`right`, from column `start` on. A state is the packed entries of all its factors, one
factor after another.
"""

import numpy as np

from ...compiling import compiled
from .lanes import WIDTH, Lanes, Registers, damped, gather, registers, splat, sqrt, store

_FACTORS_PER_ROOT = 8
"""Determinants are multiplied up before each square root, but not until they overflow."""


@compiled
def one_mode(
    left: np.ndarray,
    right: np.ndarray,
    start: int,
    size: int,
    memory: np.ndarray,
    tile: np.ndarray,
) -> None:
    """Factors of one mode: (a, b, c²) for V = TTᵀ, T = [[a, 0], [b, c]], then any mean.

    det(V + V′) = (a² + a′²)(c² + c′²) + (ab′ - a′b)² has no term that cancels another,
    so it stays exact at any squeezing. `size` is 3 entries, or 5 with a mean.
    """
    theirs, factors = registers(memory, 0), left.shape[1] // size
    for block in range(0, tile.shape[1], WIDTH):
        gather(theirs, right, start + block)
        for row in range(len(left)):
            # A run of factors shares one division: its exponent is -fraction / determinants.
            scale, exponent = splat(1.0), splat(0.0)
            for first in range(0, factors, _FACTORS_PER_ROOT):
                determinants, fraction = splat(1.0), splat(0.0)
                for factor in range(first, min(first + _FACTORS_PER_ROOT, factors)):
                    k = factor * size
                    a, b, a2, b2 = left[row, k], left[row, k + 1], theirs[k], theirs[k + 1]
                    spread = left[row, k + 2] + theirs[k + 2]
                    cross = a * b2 - a2 * b
                    determinant = 0.25 * ((a * a + a2 * a2) * spread + cross * cross)
                    if size == 5:
                        q, p = left[row, k + 3] - theirs[k + 3], left[row, k + 4] - theirs[k + 4]
                        u, v = b * q - a * p, b2 * q - a2 * p
                        quadratic = 0.125 * (u * u + v * v + spread * (q * q))
                        fraction = fraction * determinant + quadratic * determinants
                    determinants *= determinant
                inverse = 1.0 / determinants
                scale, exponent = scale * sqrt(inverse), exponent - fraction * inverse
            store(tile, row, block, damped(scale, exponent) if size == 5 else scale)


@compiled
def factorise(
    work: Registers, scaled: Registers, starts: np.ndarray, width: int
) -> tuple[Lanes, Lanes]:
    """S = LDLᵀ, for a `Band` of S with δ as one row more. Returns 1/det(S/2) and δᵀS⁻¹δ.

    That leaves LD in `work`, with L⁻¹δ as its last row. Of the 2R registers in `scaled`, the
    first R are left with D⁻¹L⁻¹δ and the others with D⁻¹.
    """
    size = len(starts) - 1
    inverse_determinant, quadratic = splat(1.0), splat(0.0)
    for a in range(size):
        row, first = starts[a], max(0, a - width)
        pivot = work[row + a]
        for b in range(first, a):
            entry = work[row + b]
            for k in range(first, b):
                entry -= scaled[k] * work[starts[b] + k]
            work[row + b] = entry
            scaled[b] = entry * scaled[size + b]
            pivot -= entry * scaled[b]
        scaled[size + a] = 1.0 / pivot
        inverse_determinant *= 2.0 * scaled[size + a]
    row = starts[size]
    for b in range(size):
        entry = work[row + b]
        for k in range(max(0, b - width), b):
            entry -= scaled[k] * work[starts[b] + k]
        work[row + b] = entry
        scaled[b] = entry * scaled[size + b]
        quadratic += entry * scaled[b]
    return inverse_determinant, quadratic


@compiled
def many_modes(
    left: np.ndarray,
    right: np.ndarray,
    start: int,
    starts: np.ndarray,
    width: int,
    memory: np.ndarray,
    tile: np.ndarray,
) -> None:
    """Factors of several modes: a `Band` of V, then the mean, which `right` holds negated."""
    quadratures = len(starts) - 1
    size = starts[quadratures] + quadratures
    work, scaled = registers(memory, 0), registers(memory, size)
    theirs = registers(memory, size + 2 * quadratures)
    for block in range(0, tile.shape[1], WIDTH):
        gather(theirs, right, start + block)
        for row in range(len(left)):
            scale, exponent = splat(1.0), splat(0.0)
            for first in range(0, left.shape[1], size):
                for k in range(size):
                    work[k] = left[row, first + k] + theirs[first + k]
                inverse_determinant, quadratic = factorise(work, scaled, starts, width)
                scale *= sqrt(inverse_determinant)
                exponent -= 0.5 * quadratic
            store(tile, row, block, damped(scale, exponent))


@compiled
def radial(
    left: np.ndarray,
    right: np.ndarray,
    start: int,
    scale: float,
    memory: np.ndarray,
    tile: np.ndarray,
) -> None:
    """``scale * exp(-distance²)``, by differences: the matrix-product form cancels far from 0."""
    theirs = registers(memory, 0)
    last = len(left) - 1
    for block in range(0, tile.shape[1], WIDTH):
        gather(theirs, right, start + block)
        for row in range(0, len(left), 2):  # Two rows share each load.
            below = min(row + 1, last)
            first, second = splat(0.0), splat(0.0)
            for k in range(left.shape[1]):
                u, v = left[row, k] - theirs[k], left[below, k] - theirs[k]
                first -= u * u
                second -= v * v
            store(tile, row, block, damped(splat(scale), first))
            store(tile, below, block, damped(splat(scale), second))
