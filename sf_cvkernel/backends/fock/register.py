"""The working state of some wires, on a basis that grows and shrinks with it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...states.fock.basis import (
    distinct_rows,
    find_rows,
    peak_populations,
    positions_in_runs,
    significant,
)
from .budget import ErrorBudget, reserve_basis

_EIGENVALUE_ROUNDING = 1e-17

_WORTH_TRIMMING = 0.98
"""A state that would keep more than this share of its basis is not worth copying."""


@dataclass(frozen=True, eq=False)
class Register:
    """A batch of states, each a density matrix ρ or the kets A of a mixture ρ = AA†.

    Attributes
    ----------
    basis : (D, W)
        The photon numbers of each basis state on the W wires.
    data : (D, D, B) if `is_density`, else (D, R, B)
        B is the batch size, or 1 while no data have entered. A pure state has the rank R = 1.
    """

    wires: tuple[int, ...]
    basis: np.ndarray
    data: np.ndarray
    is_density: bool = False

    @classmethod
    def number_state(cls, wires: tuple[int, ...], photons: Sequence[int]) -> Register:
        return cls(wires, np.array([photons], dtype=np.int64), np.ones((1, 1, 1), complex))

    @property
    def rank(self) -> int:
        return self.data.shape[1]

    @property
    def rows(self) -> int:
        return self.data.shape[2]

    def photons(self, wire: int) -> np.ndarray:
        """The wire's photon number in each basis state."""
        return self.basis[:, self.wires.index(wire)]

    def columns(self, wires: Sequence[int]) -> list[int]:
        """Where these wires are in the basis."""
        return [self.wires.index(wire) for wire in wires]

    def populations(self) -> np.ndarray:
        """The probability (D, B) of each basis state."""
        if self.is_density:
            return np.einsum("ddb->db", self.data).real
        return (self.data.real**2 + self.data.imag**2).sum(axis=1)

    def peaks(self, budget: ErrorBudget) -> np.ndarray:
        """The most probability that any row has in each basis state.

        On a gradient's way back matrices need not be positive, so each of their rows counts whole.
        """
        if self.is_density and budget.ceiling is None:
            return np.abs(self.populations()).max(axis=1)
        return peak_populations(np.ascontiguousarray(self.data))

    def with_rows(self, rows: int, budget: ErrorBudget) -> Register:
        """A register that no data have reached, repeated for each row."""
        if self.rows >= rows:
            return self
        budget.reserve(self.data.size, rows)
        return replace(self, data=np.repeat(self.data, rows, axis=2))

    def mapped(self, basis: np.ndarray, action: Callable[[np.ndarray], np.ndarray]) -> Register:
        """Uψ or UρU†, where ``action`` applies U to an array's first axis, and leads to `basis`."""
        data = action(self.data)
        if self.is_density:
            data = action(np.conjugate(data.swapaxes(0, 1), order="C"))
        return replace(self, basis=basis, data=data)

    def normalised(self, trace: np.ndarray) -> Register:
        """The states, each divided by its trace."""
        return replace(self, data=self.data / (trace if self.is_density else np.sqrt(trace)))

    def select(self, kept: np.ndarray) -> Register:
        """The part of the state on these basis states, whose indices rise."""
        if len(kept) == len(self.basis):
            return self
        data = self.data.take(kept, axis=0)
        if self.is_density:
            data = data.take(kept, axis=1)
        return replace(self, basis=self.basis[kept], data=data)

    def on(self, basis: np.ndarray) -> Register:
        """The same entries on another basis: zero where it has more, and gone where less."""
        places = find_rows(self.basis, basis)
        data = self.data.take(places, axis=0)
        data[places < 0] = 0
        if self.is_density:
            data = data.take(places, axis=1)
            data[:, places < 0] = 0
        return replace(self, basis=basis, data=data)

    def trimmed(self, budget: ErrorBudget, peaks: np.ndarray | None = None) -> Register:
        """Drop the basis states that the budget can pay for, in every row."""
        if peaks is None:
            peaks = self.peaks(budget)
        if budget.ceiling is not None:
            peaks = peaks * (budget.ceiling.headroom(self.wires, self.basis) >= 0).all(axis=1)
        kept, dropped = significant(peaks, budget.amplitude**2)
        if len(kept) > _WORTH_TRIMMING * len(peaks) and budget.ceiling is None:
            return self
        budget.project(dropped)
        return self.select(kept)

    def others(self, wire: int) -> tuple[np.ndarray, np.ndarray]:
        """The distinct photon numbers on all other wires, and which each basis state has."""
        return distinct_rows(np.delete(self.basis, self.wires.index(wire), axis=1))

    def as_density(self, budget: ErrorBudget) -> Register:
        """ρ = AA†."""
        if self.is_density:
            return self
        budget.reserve(len(self.basis) ** 2, self.rows)
        if self.rank == 1:
            return replace(self, data=self.data * self.data.swapaxes(0, 1).conj(), is_density=True)
        kets = rows_first(self.data)
        return replace(self, data=rows_last(kets @ kets.conj().swapaxes(-1, -2)), is_density=True)

    def as_kets(self, budget: ErrorBudget) -> Register:
        """A from the eigenvectors of ρ, less those that the budget can pay for."""
        if not self.is_density:
            return self
        weights, vectors = leading_eigenvectors(rows_first(self.data), budget)
        return replace(self, data=rows_last(vectors * np.sqrt(weights)[:, None]), is_density=False)

    def compressed(self, budget: ErrorBudget) -> tuple[Register, np.ndarray]:
        """The fewest kets AV that make the same mixture, and V (B, R, R′) from A†A = VΛV†."""
        kets = rows_first(self.data)
        _, vectors = leading_eigenvectors(kets.conj().swapaxes(-1, -2) @ kets, budget)
        return replace(self, data=rows_last(kets @ vectors)), vectors

    def tensor(self, other: Register, budget: ErrorBudget) -> tuple[Register, np.ndarray]:
        """The product of two registers of one form, built only where it is significant.

        The array (2, R) says which ket of each register every ket of the product is made of.
        """
        mine, theirs = _significant_products(self.peaks(budget), other.peaks(budget), budget)
        kets = np.stack([mine, theirs])
        if not self.is_density:
            weights = np.outer(self.ket_weights(), other.ket_weights())
            kept, dropped = significant(weights.ravel(), budget.weight)
            budget.leave_out(dropped)
            kets = np.stack(np.divmod(kept, other.rank))
        budget.reserve(len(mine) * kets.shape[1], max(self.rows, other.rows))
        data = self.data[np.ix_(mine, kets[0])] * other.data[np.ix_(theirs, kets[1])]
        basis = np.hstack([self.basis[mine], other.basis[theirs]])
        return Register(self.wires + other.wires, basis, data, self.is_density), kets

    def ket_weights(self) -> np.ndarray:
        """The most that each ket weighs in any row."""
        if self.rank == 1:
            return np.ones(1)
        return peak_populations(np.ascontiguousarray(self.data.swapaxes(0, 1)))


def rows_first(data: np.ndarray) -> np.ndarray:
    """(D, R, B) as (B, D, R), which is how NumPy's linear algebra takes a batch."""
    return np.ascontiguousarray(data.transpose(2, 0, 1))


def rows_last(matrices: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(matrices.transpose(1, 2, 0))


def leading_eigenvectors(
    matrices: np.ndarray, budget: ErrorBudget
) -> tuple[np.ndarray, np.ndarray]:
    """Eigenvalues (B, R) and eigenvectors (B, D, R), less the last that every row can spare."""
    weights, vectors = np.linalg.eigh(matrices)
    dropped = np.cumsum(np.abs(weights) + _EIGENVALUE_ROUNDING, axis=1).max(axis=0)
    count = min(int(np.searchsorted(dropped, budget.weight)), len(dropped) - 1)
    if count:
        budget.leave_out(dropped[count - 1])
    return np.maximum(weights[:, count:], 0), np.ascontiguousarray(vectors[..., count:])


def _significant_products(
    first: np.ndarray, second: np.ndarray, budget: ErrorBudget
) -> tuple[np.ndarray, np.ndarray]:
    """The pairs of indices whose products of probabilities the budget cannot pay to drop."""
    order = np.argsort(second)
    rising = second[order]
    # Products below this floor, whatever their number, add up to half of what may be dropped.
    floor = budget.amplitude**2 / (2 * len(first) * len(second))
    starts = np.searchsorted(rising, floor / np.maximum(first, 1e-280))
    starts[np.argmax(first)] = min(starts[np.argmax(first)], len(second) - 1)
    counts = len(second) - starts
    reserve_basis(int(counts.sum()) // 4)
    mine = np.repeat(np.arange(len(first)), counts)
    theirs = order[np.repeat(starts, counts) + positions_in_runs(counts)]
    unlisted = first @ np.concatenate([[0], np.cumsum(rising)])[starts]
    kept, dropped = significant(first[mine] * second[theirs], budget.amplitude**2 - unlisted)
    budget.project(unlisted + dropped)
    reserve_basis(len(kept))
    return mine[kept], theirs[kept]
