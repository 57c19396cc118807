"""Initial states as a `Register`, with the conventions of `gates`."""

import math

import numpy as np
from scipy.special import gammaln, xlogy

from ...circuit.domains import square_density
from ...errors import CircuitError
from .channels import position_waves
from .gates import Wires, levels_within, with_room
from .register import Register, reserve
from .spectra import multiples, phases


def fock(wires: Wires, budget: float, photons: np.ndarray) -> Register:
    return Register.number_state(wires, [int(photons[0])])


def thermal(wires: Wires, budget: float, photons: np.ndarray) -> Register:
    if photons.max() < 1e-15:
        return Register.number_state(wires, [0])
    ratio = photons / (1 + photons)

    def attempt(levels: int) -> Register:
        reserve(levels**2, len(photons))
        n = np.arange(levels)[:, None]
        return Register(
            wires, n, np.eye(levels, dtype=complex)[..., None] * ratio**n / (1 + photons), False
        )

    return with_room(
        attempt, wires[0], math.log(budget) / math.log(min(ratio.max(), 1 - 1e-9)), budget
    )


def cat(
    wires: Wires, budget: float, amplitude: np.ndarray, phi: np.ndarray, parity: np.ndarray
) -> Register:
    """|α⟩ + exp(iπ · parity) |-α⟩."""

    def attempt(levels: int) -> Register:
        reserve(levels, max(map(len, (amplitude, phi, parity))))
        n = np.arange(levels)[:, None]
        coherent = np.exp(xlogy(n, np.abs(amplitude)) - gammaln(n + 1) / 2 - amplitude**2 / 2)
        turns = (parity + n) % 2
        interference = np.where(turns == 1, 0, 1 + phases(math.pi * turns))
        turned = multiples(n[:, 0], phi + math.pi * (amplitude < 0))
        return _normalised(wires, coherent * interference * turned)

    return with_room(attempt, wires[0], levels_within(np.abs(amplitude).max() + 3), budget)


def gkp(
    wires: Wires, budget: float, theta: np.ndarray, phi: np.ndarray, damping: np.ndarray
) -> Register:
    """exp(-εn) on cos(θ/2)|0⟩ + e^{-iφ} sin(θ/2)|1⟩, where |k⟩ is a comb at q = (2j + k)√(2π)."""

    def attempt(levels: int) -> Register:
        reserve(levels, max(map(len, (theta, phi, damping))))
        half = math.ceil((2 * math.sqrt(levels) + 12) / math.sqrt(8 * math.pi))
        teeth = position_waves(levels, np.arange(-2 * half, 2 * half + 1) * math.sqrt(2 * math.pi))
        zero, one = teeth[:, ::2].sum(axis=1)[:, None], teeth[:, 1::2].sum(axis=1)[:, None]
        ideal = zero * np.cos(theta / 2) + one * np.sin(theta / 2) * phases(-phi)
        return _normalised(wires, ideal * np.exp(-damping * np.arange(levels)[:, None]))

    return with_room(attempt, wires[0], -math.log(budget) / (2 * damping.min()), budget)


def _normalised(wires: Wires, kets: np.ndarray) -> Register:
    norms = np.linalg.norm(kets, axis=0)
    if not norms.all():
        raise CircuitError("the two parts of the state cancel, as in an odd cat of amplitude 0.")
    return Register(wires, np.arange(len(kets))[:, None], (kets / norms)[:, None])


def ket(wires: Wires, budget: float, tensors: np.ndarray) -> Register:
    kets = tensors.reshape(len(tensors), -1).T.astype(complex)
    kets /= np.linalg.norm(kets, axis=0)
    return Register(wires, grid(tensors.shape[1], len(wires)), kets[:, None]).trimmed(budget)


def density(wires: Wires, budget: float, tensors: np.ndarray) -> Register:
    matrices = np.stack([square_density(tensor) for tensor in tensors], axis=-1).astype(complex)
    matrices = (matrices + matrices.swapaxes(0, 1).conj()) / (2 * np.trace(matrices).real)
    basis = grid(round(len(matrices) ** (1 / len(wires))), len(wires))
    return Register(wires, basis, matrices, pure=False).trimmed(budget)


def grid(levels: int, modes: int) -> np.ndarray:
    """All photon numbers of a tensor with equal sides, in the order of its entries."""
    return np.indices((levels,) * modes).reshape(modes, -1).T
