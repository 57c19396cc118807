"""The Gaussian state that `Engine` returns.

Strawberry Fields lists all q and then all p. With ħ = 2, a state of mean μ and covariance V has
the purity 1/√det V, and the parity exp(-μᵀV⁻¹μ/2)/√det V.
"""

from functools import cached_property
from typing import Any

import numpy as np

from ..errors import SettingsError
from ..states.gaussian import GaussianStates
from ..states.gaussian.counts import number_basis
from ..strawberry import sf
from .light import Light
from .state import AveragedState, Modes

_STOCK_CUTOFF = 10

_UNCERTAINTY_SLACK = 1e-6
"""How far below 0 rounding may take an eigenvalue of V + iΩ."""

_IMPURITY = 1e-10
"""A purity this close to 1 is that of a pure state."""


class AveragedGaussianState(AveragedState, sf.backends.BaseGaussianState):  # type: ignore[name-defined]
    """A Strawberry Fields Gaussian state whose methods hold at any ħ and any squeezing."""

    @cached_property
    def data(self) -> tuple[np.ndarray, np.ndarray]:
        """The means and the covariance, with ħ = 2."""
        return _stock_moments(self._light)

    @cached_property
    def is_pure(self) -> bool:
        return self._light.network.is_pure or _looks_pure(self._light.gaussian())

    def means(self) -> np.ndarray:
        return self._unit * self.data[0]

    def cov(self) -> np.ndarray:
        return self._unit**2 * self.data[1]

    # Inherited methods, and those of other stock states, read these.
    _mu = property(means)
    _cov = property(cov)

    def reduced_gaussian(self, modes: Modes) -> tuple[np.ndarray, np.ndarray]:
        """The means and the covariance of some modes."""
        mean, covariance = _stock_moments(self._of(modes))
        return self._unit * mean, self._unit**2 * covariance

    def displacement(self, modes: Modes | None = None) -> np.ndarray:
        """The amplitude α of each of these modes, or of all."""
        q, p = np.split(self.data[0], 2)
        return (q + 1j * p)[self._all_or(modes)] / 2

    def squeezing(self, modes: Modes | None = None) -> list[tuple[float, float]]:
        """For each mode, the (r, φ) of the ``Sgate`` that makes it from a thermal state."""
        found = []
        for mode in self._all_or(modes):
            (a, _), (b, c) = self._of(mode).gaussian().root[..., 0]
            # Vpp - Vqq - 2i Vqp = 2 √det V · sinh 2r · exp(iφ)
            stretch = (b**2 + c**2 - a**2 - 2j * a * b) / (2 * abs(a * c))
            found.append((np.arcsinh(abs(stretch)) / 2, np.angle(stretch)))
        return found

    def is_squeezed(self, mode: int, tol: float = 1e-6) -> bool:
        """Whether some quadrature has less noise than vacuum."""
        root = self._of([mode]).gaussian().root[..., 0]
        return bool(np.linalg.svd(root, compute_uv=False).min() ** 2 < 1 - tol)

    def number_expectation(self, modes: Modes) -> tuple[float, float]:
        """The mean and variance of the product of these modes' photon numbers."""
        return super().number_expectation(self._checked(modes))

    def parity_expectation(self, modes: Modes) -> float:
        """The mean of (-1)ⁿ, for the total photon number n of these modes."""
        state = self._of(modes).gaussian()
        root = state.root[..., 0]
        whitened = np.linalg.solve(root, state.mean[:, 0])
        return np.exp(-whitened @ whitened / 2) / abs(root.diagonal().prod())

    def poly_quad_expectation(
        self, A: Any, d: Any = None, k: float = 0, phi: float = 0, **_: Any
    ) -> tuple[float, float]:
        """The mean and variance of rᵀAr + dᵀr + k, with r the quadratures at φ and φ + π/2."""
        return super().poly_quad_expectation(*self._checked_polynomial(A, d), k, phi)

    def fidelity(self, other_state: Any, mode: Modes, **_: Any) -> float:
        """(tr √(√ρ σ √ρ))² between these modes and σ, given as (means, covariance) or a state."""
        light = self._of(mode)
        mean, covariance = self._moments_of(other_state, light.modes)
        i_omega = np.kron([[0, 1j], [-1j, 0]], np.eye(light.modes))
        if not np.linalg.eigvalsh(covariance + i_omega)[0] > -_UNCERTAINTY_SLACK:
            raise SettingsError(f"other_state breaks the uncertainty relation at ħ = {self.hbar}.")
        order = np.arange(len(mean)).reshape(2, -1).T.ravel()
        other = GaussianStates.from_covariance(mean[None, order], covariance[order][None, :, order])
        # A covariance's rounding would pass for mixing, which the fidelity takes the root of.
        compare = GaussianStates.overlaps if _looks_pure(other) else GaussianStates.fidelities
        return float(compare(light.gaussian(), other, 0)(slice(0, 1), slice(0, 1))[0, 0])

    def ket(self, **options: Any) -> np.ndarray | None:
        """The amplitudes below ``cutoff``, not normalised again. None for a mixed state."""
        if not self.is_pure:
            return None
        cutoff, *_ = self._shape(self.num_modes, options)
        return number_basis(self._light.gaussian(), cutoff, as_ket=True)

    def reduced_dm(self, modes: Modes, **options: Any) -> np.ndarray:
        """These modes' density matrix below ``cutoff``, not normalised again."""
        light = self._of(modes)
        cutoff, *_ = self._shape(2 * light.modes, options)
        return number_basis(light.gaussian(), cutoff, as_ket=False)

    def __eq__(self, other: Any) -> bool:
        if not isinstance(other, sf.backends.BaseGaussianState):
            return False
        if other.num_modes != self.num_modes:
            return False
        pairs = zip(self.data, self._moments_of(other, self.num_modes), strict=True)
        return all(np.allclose(*pair, rtol=0, atol=self.EQ_TOLERANCE) for pair in pairs)

    def _joint_probabilities(self, cutoff: int) -> np.ndarray:
        ket = self.ket(cutoff=cutoff)
        if ket is not None:
            return np.abs(ket) ** 2
        modes = range(self.num_modes)
        return np.einsum(self.dm(cutoff=cutoff), np.repeat(modes, 2).tolist(), modes).real

    def _density(self, light: Light, q: np.ndarray) -> np.ndarray:
        (mean, _), ((variance, _), _) = _stock_moments(light)
        return np.exp(-((q - mean) ** 2) / (2 * variance)) / np.sqrt(2 * np.pi * variance)

    def _default_cutoff(self) -> int:
        return _STOCK_CUTOFF

    def _all_or(self, modes: Modes | None) -> list[int]:
        return self._checked(range(self.num_modes) if modes is None else modes)

    def _moments_of(self, other: Any, modes: int) -> tuple[np.ndarray, np.ndarray]:
        """The means and covariance, with ħ = 2, of a stock state or of such a pair in our ħ."""
        unit = self._unit
        if hasattr(other, "cov"):
            unit, other = np.sqrt(other.hbar / 2), (other.means(), other.cov())
        shapes = [(2 * modes,), (2 * modes, 2 * modes)]
        if not np.iterable(other) or list(map(np.shape, other)) != shapes:
            raise SettingsError(f"other_state must be the means and covariance of {modes} mode(s).")
        mean, covariance = map(np.asarray, other)
        return mean / unit, covariance / unit**2


def _stock_moments(light: Light) -> tuple[np.ndarray, np.ndarray]:
    """The mean and covariance of one state, with all q before all p."""
    state = light.gaussian()
    order = np.arange(2 * light.modes).reshape(-1, 2).T.ravel()
    root = state.root[order, :, 0]
    return state.mean[order, 0], root @ root.T


def _looks_pure(state: GaussianStates) -> bool:
    log_purity = -np.log(np.abs(state.root[..., 0].diagonal())).sum()
    return bool(log_purity > -_IMPURITY)
