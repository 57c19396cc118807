"""Gates on a matrix-product state, by time-evolving block decimation.

A `Block` holds the whole state in orthonormal bases. So it can be treated as a `Register` of its
modes and of two more wires, its bonds, and the Fock simulator's own gates act on it. A gate on two
modes merges their blocks. They are split only when one of them has to meet another neighbour,
which spares the last and largest decompositions.
"""

import numpy as np

from ...states.blocks import Block
from ...states.mps import MatrixProductStates
from ...states.packing import spread
from ..fock.budget import ErrorBudget
from ..fock.chains import Evolution
from ..fock.gates import DiagonalGate
from ..fock.register import Register

_LEFT_BOND, _RIGHT_BOND = -1, -2

_ROOM = 4
"""Many rows together occupy about this many times the entries of one."""


class MatrixProductRun:
    """A batch of states that start in vacuum. Each truncation may drop the norm `amplitude`.

    Attributes
    ----------
    blocks
        The blocks, each under the number of its first site.
    levels, entries
        The most levels that a mode has needed, and the most numbers that a row has.
    """

    def __init__(self, modes: int, rows: int, amplitude: float) -> None:
        self.rows, self.amplitude = rows, amplitude
        vacuum = Block(np.zeros((1, 3), np.int64), np.ones((1, 1), complex), np.ones((1, 1)))
        self.blocks = dict.fromkeys(range(modes), vacuum)
        self.levels = self.entries = 1

    def budget(self) -> ErrorBudget:
        return ErrorBudget(2 * self.amplitude)

    @property
    def states(self) -> MatrixProductStates:
        blocks = []
        for _, block in sorted(self.blocks.items()):
            values, schmidt = spread(block.values, self.rows), spread(block.schmidt, self.rows)
            blocks.append(Block(block.support, values, schmidt))
        return MatrixProductStates(tuple(blocks))

    def prepare(self, register: Register) -> None:
        """Put a ket on a site that no gate has touched."""
        (site,) = register.wires
        self._keep(site, np.pad(register.basis, ((0, 0), (1, 1))), register.data[:, 0])

    def apply(self, gate: Evolution | DiagonalGate, sites: tuple[int, ...]) -> None:
        """Apply a unitary. A mode that is too far from its partner is brought over, and back."""
        near, far = min(sites), max(sites)
        between = range(near + 1, far)
        for site in reversed(between):
            self._swap(site)
        if far > near:
            self._merge(near)
        self._evolve(gate, tuple(min(site, near + 1) for site in sites))
        for site in between:
            self._swap(site)

    def _evolve(self, gate: Evolution | DiagonalGate, sites: tuple[int, ...]) -> None:
        """Apply a gate to sites of one block."""
        first = self._first_site(sites[0])
        block = self.blocks[first]
        wires = (_LEFT_BOND, *range(first, first + block.modes), _RIGHT_BOND)
        register = Register(wires, block.support, block.values[:, None])
        register = gate.apply(register, sites, self.budget())
        self._keep(first, register.basis, register.data[:, 0])

    def _keep(self, site: int, support: np.ndarray, values: np.ndarray) -> None:
        self.blocks[site] = Block(support, values, self.blocks[site].schmidt)
        self.levels = max(self.levels, 1 + self.blocks[site].most_photons)
        self.entries = max(self.entries, _ROOM * len(support))

    def _first_site(self, site: int) -> int:
        """Where the block that holds this site begins."""
        return site if site in self.blocks else site - 1

    def _merge(self, site: int) -> None:
        """Make this site and the next one block."""
        if site + 1 not in self.blocks:
            return
        for first in (self._first_site(site), site + 1):
            if self.blocks[first].modes == 2:
                self.blocks[first], self.blocks[first + 1] = self.blocks[first].split(
                    self.amplitude
                )
        self.blocks[site] = self.blocks[site].merged(self.blocks.pop(site + 1), self.amplitude)

    def _swap(self, site: int) -> None:
        """Exchange the modes at this site and the next."""
        self._merge(site)
        block = self.blocks[site]
        self._keep(site, block.support[:, [0, 2, 1, 3]], block.values)
