"""A state's terms in equal chunks, so that one recorded formula serves any number of them.

A chunk holds some branches of one family. To a formula it looks like a state of its own: a column
of a table, with the family's numbers and then those of each branch.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..formulas import Formula
from .integrals import ONLY_BRANCH, Branch
from .terms import GaussianTerm, values

if TYPE_CHECKING:
    from .states import GaussianSums


class Chunk(NamedTuple):
    """The structure of a chunk.

    Attributes
    ----------
    slots
        How many branches it holds.
    halves
        1 for branches of the ket alone, and 2 for pairs of a ket's and a bra's.
    is_whole
        Whether it is the only chunk of its states.
    """

    term: GaussianTerm
    slots: int
    halves: int
    is_whole: bool

    def read(self, formula: Formula, table: int) -> tuple[GaussianTerm, list[Branch]]:
        """The term and its branches, as inputs of a formula."""
        inputs = formula.inputs(table, self.term.shared)
        term = self.term.renamed([0, *[step for ((_, step),) in inputs]])
        if not term.combs:
            return term, list(ONLY_BRANCH)

        is_shared = self.is_whole and term.has_fixed_branches
        branches = []
        for _ in range(self.slots):
            halves = []
            for _ in range(self.halves):
                *points, real, imaginary = formula.inputs(table, [is_shared] * (term.combs + 2))
                amplitude = real if term.has_real_branches else real + imaginary * 1j
                halves.append(Branch(tuple(points), amplitude))
            ket, *bras = halves
            for bra in bras:
                amplitude = formula.times(ket.amplitude, bra.amplitude.conjugate())
                ket = Branch(ket.points + bra.points, amplitude)
            branches.append(ket)
        return term, branches


@dataclass(frozen=True)
class Chunks:
    """Which terms each chunk holds, with the largest chunk first.

    Attributes
    ----------
    families : (C,)
    branches : (slots, halves, C)
    counts : (slots, C)
        How often each term counts: 0 to fill a chunk up, and 2 if it stands for its adjoint too.
    sizes : (C,)
        A bound on the norm of each chunk, in any of the states.
    """

    chunk: Chunk
    families: np.ndarray
    branches: np.ndarray
    counts: np.ndarray
    sizes: np.ndarray

    def __len__(self) -> int:
        return len(self.families)

    @classmethod
    def of(cls, states: GaussianSums, halves: int, slots: int, real_part: bool = False) -> Chunks:
        """Cut the states up. If only a `real_part` is wanted, |a⟩⟨b| stands for |b⟩⟨a| too."""
        sizes = states.sizes.max(axis=2)
        families, count = sizes.shape
        if sizes.size == 1:  # A state of one term is its own chunk.
            first = np.zeros((1, halves, 1), int)
            chunk = Chunk(states.term, 1, halves, True)
            return cls(chunk, first[0, 0], first, np.ones((1, 1)), sizes[0] ** halves)
        branches = np.indices((count,) * halves).reshape(halves, -1)
        counts = np.ones(branches.shape[1])
        if halves == 2 and real_part:
            branches = np.stack(np.triu_indices(count))
            counts = 1.0 + (branches[0] != branches[1])

        per_family = -(-len(counts) // slots)
        slots = -(-len(counts) // per_family)
        term_sizes = counts * sizes[:, branches].prod(axis=1)
        order = np.arange(per_family * slots)
        is_present = order < len(counts)
        if per_family > 1:
            if halves == 2:
                term_sizes *= _coherences(states, *branches)
            order[is_present] = np.argsort(-term_sizes.max(axis=0), kind="stable")
        order[~is_present] = 0

        chunk_sizes = (term_sizes[:, order] * is_present).reshape(-1, slots).sum(axis=1)
        ranking = np.argsort(-chunk_sizes, kind="stable")
        family, part = np.divmod(ranking, per_family)
        places = part * slots + np.arange(slots)[:, None]
        return cls(
            Chunk(states.term, slots, halves, families * per_family == 1),
            family,
            branches[:, order[places]].swapaxes(0, 1),
            counts[order[places]] * is_present[places],
            chunk_sizes[ranking],
        )

    def table(self, states: GaussianSums, which: slice) -> np.ndarray:
        """Some chunks of every state, as (entries, chunks · n)."""
        entries = states.entries[:, self.families[which]]
        columns = entries.shape[1] * len(states)
        if not states.term.combs:
            return entries.reshape(-1, columns)
        branches = states.branches[:, self.branches[..., which]]
        branches[-2:, :, 0] *= self.counts[:, which, None]
        branches = np.moveaxis(branches, 0, 2)
        return np.concatenate([entries.reshape(-1, columns), branches.reshape(-1, columns)])

    def add_slopes(self, by_states: GaussianSums, which: slice, by_table: np.ndarray) -> None:
        """The reverse of `table`: add to slopes that are held as the states are."""
        rows, _, count = by_states.entries.shape
        families = self.families[which]
        by_entries = by_table[:rows].reshape(rows, len(families), count)
        for chunk, family in enumerate(families):
            by_states.entries[:, family] += by_entries[:, chunk]
        if by_states.term.combs:
            branches = self.branches[..., which]
            by_branches = by_table[rows:].reshape(*branches.shape[:2], -1, len(families), count)
            by_branches[:, 0, -2:] *= self.counts[:, None, which, None]
            np.add.at(by_states.branches.swapaxes(0, 1), branches, by_branches.swapaxes(2, 3))


def _coherences(states: GaussianSums, kets: np.ndarray, bras: np.ndarray) -> np.ndarray | float:
    """At most what share of its norm each term |a⟩⟨b| keeps through loss and noise.

    For points Δ apart it keeps exp(-ΔᵀDΔ/2), where D = Re Q_zw - Im Mᵀ V⁻¹ Im M.
    """
    term = states.term
    if term.degree or not term.has_fixed_branches:
        return 1.0
    combs = slice(term.combs)
    coupling = values(term.exponent[combs], states.entries)[:, term.variables : -1].real.T
    if term.covariance:
        fringes = values(term.columns[combs], states.entries).imag.T
        covariance = values(term.covariance, states.entries).real.T
        coupling -= fringes.swapaxes(2, 3) @ np.linalg.solve(covariance, fringes)
    slowest = max(np.linalg.eigvalsh(coupling).min(), 0)
    points = states.branches[combs, :, 0]
    return np.exp(-slowest * np.square(points[:, kets] - points[:, bras]).sum(axis=0) / 2)
