"""States that were costly to simulate, kept for the next fold, candidate or prediction.

An entry is found by the network with its hyperparameters filled in, the backend, the
accuracy and the exact bits of a row. A backend object counts by its identity.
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


@dataclass(frozen=True, eq=False)
class _Entry:
    key: tuple[Backend, Network, tuple[complex, ...], Accuracy]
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
    key = backend, network, batch.settings_of(network), accuracy
    labels = _labels(network, batch)
    missing = dict(zip(labels[::-1], range(batch.size - 1, -1, -1), strict=True))
    with _lock:
        known = [entry for entry in _entries if entry.key == key] if keep else []

    parts: list[Simulation] = []
    order: list[bytes] = []
    for entry in known:
        if found := sorted(entry.rows.keys() & missing.keys(), key=entry.rows.__getitem__):
            for label in found:
                del missing[label]
            rows = np.array([entry.rows[label] for label in found])
            parts.append(replace(entry.simulation, states=entry.simulation.states.take(rows)))
            order += found
            _remember(entry)
    if missing:
        new = np.sort(np.fromiter(missing.values(), int, len(missing)))
        start = time.perf_counter()
        parts.append(backend.simulate(network, batch.take(new), accuracy))
        affordable = max(_ALWAYS_KEPT, (time.perf_counter() - start) * _BYTES_PER_SECOND)
        fresh = [labels[index] for index in new]
        order += fresh
        if keep and parts[-1].states.nbytes <= affordable:
            _remember(_Entry(key, dict(zip(fresh, range(len(fresh)), strict=True)), parts[-1]))

    states = type(parts[0].states).join([part.states for part in parts])
    if order != labels:
        places = dict(zip(order, range(len(order)), strict=True))
        states = states.take(np.array([places[label] for label in labels]))
    cutoff = max(part.cutoff or 0 for part in parts) or None
    return Simulation(states, cutoff, max(part.error for part in parts))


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
    if (size := entry.nbytes) > CAPACITY:
        return
    with _lock:
        _entries[entry] = size
        _entries.move_to_end(entry)
        while len(_entries) > _MOST_BATCHES or sum(_entries.values()) > CAPACITY:
            _entries.popitem(last=False)
