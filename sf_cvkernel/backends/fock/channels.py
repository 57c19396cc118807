"""Noise and heralding on a `Register`, with the conventions of `gates`."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import gammaln, xlogy

from ...states.fock.basis import distinct_rows
from . import spectra
from .gates import Wires, rotate, with_room
from .register import Register, mixture, reserve, reserve_basis


def loss(register: Register, wires: Wires, budget: float, transmissivity: np.ndarray) -> Register:
    """Each of n photons survives on its own, so k are lost with binomial probability."""
    if (transmissivity == 1).all():
        return register
    photons = register.photons(wires[0])
    lost = np.arange(photons.max() + 1)[:, None]
    reserve(lost.size**2, len(transmissivity))
    amplitudes = np.sqrt(_binomial(lost.T, lost, 1 - transmissivity))
    return _jumps(register, wires[0], budget, amplitudes, -1)


def amplify(register: Register, wires: Wires, budget: float, gain: np.ndarray) -> Register:
    """The quantum-limited amplifier: the adjoint of loss 1/gain, over the gain."""
    if (gain == 1).all():
        return register
    occupied = np.arange(register.photons(wires[0]).max() + 1)

    def attempt(levels: int) -> Register:
        reserve(levels * len(occupied), len(gain))
        gained = np.arange(levels)[:, None]
        chances = _binomial(occupied + gained, gained, 1 - 1 / gain) / gain
        chances[occupied + gained >= levels] = 0
        return _jumps(register, wires[0], 0, np.sqrt(chances), +1)

    return with_room(attempt, wires[0], gain.max() * (len(occupied) + 8), budget)


def _binomial(trials: np.ndarray, hits: np.ndarray, chance: np.ndarray) -> np.ndarray:
    """Binomial probabilities, with the batch as a new last axis."""
    misses = np.maximum(trials - hits, 0)
    ways = gammaln(trials + 1) - gammaln(hits + 1) - gammaln(misses + 1)
    logarithm = (
        ways[..., None] + xlogy(hits[..., None], chance) + xlogy(misses[..., None], 1 - chance)
    )
    return np.exp(np.where((hits <= trials)[..., None], logarithm, -np.inf))


def _jumps(
    register: Register, wire: int, budget: float, amplitudes: np.ndarray, sign: int
) -> Register:
    """Σₖ Aₖ ρ Aₖ†, where Aₖ moves |n⟩ to |n ± k⟩ with ``amplitudes[k, n]``."""
    photons, peaks = register.photons(wire), register.peaks()
    reserve_basis(len(amplitudes) * len(photons) // 8)
    weights = amplitudes.max(axis=2)[:, photons] ** 2 * peaks
    jump, source = np.nonzero(weights > budget / weights.size)
    moved = register.basis[source]
    moved[:, register.wires.index(wire)] += sign * jump
    basis, target = distinct_rows(moved)
    factors = amplitudes[jump, photons[source]]
    rows = max(register.rows, amplitudes.shape[2])
    reserve(len(basis) * max(len(basis), len(amplitudes)), rows)

    if register.pure:
        branches = np.zeros((rows, len(basis), jump.max() + 1), complex)
        branches[:, target, jump] = (register.data[source, 0] * factors).T
        return replace(register, basis=basis, data=mixture(branches), pure=False)
    data = np.zeros((len(basis), len(basis), rows), complex)
    for own in np.split(np.arange(len(jump)), np.flatnonzero(np.diff(jump)) + 1):
        block = register.data[np.ix_(source[own], source[own])]
        data[np.ix_(target[own], target[own])] += block * (factors[own, None] * factors[None, own])
    return replace(register, basis=basis, data=data)


def blur(
    register: Register, wires: Wires, budget: float, variance: np.ndarray, angle: np.ndarray
) -> Register:
    """Displace at random along the axis at `angle`. That dephases the quadrature across it."""
    if not (variance > 1e-14).any():
        return register
    (wire,) = wires
    start = rotate(register, wires, budget, math.pi / 2 - angle).mixed()
    occupied = int(start.photons(wire).max()) + 1

    def attempt(levels: int) -> Register:
        values, vectors = spectra.position(levels)
        spread = start.on_wire(
            wire, levels, lambda data: spectra.real_product(vectors[:occupied].T, data)
        )
        reserve(spread.data[..., 0].size, len(variance))
        q = values[spread.photons(wire)]
        damping = np.exp(-(np.subtract.outer(q, q)[..., None] ** 2) * variance / 8)
        dephased = replace(spread, data=spread.data * damping)
        return dephased.on_wire(wire, levels, lambda data: spectra.real_product(vectors, data))

    blurred = with_room(attempt, wire, occupied + 8 + 16 * variance.max(), budget)
    return rotate(blurred, wires, budget, angle - math.pi / 2)


def herald_count(register: Register, wire: int, photons: np.ndarray) -> Register:
    """The unnormalised part of the state with this many photons on the wire."""
    return _part(register, register.photons(wire) == photons[0])


def herald_click(register: Register, wire: int) -> Register:
    return _part(register, register.photons(wire) > 0)


def _part(register: Register, chosen: np.ndarray) -> Register:
    if chosen.any():
        return register.select(np.flatnonzero(chosen))
    return register.select(np.array([0])).scaled(np.zeros((1, 1)))


def herald_q(register: Register, wire: int, q: np.ndarray) -> Register:
    """Project the wire on ⟨q|, which leaves a probability density as the norm."""
    wave = position_waves(int(register.photons(wire).max()) + 1, q)
    return register.on_wire(
        wire, 1, lambda data: (data * wave[:, None]).sum(0, keepdims=True), len(q)
    )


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
