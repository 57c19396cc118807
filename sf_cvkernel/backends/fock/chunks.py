"""A batch simulated a few rows at a time, on all cores."""

import math
from collections.abc import Callable
from typing import Protocol, TypeVar

import numpy as np

from ...circuit.batch import Batch
from ...limits import require_memory
from ...parallel import serial_blas, thread_count, thread_map
from ...states import States
from ...states.fock.vectors import MEMORY_ADVICE
from .budget import CHUNK_ENTRIES, ChunkTooLarge

FEW_ROWS = 16
"""So many rows are enough to share the work of planning each gate."""

_WORTH_THREADS, _GOOD_CHUNK = 2**15, 2**20
"""Entries of all the states together, and of one chunk's."""


class SimulatedRows(Protocol):
    """The `states` of consecutive rows, and the most `entries` that one of them has needed."""

    entries: int

    @property
    def states(self) -> States: ...


AnyChunk = TypeVar("AnyChunk", bound=SimulatedRows)


def in_chunks(work: Callable[[Batch], AnyChunk], batch: Batch, entries: float) -> list[AnyChunk]:
    """``work`` on all the rows, in order. `entries` is a first guess at the size of a state.

    The first chunks show how many rows the others should have. A chunk that turns out too large
    is split, so a wrong guess, or an unusual row, costs only time.
    """

    def chunks(rows: np.ndarray) -> list[AnyChunk]:
        try:
            chunk = work(batch.take(rows))
        except ChunkTooLarge as error:
            count = math.ceil(len(rows) / min(error.args[0], len(rows) // 2))
            return [chunk for part in np.array_split(rows, count) for chunk in chunks(part)]
        # Joined states all take the size of the largest, so any chunk can show that none fit.
        size = 3 * chunk.states.nbytes // len(rows) * batch.size
        require_memory(size, f"Simulating {batch.size} states in the Fock basis", MEMORY_ADVICE)
        return [chunk]

    rows = np.arange(batch.size)
    with serial_blas():
        first = _parts(rows, entries)[: thread_count()]
        done = [chunk for found in thread_map(chunks, first) for chunk in found]
        rest = rows[sum(map(len, first)) :]
        if len(rest):
            parts = _parts(rest, max(chunk.entries for chunk in done))
            done += [chunk for found in thread_map(chunks, parts) for chunk in found]
    return done


def _parts(rows: np.ndarray, entries: float) -> list[np.ndarray]:
    """Chunks of a good size, as many for each thread."""
    if len(rows) * entries < _WORTH_THREADS:
        return [rows]
    size = max(_GOOD_CHUNK / entries, min(FEW_ROWS, CHUNK_ENTRIES / (8 * entries)), 1)
    rounds = math.ceil(len(rows) / (size * thread_count()))
    return np.array_split(rows, min(rounds * thread_count(), len(rows)))
