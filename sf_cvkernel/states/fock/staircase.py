"""The entries of ρ = Λ(AA†) that an overlap needs, where Λ is loss on some modes.

A density matrix has the square of a ket's entries, but few of them matter to tr ρσ. Let p be
the populations of AA†, and u those of Λ†(σ). Both operators are positive, so the entry [a, b]
of AA† adds at most

    s[a] s[b],    s = √(p u),

to the overlap. With the number states sorted into bands of falling s, the entries to keep form
a staircase of blocks, and each row of blocks is one matrix product.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from ...limits import require_memory
from ...parallel import thread_map
from .basis import find_rows
from .loss import by_log_transmissivity, lose, loss_amplitudes, with_lower_states

_LAST_BAND = 80
"""Bands are a factor e apart, so this one holds what is zero to rounding."""

_BLOCK_ENTRIES = 2**19
_FEWEST_ROWS = 8


class Ladders:
    """A basis that holds all that loss leads to, with each lossy mode's step down.

    Attributes
    ----------
    basis : (D, M)
        The given basis, and then the states below it.
    lowered
        For each lossy mode, the index of each state with one photon fewer there, or -1.
    """

    def __init__(self, basis: np.ndarray, modes: np.ndarray) -> None:
        self.basis = with_lower_states(basis, modes)
        steps = np.eye(basis.shape[1], dtype=np.int64)
        self.lowered = {mode: find_rows(self.basis, self.basis - steps[mode]) for mode in modes}

    def padded(self, values: np.ndarray) -> np.ndarray:
        """Values along the given basis, with zeros for the states below it."""
        result = np.zeros((len(self.basis), *values.shape[1:]), values.dtype)
        result[: len(values)] = values
        return result

    def amplitudes(self, transmissivities: np.ndarray) -> dict[int, np.ndarray]:
        """Each lossy mode's `loss_amplitudes`, from transmissivities (B, M)."""
        tops = self.basis.max(axis=0)
        return {m: loss_amplitudes(tops[m] + 1, transmissivities[:, m]) for m in self.lowered}

    def thinned(
        self, populations: np.ndarray, amplitudes: dict[int, np.ndarray], is_adjoint: bool = False
    ) -> np.ndarray:
        """Populations (D, B) after the loss, or after its adjoint."""
        for mode, lowered in self.lowered.items():
            photons = np.ascontiguousarray(self.basis[:, mode])
            populations = lose(populations, lowered, photons, photons, amplitudes[mode], is_adjoint)
        return populations

    def most_seen(self, peaks: np.ndarray, transmissivities: np.ndarray) -> np.ndarray:
        """A bound on the populations of Λ†(σ) for every row's loss, given a bound on σ's."""
        distinct = np.unique(transmissivities, axis=0)
        most = np.zeros(len(peaks))
        for rows in row_blocks(len(distinct), len(peaks) * int(self.basis.max(initial=0))):
            spread = np.repeat(peaks[:, None], len(distinct[rows]), axis=1)
            seen = self.thinned(spread, self.amplitudes(distinct[rows]), is_adjoint=True)
            most = np.maximum(most, seen.max(axis=1))
        return most


def row_blocks(count: int, entries: int) -> list[slice]:
    """Runs of rows that are small enough to work on together, given the entries of each."""
    size = max(_FEWEST_ROWS, _BLOCK_ENTRIES // max(entries, 1))
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


class Staircase:
    """Some entries of a batch of density matrices Λ(AA†), held as Re ρ + Im ρ.

    Parameters
    ----------
    ladders
        The basis of A, extended.
    kets : (n, D, R)
        A for each state.
    transmissivities : (n, M)
    importance
        s, along the extended basis.
    tol
        The most that the entries left out may add to an overlap.

    Attributes
    ----------
    support : (E, 2M)
        The photon numbers of each entry's row, and then of its column.
    values : (E, n)
    """

    def __init__(
        self,
        ladders: Ladders,
        kets: np.ndarray,
        transmissivities: np.ndarray,
        importance: np.ndarray,
        tol: float,
    ) -> None:
        self._ladders, self._kets, self._transmissivities = ladders, kets, transmissivities
        if not importance.any():  # Every overlap is 0. One entry will do to say so.
            importance = np.eye(1, len(importance))[0]
        bands = _bands(ladders, importance)
        deepest = _deepest_step(np.bincount(bands, importance), tol)
        kept = np.flatnonzero(bands <= deepest - bands.min())
        self._order = kept[np.argsort(bands[kept], kind="stable")]
        bands = bands[self._order]
        self._widths = np.searchsorted(bands, deepest - bands, side="right")
        self._starts = np.concatenate([[0], np.cumsum(self._widths)])

        count, modes = int(self._starts[-1]), ladders.basis.shape[1]
        require_memory(
            count * (24 * len(kets) + 80 * modes),
            f"Comparing {len(kets)} mixed states in the Fock basis",
            "Use fewer rows at a time, weaker gates or fewer modes.",
        )
        rows = np.repeat(np.arange(len(bands)), self._widths)
        columns = np.arange(count) - self._starts[rows]
        basis = ladders.basis[self._order]
        self.support = np.hstack([basis[rows], basis[columns]])

        # For each lossy mode, the arguments of `lose` that describe the entries.
        self._steps = {}
        place = np.full(len(ladders.basis) + 1, -1)
        place[self._order] = np.arange(len(bands))
        for mode, lowered in ladders.lowered.items():
            below = place[lowered[self._order]]
            left, right = basis[rows, mode], basis[columns, mode]
            entry = np.where(left * right > 0, self._starts[below[rows]] + below[columns], -1)
            self._steps[mode] = entry, left, right

        self.values = np.empty((count, len(kets)))
        thread_map(self._fill, row_blocks(len(kets), count))

    def _fill(self, rows: slice) -> None:
        kets = self._sorted_kets(rows)
        plain, turned = kets.view(float), ((1 - 1j) * kets).view(float)  # Re (1 - i)z = Re z + Im z
        values = np.empty((len(self.support), len(kets)))
        for states, width, entries in self._stairs():
            block = turned[:, states] @ plain[:, :width].swapaxes(1, 2)
            values[entries] = block.reshape(len(kets), -1).T
        self.values[:, rows] = self._through_loss(values, rows, is_adjoint=False)

    def pull_back(self, rows: slice, slopes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From slopes (E, B) by some states' entries, those by their kets and transmissivities."""
        slopes, values = np.ascontiguousarray(slopes), np.ascontiguousarray(self.values[:, rows])
        by_transmissivity = np.zeros(self._transmissivities[rows].shape)
        for mode, step in self._steps.items():
            by_transmissivity[:, mode] = by_log_transmissivity(slopes, values, *step)
        by_transmissivity /= self._transmissivities[rows]

        slopes = self._through_loss(slopes, rows, is_adjoint=True)
        kets = self._sorted_kets(rows)
        plain, turned = kets.view(float), ((1 - 1j) * kets).view(float)
        by_plain, by_turned = np.zeros_like(plain), np.empty_like(turned)
        for states, width, entries in self._stairs():
            block = np.ascontiguousarray(slopes[entries].T).reshape(len(kets), -1, width)
            by_turned[:, states] = block @ plain[:, :width]
            by_plain[:, :width] += block.swapaxes(1, 2) @ turned[:, states]
        by_kets = np.zeros((len(kets), len(self._ladders.basis), kets.shape[2]), complex)
        by_kets[:, self._order] = by_plain.view(complex) + (1 + 1j) * by_turned.view(complex)
        return by_kets[:, : self._kets.shape[1]], by_transmissivity

    def _sorted_kets(self, rows: slice) -> np.ndarray:
        is_held = self._order < self._kets.shape[1]
        kets = np.take(self._kets[rows], np.where(is_held, self._order, 0), axis=1)
        kets[:, ~is_held] = 0
        return np.ascontiguousarray(kets)

    def _stairs(self) -> Iterator[tuple[slice, int, slice]]:
        """For each run of equally long rows: their states, that length, and their entries."""
        edges = [0, *(np.flatnonzero(np.diff(self._widths)) + 1), len(self._widths)]
        for first, last in pairwise(edges):
            entries = slice(self._starts[first], self._starts[last])
            yield slice(first, last), self._widths[first], entries

    def _through_loss(self, values: np.ndarray, rows: slice, is_adjoint: bool) -> np.ndarray:
        amplitudes = self._ladders.amplitudes(self._transmissivities[rows])
        for mode, step in self._steps.items():
            values = lose(values, *step, amplitudes[mode], is_adjoint)
        return values


def _bands(ladders: Ladders, importance: np.ndarray) -> np.ndarray:
    """Each state's band. A state also counts all above it, so loss never leaves the staircase."""
    tops = ladders.basis.max(axis=0) + 1
    ones = {mode: np.ones((tops[mode], tops[mode], 1)) for mode in ladders.lowered}
    inherited = ladders.thinned(importance[:, None].copy(), ones)[:, 0]
    with np.errstate(divide="ignore"):
        depth = -np.log(inherited / inherited.max())
    return np.minimum(depth, _LAST_BAND).astype(np.int64)


def _deepest_step(totals: np.ndarray, tol: float) -> int:
    """The least T for which the blocks of bands I + J > T add at most `tol`."""
    by_step = np.convolve(totals, totals)
    beyond = np.cumsum(by_step[::-1])[::-1]
    least = 2 * int(np.argmax(totals > 0))
    return max(int((beyond > tol).sum()) - 1, least)
