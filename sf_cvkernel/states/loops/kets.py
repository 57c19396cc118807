"""The tuned loop for the overlaps |⟨φ|ψ⟩|² of complex vectors.

By Gauss's trick, (a - ib)(c + id) follows from three real products: ac, bd and (a - b)(c + d). BLAS
would write each to memory, and for vectors of a few dozen entries that takes much of the time.
"""

import numpy as np

from ...compiling import compiled
from .lanes import WIDTH, Registers, gather, registers, splat, store


@compiled
def three_parts(values: np.ndarray, sign: float, parts: np.ndarray) -> None:
    """Fill `parts` (3, F, n) with Re, Im and Re + sign · Im of the values (F, n)."""
    for entry in range(values.shape[0]):
        for state in range(values.shape[1]):
            real, imaginary = values[entry, state].real, values[entry, state].imag
            parts[0, entry, state], parts[1, entry, state] = real, imaginary
            parts[2, entry, state] = real + sign * imaginary


@compiled
def squared_moduli(
    bras: np.ndarray,
    kets: np.ndarray,
    start: int,
    rest: np.ndarray,
    is_symmetric: bool,
    memory: np.ndarray,
    results: np.ndarray,
) -> None:
    """Fill `results` (rows, columns) for the kets from column `start` on.

    `bras` (rows, 3F) and `kets` (3F, n) hold the three parts in turn, and `memory` is for 3F
    registers. Unless it is empty, `rest` (3, rows, columns) has the products of further entries.
    """
    height, width = results.shape
    lanes, products = registers(memory, 0), np.empty((6, WIDTH))
    for column in range(0, width, WIDTH):
        gather(lanes, kets, start + column)
        count, first = min(WIDTH, width - column), np.uint64(column)  # No index can be negative.
        for row in range(min(height, column + WIDTH) if is_symmetric else height):
            own = 3 * (row % 2)
            if own == 0:
                _two_rows(bras, row, lanes, products)
            for part in range(len(rest)):
                for lane in range(np.uint64(count)):
                    products[own + part, lane] += rest[part, row, first + lane]
            for lane in range(np.uint64(count)):
                ac, bd = products[own, lane], products[own + 1, lane]
                real, imaginary = ac + bd, products[own + 2, lane] - ac + bd
                results[row, first + lane] = real * real + imaginary * imaginary
    for row in range(height if is_symmetric else 0):
        for column in range(row):
            results[row, column] = results[column, row]


@compiled
def _two_rows(bras: np.ndarray, top: int, lanes: Registers, products: np.ndarray) -> None:
    """The three products of each of two bras, which share the work of loading the kets."""
    size, bottom = bras.shape[1] // 3, min(top + 1, len(bras) - 1)
    for part in range(3):
        first = second = splat(0.0)
        for k in range(np.uint64(part * size), np.uint64((part + 1) * size)):
            first += bras[top, k] * lanes[k]
            second += bras[bottom, k] * lanes[k]
        store(products, part, 0, first)
        store(products, 3 + part, 0, second)
