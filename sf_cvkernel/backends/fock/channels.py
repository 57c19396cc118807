"""Loss, gain, noise and measurement of one wire, in the number basis.

Most are tables of `Kraus` operators on the wire's first `levels`. Those of loss, amplification
and phase conjugation are from Ivan, Sabapathy and Simon, Phys. Rev. A 84, 042311 (2011).
Arguments are arrays of shape (B,), where B may be 1.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import nbdtrc

from ... import limits
from ...states.fock.loss import binomial, loss_amplitudes
from .budget import SIZES, ErrorBudget, reserve_basis, sizes_from, too_many_levels, top_band
from .gates import DiagonalGate
from .kraus import Kraus
from .register import Register
from .spectra import POSITION

_DENSITY_ROUNDING = 1e-15


def loss(levels: int, transmissivity: np.ndarray) -> Kraus:
    """Each of n photons survives on its own, so k are lost with binomial probability."""
    photons, lost = np.tril_indices(levels)
    amplitudes = loss_amplitudes(levels, transmissivity)[photons, lost]
    return Kraus(lost, photons, photons - lost, amplitudes)


def amplify(levels: int, gain: np.ndarray, most_gained: int) -> Kraus:
    """The quantum-limited amplifier: the adjoint of loss 1/gain, over the gain."""
    photons, gained = np.indices((levels, most_gained)).reshape(2, -1)
    chances = binomial(photons + gained, gained, 1 - 1 / gain) / gain
    return Kraus(gained, photons, photons + gained, np.sqrt(chances))


def conjugate(levels: int, gain: np.ndarray, most_gained: int) -> Kraus:
    """The amplifier's other output, which holds √(gain - 1) a† and the least noise possible."""
    signal = amplify(levels, gain, most_gained)
    return replace(signal, branch=signal.after, after=signal.branch)


def most_gained(register: Register, wire: int, gain: np.ndarray, budget: ErrorBudget) -> int:
    """A number of photons that the amplifier so rarely adds that the budget can pay for it."""
    by_level = np.bincount(register.photons(wire), register.peaks(budget))
    for count in SIZES[SIZES + len(by_level) <= limits.FOCK_LEVELS].tolist():
        beyond = by_level @ nbdtrc(count - 1, np.arange(len(by_level)) + 1, 1 / gain.max())
        if beyond <= budget.weight / 2:
            budget.leave_out(beyond)
            budget.reserve(len(by_level) * count, len(gain))
            return count
    raise too_many_levels()


def dephase(levels: int, deviation: np.ndarray) -> Kraus:
    """Phase noise by diagonal operators: the eigenvectors of the factors in `dephased`."""
    gaps = np.subtract.outer(np.arange(levels), np.arange(levels))
    weights, vectors = np.linalg.eigh(np.exp(-np.square(deviation[:, None, None] * gaps) / 2))
    amplitudes = vectors * np.sqrt(np.maximum(weights, 0))[:, None]
    photons, branch = np.indices((levels, levels)).reshape(2, -1)
    return Kraus(branch, photons, photons, amplitudes.reshape(len(deviation), -1).T)


def dephased(density: Register, wire: int, deviation: np.ndarray, budget: ErrorBudget) -> Register:
    """A rotation by a normal angle takes ρₙₘ to ρₙₘ exp(-σ²(n - m)²/2). It is its own adjoint."""
    photons = density.photons(wire)
    budget.reserve(len(photons) ** 2, len(deviation))
    factors = np.exp(-np.square(np.arange(photons.max() + 1)[:, None] * deviation) / 2)
    return replace(density, data=density.data * factors[np.abs(photons[:, None] - photons)])


def trace(levels: int, least: int = 0) -> Kraus:
    """Count the wire's photons, keep counts of at least `least`, and forget the count."""
    photons = np.arange(least, levels)
    return Kraus(photons, photons, 0 * photons, np.ones((len(photons), 1)), ends_wire=True)


def herald_count(levels: int, photons: np.ndarray) -> Kraus:
    zero = np.zeros(1, np.int64)
    return Kraus(zero, zero + int(photons[0]), zero, np.ones((1, 1)), ends_wire=True)


def herald_q(levels: int, q: np.ndarray) -> Kraus:
    """Project the wire on ⟨q|, which leaves a probability density as the trace."""
    zeros = np.zeros(levels, np.int64)
    return Kraus(zeros, np.arange(levels), zeros, position_waves(levels, q), ends_wire=True)


HERALDS: dict[str, Callable[..., Kraus]] = {
    "herald_count": herald_count,
    "herald_click": lambda levels: trace(levels, least=1),
    "herald_q": herald_q,
}


def position_waves(levels: int, q: np.ndarray) -> np.ndarray:
    """⟨q|n⟩ as (levels, len(q)), kept in range by carrying the scale as a logarithm."""
    waves = np.empty((levels, len(q)))
    previous, current = np.zeros(len(q)), np.ones(len(q))
    log_scale = -np.square(q) / 4 - math.log(2 * math.pi) / 4
    for n in range(levels):
        waves[n] = current * np.exp(log_scale)
        previous, current = current, (q * current - math.sqrt(n) * previous) / math.sqrt(n + 1)
        size = np.hypot(previous, current)
        previous, current, log_scale = previous / size, current / size, log_scale + np.log(size)
    return waves


def blurred(
    density: Register, wire: int, variance: np.ndarray, angle: np.ndarray, budget: ErrorBudget
) -> Register:
    """Displace at random along the axis at `angle`. This too is its own adjoint.

    With that axis turned to p, it takes ρ(q, q′) to ρ(q, q′) exp(-variance (q - q′)²/8).
    """
    turn = DiagonalGate(1, math.pi / 2 - angle)
    start = turn.apply(density, (wire,), budget)
    allowed = max(budget.amplitude**2 / 4, _DENSITY_ROUNDING)
    # Each level needs room for every displacement that is likely enough to matter to it.
    rarity = np.log(np.maximum(start.peaks(budget) / allowed, 1))
    radius = np.sqrt(start.photons(wire)) + np.sqrt(rarity * variance.max() / 2)
    useful = math.inf if budget.ceiling is None else budget.ceiling.each[wire] + 1
    least = max(min(radius.max() ** 2 + 8, useful), start.photons(wire).max() + 1)
    for levels in sizes_from(least):
        result = _dephased_in_q(start, wire, levels, variance, budget)
        peaks = result.peaks(budget)
        at_cut = peaks[result.photons(wire) >= levels - top_band(levels)].sum()
        if at_cut <= allowed or levels >= useful:
            budget.project(at_cut)
            return turn.inverse().apply(result.trimmed(budget, peaks), (wire,), budget)
    raise too_many_levels()


def _dephased_in_q(
    density: Register, wire: int, levels: int, variance: np.ndarray, budget: ErrorBudget
) -> Register:
    rest, _ = density.others(wire)
    reserve_basis(levels * len(rest))
    budget.reserve((levels * len(rest)) ** 2, max(density.rows, len(variance)))
    photons = np.repeat(np.arange(levels), len(rest))
    basis = np.insert(np.tile(rest, (levels, 1)), density.wires.index(wire), photons, axis=1)
    values, vectors = POSITION.spectrum(0, levels)

    def change(register: Register, matrix: np.ndarray) -> Register:
        def action(data: np.ndarray) -> np.ndarray:
            return (matrix @ data.reshape(levels, -1).view(float)).view(complex).reshape(data.shape)

        return register.mapped(basis, action)

    in_q = change(density.on(basis), vectors.T)
    gaps = np.subtract.outer(values[photons], values[photons])[..., None]
    return change(replace(in_q, data=in_q.data * np.exp(-(gaps**2) * variance / 8)), vectors)
