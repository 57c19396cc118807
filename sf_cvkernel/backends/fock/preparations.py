"""Initial states as a `Register`. Arguments are arrays of shape (B, ...), where B may be 1."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.special import gammaln, xlogy

from ... import limits
from ...circuit.domains import square_density
from ...errors import CircuitError
from .budget import ErrorBudget, sizes_from, too_many_levels, top_band
from .channels import position_waves
from .register import Register
from .spectra import multiples, phases


def fock(wires: tuple[int, ...], budget: ErrorBudget, photons: np.ndarray) -> Register:
    return Register.number_state(wires, [int(photons[0])])


def thermal(wires: tuple[int, ...], budget: ErrorBudget, photons: np.ndarray) -> Register:
    """A mixture of number states with the weights (1 - t)tⁿ, where t = n̄/(1 + n̄)."""
    ratio = photons / (1 + photons)
    largest = float(np.clip(ratio.max(), 1e-300, 1 - 1e-9))
    levels = math.ceil(math.log(budget.weight) / math.log(largest))
    if levels > limits.FOCK_LEVELS:
        raise too_many_levels()
    budget.leave_out(largest**levels)
    budget.reserve(levels**2, len(photons))
    n = np.arange(levels)[:, None]
    amplitudes = np.sqrt(ratio**n / (1 + photons))
    return Register(wires, n, np.eye(levels, dtype=complex)[..., None] * amplitudes)


def cat(levels: int, amplitude: np.ndarray, phi: np.ndarray, parity: np.ndarray) -> np.ndarray:
    """|α⟩ + exp(iπ · parity) |-α⟩, as (levels, B)."""
    n = np.arange(levels)[:, None]
    coherent = np.exp(xlogy(n, np.abs(amplitude)) - gammaln(n + 1) / 2 - amplitude**2 / 2)
    turns = (parity + n % 2) % 2
    interference = np.where(turns == 1, 0, 1 + phases(math.pi * turns))
    signs = np.where(amplitude < 0, 1 - 2 * (n % 2), 1)
    return coherent * interference * signs * multiples(n[:, 0], phi)


def gkp(levels: int, theta: np.ndarray, phi: np.ndarray, damping: np.ndarray) -> np.ndarray:
    """exp(-εn) on cos(θ/2)|0⟩ + e^{-iφ} sin(θ/2)|1⟩, where |k⟩ is a comb at q = (2j + k)√(2π)."""
    half = math.ceil((2 * math.sqrt(levels) + 12) / math.sqrt(8 * math.pi))
    teeth = position_waves(levels, np.arange(-2 * half, 2 * half + 1) * math.sqrt(2 * math.pi))
    zero, one = teeth[:, ::2].sum(axis=1)[:, None], teeth[:, 1::2].sum(axis=1)[:, None]
    ideal = zero * np.cos(theta / 2) + one * np.sin(theta / 2) * phases(-phi)
    return ideal * np.exp(-damping * np.arange(levels)[:, None])


FORMULAS: dict[str, Callable[..., np.ndarray]] = {"cat": cat, "gkp": gkp}
"""States without a last level, by their amplitudes before normalisation."""


def _from_formula(
    name: str, wires: tuple[int, ...], budget: ErrorBudget, *args: np.ndarray
) -> Register:
    """The state on the first size of space whose top levels stay empty."""
    if name == "cat":
        least = min(np.abs(args[0]).max() + 3, limits.FOCK_LEVELS) ** 2
    else:
        least = -math.log(budget.amplitude) / args[2].min()
    for levels in sizes_from(max(least, 12)):
        budget.reserve(levels, max(map(len, args)))
        kets = FORMULAS[name](levels, *args)
        norms = np.linalg.norm(kets, axis=0)
        if not norms.all():
            raise CircuitError(
                "the two parts of the state cancel, as in an odd cat of amplitude 0."
            )
        register = Register(wires, np.arange(levels)[:, None], (kets / norms)[:, None])
        at_cut = register.peaks(budget)[-2 * top_band(levels) :].sum()
        if at_cut <= budget.amplitude**2 / 4:
            budget.project(at_cut)
            return register.trimmed(budget)
    raise too_many_levels()


def as_given(name: str, wires: tuple[int, ...], tensors: np.ndarray) -> Register:
    """The kets or density matrices that a user wrote out, not yet normalised."""
    if name == "ket":
        kets = np.ascontiguousarray(tensors.reshape(len(tensors), -1).T, dtype=complex)
        return Register(wires, grid(tensors.shape[1], len(wires)), kets[:, None])
    matrices = np.stack([square_density(tensor) for tensor in tensors], axis=-1).astype(complex)
    basis = grid(round(len(matrices) ** (1 / len(wires))), len(wires))
    return Register(wires, basis, (matrices + matrices.swapaxes(0, 1).conj()) / 2, is_density=True)


def _from_array(
    name: str, wires: tuple[int, ...], budget: ErrorBudget, tensors: np.ndarray
) -> Register:
    register = as_given(name, wires, tensors)
    return register.normalised(register.populations().sum(axis=0)).trimmed(budget)


def grid(levels: int, modes: int) -> np.ndarray:
    """All photon numbers of a tensor with equal sides, in the order of its entries."""
    return np.indices((levels,) * modes).reshape(modes, -1).T


PREPARATIONS: dict[str, Callable[..., Register]] = {
    "fock": fock,
    "thermal": thermal,
    "cat": partial(_from_formula, "cat"),
    "gkp": partial(_from_formula, "gkp"),
    "ket": partial(_from_array, "ket"),
    "density": partial(_from_array, "density"),
}
