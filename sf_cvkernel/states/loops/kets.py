"""The tuned loop for the overlaps |⟨φ|ψ⟩|² of complex vectors.

By Gauss's trick, (a - ib)(c + id) follows from three real products: ac, bd and (a - b)(c + d). BLAS
would write each to memory, and for vectors of a few dozen entries that takes much of the time.
"""

import numpy as np

from ...compiling import compiled
from .lanes import WIDTH, Lanes, Registers, gather, load, registers, splat, store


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
    """Fill `results` (rows, columns) for the kets from column `start` on, padded to whole lanes.

    `bras` (rows, 3F) and `kets` (3F, n) hold the three parts in turn, and `memory` is for 3F
    registers. Unless it is empty, `rest` (3 · rows, columns) has the products of further entries.
    """
    height, lanes = len(results), registers(memory, 0)
    for column in range(0, results.shape[1], WIDTH):
        gather(lanes, kets, start + column)
        for top in range(0, min(height, column + WIDTH) if is_symmetric else height, 2):
            bottom = min(top + 1, height - 1)
            ac = _two_rows(bras, top, bottom, 0, lanes)
            bd = _two_rows(bras, top, bottom, 1, lanes)
            third = _two_rows(bras, top, bottom, 2, lanes)
            for k in range(2):
                row = min(top + k, bottom)
                real, imaginary = ac[k] + bd[k], third[k] - ac[k] + bd[k]
                if len(rest):
                    more_ac, more_bd = load(rest, row, column), load(rest, height + row, column)
                    real += more_ac + more_bd
                    imaginary += load(rest, 2 * height + row, column) - more_ac + more_bd
                store(results, row, column, real * real + imaginary * imaginary)
    for row in range(height if is_symmetric else 0):
        for column in range(row):
            results[row, column] = results[column, row]


@compiled
def _two_rows(
    bras: np.ndarray, top: int, bottom: int, part: int, lanes: Registers
) -> tuple[Lanes, Lanes]:
    """One of the three products, for two bras that share the work of loading the kets."""
    size = bras.shape[1] // 3
    first = second = splat(0.0)
    for k in range(np.uint64(part * size), np.uint64((part + 1) * size)):
        first += bras[top, k] * lanes[k]
        second += bras[bottom, k] * lanes[k]
    return first, second
