"""Maps ρ → Σₖ AₖρAₖ† of one wire, on a register.

On a density matrix the sum is taken. On kets each Aₖ makes new kets, the branches of the mixture.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...states.fock.basis import distinct_rows, peak_populations, positions_in_runs, significant
from .budget import ErrorBudget, reserve_basis
from .loops import jump_densities, jump_kets
from .register import Register


@dataclass(frozen=True)
class Kraus:
    """The entries ⟨after|A_branch|before⟩ = amplitudes that are not zero.

    Attributes
    ----------
    branch, before, after : (K,)
    amplitudes : (K, B)
        They are real. B may be 1.
    ends_wire
        Whether this is a measurement or a trace, which leaves the wire in vacuum, to be removed.
    """

    branch: np.ndarray
    before: np.ndarray
    after: np.ndarray
    amplitudes: np.ndarray
    ends_wire: bool = False

    def apply(
        self, register: Register, wire: int, budget: ErrorBudget
    ) -> tuple[Register, np.ndarray]:
        """The new register; and for kets, each new one's branch, parent and own index (R′, 3)."""
        register = register.with_rows(self.amplitudes.shape[1], budget)
        source, entry = self._possible_jumps(register, wire)
        if not self.ends_wire:
            peaks = np.square(self.amplitudes).max(axis=1)[entry] * register.peaks(budget)[source]
            kept, dropped = significant(peaks, budget.amplitude**2)
            budget.project(dropped)
            source, entry = source[kept], entry[kept]
        kets = np.empty((0, 3), np.int64)
        if not register.is_density:
            kets = self._significant_kets(register, wire, budget)
            is_used = np.isin(self.branch, kets[:, 0])[entry]
            source, entry = source[is_used], entry[is_used]
        result = self._jump(register, wire, source, entry, kets, len(kets), budget)
        if self.ends_wire:
            wires = tuple(other for other in result.wires if other != wire)
            result = replace(result, wires=wires, basis=result.basis[:, result.columns(wires)])
        return result, kets

    def apply_adjoint(
        self,
        cotangent: Register,
        before: Register,
        wire: int,
        kets: np.ndarray,
        budget: ErrorBudget,
    ) -> Register:
        """Σₖ Aₖ†GAₖ, or Σₖ Aₖ†χₖ, where `apply` took `before` and made these kets."""
        if self.ends_wire:
            basis = np.insert(cotangent.basis, before.wires.index(wire), 0, axis=1)
            cotangent = replace(cotangent, wires=before.wires, basis=basis)
        adjoint = replace(self, before=self.after, after=self.before)
        source, entry = adjoint._possible_jumps(cotangent, wire)
        assert budget.ceiling is not None
        headroom = budget.ceiling.headroom(cotangent.wires, cotangent.basis)
        gained = (adjoint.after - adjoint.before)[entry]
        is_used = gained <= headroom[source, cotangent.wires.index(wire)]
        if not cotangent.is_density:
            is_used &= np.isin(self.branch, kets[:, 0])[entry]
        returning = np.ascontiguousarray(kets[:, [0, 2, 1]])
        source, entry = source[is_used], entry[is_used]
        return adjoint._jump(cotangent, wire, source, entry, returning, before.rank, budget)

    def _possible_jumps(self, register: Register, wire: int) -> tuple[np.ndarray, np.ndarray]:
        """Every pair of a basis state and an entry that acts on it."""
        photons, order = register.photons(wire), np.argsort(self.before, kind="stable")
        firsts = np.searchsorted(self.before[order], photons)
        counts = np.searchsorted(self.before[order], photons, side="right") - firsts
        reserve_basis(int(counts.sum()) // 8)
        source = np.repeat(np.arange(len(photons)), counts)
        return source, order[firsts[source] + positions_in_runs(counts)]

    def _significant_kets(self, register: Register, wire: int, budget: ErrorBudget) -> np.ndarray:
        """The branches of each ket that are too heavy to leave out of the mixture."""
        size, rank, rows = register.data.shape
        photons = register.photons(wire)
        by_state = peak_populations(np.ascontiguousarray(register.data).reshape(-1, 1, rows))
        by_level = np.zeros((max(photons.max(), self.before.max(initial=0)) + 1, rank))
        np.add.at(by_level, photons, by_state.reshape(size, rank))
        chances = np.zeros((self.branch.max(initial=0) + 1, len(by_level)))
        chances[self.branch, self.before] = np.square(self.amplitudes).max(axis=1)
        if len(chances) == 1:  # A projection, whose terms may interfere.
            return np.stack([np.zeros(rank, np.int64), *[np.arange(rank)] * 2], axis=1)
        kept, dropped = significant((chances @ by_level).ravel(), budget.weight / 2)
        budget.leave_out(dropped)
        return np.stack([*np.divmod(kept, rank), np.arange(len(kept))], axis=1)

    def _jump(
        self,
        register: Register,
        wire: int,
        source: np.ndarray,
        entry: np.ndarray,
        kets: np.ndarray,
        rank: int,
        budget: ErrorBudget,
    ) -> Register:
        order = np.argsort(self.branch[entry], kind="stable")
        source, entry = source[order], entry[order]
        moved = register.basis[source]
        moved[:, register.wires.index(wire)] = self.after[entry]
        basis, target = distinct_rows(moved)
        if not len(basis):  # An outcome that never happens.
            basis = np.zeros((1, len(register.wires)), np.int64)
        jumps = np.stack([self.branch[entry], source, target, entry], axis=1)
        if register.is_density:
            rank = len(basis)
        budget.reserve(len(basis) * rank, register.rows)
        out = np.zeros((len(basis), rank, register.rows), complex)
        data, amplitudes = map(np.ascontiguousarray, (register.data, self.amplitudes))
        if register.is_density:
            jump_densities(data, jumps, amplitudes, out)
        else:
            jump_kets(data, jumps, amplitudes, kets, out)
        return replace(register, basis=basis, data=out)
