"""Batches of states as the tuned loops read them: a row for each entry, a column for each state."""

from collections.abc import Callable, Sequence

import numpy as np

from .base import Tile
from .loops.lanes import padded, scratch


def take_shared(array: np.ndarray, index: slice | np.ndarray) -> np.ndarray:
    """Index the last axis, unless it is one entry that the whole batch shares."""
    if array.shape[-1] == 1:
        return array
    return array[..., index]


def spread(array: np.ndarray, count: int) -> np.ndarray:
    """A shared last axis, repeated for a batch of `count`."""
    if array.shape[-1] == count:
        return array
    return np.repeat(array, count, axis=-1)


def pack(parts: Sequence[np.ndarray], count: int) -> np.ndarray:
    """Entries of shape (k, n or 1), stacked for a batch of `count`."""
    packed = np.empty((sum(map(len, parts)), count))
    row = 0
    for part in parts:
        packed[row : row + len(part)] = part
        row += len(part)
    return packed


def zero_padded(array: np.ndarray) -> np.ndarray:
    """A copy of a matrix, widened with zeros to a whole number of lanes."""
    result = np.zeros((len(array), padded(array.shape[1])))
    result[:, : array.shape[1]] = array
    return result


def tiles(
    left: np.ndarray,
    right: np.ndarray,
    loop: Callable[..., None],
    registers: int,
    *settings: object,
) -> Tile:
    """A tile that runs a tuned loop on packed states, with `registers` to work in."""
    left = np.ascontiguousarray(left.T)

    def tile(rows: slice, columns: slice) -> np.ndarray:
        width = columns.stop - columns.start
        block = np.empty((rows.stop - rows.start, padded(width)))
        loop(left[rows], right, columns.start, *settings, scratch(registers + len(right)), block)
        return block[:, :width]

    return tile


def inner(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """⟨left|right⟩ along the last axis, as ``np.vecdot`` gives from NumPy 2 on."""
    return np.einsum("...k,...k->...", left.conj(), right)
