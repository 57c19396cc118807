"""The state in the number basis that `Engine` returns."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ..backends import Accuracy
from ..backends.fock.channels import position_waves
from ..errors import SettingsError
from ..states.fock.dense import dense_ket, dense_kets, dense_matrix
from ..strawberry import sf
from .light import Light
from .state import AveragedState, Modes

_SAME_ENTRY = 1e-6
"""The entries of two simulations of one state differ by less than this."""


class AveragedFockState(AveragedState, sf.backends.BaseFockState):  # type: ignore[name-defined]
    """A Strawberry Fields Fock state that builds dense arrays only when they are asked for."""

    @cached_property
    def cutoff_dim(self) -> int:
        """The levels of each axis of `data`: as the user fixed them, or else all that are used."""
        if self._light.accuracy.cutoff:
            return self._light.accuracy.cutoff
        return 1 + max(int(part.populations()[0].max()) for _, part in self._light.groups())

    @property
    def is_pure(self) -> bool:
        """Whether the state is held as a ket, as it is if nothing in the program can mix it."""
        return self._light.network.is_pure

    @cached_property
    def data(self) -> np.ndarray:
        """The ket, or else the density matrix."""
        ket = self.ket()
        return self.dm() if ket is None else ket

    def trace(self, **_: Any) -> float:
        """1, since a cutoff that would lose a noticeable part of the state is refused."""
        return 1.0

    def ket(self, **options: Any) -> np.ndarray | None:
        """The amplitudes, with an axis for each mode. None for a mixed state."""
        if not self.is_pure:
            return None
        cutoff, *_ = self._shape(self.num_modes, options)
        return dense_ket(self._light.fock(), cutoff)

    def reduced_dm(self, modes: Modes, **options: Any) -> np.ndarray:
        """These modes' density matrix. Each mode has its row's axis, then its column's."""
        light = self._of(modes)
        cutoff, *_ = self._shape(2 * light.modes, options)
        return dense_matrix(light.fock(), cutoff)

    def number_expectation(self, modes: Modes) -> tuple[float, float]:
        """The mean and variance of the product of these modes' photon numbers."""
        mean = self._mean_product(modes, lambda photons: photons)
        return mean, self._mean_product(modes, np.square) - mean**2

    def parity_expectation(self, modes: Modes) -> float:
        """The mean of (-1)ⁿ, for the total photon number n of these modes."""
        return self._mean_product(modes, lambda photons: (-1.0) ** photons)

    def diagonal_expectation(self, modes: Modes, values: Any) -> float:
        """The mean of the product of values[n], over the photon numbers n of these modes."""
        if len(values) < self.cutoff_dim:
            raise SettingsError(f"values needs an entry for each of {self.cutoff_dim} levels.")
        padded = np.append(values, 0)  # What lies past a fixed cutoff is too little to notice.
        return self._mean_product(modes, lambda photons: padded.take(photons, mode="clip"))

    def poly_quad_expectation(
        self, A: Any, d: Any = None, k: float = 0, phi: float = 0, **_: Any
    ) -> tuple[float, float]:
        """The mean and variance of rᵀAr + dᵀr + k, with r the quadratures at φ and φ + π/2."""
        quadratic, linear = self._checked_polynomial(A, d)
        rows = np.flatnonzero(quadratic.any(axis=1) | (linear != 0))
        if not len(rows):
            return k, 0.0
        modes, axes = np.unique(rows % self.num_modes, return_inverse=True)
        angles = phi + np.pi / 2 * (rows >= self.num_modes)
        # Fourth powers of the quadratures weigh the state's tail heavily.
        light = replace(self._of(modes.tolist()), accuracy=Accuracy(tol=1e-9))
        kets = dense_kets(light.fock(), spare_levels=2)

        def quadrature(index: int, vectors: np.ndarray) -> np.ndarray:
            return self._unit * _apply_quadrature(vectors, 1 + axes[index], angles[index])

        image = np.zeros_like(kets)
        for first, row in enumerate(rows):
            factor = linear[row] * kets
            for second in np.flatnonzero(quadratic[row, rows]).tolist():
                factor += quadratic[row, rows[second]] * quadrature(second, kets)
            image += quadrature(first, factor)
        mean = np.vdot(kets, image).real
        return mean + k, np.vdot(image, image).real - mean**2

    def fidelity(self, other_state: Any, mode: int, **_: Any) -> float:
        """⟨ψ|ρ|ψ⟩ between one mode and ψ: a ket of any length, or a pure state of one mode."""
        if hasattr(other_state, "ket"):
            other_state = other_state.ket(cutoff=self.cutoff_dim)
        if np.ndim(other_state) != 1:
            raise SettingsError("other_state must be a ket, or a pure state, of one mode.")
        kets = dense_kets(self._of([mode]).fock())
        levels = min(kets.shape[1], len(other_state))
        return float(np.sum(np.abs(kets[:, :levels] @ np.conj(other_state[:levels])) ** 2))

    def __eq__(self, other: Any) -> bool:
        if not isinstance(other, sf.backends.BaseFockState) or other.num_modes != self.num_modes:
            return False
        if other.cutoff_dim < self.cutoff_dim and isinstance(other, AveragedFockState):
            return other == self
        difference = self.dm(cutoff=other.cutoff_dim) - other.dm()
        is_all_seen = self.all_fock_probs(cutoff=other.cutoff_dim).sum() > 1 - _SAME_ENTRY
        return bool(is_all_seen and np.abs(difference).max() < _SAME_ENTRY)

    def _mean_product(self, modes: Modes, function: Any) -> float:
        """The mean of the product of `function` over these modes' photon numbers."""
        mean = 1.0
        for _, part in self._of(modes).groups():
            patterns, (chances,) = part.populations()
            mean *= chances @ function(patterns.astype(int)).prod(axis=1, dtype=float)
        return float(mean)

    def _joint_probabilities(self, cutoff: int) -> np.ndarray:
        patterns, (chances,) = self._light.populations()
        fits = patterns.max(axis=1) < cutoff
        joint = np.zeros((cutoff,) * self.num_modes)
        joint[*patterns[fits].T] = np.maximum(chances[fits], 0)
        return joint

    def _density(self, light: Light, q: np.ndarray) -> np.ndarray:
        kets = dense_kets(light.fock())
        return np.sum(np.abs(kets @ position_waves(kets.shape[1], q)) ** 2, axis=0)

    def _default_cutoff(self) -> int:
        return self.cutoff_dim


def _apply_quadrature(kets: np.ndarray, axis: int, angle: float) -> np.ndarray:
    """The kets times a exp(-iφ) + a† exp(iφ), on the mode of one axis."""
    kets = np.moveaxis(kets, axis, -1)
    ladder = np.sqrt(np.arange(1, kets.shape[-1]))
    result = np.zeros_like(kets)
    result[..., :-1] = np.exp(-1j * angle) * ladder * kets[..., 1:]
    result[..., 1:] += np.exp(1j * angle) * ladder * kets[..., :-1]
    return np.moveaxis(result, -1, axis)
