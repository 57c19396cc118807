"""Kets of a chain of modes as products of matrices, one for each `Block` of one or two modes.

    ⟨n₀ n₁ ...|ψ⟩ = Θ₀[n₀] Λ₁⁻¹ Θ₁[n₁] Λ₂⁻¹ ...

The index between two matrices, a bond, runs over the Schmidt vectors of that cut, and Λ holds
their coefficients (Schollwöck, Ann. Phys. 326, 96 (2011)). An overlap is contracted from one end
to the other, so its time is in proportion to the number of modes.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..parallel import thread_map
from .base import States, Tile, transposed
from .blocks import Block
from .fock.basis import significant
from .loops.lanes import padded, scratch
from .loops.mps import Entries, contract, registers_needed

_FEW_PAIRS = 64
_SPLIT_TOGETHER = 16
_REFINEMENT = 10
_SAFETY = 4
"""The most that an overlap's error is taken to exceed those of the pairs that were probed."""


@dataclass(frozen=True, eq=False)
class MatrixProductStates(States):
    """A batch of kets, as blocks that have a column for each."""

    blocks: tuple[Block, ...]

    def __len__(self) -> int:
        return self.blocks[0].values.shape[1]

    @property
    def nbytes(self) -> int:
        return sum(b.support.nbytes + b.values.nbytes + b.schmidt.nbytes for b in self.blocks)

    def take(self, index: slice | np.ndarray) -> MatrixProductStates:
        return MatrixProductStates(tuple(block.take(index) for block in self.blocks))

    @classmethod
    def join(cls, batches: Sequence[MatrixProductStates]) -> MatrixProductStates:
        by_block = zip(*(batch.blocks for batch in batches), strict=True)
        return cls(tuple(map(Block.join, by_block)))

    def overlaps(self, other: MatrixProductStates, tol: float) -> Tile:
        """From as few entries as will do.

        Entries of weight w can move an overlap by √w, but seldom do by much more than w, since
        the other state has as little there. So this is an estimate. Entries are added until that
        no longer changes a set of overlaps in which every state takes part.
        """
        if not self._cuts >= other._cuts:  # Both sides must be cut into the same blocks.
            return self._cut_at(other._cuts, tol / 8).overlaps(other, tol)
        if self._cuts != other._cuts or len(other) < len(self):
            # The other side is yet to be cut, or would leave the loop's lanes empty.
            return transposed(other.overlaps(self, tol))
        if len(self) * len(other) <= _FEW_PAIRS or tol == 0:
            return self._contraction(other, 0.0)

        def attempt(weight: float) -> tuple[Tile, np.ndarray]:
            tile = self._contraction(other, weight)
            probes = self._probes(tile, len(other))
            if other is not self:
                probes += other._probes(other._contraction(self, weight), len(self))
            return tile, np.concatenate(probes, axis=None)

        weight = tol / (_REFINEMENT * len(self.blocks))
        coarse, found = attempt(weight)
        while weight > (tol / _REFINEMENT) ** 2:
            weight /= _REFINEMENT
            fine, refined = attempt(weight)
            if _SAFETY * np.abs(refined - found).max() <= tol:
                return coarse
            coarse, found = fine, refined
        return self._contraction(other, 0.0)

    @property
    def _cuts(self) -> set[int]:
        """The number of modes up to the end of each block."""
        return set(np.cumsum([block.modes for block in self.blocks]).tolist())

    def _cut_at(self, cuts: set[int], amplitude: float) -> MatrixProductStates:
        """The same states, with the blocks split that reach across these cuts."""

        def cut(start: int) -> MatrixProductStates:
            blocks, site = [], 0
            for block in self.take(slice(start, start + _SPLIT_TOGETHER)).blocks:
                if block.modes == 2 and site + 1 in cuts:
                    blocks += list(block.split(amplitude))
                else:
                    blocks.append(block)
                site += block.modes
            return MatrixProductStates(tuple(blocks))

        return self.join(thread_map(cut, range(0, len(self), _SPLIT_TOGETHER)))

    def _probes(self, tile: Tile, width: int) -> list[np.ndarray]:
        """The whole rows of the most entangled state, and of a typical one."""
        order = np.argsort(sum(block.schmidt[1:].sum(axis=0) for block in self.blocks))
        rows = [slice(row, row + 1) for row in order[[-1, len(order) // 2]].tolist()]
        return thread_map(lambda row: tile(row, slice(0, width)), rows)

    @cached_property
    def _envelopes(self) -> list[np.ndarray]:
        return thread_map(Block.envelope, self.blocks)

    def _contraction(self, other: MatrixProductStates, weight: float) -> Tile:
        """The overlaps, without entries that weigh so little in each block."""
        levels = 1 + max(block.most_photons for block in self.blocks + other.blocks)
        bras, bra = kets, ket = self._packed(weight, levels)
        if other is not self:
            kets, ket = other._packed(weight, levels)

        def tile(rows: slice, columns: slice) -> np.ndarray:
            mine, width = np.ascontiguousarray(bras[:, rows].T), columns.stop - columns.start
            is_symmetric = other is self and rows == columns
            memory = scratch(registers_needed(bra, ket))
            block = np.zeros((len(mine), padded(width)))
            contract(mine, bra, kets, ket, columns.start, is_symmetric, memory, block)
            block = block[:, :width]
            if is_symmetric:
                return np.triu(block) + np.triu(block, 1).T
            return block

        return tile

    def _packed(self, weight: float, levels: int) -> tuple[np.ndarray, Entries]:
        """The significant entries of Λ⁻¹Θ as the loop reads them, and its list of them."""
        firsts = np.cumsum([0, *(levels**block.modes for block in self.blocks)])

        def pack(index: int) -> tuple[np.ndarray, np.ndarray]:
            block = self.blocks[index]
            kept, _ = significant(envelopes[index], weight)
            left, *photons, right = block.support[kept].T
            state = firsts[index] + np.ravel_multi_index(photons, (levels,) * block.modes)
            order = np.lexsort((left, right, state))
            values = block.select(kept[order]).divided()
            parts = np.stack([values.real, values.imag], axis=1).reshape(-1, len(self))
            return parts, np.stack([left, state, right])[:, order]

        envelopes = self._envelopes
        parts, tables = zip(*thread_map(pack, range(len(self.blocks))), strict=True)
        left, state, right = np.hstack(tables)
        return np.concatenate(parts), Entries.of(left, state, right, firsts)
