"""A kernel matrix in large tiles that any process can compute, and those tiles as Dask tasks.

The rows are cut into blocks. One task prepares each block, so each row is simulated once in all,
and one task compares each pair of blocks. Dask is slow to import, so it is imported on first use.
"""

from __future__ import annotations

import math
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple
from uuid import uuid4

import numpy as np

from ..checks import whole_number
from ..errors import SettingsError
from .base import BaseKernel
from .evaluation.evaluator import Plan
from .matrix import CACHED_SIDE, blocks, reporting, spans

_LARGEST_SIDE = 2048
"""A tile of 34 MB."""

_LONGEST_TILE = 60.0
"""Seconds: the most work that a lost worker, or an interruption, should waste."""

_TASKS_PER_THREAD = 2
"""One to work on and one to fetch, so that finished tiles never pile up on the workers."""


class RowBlock(NamedTuple):
    """Consecutive rows of the left table or the right one."""

    is_right: bool
    start: int
    stop: int


Place = tuple[RowBlock, RowBlock]
"""A tile's rows and its columns."""


@dataclass(frozen=True, eq=False)
class Tiling:
    """A plan, cut into tiles of `side` rows and columns. It is small enough to send to workers."""

    plan: Plan
    side: int

    @classmethod
    def of(cls, kernel: BaseKernel, X: Any, Y: Any, side: int | None) -> Tiling:
        """The tiles of ``kernel(X, Y)``. With no `side`, about eight blocks share out the rows."""
        if not isinstance(kernel, BaseKernel):
            raise SettingsError(f"Tiles need a CVKernel or a variant of one, but got {kernel!r}.")
        plan = kernel.plan(X, Y)
        if side is not None:
            return cls(plan, whole_number(side, "tile"))
        side = math.ceil(max(plan.tables.shape) / 8)
        if plan.seconds < 1:
            side = CACHED_SIDE * math.ceil(side / CACHED_SIDE)
        affordable = math.sqrt(_LONGEST_TILE / max(plan.evaluator.seconds, 1e-12))
        return cls(plan, max(1, min(side, _LARGEST_SIDE, int(affordable))))

    @property
    def places(self) -> list[Place]:
        """The tiles to compute: of a symmetric matrix, those on and above the diagonal."""
        tables = self.plan.tables
        places = []
        for rows, columns in blocks(tables.shape, tables.is_symmetric, self.side, self.side):
            left = RowBlock(False, rows.start, rows.stop)
            places.append((left, RowBlock(not tables.is_symmetric, columns.start, columns.stop)))
        return places

    def prepare(self, block: RowBlock) -> Any:
        """The states of one block."""
        rows = self.plan.tables.left
        if block.is_right:
            rows = self.plan.tables.right
        return self.plan.evaluator.prepare(rows.take(slice(block.start, block.stop)))

    def tile(self, place: Place, left: Any, right: Any) -> np.ndarray:
        """One tile, from its two prepared blocks."""
        rows, columns = place
        if rows == columns:  # They may have arrived as two copies.
            right = left
        shape = rows.stop - rows.start, columns.stop - columns.start
        # The caller counts whole tiles, and shares them out over the cores.
        with reporting(lambda finished, total: None):
            return self.plan.evaluator.matrix(left, right, shape).fill(on_all_cores=False)


def blocks_in(places: Sequence[Place]) -> list[RowBlock]:
    """The blocks that these tiles need, each once."""
    return list(dict.fromkeys(block for place in places for block in place))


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

    tiling = Tiling.of(kernel, X, Y, tile)
    shape, places = tiling.plan.tables.shape, tiling.places
    if not places:
        return dask.array.empty(shape)
    token = uuid4().hex
    source, states, name = f"tiling-{token}", f"states-{token}", f"gram-{token}"
    graph: dict[Any, Any] = {source: tiling}
    for block in blocks_in(places):
        graph[states, int(block.is_right), block.start] = Tiling.prepare, source, block
    for rows, columns in places:
        i, j = rows.start // tiling.side, columns.start // tiling.side
        left, right = ((states, int(block.is_right), block.start) for block in (rows, columns))
        graph[name, i, j] = Tiling.tile, source, (rows, columns), left, right
        if tiling.plan.tables.is_symmetric and i != j:
            graph[name, j, i] = np.transpose, (name, i, j)
    chunks = [tuple(span.stop - span.start for span in spans(size, tiling.side)) for size in shape]
    return dask.array.Array(graph, name, chunks, meta=np.empty((0, 0)))


def tiles_from(
    client: Any, tiling: Tiling, places: Sequence[Place]
) -> Generator[tuple[Place, np.ndarray], None, None]:
    """These tiles, fetched one by one as a cluster finishes them."""
    import dask
    import distributed

    # As a task, not as scattered data, it outlives the worker that first held it.
    source = client.compute(dask.delayed(tiling, name=f"tiling-{uuid4().hex}", traverse=False))
    states = {
        block: client.submit(Tiling.prepare, source, block, pure=False)
        for block in blocks_in(places)
    }
    waiting = iter(places)
    running: dict[Any, Place] = {}
    finished = distributed.as_completed(loop=client.loop)

    def keep_busy() -> None:
        threads = max(1, sum(client.nthreads().values()))  # Workers come and go.
        for rows, columns in islice(waiting, max(0, _TASKS_PER_THREAD * threads - len(running))):
            inputs = (rows, columns), states[rows], states[columns]
            future = client.submit(Tiling.tile, source, *inputs, pure=False)
            running[future] = rows, columns
            finished.add(future)

    try:
        keep_busy()
        for future in finished:
            yield running.pop(future), future.result()
            future.release()
            keep_busy()
    finally:
        for future in (source, *states.values(), *running):
            future.release()
