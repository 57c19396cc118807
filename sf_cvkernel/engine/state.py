"""What the Gaussian and the Fock state of `Engine` share.

They are Strawberry Fields states. But the stock methods work on one dense array at one cutoff, and
several go wrong at the cutoffs that we reach, or unless ħ = 2. So ours keep the program, and put
each question to just the modes that it is about.
"""

import math
from collections.abc import Sequence
from typing import Any, Self, TypeAlias

import numpy as np

from ..checks import whole_number
from ..errors import SettingsError
from ..limits import require_memory
from ..strawberry import sf
from .light import Light

Modes: TypeAlias = int | Sequence[int]


class AveragedState(sf.backends.BaseState):  # type: ignore[name-defined]
    """The state at the end of a program, in the units of the ``sf.hbar`` that it ran with."""

    def __init__(self, light: Light, hbar: float, names: Sequence[str] | None = None) -> None:
        sf.backends.BaseState.__init__(self, light.modes, names)
        self._light = light
        self._hbar = hbar
        self._unit = math.sqrt(hbar / 2)

    def reduced(self, modes: Sequence[int]) -> Self:
        """The state of these modes, with the others traced out."""
        return type(self)(self._of(modes), self._hbar, [f"q[{mode}]" for mode in modes])

    def fock_prob(self, n: Sequence[int], **_: Any) -> float:
        """The probability of the photon numbers `n`, however high they are."""
        pattern = [
            whole_number(count, "A photon number", 0) for count in self._each_mode(n, "n").tolist()
        ]
        return float(self._light.probabilities(np.array([pattern]))[0, 0])

    def all_fock_probs(self, **options: Any) -> np.ndarray:
        """The probability of every pattern below ``cutoff``, with an axis for each mode."""
        chances = np.ones(self._shape(self.num_modes, options))
        for modes, part in self._light.groups():
            joint = type(self)(part, self._hbar)._joint_probabilities(len(chances))
            others = [mode for mode in range(self.num_modes) if mode not in modes]
            chances *= np.expand_dims(joint.transpose(np.argsort(modes)), others)
        return chances

    def dm(self, **options: Any) -> np.ndarray:
        """The density matrix below ``cutoff``. Each mode has its row's axis, then its column's."""
        return self.reduced_dm(range(self.num_modes), **options)

    def fidelity_vacuum(self, **_: Any) -> float:
        """The probability that no mode holds a photon."""
        return float(self._light.vacuum_probability()[0])

    def fidelity_coherent(self, alpha_list: Any, **_: Any) -> float:
        """⟨α|ρ|α⟩, which is the vacuum probability after a displacement by -α."""
        shift = -2 * self._each_mode(alpha_list, "alpha_list")
        displaced = self._light.after("displace", shift.real, shift.imag)
        return float(displaced.vacuum_probability()[0])

    def mean_photon(self, mode: int, **_: Any) -> tuple[float, float]:
        """The mean and variance of a mode's photon number."""
        mean, covariance = self._of([mode]).photon_moments()
        return mean[0, 0], covariance[0, 0, 0]

    def quad_expectation(self, mode: int, phi: float = 0, **_: Any) -> tuple[float, float]:
        """The mean and variance of q cos φ + p sin φ."""
        mean, covariance = self._quadrature(mode, phi).moments()
        return self._unit * mean[0, 0], self._unit**2 * covariance[0, 0, 0]

    def wigner(self, mode: int, xvec: Any, pvec: Any) -> np.ndarray:
        """One mode's Wigner function, of shape (len(pvec), len(xvec))."""
        q, p = self._in_our_units(xvec), self._in_our_units(pvec)
        values = self._of([mode]).ask(lambda states: states.wigner(q, p))
        return values[0] / self._unit**2

    def x_quad_values(self, mode: int, xvec: Any, pvec: Any = None) -> np.ndarray:
        """The density of q at `xvec`. It covers all p, so `pvec` is not needed."""
        return self._density(self._quadrature(mode, 0), self._in_our_units(xvec)) / self._unit

    def p_quad_values(self, mode: int, xvec: Any, pvec: Any) -> np.ndarray:
        """The density of p at `pvec`. It covers all q, so `xvec` is not needed."""
        turned = self._quadrature(mode, math.pi / 2)
        return self._density(turned, self._in_our_units(pvec)) / self._unit

    def _joint_probabilities(self, cutoff: int) -> np.ndarray:
        """`all_fock_probs`, with no regard to which modes are joined."""
        raise NotImplementedError

    def _density(self, light: Light, q: np.ndarray) -> np.ndarray:
        """The probability density of one mode's q, with ħ = 2."""
        raise NotImplementedError

    def _default_cutoff(self) -> int:
        raise NotImplementedError

    def _quadrature(self, mode: int, phi: float) -> Light:
        """One mode, turned so that its q is the quadrature at the angle φ."""
        return self._of([mode]).after("rotate", -_finite(phi, "phi"))

    def _of(self, modes: Modes) -> Light:
        return self._light.of(self._checked(modes))

    def _checked(self, modes: Modes) -> list[int]:
        last = self.num_modes - 1
        listed = [whole_number(mode, "A mode", 0, last) for mode in np.ravel(modes).tolist()]
        if not listed or len(set(listed)) < len(listed):
            raise SettingsError(f"modes must be one or more different modes, but are {listed}.")
        return listed

    def _each_mode(self, values: Any, name: str) -> np.ndarray:
        if np.size(values) != self.num_modes:
            raise SettingsError(
                f"{name} needs a value for each of {self.num_modes} mode(s), "
                f"but has {np.size(values)}."
            )
        return _finite(values, name)

    def _in_our_units(self, quadratures: Any) -> np.ndarray:
        return _finite(quadratures, "The grid") / self._unit

    def _shape(self, axes: int, options: dict[str, Any]) -> tuple[int, ...]:
        """The shape of a dense array in the number basis, if there is room for its copies."""
        cutoff = whole_number(options.get("cutoff") or self._default_cutoff(), "cutoff")
        require_memory(
            48 * min(cutoff**axes, 10**100),
            f"An array with {axes} axes of {cutoff} levels",
            "Ask about fewer modes, or pass a lower cutoff.",
        )
        return (cutoff,) * axes

    def _checked_polynomial(self, quadratic: Any, linear: Any) -> tuple[np.ndarray, np.ndarray]:
        """The coefficients of rᵀAr + dᵀr, where r lists all q and then all p."""
        size = 2 * self.num_modes
        quadratic = np.zeros((size, size)) if quadratic is None else np.asarray(quadratic)
        linear = np.zeros(size) if linear is None else np.asarray(linear)
        fits = quadratic.shape == (size, size) and linear.shape == (size,)
        if not (fits and np.allclose(quadratic, quadratic.T)):
            raise SettingsError(f"A must be a symmetric {size} × {size} matrix, and d as long.")
        return quadratic, linear

    def __repr__(self) -> str:
        kind = type(self).__name__
        return f"<{kind}: num_modes={self.num_modes}, pure={self.is_pure}, hbar={self.hbar}>"

    __str__ = __repr__


def _finite(values: Any, name: str) -> np.ndarray:
    """The values as a vector of finite numbers."""
    vector = np.ravel(values)
    if vector.dtype.kind not in "iufc" or not np.isfinite(vector).all():
        raise SettingsError(f"{name} must hold finite numbers, but is {values!r}.")
    return vector
