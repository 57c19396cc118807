"""States that were costly to simulate, kept for the next fold, candidate or prediction.

An entry is found by the backend's name, the network, its hyperparameters, the accuracy and the
exact bits of a row. A backend that the user passed as an object can change at any time, so its
states are never kept.
"""

import threading
import time
from collections import OrderedDict, defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np

from ..circuit.batch import Batch
from ..circuit.network import Network
from .base import Accuracy, Backend, Simulation

CAPACITY = 256 * 2**20
"""Bytes. The least recently used batches make way."""

_ALWAYS_KEPT = 2**20
_BYTES_PER_SECOND = 3e8
"""A larger batch that was simulated faster than this is as quick to simulate as to store."""

_INDEX_BYTES = 200
_MOST_BATCHES = 512


_Key = tuple[str, Network, tuple[complex, ...], Accuracy]


@dataclass(frozen=True, eq=False)
class _Entry:
    """A simulated batch, and the label of each of its settings."""

    key: _Key
    labels: list[bytes]
    simulation: Simulation

    @cached_property
    def nbytes(self) -> int:
        return self.simulation.states.nbytes + _INDEX_BYTES * len(self.labels)

    @cached_property
    def _rows(self) -> dict[bytes, int]:
        return _first_rows(self.labels)

    def take(self, labels: list[bytes]) -> Simulation:
        """The states of these settings."""
        if labels == self.labels:
            return self.simulation
        rows = np.array([self._rows[label] for label in labels])
        return replace(self.simulation, states=self.simulation.states.take(rows))


_entries: OrderedDict[_Entry, int] = OrderedDict()
"""Each entry's size, the least recently used first."""

_homes: dict[_Key, dict[bytes, _Entry]] = {}
"""The entry that holds each setting."""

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
    homes = _homes.get(key, {}) if keep else {}
    by_entry: dict[_Entry | None, list[bytes]] = defaultdict(list)
    for label in dict.fromkeys(labels):
        by_entry[homes.get(label)].append(label)

    parts = []
    for entry, own in by_entry.items():
        is_worth_keeping = keep
        if entry is None:
            start = time.perf_counter()
            new = batch
            if own != labels:
                new = batch.take(np.fromiter(map(_first_rows(labels).get, own), int))
            entry = _Entry(key, own, backend.simulate(network, new, accuracy))
            affordable = max(_ALWAYS_KEPT, (time.perf_counter() - start) * _BYTES_PER_SECOND)
            is_worth_keeping &= entry.simulation.states.nbytes <= affordable
        if is_worth_keeping:
            _remember(entry)
        parts.append(entry.take(own))
    order = list(chain.from_iterable(by_entry.values()))
    return _Entry(key, order, Simulation.join(parts)).take(labels)


def clear() -> None:
    """Forget every state."""
    with _lock:
        _entries.clear()
        _homes.clear()


def _labels(network: Network, batch: Batch) -> list[bytes]:
    """For each setting, the bytes of the data that the network reads."""
    if not network.data:
        return [b""] * batch.size
    table = np.stack([batch.data[name] for name in network.data], axis=1)
    return table.view(f"V{table[0].nbytes}").ravel().tolist()


def _first_rows(labels: list[bytes]) -> dict[bytes, int]:
    return dict(zip(reversed(labels), reversed(range(len(labels))), strict=True))


def _remember(entry: _Entry) -> None:
    """Make this the most recently used entry, and drop those that no longer fit."""
    if entry.nbytes > CAPACITY:
        return
    with _lock:
        if entry not in _entries:
            _entries[entry] = entry.nbytes
            _homes.setdefault(entry.key, {}).update(dict.fromkeys(entry.labels, entry))
        _entries.move_to_end(entry)
        while len(_entries) > _MOST_BATCHES or sum(_entries.values()) > CAPACITY:
            oldest, _ = _entries.popitem(last=False)
            homes = _homes.get(oldest.key, {})
            for label in oldest.labels:
                homes.pop(label, None)
            if not homes:
                _homes.pop(oldest.key, None)
