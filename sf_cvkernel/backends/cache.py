"""States that were costly to simulate, kept for the next fold, candidate or prediction.

An entry is found by the backend's name, the network, its hyperparameters, the accuracy and the
exact bits of a row. A backend that the user passed as an object can change at any time, so its
states are never kept.
"""

import threading
import time
from collections import OrderedDict
from dataclasses import dataclass, replace

import numpy as np

from ..circuit.batch import Batch
from ..circuit.network import Network
from .base import Accuracy, Backend, Simulation

CAPACITY = 256 * 2**20
"""Bytes. The least recently used batches make way."""

_ALWAYS_KEPT = 4 * 2**20
_BYTES_PER_SECOND = 3e8
"""A larger batch that was simulated faster than this is as quick to simulate as to store."""

_INDEX_BYTES = 200
_MOST_BATCHES = 512


_Key = tuple[str, Network, tuple[complex, ...], Accuracy]


@dataclass(frozen=True, eq=False)
class _Entry:
    """A simulated batch, and the row that each setting has in it."""

    key: _Key
    rows: dict[bytes, int]
    simulation: Simulation

    @property
    def nbytes(self) -> int:
        return self.simulation.states.nbytes + _INDEX_BYTES * len(self.rows)


_entries: OrderedDict[_Entry, int] = OrderedDict()
_lock = threading.Lock()


def simulate(
    backend: Backend, network: Network, batch: Batch, accuracy: Accuracy, keep: bool = True
) -> Simulation:
    """Run the backend, but only on settings that are neither repeats nor already known.

    Without `keep`, the cache is left alone: for states that no later call will want.
    """
    if not backend.is_costly:
        return backend.simulate(network, batch, accuracy)
    keep = keep and backend.is_named
    key = backend.name, network, batch.settings_of(network), accuracy
    labels = _labels(network, batch)
    # Each distinct setting, with the first row that has it.
    missing = dict(zip(labels[::-1], range(batch.size - 1, -1, -1), strict=True))
    parts: list[Simulation] = []
    order: list[bytes] = []

    for entry in _entries_for(key, keep):
        found = sorted(entry.rows.keys() & missing.keys(), key=entry.rows.__getitem__)
        if found:
            rows = np.array([entry.rows[label] for label in found])
            parts.append(replace(entry.simulation, states=entry.simulation.states.take(rows)))
            order += found
            _remember(entry)
        for label in found:
            del missing[label]

    if missing:
        new = np.sort(np.fromiter(missing.values(), int, len(missing)))
        start = time.perf_counter()
        fresh = backend.simulate(network, batch.take(new), accuracy)
        affordable = max(_ALWAYS_KEPT, (time.perf_counter() - start) * _BYTES_PER_SECOND)
        new_labels = [labels[row] for row in new]
        if keep and fresh.states.nbytes <= affordable:
            _remember(_Entry(key, _positions(new_labels), fresh))
        parts.append(fresh)
        order += new_labels

    joined = Simulation.join(parts)
    if order == labels:
        return joined
    positions = _positions(order)
    rows = np.array([positions[label] for label in labels])
    return replace(joined, states=joined.states.take(rows))


def _entries_for(key: _Key, keep: bool) -> list[_Entry]:
    with _lock:
        return [entry for entry in _entries if keep and entry.key == key]


def _positions(labels: list[bytes]) -> dict[bytes, int]:
    return dict(zip(labels, range(len(labels)), strict=True))


def clear() -> None:
    """Forget every state."""
    with _lock:
        _entries.clear()


def _labels(network: Network, batch: Batch) -> list[bytes]:
    """For each setting, the bytes of the data that the network reads."""
    if not network.data:
        return [b""] * batch.size
    table = np.stack([batch.data[name] for name in network.data], axis=1)
    return table.view(f"V{table[0].nbytes}").ravel().tolist()


def _remember(entry: _Entry) -> None:
    size = entry.nbytes
    if size > CAPACITY:
        return
    with _lock:
        _entries[entry] = size
        _entries.move_to_end(entry)
        while len(_entries) > _MOST_BATCHES or sum(_entries.values()) > CAPACITY:
            _entries.popitem(last=False)
