"""Work shared between threads. Our loops and NumPy's release the interpreter lock.

A pool that lives for one call is safe under ``fork`` and under concurrent callers,
which Numba's own threading layers are not.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache
from typing import TypeVar

import joblib
import numba
import numpy as np
from threadpoolctl import ThreadpoolController

from .machine import dask_worker

Item = TypeVar("Item")
Result = TypeVar("Result")

_inside_map: ContextVar[bool] = ContextVar("inside_map", default=False)


def thread_count() -> int:
    """The threads that a call may use: one, where a pool or a cluster shares out the cores."""
    if _inside_map.get() or dask_worker() is not None:
        return 1
    if "NUMBA_NUM_THREADS" in os.environ:  # joblib sets this in its workers.
        return numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
    return _usable_cores()


_usable_cores = cache(joblib.cpu_count)
"""This heeds a container's CPU quota and a batch job's affinity."""


def thread_map(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """``[function(item) for item in items]``, on all cores. An error stops the rest."""
    _keep_freed_memory()
    if len(items) <= 1 or thread_count() == 1:
        return [function(item) for item in items]

    threads = min(thread_count(), len(items))
    results: dict[int, Result] = {}
    pending = iter(range(len(items)))
    stop = threading.Event()

    def work() -> None:
        token = _inside_map.set(True)
        try:
            for index in pending:
                if stop.is_set():
                    break
                results[index] = function(items[index])
        except BaseException:
            stop.set()
            raise
        finally:
            _inside_map.reset(token)

    with serial_blas(), ThreadPoolExecutor(threads - 1) as pool:
        others = [pool.submit(work) for _ in range(threads - 1)]
        work()  # The caller is a worker too, so Ctrl-C stops them all.
        for worker in others:
            worker.result()
    return [results[index] for index in range(len(items))]


@cache
def _keep_freed_memory() -> None:
    """Have the C library keep a tile's working memory for the next tile.

    glibc hands free memory back to the system once there is twice as much as in the largest block
    freed so far, up to 32 MB. Fetching it again for each tile can double a matrix's time. This
    block is never touched, so it costs nothing.
    """
    np.empty(2**25 - 2**16, np.uint8)


@contextmanager
def serial_blas() -> Iterator[None]:
    """Keep BLAS to one thread, so that its pool and ours never fight.

    Only the thread that set a limit can lift it. So a caller limits just the libraries that nobody
    has limited yet, and restores just those.
    """
    with ExitStack() as limit:
        with _limiting:
            libraries = _blas().lib_controllers
            threaded = [library.filepath for library in libraries if library.num_threads > 1]
            if threaded:
                limit.enter_context(_blas().select(filepath=threaded).limit(limits=1))
        yield


_limiting = threading.Lock()


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
