"""How much memory this process may still take, wherever it runs."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psutil

_OWN_GROUPS = Path("/proc/self/cgroup")
_GROUP_ROOT = Path("/sys/fs/cgroup")
_GROUP_FILES = {
    "": ("memory.max", "memory.current", "inactive_file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}
"""Where versions 2 and 1 of Linux's control groups keep the limit, the use and the spare cache."""


def free_memory() -> int:
    """The bytes left under the tightest limit: the machine's, a container's, a job's or ours."""
    return min(psutil.virtual_memory().available, *_room_in_groups(), *_room_in_process(), 2**63)


def dask_worker() -> Any:
    """The Dask worker whose task this thread is running, or None."""
    if "distributed" not in sys.modules:
        return None
    try:
        return sys.modules["distributed"].get_worker()
    except ValueError:
        return None


def _room_in_process() -> Iterator[int]:
    """What ``ulimit -v`` still allows, and what a Dask worker may take before it is restarted."""
    process = psutil.Process()
    if hasattr(psutil, "RLIMIT_AS"):
        ceiling, _ = process.rlimit(psutil.RLIMIT_AS)
        if ceiling != psutil.RLIM_INFINITY:
            yield ceiling - process.memory_info().vms
    worker = dask_worker()
    if worker is not None and worker.memory_manager.memory_limit:
        yield worker.memory_manager.memory_limit - process.memory_info().rss


def _room_in_groups() -> Iterator[int]:
    """Containers and batch systems limit a control group. Each of its parents may do so too."""
    if not _OWN_GROUPS.exists():
        return
    for line in _OWN_GROUPS.read_text(encoding="utf-8").splitlines():
        _, controller, name = line.split(":", 2)
        if controller not in _GROUP_FILES:
            continue
        group = Path(name.lstrip("/"))
        for level in (group, *group.parents):
            yield from _room_in(_GROUP_ROOT / controller / level, *_GROUP_FILES[controller])


def _room_in(folder: Path, limit_file: str, usage_file: str, cache_entry: str) -> Iterator[int]:
    """A group's limit less its use, not counting cached files that the kernel would drop."""
    try:
        limit = (folder / limit_file).read_text(encoding="ascii").strip()
        usage = int((folder / usage_file).read_text(encoding="ascii"))
        entries = (folder / "memory.stat").read_text(encoding="ascii").splitlines()
    except OSError:  # A container sees its own group as the root, and none of the others.
        return
    if limit != "max":
        statistics = dict(entry.split() for entry in entries)
        yield int(limit) - usage + int(statistics.get(cache_entry, 0))
