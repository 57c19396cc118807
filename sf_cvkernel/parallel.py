"""Work shared between threads. Our loops and NumPy's release the interpreter lock.

A pool that lives for one call is safe under ``fork`` and under concurrent callers,
which Numba's own threading layers are not.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache
from typing import TypeVar

import numba
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_inside_map: ContextVar[bool] = ContextVar("inside_map", default=False)


def thread_count() -> int:
    """The usable cores, or ``NUMBA_NUM_THREADS``, which joblib lowers in its workers."""
    return 1 if _inside_map.get() else numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]


def thread_map(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """``[function(item) for item in items]``, on all cores. An error stops the rest."""
    threads = min(thread_count(), len(items))
    if threads <= 1:
        return [function(item) for item in items]

    results: dict[int, Result] = {}
    pending = iter(range(len(items)))
    stop = threading.Event()

    def work() -> None:
        token = _inside_map.set(True)
        try:
            while not stop.is_set() and (index := next(pending, None)) is not None:
                results[index] = function(items[index])
        finally:
            stop.set()
            _inside_map.reset(token)

    with serial_blas(), ThreadPoolExecutor(threads - 1) as pool:
        others = [pool.submit(work) for _ in range(threads - 1)]
        work()  # The caller is a worker too, so Ctrl-C stops them all.
        for worker in others:
            worker.result()
    return [results[index] for index in range(len(items))]


class _SerialBlas:
    """Keeps BLAS to one thread while any caller is inside, so that the two pools never fight."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._callers = 0
        self._limit = ExitStack()

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if self._callers == 0:
                self._limit.enter_context(_controller().limit(limits=1, user_api="blas"))
            self._callers += 1
        try:
            yield
        finally:
            with self._lock:
                self._callers -= 1
                if self._callers == 0:
                    self._limit.close()


_controller = cache(ThreadpoolController)
serial_blas = _SerialBlas()
