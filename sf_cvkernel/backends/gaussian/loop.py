"""The tuned loops that run a `Tape` on a batch, forwards and in reverse.

Their first five arguments are the tape's factors, as numbers, with its `sums` and `terms`, and the
memory for its registers. Arrays of results have a column for each setting, padded to whole lanes.
"""

import numpy as np

from ...compiling import compiled
from ...states.loops.lanes import WIDTH, Registers, gather, load, registers, splat, sqrt, store


@compiled
def _start(
    memory: np.ndarray, rows: int, constants: np.ndarray, varying: np.ndarray, block: int
) -> int:
    """Fill in the factors for one block of settings. Returns the first sum's register."""
    cells = registers(memory, 0)
    if block == 0:
        cells[0] = splat(0.0)
        for k in range(len(constants)):
            cells[1 + rows + k] = splat(constants[k])
    for k in range(rows):
        cells[1 + k] = splat(0.0)
    gather(registers(memory, 1 + rows + len(constants)), varying, block)
    return 1 + rows + len(constants) + len(varying)


@compiled
def _sweep(cells: Registers, first_sum: int, sums: np.ndarray, terms: np.ndarray, row: int) -> None:
    """Work out the sums for one row. The rows must come in order."""
    cells[row], cells[row + 1] = splat(0.0), splat(1.0)
    begin = 0
    for step in range(len(sums)):
        end, first_row, last_row = sums[step, 0], sums[step, 1], sums[step, 2]
        if first_row <= row <= last_row:
            total = splat(0.0)
            for k in range(begin, end):
                total += cells[terms[k, 0]] * cells[terms[k, 1]]
            cells[first_sum + step] = total
        elif row == 0 or row == last_row + 1:
            cells[first_sum + step] = splat(0.0)
        begin = end


@compiled
def roots(
    constants: np.ndarray,
    varying: np.ndarray,
    sums: np.ndarray,
    terms: np.ndarray,
    memory: np.ndarray,
    mean_register: int,
    deviations: np.ndarray,
    reach: np.ndarray,
    inputs: np.ndarray,
    mean: np.ndarray,
    root: np.ndarray,
    response: np.ndarray,
) -> None:
    """Fill `mean` (R, n), `root` (R·R, n) and `response` (inputs·R, n) for the R rows.

    Gram-Schmidt on the rows of noise weights gives the covariance's triangular root. It needs
    R · len(deviations) registers after the tape's. With no `deviations`, the root is left alone.
    """
    rows, width = len(mean), len(deviations)
    cells = registers(memory, 0)
    for block in range(0, mean.shape[1], WIDTH):
        first_sum = _start(memory, rows, constants, varying, block)
        basis = registers(memory, first_sum + len(sums))
        for row in range(rows):
            _sweep(cells, first_sum, sums, terms, row)
            store(mean, row, block, cells[mean_register])
            for k in range(len(inputs)):
                store(response, k * rows + row, block, cells[inputs[k]])
            if width == 0:
                continue
            # The noises that can reach a row come in a range, which moves on from row to row.
            own, begin, end = row * width, reach[row, 0], reach[row, 1]
            for k in range(begin):
                basis[own + k] = splat(0.0)
            for k in range(begin, end):
                basis[own + k] = cells[deviations[k]]
            for earlier in range(row):
                product = splat(0.0)
                if reach[earlier, 1] > begin:
                    begin = 0
                    for k in range(reach[earlier, 1]):
                        product += basis[own + k] * basis[earlier * width + k]
                    for k in range(reach[earlier, 1]):
                        basis[own + k] -= product * basis[earlier * width + k]
                store(root, row * rows + earlier, block, product)
                store(root, earlier * rows + row, block, splat(0.0))
            length = splat(0.0)
            for k in range(begin, end):
                length += basis[own + k] * basis[own + k]
            length = sqrt(length)
            store(root, row * rows + row, block, length)
            if row + 1 < rows:
                inverse = 1.0 / length
                for k in range(begin, end):
                    basis[own + k] *= inverse


@compiled
def weights(
    constants: np.ndarray,
    varying: np.ndarray,
    sums: np.ndarray,
    terms: np.ndarray,
    memory: np.ndarray,
    mean_register: int,
    noises: np.ndarray,
    reach: np.ndarray,
    mean: np.ndarray,
    table: np.ndarray,
) -> None:
    """Fill `mean` (R, n), and `table` with the weight of each noise that can reach each row."""
    cells = registers(memory, 0)
    for block in range(0, mean.shape[1], WIDTH):
        first_sum = _start(memory, len(mean), constants, varying, block)
        for row in range(len(mean)):
            _sweep(cells, first_sum, sums, terms, row)
            store(mean, row, block, cells[mean_register])
            for k in range(reach[row, 0], reach[row, 1]):
                store(table, reach[row, 2] + k, block, cells[noises[k]])


@compiled
def reverse(
    constants: np.ndarray,
    varying: np.ndarray,
    sums: np.ndarray,
    terms: np.ndarray,
    memory: np.ndarray,
    mean_register: int,
    noises: np.ndarray,
    reach: np.ndarray,
    inputs: np.ndarray,
    by_mean: np.ndarray,
    by_table: np.ndarray,
    by_response: np.ndarray,
    by_factors: np.ndarray,
) -> None:
    """From slopes by the results to those by each factor. It takes twice the tape's registers."""
    rows = len(by_mean)
    cells = registers(memory, 0)
    for block in range(0, by_mean.shape[1], WIDTH):
        first_sum = _start(memory, rows, constants, varying, block)
        slopes = registers(memory, first_sum + len(sums))
        for k in range(first_sum):
            slopes[k] = splat(0.0)
        for row in range(rows):
            _sweep(cells, first_sum, sums, terms, row)
            for step in range(len(sums)):
                if row == 0 or sums[step, 1] <= row <= sums[step, 2]:
                    slopes[first_sum + step] = splat(0.0)
            slopes[mean_register] += load(by_mean, row, block)
            for k in range(reach[row, 0], reach[row, 1]):
                slopes[noises[k]] += load(by_table, reach[row, 2] + k, block)
            for k in range(len(inputs)):
                slopes[inputs[k]] += load(by_response, k * rows + row, block)
            for step in range(len(sums) - 1, -1, -1):
                if sums[step, 1] <= row <= sums[step, 2]:
                    slope = slopes[first_sum + step]
                    for k in range(sums[step - 1, 0] if step else 0, sums[step, 0]):
                        slopes[terms[k, 0]] += slope * cells[terms[k, 1]]
                        slopes[terms[k, 1]] += slope * cells[terms[k, 0]]
        for k in range(len(by_factors)):
            store(by_factors, k, block, slopes[1 + rows + k])
