"""The tuned loops of the Fock simulator. The rows of the batch are always the last axis.

A table of factors has a column for each row, or a single column that all rows share.
"""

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
def _scale(out: np.ndarray, values: np.ndarray, factors: np.ndarray) -> None:
    """``out = values * factors``, where the factors repeat along the vectors."""
    if len(factors) == 1:
        factor = factors[0]
        for k in range(len(out)):
            out[k] = values[k] * factor
        return
    for start in range(0, len(out), len(factors)):
        part, source = out[start : start + len(factors)], values[start : start + len(factors)]
        for row in range(len(factors)):
            part[row] = source[row] * factors[row]


@compiled
def scale_states(data: np.ndarray, table: np.ndarray, places: np.ndarray, out: np.ndarray) -> None:
    """``out[:] = data * table[places, None]``, in one pass. `data` may have a single row."""
    size, rank, rows = out.shape
    for state in range(size):
        factors = table[places[state]]
        if data.shape[2] == rows:
            _scale(out[state].ravel(), data[state].ravel(), factors)
            continue
        for column in range(rank):
            amplitude = data[state, column, 0]
            for row in range(rows):
                out[state, column, row] = amplitude * factors[row]


@compiled
def evolve_chains(
    data: np.ndarray,
    members: np.ndarray,
    chains: np.ndarray,
    vectors: np.ndarray,
    spins: np.ndarray,
    spin_places: np.ndarray,
    turns: np.ndarray,
    out: np.ndarray,
) -> None:
    """T V diag(spins) Vᵀ T† on each chain of states, where T is ``diag(turns)``.

    `data` is (D, X) and `out` (D′, X), and ``members[k]`` is the row of `data` that state k of
    `out` starts as, or -1. Each row of `chains` gives a chain's first state in `out`, its size,
    how many of its states may be occupied, and where its V and its spins' places start.
    """
    width = data.shape[1]
    first = np.empty((chains[:, 1].max(), width), np.complex128)
    second = np.empty_like(first)
    first_parts, second_parts = first.view(np.float64), second.view(np.float64)
    returns = turns.conjugate()
    for chain in range(len(chains)):
        start, size, occupied, vectors_at, spins_at = chains[chain]
        matrix = vectors[vectors_at : vectors_at + size * size].reshape(size, size)
        for k in range(occupied):
            if members[start + k] >= 0:
                _scale(first[k], data[members[start + k]], returns[k])
            else:
                first[k] = 0
        np.dot(matrix[:occupied].T, first_parts[:occupied], second_parts[:size])
        for k in range(size):
            _scale(first[k], second[k], spins[spin_places[spins_at + k]])
        np.dot(matrix, first_parts[:size], second_parts[:size])
        for k in range(size):
            _scale(out[start + k], second[k], turns[k])


@compiled
def multiply_chains(
    data: np.ndarray,
    members: np.ndarray,
    chains: np.ndarray,
    matrices: np.ndarray,
    matrix_starts: np.ndarray,
) -> np.ndarray:
    """The same from the gate's matrices, of which only the occupied states' columns are needed.

    The last entry in each row of `chains` is here the number of the chain's matrix.
    """
    longest = matrices.shape[1]
    out = np.empty((len(members), data.shape[1]), np.complex128)
    kets = np.empty((longest, data.shape[1]), np.complex128)
    columns = np.empty(longest * longest, np.complex128)
    for chain in range(len(chains)):
        start, size, occupied, kind = chains[chain]
        count = 0
        for k in range(occupied):
            if members[start + k] >= 0:
                for row in range(data.shape[1]):
                    kets[count, row] = data[members[start + k], row]
                for state in range(size):
                    columns[count * size + state] = matrices[matrix_starts[kind] + state, k]
                count += 1
        matrix = columns[: count * size].reshape(count, size).T
        np.dot(matrix, kets[:count], out[start : start + size])
    return out


@compiled
def jump_kets(
    data: np.ndarray,
    jumps: np.ndarray,
    amplitudes: np.ndarray,
    columns: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add each Kraus operator's image of some kets to `out`.

    Each row of `jumps` is a branch, a source state, a target state and a row of `amplitudes`. Each
    row of `columns` is a branch, a source ket and a target ket. Both are sorted by branch.
    """
    first = 0
    for jump in range(len(jumps)):
        branch, source, target, entry = jumps[jump]
        while first < len(columns) and columns[first, 0] < branch:
            first += 1
        k = first
        while k < len(columns) and columns[k, 0] == branch:
            before, after = columns[k, 1], columns[k, 2]
            if amplitudes.shape[1] == 1:
                factor = amplitudes[entry, 0]
                for row in range(out.shape[2]):
                    out[target, after, row] += _times(factor, data[source, before, row])
            else:
                for row in range(out.shape[2]):
                    factor = amplitudes[entry, row]
                    out[target, after, row] += _times(factor, data[source, before, row])
            k += 1


@compiled
def jump_densities(
    data: np.ndarray, jumps: np.ndarray, amplitudes: np.ndarray, out: np.ndarray
) -> None:
    """Add Σₖ Aₖ ρ Aₖ† to `out`, for the same `jumps`."""
    first = last = 0
    for jump in range(len(jumps)):
        branch, source, target, entry = jumps[jump]
        if jump == last:
            first = jump
            while last < len(jumps) and jumps[last, 0] == branch:
                last += 1
        for other in range(first, last):
            before, after, other_entry = jumps[other, 1], jumps[other, 2], jumps[other, 3]
            if amplitudes.shape[1] == 1:
                factor = amplitudes[entry, 0] * amplitudes[other_entry, 0]
                for row in range(out.shape[2]):
                    out[target, after, row] += _times(factor, data[source, before, row])
            else:
                for row in range(out.shape[2]):
                    factor = amplitudes[entry, row] * amplitudes[other_entry, row]
                    out[target, after, row] += _times(factor, data[source, before, row])


@compiled
def _times(real: float, value: complex) -> complex:
    """Numba would make the real factor complex, and multiply twice as often."""
    return complex(real * value.real, real * value.imag)


@compiled
def bracket(
    data: np.ndarray, bras: np.ndarray, kets: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Σₖ weights[k] ⟨χ[bras[k]] | ψ[kets[k]]⟩ for each row, where `data` has ψ's rows, then χ's."""
    rows = data.shape[2] // 2
    result = np.zeros(rows, np.complex128)
    for k in range(len(weights)):
        for column in range(data.shape[1]):
            ket, bra = data[kets[k], column, :rows], data[bras[k], column, rows:]
            for row in range(rows):
                result[row] += _times(weights[k], bra[row].conjugate() * ket[row])
    return result
