"""Each unitary primitive as the exponential of its generator.

Arguments are arrays of shape (B,), where B may be 1. Gradients and matrix-product states read
these same definitions.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ...states.fock.basis import distinct_rows
from .budget import ErrorBudget
from .chains import Evolution
from .loops import scale_states
from .register import Register
from .spectra import CUBIC, EXCHANGE, PAIR_CREATION, POSITION, multiples, phases


@dataclass(frozen=True)
class DiagonalGate:
    """exp(i · angle · (n₁n₂...)ᵖᵒʷᵉʳ), with the photon numbers of all its wires."""

    power: int
    angle: np.ndarray

    def eigenvalues(self, register: Register, wires: tuple[int, ...]) -> np.ndarray:
        return register.basis[:, register.columns(wires)].prod(axis=1) ** self.power

    def apply(self, register: Register, wires: tuple[int, ...], budget: ErrorBudget) -> Register:
        if not self.angle.any():
            return register
        distinct, places = distinct_rows(self.eigenvalues(register, wires)[:, None])
        rows = max(register.rows, len(self.angle))
        budget.reserve(len(places) * register.rank, rows)
        table = multiples(distinct.ravel(), self.angle)

        def action(data: np.ndarray) -> np.ndarray:
            out = np.empty((*data.shape[:2], rows), complex)
            scale_states(np.ascontiguousarray(data), table, places, out)
            return out

        return register.mapped(register.basis, action)

    def inverse(self) -> "DiagonalGate":
        return replace(self, angle=-self.angle)


def displace(q: np.ndarray, p: np.ndarray) -> Evolution:
    """exp(αa† - α*a), with α = (q + ip)/2. Along an axis, all rows share the direction."""
    if not p.any():
        return Evolution(POSITION, q / 2, np.array([-1j]))
    if not q.any():
        return Evolution(POSITION, p / 2, np.array([1 + 0j]))
    return Evolution(POSITION, np.hypot(q, p) / 2, -1j * phases(np.arctan2(p, q)))


def squeeze(r: np.ndarray, phi: np.ndarray) -> Evolution:
    """exp((z*a² - za†²)/2), with z = re^{iφ}."""
    return Evolution(PAIR_CREATION, r, 1j * phases(phi))


def split(theta: np.ndarray, phi: np.ndarray) -> Evolution:
    """exp(θ(e^{iφ}ab† - e^{-iφ}a†b))."""
    return Evolution(EXCHANGE, theta, -1j * phases(phi))


def cubic(gamma: np.ndarray) -> Evolution:
    """exp(iγq³/6)."""
    return Evolution(CUBIC, gamma, np.array([1 + 0j]))


UNITARIES: dict[str, Callable[..., Evolution | DiagonalGate]] = {
    "displace": displace,
    "squeeze": squeeze,
    "split": split,
    "cubic": cubic,
    "rotate": lambda phi: DiagonalGate(1, phi),
    "kerr": lambda kappa: DiagonalGate(2, kappa),
    "cross_kerr": lambda kappa: DiagonalGate(1, kappa),
}
