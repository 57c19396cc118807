"""Tuned loops for diagonal gates, which are most of the gates that data enter."""

import numpy as np

from ...compiling import compiled


@compiled
def powers(counts: np.ndarray, base: np.ndarray) -> np.ndarray:
    """``base ** counts[:, None]`` for numbers of modulus 1, by repeated squaring."""
    result = np.ones((len(counts), len(base)), np.complex128)
    square, bit = base.copy(), 1
    while bit <= np.abs(counts).max():
        for k in range(len(counts)):
            if counts[k] > 0 and counts[k] & bit:
                for row in range(len(base)):
                    result[k, row] *= square[row]
            elif counts[k] < 0 and -counts[k] & bit:
                for row in range(len(base)):
                    result[k, row] *= square[row].conjugate()
        for row in range(len(base)):  # Squaring doubles an error in the modulus, so take it off.
            z = square[row] * square[row]
            square[row] = z * (1.5 - 0.5 * (z.real * z.real + z.imag * z.imag))
        bit *= 2
    return result


@compiled
def scale_kets(kets: np.ndarray, table: np.ndarray, places: np.ndarray, out: np.ndarray) -> None:
    """``out[:] = kets * table[places]``, in one pass. `kets` may have a single column."""
    for state in range(len(kets)):
        factors, result = table[places[state]], out[state]
        if kets.shape[1] == 1:
            for row in range(len(result)):
                result[row] = kets[state, 0] * factors[row]
        else:
            for row in range(len(result)):
                result[row] = kets[state, row] * factors[row]
