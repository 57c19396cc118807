"""The tuned loops for overlaps of photons in Gaussian channels. See `photons` for the method."""

import numpy as np

from ...compiling import compiled
from .gaussian import eliminate
from .lanes import WIDTH, Lanes, Registers, damped, gather, registers, splat, sqrt, store


@compiled
def overlaps(
    left: np.ndarray,
    right: np.ndarray,
    start: int,
    quadratures: int,
    size: int,
    layout: np.ndarray,
    entries: np.ndarray,
    ends: np.ndarray,
    terms: np.ndarray,
    pure: bool,
    weight: float,
    memory: np.ndarray,
    tile: np.ndarray,
) -> None:
    """Fill a tile, as the loops in `gaussian_loops` do.

    ``layout[k]`` says where packed entry k goes in the matrix of `size` rows to eliminate.
    Each row of `entries` builds one entry of (A, b) from the eliminated matrix: the places
    of its qq, pp, pq and qp parts, the signs s of its two variables, and a constant.
    """
    packed = size * (size + 1) // 2
    work, scaled = registers(memory, 0), registers(memory, packed)
    matrix = registers(memory, packed + 2 * quadratures)
    values = registers(memory, packed + 2 * (quadratures + len(entries)))
    theirs = registers(memory, packed + 2 * (quadratures + len(entries) + len(ends) + 1))
    values[0], values[1] = splat(1.0), splat(0.0)
    for block in range(0, tile.shape[1], WIDTH):
        gather(theirs, right, start + block)
        for row in range(len(left)):
            for k in range(quadratures * (quadratures + 1) // 2, packed):
                work[k] = splat(0.0)
            for k in range(len(layout)):
                work[layout[k]] = left[row, k] + theirs[k]
            gaussian = weight * sqrt(eliminate(work, scaled, quadratures, size))
            for k in range(len(entries)):
                first, second = entries[k, 4], entries[k, 5]
                matrix[2 * k] = (
                    work[entries[k, 0]] - (first * second) * work[entries[k, 1]] + entries[k, 6]
                )
                matrix[2 * k + 1] = first * work[entries[k, 2]] + second * work[entries[k, 3]]
            hafnian = _loop_hafnian(matrix, values, ends, terms, pure)
            store(tile, row, block, damped(gaussian * hafnian, 0.5 * work[packed - 1]))


@compiled
def displaced_overlaps(
    left: np.ndarray,
    right: np.ndarray,
    start: int,
    quadratures: int,
    size: int,
    constants: np.ndarray,
    ends: np.ndarray,
    terms: np.ndarray,
    pure: bool,
    weight: float,
    memory: np.ndarray,
    tile: np.ndarray,
) -> None:
    """The same where the data only displace, so that A is `constants` and b is a difference.

    Each factor of a state is `size` entries: its whitened mean, then its share of b.
    """
    matrix, linear = registers(memory, 0), registers(memory, len(constants))
    values = registers(memory, len(constants) + size)
    theirs = registers(memory, len(constants) + size + 2 * len(ends) + 2)
    values[0], values[1] = splat(1.0), splat(0.0)
    for k in range(len(constants)):
        matrix[k] = splat(constants[k])
    for block in range(0, tile.shape[1], WIDTH):
        gather(theirs, right, start + block)
        for row in range(len(left)):
            total, distance = splat(1.0), splat(0.0)
            for first in range(0, left.shape[1], size):
                for k in range(first, first + quadratures):
                    shift = left[row, k] - theirs[k]
                    distance -= shift * shift
                for k in range(first + quadratures, first + size):
                    linear[k - first - quadratures] = left[row, k] - theirs[k]
                total *= weight * _loop_hafnian(matrix, values, ends, terms, pure)
            store(tile, row, block, damped(total, distance))


@compiled
def _loop_hafnian(
    matrix: Registers, values: Registers, ends: np.ndarray, terms: np.ndarray, pure: bool
) -> Lanes:
    """Run a `hafnians.Recurrence`, with two registers for each complex number."""
    real, imaginary = values[0], values[1]
    begin = 0
    for step in range(len(ends)):
        real, imaginary = splat(0.0), splat(0.0)
        for k in range(begin, ends[step]):
            a, b = matrix[2 * terms[k, 0]], matrix[2 * terms[k, 0] + 1]
            c, d = values[2 * terms[k, 1]], values[2 * terms[k, 1] + 1]
            real += terms[k, 2] * (a * c - b * d)
            imaginary += terms[k, 2] * (a * d + b * c)
        values[2 * step + 2], values[2 * step + 3] = real, imaginary
        begin = ends[step]
    return real * real + imaginary * imaginary if pure else real
