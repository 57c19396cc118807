"""The tuned loop that runs a `gaussian_tape.Tape` on a batch."""

import numpy as np

from ...compiling import compiled
from ...states.loops.lanes import WIDTH, gather, registers, splat, sqrt, store


@compiled
def run(
    constants: np.ndarray,
    varying: np.ndarray,
    ends: np.ndarray,
    terms: np.ndarray,
    mean_register: int,
    noises: np.ndarray,
    inputs: np.ndarray,
    memory: np.ndarray,
    mean: np.ndarray,
    root: np.ndarray,
    response: np.ndarray,
) -> None:
    """Fill `mean` (R, n), `root` (R·R, n) and `response` (inputs·R, n) for the R rows.

    Gram-Schmidt on the rows of noise weights gives the covariance's triangular root.
    With no `noises`, the root is left alone.
    """
    rows, width = len(mean), len(noises)
    first_varying = 1 + rows + len(constants)
    first_sum = first_varying + len(varying)
    cells, basis = registers(memory, 0), registers(memory, first_sum + len(ends))
    for k in range(1 + rows):
        cells[k] = splat(0.0)
    for k in range(len(constants)):
        cells[1 + rows + k] = splat(constants[k])

    for block in range(0, mean.shape[1], WIDTH):
        gather(registers(memory, first_varying), varying, block)
        for row in range(rows):
            cells[1 + row] = splat(1.0)
            begin = 0
            for step in range(len(ends)):
                total = splat(0.0)
                for k in range(begin, ends[step]):
                    total += cells[terms[k, 0]] * cells[terms[k, 1]]
                cells[first_sum + step] = total
                begin = ends[step]
            store(mean, row, block, cells[mean_register])
            for k in range(len(inputs)):
                store(response, k * rows + row, block, cells[inputs[k]])
            own = row * width
            for k in range(width):
                basis[own + k] = cells[noises[k]]
            cells[1 + row] = splat(0.0)

            for earlier in range(rows if width else 0):
                product = splat(0.0)
                for k in range(width if earlier <= row else 0):
                    product += basis[own + k] * basis[earlier * width + k]
                if earlier < row:
                    for k in range(width):
                        basis[own + k] -= product * basis[earlier * width + k]
                elif earlier == row:
                    product = sqrt(product)
                    inverse = 1.0 / product
                    for k in range(width):
                        basis[own + k] *= inverse
                store(root, row * rows + earlier, block, product)
