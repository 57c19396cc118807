"""Progress, for a person who is watching."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from ..kernels.matrix import reporting

_REFRESH_SECONDS = 0.3
_WAITING = "{desc} [{elapsed}]"
_FILLING = "{desc}: {percentage:3.0f}%|{bar}| {n_fmt}/{total_fmt} tiles [{elapsed}]"


@contextmanager
def progress(description: str) -> Iterator[None]:
    """Show the time taken and how far a kernel matrix has come, if stderr is a terminal."""
    if not sys.stderr.isatty():
        yield
        return
    line = _Line(description)
    line.start()
    try:
        with reporting(line.advance):
            yield
    finally:
        line.finished.set()
        line.join()


class _Line(threading.Thread):
    """Redraws on a thread of its own, so that the clock runs while states are simulated."""

    def __init__(self, description: str) -> None:
        super().__init__(daemon=True)
        self.description = description
        self.finished = threading.Event()
        self._counting = threading.Lock()
        self._tiles = 0, 0

    def advance(self, tiles: int, total: int) -> None:
        with self._counting:
            done, earlier_total = self._tiles
            is_same_matrix = done < earlier_total == total
            self._tiles = done * is_same_matrix + tiles, total

    def run(self) -> None:
        if self.finished.wait(_REFRESH_SECONDS):
            return
        from tqdm import tqdm

        with tqdm(desc=self.description, bar_format=_WAITING, leave=False) as bar:
            while not self.finished.wait(_REFRESH_SECONDS):
                bar.n, bar.total = self._tiles
                bar.bar_format = _FILLING if bar.n < bar.total else _WAITING
                bar.refresh()
