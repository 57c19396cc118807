"""Gates on a matrix-product state, by time-evolving block decimation.

With Λ the Schmidt coefficients to the left of two neighbours, Θ = ΛBB′ holds the whole state in
orthonormal bases. So it can be treated as a `Register` of those two modes, whose kets are
labelled by the outer bonds, and the Fock simulator's own gates act on it. A singular value
decomposition Θ = XΛ′Y then gives B′ = Y and B = Λ⁻¹ΘY† (Vidal, Phys. Rev. Lett. 91, 147902
(2003); Hastings, J. Math. Phys. 50, 095207 (2009)).
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import svd

from ...errors import LimitError
from ...limits import MPS_BOND
from ...states.fock.basis import significant
from ...states.mps import MatrixProductStates
from ..fock.budget import ErrorBudget
from ..fock.chains import Evolution
from ..fock.gates import DiagonalGate
from ..fock.register import Register

_LARGEST_SIDE = 6 * MPS_BOND
_SMALLEST_WEIGHT = 1e-14
"""Stands in for a Schmidt coefficient of 0, so that Λ can be divided out again."""


class Chain:
    """A batch of states that start in vacuum. Each truncation may drop the norm `amplitude`.

    Attributes
    ----------
    tensors, schmidt
        As in `MatrixProductStates`, but with one row for as long as no data have reached them.
    """

    def __init__(self, modes: int, rows: int, amplitude: float) -> None:
        self.rows, self.amplitude = rows, amplitude
        self.tensors = [np.ones((1, 1, 1, 1), complex)] * modes
        self.schmidt = [np.ones((1, 1))] * modes
        self.levels = self.entries = 1

    def budget(self) -> ErrorBudget:
        return ErrorBudget(2 * self.amplitude)

    @property
    def states(self) -> MatrixProductStates:
        def spread(arrays: Sequence[np.ndarray]) -> tuple[np.ndarray, ...]:
            return tuple(np.broadcast_to(array, (self.rows, *array.shape[1:])) for array in arrays)

        return MatrixProductStates(spread(self.tensors), spread(self.schmidt))

    def prepare(self, site: int, register: Register) -> None:
        """Put a ket on a mode that no gate has touched."""
        self.tensors[site] = self._as_tensor(register, 1)

    def apply(self, gate: Evolution | DiagonalGate, sites: tuple[int, ...]) -> None:
        """Apply a unitary. A mode that is too far from its partner is brought over, and back."""
        if len(sites) == 1:
            self._on_one(gate, sites[0])
            return
        near, far = sorted(sites)
        for site in range(far - 1, near, -1):
            self._split(site, self._pair(site).swapaxes(2, 3))
        wires = (0, 1) if sites[0] == near else (1, 0)
        self._split(near, self._evolved(gate, wires, self._pair(near)))
        for site in range(near + 1, far):
            self._split(site, self._pair(site).swapaxes(2, 3))

    def _weights(self, site: int) -> np.ndarray:
        return np.maximum(self.schmidt[site], _SMALLEST_WEIGHT)[:, :, None, None]

    def _on_one(self, gate: Evolution | DiagonalGate, site: int) -> None:
        weights = self._weights(site)
        self.tensors[site] = self._evolved(gate, (0,), weights * self.tensors[site]) / weights

    def _pair(self, site: int) -> np.ndarray:
        """Θ as (B, left bond, levels, next mode's levels, right bond)."""
        first, second = self._weights(site) * self.tensors[site], self.tensors[site + 1]
        shape = *first.shape[1:3], *second.shape[2:]
        self.budget().reserve(int(np.prod(shape)), max(len(first), len(second)))
        product = first.reshape(len(first), -1, first.shape[3]) @ second.reshape(
            *second.shape[:2], -1
        )
        return product.reshape(-1, *shape)

    def _evolved(
        self, gate: Evolution | DiagonalGate, wires: tuple[int, ...], theta: np.ndarray
    ) -> np.ndarray:
        """The gate on Θ, whose axes between the bonds are the levels of wires 0, 1, ..."""
        rows, left, *levels, right = theta.shape
        basis = np.indices(levels).reshape(len(levels), -1).T
        data = (
            theta.reshape(rows, left, -1, right).transpose(2, 1, 3, 0).reshape(len(basis), -1, rows)
        )
        register, budget = Register(tuple(sorted(wires)), basis, data), self.budget()
        if len(wires) > 1:
            register = register.trimmed(budget)
        return self._as_tensor(gate.apply(register, wires, budget), left)

    def _as_tensor(self, register: Register, left: int) -> np.ndarray:
        levels = register.basis.max(axis=0) + 1
        self.levels = max(self.levels, *levels.tolist())
        entries = int(levels.prod()) * register.rank
        self.budget().reserve(entries, register.rows)
        self.entries = max(self.entries, 8 * entries)  # With the work of decomposing it.
        theta = np.zeros((register.rows, left, levels.prod(), register.rank // left), complex)
        kets = register.data.reshape(len(register.basis), left, -1, register.rows)
        theta[:, :, np.ravel_multi_index(tuple(register.basis.T), levels)] = kets.transpose(
            3, 1, 0, 2
        )
        return theta.reshape(register.rows, left, *levels, -1)

    def _split(self, site: int, theta: np.ndarray) -> None:
        """Write Θ back as two tensors, with the bond between them as short as it may be."""
        rows, left, first_levels, second_levels, right = theta.shape
        matrices = theta.reshape(rows, left * first_levels, -1)
        # Many photons and a light Schmidt vector rarely meet, so most rows and columns are empty.
        squares = matrices.real**2 + matrices.imag**2
        heights, _ = significant(squares.sum(axis=2).max(axis=0), self.amplitude**2 / 4)
        widths, _ = significant(squares.sum(axis=1).max(axis=0), self.amplitude**2 / 4)
        _require_weak_entanglement(min(len(heights), len(widths)), _LARGEST_SIDE)
        occupied = matrices.take(widths, axis=2)
        values, vectors = _right_singular(occupied.take(heights, axis=1))
        beyond = np.cumsum(values[:, ::-1] ** 2, axis=1).max(axis=0)
        bond = max(int((beyond > self.amplitude**2 / 2).sum()), 1)
        _require_weak_entanglement(bond, MPS_BOND)

        second = np.zeros((rows, bond, second_levels * right), complex)
        second[:, :, widths] = vectors[:, :bond]
        first = (occupied @ vectors[:, :bond].conj().swapaxes(-1, -2)).reshape(
            rows, left, first_levels, bond
        )
        first_top, second_top = (heights % first_levels).max(), widths.max() // right
        self.tensors[site] = first[:, :, : first_top + 1] / self._weights(site)
        self.tensors[site + 1] = second.reshape(rows, bond, -1, right)[:, :, : second_top + 1]
        self.schmidt[site + 1] = values[:, :bond]


def _right_singular(matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Singular values (B, K) and right singular vectors (B, K, N)."""
    try:
        return np.linalg.svd(matrices, full_matrices=False)[1:]
    except np.linalg.LinAlgError:  # LAPACK's quick routine now and then fails to converge.
        return svd(matrices, full_matrices=False, lapack_driver="gesvd")[1:]


def _require_weak_entanglement(size: int, most: int) -> None:
    if size > most:
        raise LimitError(
            "the modes are too entangled for a matrix-product state, whose limit is "
            f"{MPS_BOND} Schmidt vectors at a cut. Use fewer layers, weaker gates or a larger tol."
        )
