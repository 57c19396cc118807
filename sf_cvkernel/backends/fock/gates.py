"""Unitary gates on a `Register`. Arguments are arrays of shape (B,), where B may be 1.

A gate that raises photon numbers works in as many levels as it turns out to need:
no more than `budget` of the probability may come near the top.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ... import limits
from ...errors import LimitError
from ...states.fock.basis import distinct_rows
from . import spectra
from .phase_loops import scale_kets
from .register import Register, reserve, reserve_basis
from .spectra import exponential, multiples, phases

Wires = tuple[int, ...]

_DENSITY_ROUNDING = 1e-15
_AMPLITUDE_ROUNDING = 1e-27


def rotate(register: Register, wires: Wires, budget: float, phi: np.ndarray) -> Register:
    return _phase(register, register.photons(wires[0]), phi)


def kerr(register: Register, wires: Wires, budget: float, kappa: np.ndarray) -> Register:
    return _phase(register, register.photons(wires[0]) ** 2, kappa)


def cross_kerr(register: Register, wires: Wires, budget: float, kappa: np.ndarray) -> Register:
    return _phase(register, register.photons(wires[0]) * register.photons(wires[1]), kappa)


def _phase(register: Register, eigenvalues: np.ndarray, angle: np.ndarray) -> Register:
    if not angle.any():
        return register
    reserve(len(eigenvalues), len(angle))
    distinct, places = np.unique(eigenvalues, return_inverse=True)
    table = multiples(distinct, angle)
    if not register.pure or len(angle) == 1:
        return register.scaled(table[places])
    kets = np.empty((len(places), len(angle)), complex)
    scale_kets(np.ascontiguousarray(register.data[:, 0]), table, places, kets)
    return replace(register, data=kets[:, None])


def displace(
    register: Register, wires: Wires, budget: float, q: np.ndarray, p: np.ndarray
) -> Register:
    """exp(i|α|q) displaces along p; rotations turn that to the direction of α."""
    if not q.any() or not p.any():
        size, angle = (q + p) / 2, np.array([-math.pi / 2 if q.any() else 0.0])
    else:
        size, angle = np.hypot(q, p) / 2, np.arctan2(p, q) - math.pi / 2
    reach = math.sqrt(_mean_photons(register, wires[0])) + np.abs(size).max()
    return _evolve(
        register, wires[0], budget, spectra.position, size, angle, levels_within(reach + 4)
    )


def squeeze(
    register: Register, wires: Wires, budget: float, r: np.ndarray, phi: np.ndarray
) -> Register:
    strongest = np.clip(np.abs(r).max(), 1e-9, 10)  # That is far past the limit on levels.
    photons = (_mean_photons(register, wires[0]) + 0.5) * math.exp(2 * strongest)
    vacuum_tail = math.log(budget) / math.log(math.tanh(strongest))
    levels = max(1.2 * photons, vacuum_tail if not register.photons(wires[0]).any() else 0)
    return _evolve(
        register, wires[0], budget, spectra.pair_creation, r, phi / 2 + math.pi / 4, levels
    )


def cubic(register: Register, wires: Wires, budget: float, gamma: np.ndarray) -> Register:
    def spectrum(levels: int) -> spectra.Spectrum:
        values, vectors = spectra.position(levels)
        return values**3 / 6, vectors

    photons = _mean_photons(register, wires[0])
    reach = math.sqrt(photons) + float(np.abs(gamma).max()) * (2 * photons + 4)
    return _evolve(
        register, wires[0], budget, spectrum, gamma, np.zeros(1), levels_within(reach + 4)
    )


def levels_within(amplitude: float) -> float:
    """The levels inside this radius of phase space, without overflow if that is absurd."""
    return min(amplitude, limits.FOCK_LEVELS) ** 2


def _mean_photons(register: Register, wire: int) -> float:
    return max(0.0, float((register.photons(wire) @ register.populations()).max()))


def _evolve(
    register: Register,
    wire: int,
    budget: float,
    generator: Callable[[int], spectra.Spectrum],
    time: np.ndarray,
    angle: np.ndarray,
    expected_levels: float,
) -> Register:
    """R(angle) exp(i · time · generator) R(-angle)."""
    if not time.any():
        return register
    start = rotate(register, (wire,), budget, -angle)
    occupied = int(start.photons(wire).max()) + 1

    def attempt(levels: int) -> Register:
        reserve(levels * (1 if start.pure else occupied), len(time))
        values, vectors = generator(levels)
        action = exponential(vectors, phases(values[:, None] * time), occupied)
        return start.on_wire(wire, levels, action, len(time))

    evolved = with_room(attempt, wire, max(expected_levels, occupied + 6), budget)
    return rotate(evolved, (wire,), budget, angle)


def with_room(
    attempt: Callable[[int], Register], wire: int, least: float, budget: float
) -> Register:
    """The first attempt, on ever more levels, whose top levels stay empty."""
    for levels in _LADDER[np.searchsorted(_LADDER, least) :].tolist():
        result = attempt(levels)
        at_top = result.photons(wire) >= levels - max(4, levels // 16)
        rounding = _AMPLITUDE_ROUNDING if result.pure else _DENSITY_ROUNDING
        if result.populations()[at_top].sum(axis=0).max() <= max(budget, rounding):
            return result.trimmed(budget)
    raise LimitError(
        f"the state needs more than {limits.FOCK_LEVELS} Fock levels in one mode, which is the "
        "limit. Use weaker gates or scale the data down."
    )


_LADDER = np.unique([k << shift for k in (4, 5, 6, 7) for shift in range(1, 12)])
_LADDER = _LADDER[_LADDER <= limits.FOCK_LEVELS]


def split(
    register: Register, wires: Wires, budget: float, theta: np.ndarray, phi: np.ndarray
) -> Register:
    """exp(iθ(ab† + a†b)) between rotations of b. It keeps the pair's total, so it is exact."""
    rest, places = register.others(*wires)
    second = register.photons(wires[1])
    # A family is the states that the gate mixes: one total, and one state of the other wires.
    families, family = distinct_rows(
        np.stack([register.photons(wires[0]) + second, places], axis=1)
    )
    order = np.argsort(families[:, 0], kind="stable")
    families, family = families[order], np.argsort(order)[family]
    totals, first_family, sizes = np.unique(families[:, 0], return_index=True, return_counts=True)
    if totals[-1] >= limits.FOCK_LEVELS:
        raise LimitError(f"two modes hold {totals[-1]} photons; the limit is {limits.FOCK_LEVELS}.")
    ends = np.cumsum((totals + 1) * sizes)
    starts = ends - (totals + 1) * sizes
    reserve_basis(ends[-1])

    # Within one total's block, states are ordered by the second wire's photons, then by family.
    block = np.searchsorted(totals, families[family, 0])
    positions = starts[block] + second * sizes[block] + family - first_family[block]
    block = np.repeat(np.arange(len(totals)), ends - starts)
    photons, member = np.divmod(np.arange(ends[-1]) - starts[block], sizes[block])
    columns = [register.wires.index(wire) for wire in wires]
    basis = np.empty((ends[-1], len(register.wires)), np.int64)
    basis[:, np.delete(np.arange(basis.shape[1]), columns)] = rest[
        families[first_family[block] + member, 1]
    ]
    basis[:, columns] = np.stack([totals[block] - photons, photons], axis=1)

    reserve(ends[-1], max(len(theta), len(phi)))
    turn = multiples(np.arange(totals[-1] + 1), phi - math.pi / 2)
    spins = multiples(np.arange(-totals[-1], totals[-1] + 1), theta)

    def action(data: np.ndarray) -> np.ndarray:
        rows = max(data.shape[2], len(theta), len(phi))
        result = np.zeros((len(basis), data.shape[1], rows), complex)
        result[positions] = data
        for total, start, end in zip(totals.tolist(), starts, ends, strict=True):
            if total:
                part = result[start:end].reshape(total + 1, -1, rows)
                spin = spins[totals[-1] - total : totals[-1] + total + 1 : 2]
                part[:] = _exchange(part, spin, turn[: total + 1])
        return result

    return register.mapped(basis, action, max(len(theta), len(phi))).trimmed(budget)


def _exchange(part: np.ndarray, spin: np.ndarray, turn: np.ndarray) -> np.ndarray:
    """A beam splitter on the block of one total photon number."""
    vectors = spectra.exchange(len(part) - 1)
    if spin.shape[1] == turn.shape[1] == 1 and part[0].size > len(part):
        matrix = (turn * vectors * spin.T) @ (turn.conj() * vectors).T
        return (matrix @ part.reshape(len(part), -1)).reshape(part.shape)
    eigen = spectra.real_product(vectors.T, part * turn.conj()[:, None]) * spin[:, None]
    return spectra.real_product(vectors, eigen) * turn[:, None]
