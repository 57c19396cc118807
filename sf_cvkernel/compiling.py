"""Compiling the tuned loops, and keeping their machine code for as long as it is current.

Numba keeps machine code on disk until the file that holds the loop changes. But a loop also
inlines functions and constants from other files, and pip leaves the old machine code in place
when it upgrades the package. So here the code is keyed on the text of the loop's file and of
every file that it imports from the package, directly or not.
"""

import hashlib
import inspect
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.compiler_lock import global_compiler_lock

_RELATIVE_IMPORT = re.compile(r"^from (\.+)([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """The decorator of every tuned loop. Its machine code is kept on disk, where that can be."""
    with _compiler_enabled():
        loop: Any = numba.njit(nogil=True, error_model="numpy")(function)
    loop.compile = _compiler_enabled()(loop.compile)
    # Numba raises for a read-only install with no home folder to write to either.
    with suppress(RuntimeError):
        loop._cache = _SourceCache(function)
    return loop


@contextmanager
def _compiler_enabled() -> Iterator[None]:
    """``NUMBA_DISABLE_JIT`` is for debugging one's own loops. Ours have no form but compiled."""
    config: Any = numba.config
    with global_compiler_lock:
        setting, config.DISABLE_JIT = config.DISABLE_JIT, 0
        try:
            yield
        finally:
            config.DISABLE_JIT = setting


class _SourceCache(FunctionCache):
    """Numba's cache, stamped with all the loop's sources in place of one file's date."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = _fingerprint(Path(inspect.getfile(function)))
        self._cache_file = IndexDataCacheFile(self.cache_path, self._impl.filename_base, stamp)


@cache
def _fingerprint(path: Path) -> str:
    """A hash of the file and of all that it imports from the package."""
    sources: dict[Path, str] = {}
    pending = [path]
    while pending:
        current = pending.pop()
        if current not in sources:
            sources[current] = current.read_text(encoding="utf-8")
            pending += _imported_files(current, sources[current])
    text = "".join(sources[file] for file in sorted(sources))
    return hashlib.sha256(text.encode()).hexdigest()


def _imported_files(path: Path, source: str) -> Iterator[Path]:
    """The files that ``from .module import name`` can mean. A name may be a module too."""
    for dots, module, names in _RELATIVE_IMPORT.findall(source):
        origin = path.parents[len(dots) - 1].joinpath(*module.split("."))
        for name in re.findall(r"\w+", names):
            candidates = [
                origin / f"{name}.py",
                origin / name / "__init__.py",
                origin.with_suffix(".py"),
                origin / "__init__.py",
            ]
            existing = [file for file in candidates if file.is_file()]
            yield from existing[:1]
