"""Tiles as Dask tasks. Dask takes a while to import, so it is imported on first use."""

from collections.abc import Generator
from itertools import islice
from typing import Any
from uuid import uuid4

import numpy as np

from .base import BaseKernel
from .tiling import Place, Tiling

_TASKS_PER_THREAD = 2
"""One to work on and one to fetch, so that finished tiles never pile up on the workers."""


def gram_array(kernel: BaseKernel, X: Any, Y: Any = None, *, tile: int | None = None) -> Any:
    """``kernel(X, Y)`` as a lazy Dask array.

    Each tile is a task, so Dask schedules them, and runs them again if a worker is lost.
    Of a symmetric matrix, the lower tiles are transposes of the upper ones.

    Parameters
    ----------
    kernel
        A `CVKernel` or a variant. Later changes to it, or to the data, leave the array as it is.
    X, Y
        Rows of data. With no `Y`, the matrix of `X` against itself.
    tile
        Rows and columns in a tile. None suits it to the kernel's cost, up to 2048.

    Examples
    --------
    >>> from sf_cvkernel import CVKernel
    >>> gram = gram_array(CVKernel("coherent"), [[0.0], [1.0], [2.0]], tile=2)
    >>> gram.sum(axis=1).compute().round(3)
    array([1.386, 1.736, 1.386])
    """
    import dask.array

    tiling = Tiling(kernel, X, Y, tile)
    if 0 in tiling.shape:
        return dask.array.empty(tiling.shape)
    token = uuid4().hex
    source, name = f"tiling-{token}", f"gram-{token}"
    graph: dict[Any, Any] = {source: tiling}
    for row, column in tiling.places:
        graph[name, row, column] = Tiling.tile, source, row, column
        if tiling.is_symmetric and row != column:
            graph[name, column, row] = np.transpose, (name, row, column)
    chunks = [tuple(s.stop - s.start for s in axis) for axis in (tiling.rows, tiling.columns)]
    return dask.array.Array(graph, name, chunks, meta=np.empty((0, 0)))


def tiles_from(client: Any, tiling: Tiling) -> Generator[tuple[Place, np.ndarray], None, None]:
    """The tiles to compute, fetched one by one as a cluster finishes them."""
    import dask
    import distributed

    # As a task, not as scattered data, it outlives the worker that first held it.
    source = client.compute(dask.delayed(tiling, name=f"tiling-{uuid4().hex}", traverse=False))
    waiting = iter(tiling.places)
    running: dict[Any, Place] = {}
    finished = distributed.as_completed(loop=client.loop)

    def submit(count: int) -> None:
        for place in islice(waiting, count):
            future = client.submit(Tiling.tile, source, *place, pure=False)
            running[future] = place
            finished.add(future)

    def room() -> int:
        """Asked each time, since workers come and go."""
        return max(0, _TASKS_PER_THREAD * max(1, sum(client.nthreads().values())) - len(running))

    try:
        submit(room())
        for future in finished:
            yield running.pop(future), future.result()
            future.release()
            submit(room())
    finally:
        for future in (source, *running):
            future.release()
