"""The working state of some wires, on a basis that grows and shrinks with it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ... import limits
from ...errors import LimitError
from ...states.fock import FockStates
from ...states.fock.basis import distinct_rows, peak_weights, significant

_CHUNK_ENTRIES = 2**21

Action = Callable[[np.ndarray], np.ndarray]
"""A linear map on the first axis of an array (D, R, B), where B is the batch."""


class ChunkTooLarge(Exception):
    """The same work should be done on fewer rows at a time."""


def reserve(entries: int, rows: int) -> None:
    """Check an array's size, in complex entries for each of its rows, before it is made."""
    if rows > 1 and entries * rows > _CHUNK_ENTRIES:
        raise ChunkTooLarge(max(1, _CHUNK_ENTRIES // (2 * entries)))
    advice = "Use weaker gates, fewer connected modes, or less loss."
    if entries > limits.FOCK_ENTRIES:
        raise LimitError(
            f"one state needs {16 * entries / 1e9:.3g} GB of memory in the Fock basis, and the "
            f"limit is {16 * limits.FOCK_ENTRIES / 1e9:.3g} GB. {advice}"
        )
    limits.require_memory(64 * entries, "one state in the Fock basis", advice)


def reserve_basis(size: int) -> None:
    if size > limits.FOCK_BASIS:
        raise LimitError(
            f"the state spreads over {size:,} number states, too many to fit in memory; the limit "
            f"is {limits.FOCK_BASIS:,}. Use weaker gates or fewer connected modes."
        )


def mixture(kets: np.ndarray) -> np.ndarray:
    """Σₖ |ψₖ⟩⟨ψₖ| as (D, D, B), from unnormalised kets (B, D, K)."""
    return np.ascontiguousarray((kets @ kets.conj().swapaxes(1, 2)).transpose(1, 2, 0))


@dataclass(frozen=True, eq=False)
class Register:
    """A batch of kets or density matrices.

    Attributes
    ----------
    basis : (D, W)
        The photon numbers of each basis state on the W wires.
    data : (D, 1, B) if `pure`, else (D, D, B)
        B is the batch size, or 1 while no data have entered.
    """

    wires: tuple[int, ...]
    basis: np.ndarray
    data: np.ndarray
    pure: bool = True

    @classmethod
    def number_state(cls, wires: tuple[int, ...], photons: Sequence[int]) -> Register:
        return cls(wires, np.array([photons], dtype=np.int64), np.ones((1, 1, 1), complex))

    @property
    def rows(self) -> int:
        return self.data.shape[-1]

    def photons(self, wire: int) -> np.ndarray:
        """The wire's photon number in each basis state."""
        return self.basis[:, self.wires.index(wire)]

    def populations(self) -> np.ndarray:
        """The probability (D, B) of each basis state."""
        if self.pure:
            return self.data[:, 0].real ** 2 + self.data[:, 0].imag ** 2
        return np.einsum("ddb->db", self.data).real

    def peaks(self) -> np.ndarray:
        """The most probability that any row has in each basis state."""
        if self.pure:
            return peak_weights(self.data[:, 0])
        return np.abs(self.populations()).max(axis=1)

    def others(self, *wires: int) -> tuple[np.ndarray, np.ndarray]:
        """The distinct photon numbers on all other wires, and which each basis state has."""
        return distinct_rows(np.delete(self.basis, [self.wires.index(w) for w in wires], axis=1))

    def mapped(self, basis: np.ndarray, action: Action, rows: int = 1) -> Register:
        """A ψ or A ρ A†, where A leads to `basis` and differs over a batch of `rows`."""
        width = 1 if self.pure else max(len(basis), len(self.basis))
        reserve(len(basis) * width, max(rows, self.rows))
        data = action(self.data)
        if not self.pure:
            data = action(np.conjugate(data.swapaxes(0, 1), order="C"))
        return replace(self, basis=basis, data=data)

    def scaled(self, factors: np.ndarray) -> Register:
        """Apply a diagonal operator, of shape (D, B)."""
        return self.mapped(self.basis, lambda data: data * factors[:, None], factors.shape[1])

    def select(self, kept: np.ndarray) -> Register:
        """The part of the state on these basis states."""
        if len(kept) == len(self.basis):
            return self
        data = self.data[kept] if self.pure else self.data[np.ix_(kept, kept)]
        return replace(self, basis=self.basis[kept], data=data)

    def trimmed(self, budget: float) -> Register:
        """Drop basis states that hold no more than `budget` of any row's probability."""
        return self.select(significant(self.peaks(), budget)[0])

    def as_states(self, wires: Sequence[int], tol: float) -> FockStates:
        """The finished states, with their wires in this order."""
        basis = self.basis[:, [self.wires.index(wire) for wire in wires]]
        if self.pure:
            return FockStates(basis, self.data[:, 0].T, pure=True)
        return FockStates.from_densities(basis, self.data, tol)

    def mixed(self) -> Register:
        if not self.pure:
            return self
        reserve(len(self.basis) ** 2, self.rows)
        return replace(self, data=self.data * self.data.swapaxes(0, 1).conj(), pure=False)

    def tensor(self, other: Register, budget: float) -> Register:
        """The product state, built only where it is significant."""
        reserve_basis(len(self.basis) * len(other.basis) // 4)
        peaks = self.peaks(), other.peaks()
        mine, theirs = np.divmod(significant(np.outer(*peaks).ravel(), budget)[0], len(other.basis))
        pure = self.pure and other.pure
        reserve_basis(len(mine))
        reserve(len(mine) ** (1 if pure else 2), max(self.rows, other.rows))
        if pure:
            data = self.data[mine] * other.data[theirs]
        else:
            data = (
                self.mixed().data[np.ix_(mine, mine)] * other.mixed().data[np.ix_(theirs, theirs)]
            )
        basis = np.hstack([self.basis[mine], other.basis[theirs]])
        return Register(self.wires + other.wires, basis, data, pure)

    def traced(self, wire: int) -> Register:
        """The state of the other wires."""
        basis, places = self.others(wire)
        levels, level = np.unique(self.photons(wire), return_inverse=True)
        wires = tuple(w for w in self.wires if w != wire)
        if len(levels) == 1:
            return Register(
                wires, np.delete(self.basis, self.wires.index(wire), 1), self.data, self.pure
            )
        reserve(len(basis) * max(len(basis), len(levels)), self.rows)
        if self.pure:
            kets = np.zeros((self.rows, len(basis), len(levels)), complex)
            kets[:, places, level] = self.data[:, 0].T
            data = mixture(kets)
        else:
            data = np.zeros((len(basis), len(basis), self.rows), complex)
            for index in range(len(levels)):
                (members,) = np.nonzero(level == index)
                data[np.ix_(places[members], places[members])] += self.data[
                    np.ix_(members, members)
                ]
        return Register(wires, basis, data, pure=False)

    def on_wire(self, wire: int, levels: int, action: Action, rows: int = 1) -> Register:
        """Apply a map of one wire, which takes its occupied levels to the first `levels`."""
        rest, places = self.others(wire)
        photons = self.photons(wire)
        reserve_basis(levels * len(rest))
        numbers = np.repeat(np.arange(levels), len(rest))
        basis = np.insert(np.tile(rest, (levels, 1)), self.wires.index(wire), numbers, axis=1)

        def padded_action(data: np.ndarray) -> np.ndarray:
            reserve((photons.max() + 1) * len(rest) * data.shape[1], data.shape[2])
            grid = np.zeros((photons.max() + 1, len(rest), *data.shape[1:]), complex)
            grid[photons, places] = data
            result = action(grid.reshape(len(grid), -1, data.shape[2]))
            return result.reshape(len(basis), data.shape[1], -1)

        return self.mapped(basis, padded_action, rows)
