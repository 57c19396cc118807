"""Sets of number states: finding one among many, and choosing those that matter.

A basis is an integer array (D, M), with the photon numbers of M modes in each row.
"""

import numpy as np

from ...compiling import compiled

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
"""2⁶⁴ over the golden ratio, the multiplier of Fibonacci hashing."""


def distinct_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows in order of first appearance, and where each row is among them."""
    firsts, places = _number_rows(np.ascontiguousarray(rows, dtype=np.int64))
    return rows[firsts], places


def find_rows(basis: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The index of each of `rows` in a basis, or -1."""
    _, places = _number_rows(np.ascontiguousarray(np.concatenate([basis, rows]), dtype=np.int64))
    found = places[len(basis) :]
    found[found >= len(basis)] = -1
    return found


def shared_rows(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The indices in each of two bases of the states that both hold."""
    if first is second:
        return np.arange(len(first)), np.arange(len(first))
    places = find_rows(second, first)
    shared = np.flatnonzero(places >= 0)
    return shared, places[shared]


@compiled
def _number_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each distinct row's first index, and each row's number, from a hash table."""
    count, width = rows.shape
    bits = 1
    while 1 << bits < 2 * count:
        bits += 1
    table = np.full(1 << bits, -1, np.int32)
    firsts, places = np.empty(count, np.int64), np.empty(count, np.int64)
    distinct = 0
    for row in range(count):
        key = np.uint64(0)
        for column in range(width):
            key = (key ^ (key >> np.uint64(29)) ^ np.uint64(rows[row, column])) * _GOLDEN
        slot = np.int64(key >> np.uint64(64 - bits))
        while table[slot] >= 0:
            known, column = firsts[table[slot]], 0
            while column < width and rows[known, column] == rows[row, column]:
                column += 1
            if column == width:
                break
            slot = (slot + 1) & (len(table) - 1)
        if table[slot] < 0:
            table[slot], firsts[distinct] = distinct, row
            distinct += 1
        places[row] = table[slot]
    return firsts[:distinct], places


def positions_in_runs(lengths: np.ndarray) -> np.ndarray:
    """0, 1, ..., length - 1 for each of the lengths in turn."""
    firsts = np.repeat(np.cumsum(lengths) - lengths, lengths)
    return np.arange(len(firsts)) - firsts


def group_maxima(values: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    """The largest value in each of so many numbered groups, and 0 at least."""
    maxima = np.zeros(count, values.dtype)
    np.maximum.at(maxima, groups, values)
    return maxima


def significant(weights: np.ndarray, allowed: float) -> tuple[np.ndarray, float]:
    """The indices left once the least weights, `allowed` in all, are dropped; and that total."""
    small = np.sort(weights[weights <= allowed])
    totals = np.cumsum(small)
    count = int(np.searchsorted(totals, allowed, side="right"))
    is_kept = weights > allowed
    if count < len(small):
        is_kept = weights >= small[count]
    is_kept[np.argmax(weights)] = True
    return np.flatnonzero(is_kept), float(totals[count - 1]) if count else 0.0


def peak_weights(entries: np.ndarray) -> np.ndarray:
    """The largest squared modulus in each row of a real or complex matrix."""
    entries = np.ascontiguousarray(entries)
    if np.iscomplexobj(entries):
        return peak_populations(entries[:, None])
    return np.maximum(entries.max(axis=1), -entries.min(axis=1)) ** 2


@compiled
def peak_populations(kets: np.ndarray) -> np.ndarray:
    """The most that Σᵣ |kets[d, r, b]|² is for any b, as (D,)."""
    size, rank, rows = kets.shape
    peaks, sums = np.empty(size), np.empty(rows)
    words = sums.view(np.int64)  # They rise with a positive float, and their maximum vectorises.
    for state in range(size):
        sums[:] = 0.0
        for column in range(rank):
            for row in range(rows):
                amplitude = kets[state, column, row]
                sums[row] += amplitude.real * amplitude.real + amplitude.imag * amplitude.imag
        largest = 0
        for row in range(rows):
            largest = max(largest, words[row])
        words[0] = largest
        peaks[state] = sums[0]
    return peaks
