"""Gram matrices larger than memory, written to a .npy file tile by tile.

While it is unfinished, the matrix lies beside its target as ``NAME.FINGERPRINT.partial``, followed
by one byte for each tile, which says whether that tile is safely on the disk. The fingerprint is a
hash of the plan, with its circuit, settings, seed and data, so no other matrix can resume from it.
"""

import glob
import os
import pickle
import shutil
import threading
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any, BinaryIO
from uuid import uuid4

import joblib
import numpy as np

from .. import __version__
from ..errors import CVKernelError, LimitError
from ..files.atomic import PathLike, writing
from ..parallel import thread_map
from .base import BaseKernel
from .cluster import Place, Tiling, blocks_in, tiles_from
from .matrix import counting_tiles, spans

_STRIP = 64
"""Columns that are transposed at a time: few enough to stay in cache."""

_CHECKPOINT_SECONDS = 10.0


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

    The file appears once it is complete. Until then, any file at `path` stays as it is. If the
    call is interrupted, the same call resumes it.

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
    tiling = Tiling.of(kernel, X, Y, tile)
    with writing(path) as draft:
        partial = _partial_path(draft.parent.with_name(draft.name), tiling)
        _require_space(partial, path, tiling.plan.tables.shape)
        partial.touch()
        try:
            with partial.open("rb+") as file:
                _finish(_PartialMatrix(file, tiling), tiling, client)
        except CVKernelError:  # It would only fail again.
            partial.unlink()
            raise
        partial.replace(draft)


def _finish(matrix: "_PartialMatrix", tiling: Tiling, client: Any) -> None:
    """Compute and store the missing tiles."""
    total, missing = len(matrix.places), matrix.missing()
    with counting_tiles(total, tiling.plan.seconds) as count:
        if len(missing) < total:
            count(total - len(missing))

        def store(place: Place, block: np.ndarray) -> None:
            matrix.store(place, block)
            count(1)

        try:
            if client is None:
                _compute_here(tiling, missing, store)
            else:
                with closing(tiles_from(client, tiling, missing)) as tiles:
                    for place, block in tiles:
                        store(place, block)
        finally:
            matrix.checkpoint()
    matrix.drop_marks()


def _compute_here(
    tiling: Tiling, places: list[Place], store: Callable[[Place, np.ndarray], None]
) -> None:
    tiling.plan.warn_if_long()
    needed = blocks_in(places)
    states = dict(zip(needed, thread_map(tiling.prepare, needed), strict=True))

    def work(place: Place) -> None:
        rows, columns = place
        store(place, tiling.tile(place, states[rows], states[columns]))

    thread_map(work, places)


def _partial_path(target: Path, tiling: Tiling) -> Path:
    """Where this matrix is kept while unfinished. Those of other matrices for `target` go."""
    try:
        fingerprint = joblib.hash((__version__, tiling))
    except pickle.PicklingError:  # What cannot be identified cannot be resumed.
        fingerprint = uuid4().hex
    partial = target.with_name(f"{target.name}.{fingerprint}.partial")
    for other in target.parent.glob(f"{glob.escape(target.name)}.{'[0-9a-f]' * 32}.partial"):
        if other != partial:
            other.unlink()
    return partial


def _require_space(partial: Path, path: PathLike, shape: tuple[int, int]) -> None:
    size, free = 8 * shape[0] * shape[1], shutil.disk_usage(partial.parent).free
    if size > free and not partial.exists():
        raise LimitError(
            f"{path}: a {shape[0]} × {shape[1]} kernel matrix needs {size / 1e9:.3g} GB of disk, "
            f"but {free / 1e9:.3g} GB is free."
        )


class _PartialMatrix:
    """A .npy file in which any thread can put a tile, followed by a mark for each tile.

    A memory map would count every page as resident, and crash the process on a full disk.
    """

    def __init__(self, file: BinaryIO, tiling: Tiling) -> None:
        self.file, self.tables = file, tiling.plan.tables
        self.places = {place: number for number, place in enumerate(tiling.places)}
        height, width = self.tables.shape
        header = {"descr": np.dtype(float).str, "fortran_order": False, "shape": (height, width)}
        np.lib.format.write_array_header_1_0(file, header)
        self.start = file.tell()
        self.end = file.seek(self.start + 8 * height * width)
        self.marks = bytearray(file.read().ljust(len(self.places), b"\0"))
        self.lock = threading.RLock()
        self.last_checkpoint = time.monotonic()

    def missing(self) -> list[Place]:
        """The tiles that are not on the disk yet."""
        return [place for place, number in self.places.items() if not self.marks[number]]

    def store(self, place: Place, block: np.ndarray) -> None:
        """Write a tile and, in a symmetric matrix, its mirror image."""
        rows, columns = place
        self._put(block, rows.start, columns.start)
        if self.tables.is_symmetric and rows != columns:
            for strip in spans(block.shape[1], _STRIP):
                self._put(block[:, strip].T, columns.start + strip.start, rows.start)
        with self.lock:
            self.marks[self.places[place]] = 1
            if time.monotonic() > self.last_checkpoint + _CHECKPOINT_SECONDS:
                self.checkpoint()

    def checkpoint(self) -> None:
        """Mark the finished tiles, but only once they would outlast a power cut."""
        with self.lock:
            self.file.flush()
            os.fsync(self.file.fileno())
            self.file.seek(self.end)
            self.file.write(self.marks)
            self.file.flush()
            self.last_checkpoint = time.monotonic()

    def drop_marks(self) -> None:
        """Leave the plain .npy file."""
        self.file.truncate(self.end)

    def _put(self, block: np.ndarray, top: int, left: int) -> None:
        _, width = self.tables.shape
        lines = np.ascontiguousarray(block)
        with self.lock:
            for row, line in enumerate(lines, top):
                self.file.seek(self.start + 8 * (row * width + left))
                self.file.write(line)
