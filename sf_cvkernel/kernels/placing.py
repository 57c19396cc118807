"""The tuned loop that copies a tile into its matrix.

An ordinary store first fetches the memory that it overwrites. These stores do not, which saves a
third of the copying's time in a large matrix. Other threads see them once the writer has taken a
lock, as it does on its return to Python.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from ..compiling import compiled
from ..states.loops.lanes import intrinsic


@compiled
def place(matrix: np.ndarray, tile: np.ndarray, top: int, left: int, is_symmetric: bool) -> None:
    """Copy the tile in. A symmetric matrix takes what lies above its diagonal, on both sides."""
    height, width = tile.shape
    for i in range(height):
        for j in range(max(top + i - left, 0) if is_symmetric else 0, width):
            _stream(matrix, top + i, left + j, tile[i, j])
    for j in range(width if is_symmetric else 0):
        for i in range(min(left + j - top, height)):
            _stream(matrix, left + j, top + i, tile[i, j])


@intrinsic
def _stream(typing: Any, matrix: Any, row: Any, column: Any, value: Any) -> Any:
    """``matrix[row, column] = value``, past the processor's cache."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array, word = context.make_array(matrix)(context, builder, args[0]), ir.IntType(64)
        address = cgutils.get_item_pointer(context, builder, matrix, array, args[1:3])
        pointer = builder.bitcast(address, word.as_pointer())
        store = builder.store(builder.bitcast(args[3], word), pointer, align=8)
        store.set_metadata("nontemporal", builder.module.add_metadata([ir.IntType(32)(1)]))

    return types.void(matrix, types.intp, types.intp, types.float64), generate
