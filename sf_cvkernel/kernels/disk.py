"""Gram matrices larger than memory, written to a .npy file tile by tile."""

import shutil
import threading
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from ..errors import LimitError
from ..files.atomic import PathLike, writing
from ..parallel import thread_map
from .base import BaseKernel
from .cluster import tiles_from
from .matrix import current_progress, spans
from .tiling import Place, Tiling

_STRIP = 64
"""Columns that are transposed at a time: few enough to stay in cache."""


def write_gram(
    kernel: BaseKernel,
    path: PathLike,
    X: Any,
    Y: Any = None,
    *,
    client: Any = None,
    tile: int | None = None,
) -> None:
    """Write ``kernel(X, Y)`` to a .npy file, holding only the states and a few tiles in memory.

    The file appears once it is complete. Until then, any file at `path` stays as it is.

    Parameters
    ----------
    kernel
        A `CVKernel` or a variant.
    path
        The file to write. Open it with ``np.load(path, mmap_mode="r")``.
    X, Y
        Rows of data. With no `Y`, the matrix of `X` against itself.
    client
        A ``dask.distributed.Client`` whose workers compute the tiles. This process writes
        them, so the workers need no shared file system. None computes them here.
    tile
        Rows and columns in a tile. None suits it to the kernel's cost, up to 2048.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from sf_cvkernel import CVKernel
    >>> with TemporaryDirectory() as folder:
    ...     write_gram(CVKernel("coherent"), f"{folder}/gram.npy", [[0.0], [1.0]])
    ...     np.load(f"{folder}/gram.npy").round(3)
    array([[1.   , 0.368],
           [0.368, 1.   ]])
    """
    tiling = Tiling(kernel, X, Y, tile)
    with writing(path) as draft:
        _require_space(draft, path, tiling.shape)
        with draft.open("wb") as file:
            store = _writer(file, tiling)
            if client is None:
                tiling.simulate()  # Here it may use every core; inside the pool, only one.
                thread_map(lambda place: store(place, tiling.tile(*place)), tiling.places)
            else:
                with closing(tiles_from(client, tiling)) as tiles:
                    for place, block in tiles:
                        store(place, block)


def _require_space(draft: Path, path: PathLike, shape: tuple[int, int]) -> None:
    size, free = 8 * shape[0] * shape[1], shutil.disk_usage(draft.parent).free
    if size > free:
        raise LimitError(
            f"{path}: a {shape[0]} × {shape[1]} kernel matrix needs {size / 1e9:.3g} GB of disk, "
            f"but {free / 1e9:.3g} GB is free."
        )


def _writer(file: BinaryIO, tiling: Tiling) -> Callable[[Place, np.ndarray], None]:
    """Start the file, and return a function with which any thread can put a tile in it.

    A memory map would count every page as resident, and crash the process on a full disk.
    """
    header = {"descr": np.dtype(float).str, "fortran_order": False, "shape": tiling.shape}
    np.lib.format.write_array_header_1_0(file, header)
    start, width = file.tell(), tiling.shape[1]
    progress, total = current_progress.get(), len(tiling.places)
    lock = threading.Lock()

    def put(block: np.ndarray, top: int, left: int) -> None:
        lines = np.ascontiguousarray(block)
        with lock:
            for row, line in enumerate(lines, top):
                file.seek(start + 8 * (row * width + left))
                file.write(line)

    def store(place: Place, block: np.ndarray) -> None:
        top, left = tiling.rows[place[0]].start, tiling.columns[place[1]].start
        put(block, top, left)
        if tiling.is_symmetric and top != left:
            for strip in spans(block.shape[1], _STRIP):
                put(block[:, strip].T, left + strip.start, top)
        if progress:
            progress(1, total)

    return store
