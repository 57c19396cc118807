import numpy as np
import pytest

from sf_cvkernel.kernels.matrix import blocks
from sf_cvkernel.kernels.placing import place


@pytest.mark.parametrize("is_symmetric", [False, True])
@pytest.mark.parametrize("side", [1, 5, 16, 40])
def test_placed_tiles_make_the_matrix_or_its_mirrored_upper_half(rng, is_symmetric, side):
    values, matrix = rng.normal(size=(37, 37)), np.full((37, 37), np.nan)
    for rows, columns in blocks(values.shape, is_symmetric, side, side):
        place(matrix, values[rows, columns], rows.start, columns.start, is_symmetric)
    if is_symmetric:
        values = np.triu(values) + np.triu(values, 1).T
    assert np.array_equal(matrix, values)
