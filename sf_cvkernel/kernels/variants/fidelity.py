"""The fidelity of two states, F = (tr √(√ρ ρ′ √ρ))². If either is pure, it is their overlap.

In the number basis, with ρ = AA† and ρ′ = BB†, √F is the sum of the singular values of A†B.

For Gaussian states (Banchi et al., Phys. Rev. Lett. 115, 260501), F = tr ρρ′ · Πₖ (wₖ +
√(wₖ² - 1)), with one wₖ ≥ 1 for each mode. With S = V + V′ and R = VΩV - Ω, which vanishes for a
pure state, each wₖ² - 1 is twice an eigenvalue of -R S⁻¹ R′ S⁻¹.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg.lapack import zpstrf

from ...backends import Choice, Simulation
from ...circuit.batch import Batch
from ...circuit.network import Network
from ...circuit.structure import without_closing_constants
from ...errors import UnsupportedError
from ...states import FockStates, GaussianStates, Tile
from ...states.fock.basis import find_rows
from ...states.packing import spread
from ..evaluation.evaluator import Evaluator, Tables
from ..evaluation.overlaps import Overlaps
from ..evaluation.simulator import Simulator
from ..kernel import CVKernel
from .variant import Derived, Variant, by_mixed_group

_ROUNDING = 1e-14
"""Mixing below this is taken for rounding, which a square root would raise to 1e-7."""

_PAIR_SECONDS = 2e-5


class FidelityKernel(Variant):
    """K(x, x′) = (tr √(√ρ ρ′ √ρ))², for the states ρ = ρ(x) and ρ′ = ρ(x′).

    Unlike the overlap, it is 1 for equal mixed states. Its matrix can be indefinite, which the
    estimators repair. Rounding limits it to about seven digits for mixed states.

    Parameters
    ----------
    kernel
        The feature map, with its settings.

    Examples
    --------
    >>> thermal = CVKernel("Thermal({x}) | 0")
    >>> FidelityKernel(thermal)([[1.0], [2.0]]).round(3)  # 1/(√((n + 1)(m + 1)) - √(nm))²
    array([[1.   , 0.933],
           [0.933, 1.   ]])
    """

    def __init__(self, kernel: CVKernel) -> None:
        self.kernel = kernel

    @property
    def is_positive_semidefinite(self) -> bool:
        return without_closing_constants(self._simulator().template.network).is_pure

    def _evaluator(self, simulator: Simulator, tables: Tables) -> Evaluator:
        if not self.is_positive_semidefinite and simulator.accuracy.cutoff is None:
            # An error ε in a state can move a fidelity by √ε.
            tol = max(simulator.accuracy.tol**2, _ROUNDING)
            simulator = replace(simulator, accuracy=replace(simulator.accuracy, tol=tol))
        return by_mixed_group(simulator, tables, False, Fidelities)


@dataclass(frozen=True, eq=False)
class Fidelities(Overlaps):
    """The fidelity of one mixed group of modes, in one column."""

    @property
    def seconds(self) -> float:
        return self.entry_seconds + _PAIR_SECONDS

    def _simulate(
        self, choice: Choice, network: Network, batch: Batch, magnification: float
    ) -> Simulation:
        if self.simulator.is_traced:
            raise UnsupportedError("The fidelities of mixed states give no exact gradients.")
        states = super()._simulate(choice, network, batch, magnification).states
        if isinstance(states, GaussianStates):
            return Simulation(_GaussianRoots(states))
        if isinstance(states, FockStates):
            return Simulation(_FockRoots(states))
        raise UnsupportedError(f'{type(states).__name__} give no fidelities. Use backend="auto".')


class _GaussianRoots(Derived):
    """Gaussian states with V = LLᵀ, and R as L · mixing · Lᵀ.

    The singular values of LᵀΩL are the symplectic eigenvalues ν. In `mixing` they are ν - 1/ν.
    """

    def __init__(self, states: GaussianStates) -> None:
        self.states, self.size = states, len(states)
        self.root = spread(states.root, len(states)).transpose(2, 0, 1)
        self.covariance = self.root @ self.root.swapaxes(1, 2)
        twist = self.root[:, ::2].swapaxes(1, 2) @ self.root[:, 1::2]
        left, nu, right = np.linalg.svd(twist - twist.swapaxes(1, 2))
        largest = np.trace(self.covariance, axis1=1, axis2=2)[:, None]
        self.excess = np.where(nu - 1 > _ROUNDING * largest / len(nu.T), nu - 1 / nu, 0)
        self.mixing = left * self.excess[:, None] @ right

    def overlaps(self, other: _GaussianRoots, tol: float) -> Tile:
        overlaps = self.states.overlaps(other.states, tol)

        def tile(rows: slice, columns: slice) -> np.ndarray:
            block = overlaps(rows, columns)
            for row, index in zip(block, range(rows.start, rows.stop), strict=True):
                row *= np.exp(np.arcsinh(self._roots(index, other, columns)).sum(axis=1) / 2)
            return block

        return tile

    def _roots(self, index: int, other: _GaussianRoots, columns: slice) -> np.ndarray:
        """Each √(wₖ² - 1), twice, for one state here and some of the others."""
        total = self.covariance[index] + other.covariance[columns]
        if len(self.root[index]) == 2:  # One mode: w² - 1 = (ν² - 1)(ν′² - 1) / det S.
            mine, theirs = self._impurity()[index], other._impurity()[columns]
            determinant = total[:, 0, 0] * total[:, 1, 1] - total[:, 0, 1] ** 2
            return np.sqrt(mine * theirs / determinant)[:, None].repeat(2, axis=1)
        link = self.root[index].T @ np.linalg.solve(total, other.root[columns])
        product = -self.mixing[index] @ link @ other.mixing[columns] @ link.swapaxes(1, 2)
        squares = np.linalg.eigvals(product).real
        is_real = squares > _ROUNDING / 10 * squares.max(axis=1, keepdims=True)
        return np.sqrt(np.abs(squares) * is_real)

    def _impurity(self) -> np.ndarray:
        """ν² - 1 of one-mode states."""
        return self.excess[:, 0] * np.abs(self.root[:, 0, 0] * self.root[:, 1, 1])


class _FockRoots(Derived):
    """Density matrices as AA†, by Cholesky's method with pivots, which stops at their rank."""

    def __init__(self, states: FockStates) -> None:
        self.size = len(states)
        self.basis, densities = states.densities()
        rank = 1
        for density in densities:  # Each factor takes the place of its matrix.
            triangle, pivots, own_rank, _ = zpstrf(density, tol=_ROUNDING, lower=True)
            density[:] = 0
            density[pivots - 1, :own_rank] = np.tril(triangle)[:, :own_rank]
            rank = max(rank, own_rank)
        self.factors = densities[..., :rank].copy()

    def overlaps(self, other: _FockRoots, tol: float) -> Tile:
        places = find_rows(other.basis, self.basis)
        bras = self.factors[:, places >= 0].conj().swapaxes(1, 2)
        kets = other.factors[:, places[places >= 0]]

        def tile(rows: slice, columns: slice) -> np.ndarray:
            sums = [np.linalg.norm(bra @ kets[columns], "nuc", axis=(1, 2)) for bra in bras[rows]]
            return np.square(sums)

        return tile
