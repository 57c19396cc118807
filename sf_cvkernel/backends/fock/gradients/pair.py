"""A state together with its cotangent, as the two go back through the circuit.

For a real function L of the final state, the cotangent of kets ψ is the χ with dL = Re⟨χ|dψ⟩, and
that of a density matrix is the Hermitian G with dL = tr(G dρ). A unitary is undone on the state and
on the cotangent alike, so they travel as the rows of one register, and no state need be stored.
The cotangent finds its own basis as it goes. So it has room for a generator's action even where
the gate, and with it the state, stays put.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from ....states.fock.basis import distinct_rows, find_rows, group_maxima, shared_rows
from ..loops import bracket
from ..register import Register, rows_first, rows_last

_FAINT = 1e-7
"""A slope of the state is taken to be negligible next to amplitudes that are below this."""


@dataclass(frozen=True)
class Retraced:
    """`both` has the B states, and then their B cotangents, each divided by its norm `scale`."""

    both: Register
    scale: np.ndarray

    @classmethod
    def of(cls, state: Register, cotangent: Register) -> Retraced:
        """A state that all rows share gets the sum of their cotangents."""
        if cotangent.rows > state.rows:
            cotangent = replace(cotangent, data=cotangent.data.sum(axis=2, keepdims=True))
        basis, _ = distinct_rows(np.concatenate([state.basis, cotangent.basis]))
        scale = np.sqrt(real_inner(cotangent.data, cotangent.data)) + 1e-150
        data = np.concatenate([state.on(basis).data, cotangent.on(basis).data / scale], axis=2)
        return cls(replace(state, basis=basis, data=data), scale)

    @property
    def state(self) -> Register:
        return replace(self.both, data=self.both.data[..., : len(self.scale)])

    @property
    def cotangent(self) -> Register:
        return replace(self.both, data=self.both.data[..., len(self.scale) :] * self.scale)

    def expectation(self, weights: np.ndarray, step: np.ndarray | None = None) -> np.ndarray:
        """⟨χ|O|ψ⟩ or 2 tr(GOρ), for O|n⟩ = weights[n] |n + step⟩. So dψ = Oψ has Re of it."""
        basis = self.both.basis
        kets = bras = np.arange(len(basis))
        if step is not None:
            kets, bras = shared_rows(basis + step, basis)
        data = np.ascontiguousarray(self.both.data)
        found = bracket(data, bras, kets, weights[kets].astype(float)) * self.scale
        return 2 * found if self.both.is_density else found

    def raised(self, wire: int, count: int) -> Retraced:
        """The same on a basis with room for so many more photons on the wire."""
        step = np.array(self.both.wires) == wire
        shifted = [self.both.basis + k * step for k in range(-count, count + 1)]
        basis, _ = distinct_rows(np.concatenate(shifted))
        return replace(self, both=self.both.on(basis[(basis >= 0).all(axis=1)]))


def real_inner(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Re⟨first|second⟩ for each row."""
    return np.einsum("drb,drb->b", first.conj(), second).real


def quadratures(register: Register, wire: int) -> tuple[csr_array, csr_array]:
    """The matrices of q and p on the register's basis."""
    size = len(register.basis)
    upper, lower = shared_rows(register.basis - (np.array(register.wires) == wire), register.basis)
    lowering = csr_array((np.sqrt(register.photons(wire)[upper]), (lower, upper)), (size, size))
    return lowering + lowering.T, 1j * (lowering.T - lowering)


def times(operator: csr_array, data: np.ndarray) -> np.ndarray:
    """The operator on an array's first axis."""
    return (operator @ data.reshape(len(data), -1)).reshape(-1, *data.shape[1:])


def surroundings(register: Register, steps: int) -> tuple[np.ndarray, np.ndarray]:
    """The basis, then the states within so many ladder steps of it, where its slopes can lie.

    The second array has the largest amplitude that is so near to each of those states.
    """
    basis, nearby = register.basis, np.sqrt(np.abs(register.populations()).max(axis=1))
    moves = np.eye(basis.shape[1], dtype=np.int64)
    moves = np.concatenate([moves, -moves])
    for _ in range(steps):
        bright = np.flatnonzero(nearby > _FAINT)
        reached = (basis[bright] + moves[:, None]).reshape(len(moves) * len(bright), basis.shape[1])
        exists = (reached >= 0).all(axis=1)
        amplitudes = np.concatenate([nearby, np.tile(nearby[bright], len(moves))[exists]])
        basis, places = distinct_rows(np.concatenate([basis, reached[exists]]))
        nearby = group_maxima(amplitudes, places, len(basis))
    return basis, nearby


def before_normalising(pair: Retraced, trace: np.ndarray) -> Register:
    """The cotangent of the state that was divided by this trace: less its part along the state."""
    state, cotangent = pair.state, pair.cotangent
    along = real_inner(cotangent.data, state.data)
    if state.is_density:
        identity = np.eye(len(state.basis))[..., None]
        return replace(cotangent, data=(cotangent.data - along * identity) / trace)
    return replace(cotangent, data=(cotangent.data - along * state.data) / np.sqrt(trace))


def before_squaring(cotangent: Register, kets: Register) -> Register:
    """χ = 2GA, for ρ = AA†."""
    data = 2 * rows_first(cotangent.data) @ rows_first(kets.on(cotangent.basis).data)
    return replace(kets, basis=cotangent.basis, data=rows_last(data))


def before_product(
    cotangent: Register, own: Register, other: Register, kets: np.ndarray, other_kets: np.ndarray
) -> Register:
    """The cotangent of one factor of a product: the whole's, contracted with the other factor.

    Each ket of the product was made of ``own``'s ket `kets` and ``other``'s `other_kets`.
    """
    theirs = find_rows(other.basis, cotangent.basis[:, cotangent.columns(other.wires)])
    cotangent = cotangent.select(np.flatnonzero(theirs >= 0))
    theirs = theirs[theirs >= 0]
    basis, mine = distinct_rows(cotangent.basis[:, cotangent.columns(own.wires)])
    rank = own.rank
    if own.is_density:
        kets, other_kets, rank = mine, theirs, len(basis)
    terms = cotangent.data * other.data[np.ix_(theirs, other_kets)].conj()
    data = _sum_by(mine, len(basis), terms)
    data = _sum_by(kets, rank, data.swapaxes(0, 1)).swapaxes(0, 1)
    return replace(own, basis=basis, data=np.ascontiguousarray(data))


def _sum_by(groups: np.ndarray, count: int, data: np.ndarray) -> np.ndarray:
    members = np.arange(len(groups))
    return times(csr_array((np.ones(len(groups)), (groups, members)), (count, len(groups))), data)
