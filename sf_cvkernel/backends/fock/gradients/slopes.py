"""The slope by each argument of a primitive, from the state and cotangent just before or after it.

If U = exp(itH) then dψ/dt = iHψ, so each slope is an expectation of a generator between the
cotangent and the state. Every function returns one number for each row.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ....circuit.domains import square_density
from ....states.packing import spread
from ..chains import Evolution
from ..gates import DiagonalGate
from ..preparations import FORMULAS, as_given
from ..register import Register
from ..spectra import POSITION, Generator
from .pair import Retraced, before_normalising, quadratures, real_inner, times

_STEP = 1e-4
_STENCIL = {-2: 1 / 12, -1: -2 / 3, 1: 2 / 3, 2: -1 / 12}
"""Central differences of fourth order, for the closed forms of cat and GKP states."""


def by_strength(
    pair: Retraced, wires: tuple[int, ...], gate: Evolution | DiagonalGate
) -> np.ndarray:
    """By a unitary's time or angle."""
    if isinstance(gate, DiagonalGate):
        return -pair.expectation(gate.eigenvalues(pair.both, wires)).imag
    if gate.generator.power == 1:
        return _along(*_links(pair, wires, gate.generator), gate.direction)
    pair = pair.raised(wires[0], gate.generator.power // 2)
    q, _ = quadratures(pair.both, wires[0])
    moved = pair.state.data
    for order in range(1, gate.generator.power + 1):
        moved = times(q / order, moved)
    return real_inner(pair.cotangent.data, 1j * moved) * (2 if pair.both.is_density else 1)


def by_turn(pair: Retraced, wires: tuple[int, ...], generator: Generator) -> np.ndarray:
    """By a turn of each link of the chains. A gate's phase has this after it, less this before."""
    return -pair.expectation(pair.both.photons(wires[-1]) / generator.step[-1]).imag


def by_displacement(pair: Retraced, wires: tuple[int, ...]) -> list[np.ndarray]:
    """By q and by p. Displacements commute but for a phase, so the gate's own size is no matter."""
    links = _links(pair, wires, POSITION)
    return [_along(*links, -0.5j), _along(*links, 0.5)]


def _links(
    pair: Retraced, wires: tuple[int, ...], generator: Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The expectations of B and of B†."""
    columns = pair.both.columns(wires)
    photons = pair.both.basis[:, columns]
    step = np.zeros(len(pair.both.wires), np.int64)
    step[columns] = generator.step
    below = np.maximum(photons - generator.step, 0)
    raising = pair.expectation(generator.coupling(photons), step)
    return raising, pair.expectation(generator.coupling(below), -step)


def _along(
    raising: np.ndarray, lowering: np.ndarray, direction: np.ndarray | complex
) -> np.ndarray:
    """Re⟨i(uB + u*B†)⟩."""
    return -(direction * raising + np.conj(direction) * lowering).imag


def by_loss_of_kets(pair: Retraced, wire: int, lost: np.ndarray, eta: np.ndarray) -> np.ndarray:
    """By η. A ket that lost k photons and kept n has the factor √(ηⁿ(1 - η)ᵏ)."""
    terms = (pair.cotangent.data.conj() * pair.state.data).real
    kept = pair.both.photons(wire) @ terms.sum(axis=1)
    return kept / (2 * eta) - lost @ terms.sum(axis=0) / (2 * (1 - eta))


def by_phase_noise(pair: Retraced, wire: int, deviation: np.ndarray) -> np.ndarray:
    """By σ, from the factors exp(-σ²(n - m)²/2)."""
    photons = pair.both.photons(wire)
    gaps = np.square(photons[:, None] - photons)[..., None]
    return -deviation * real_inner(pair.cotangent.data, gaps * pair.state.data)


def by_flow(pair: Retraced, wire: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """By a small Gaussian channel r → r + d + Fr + noise N, on a density matrix.

    It changes the Wigner function by -∇·(d + Fr)W + ∇·N∇W/2. There -∂W/∂q stands for -i[p, ρ]/2,
    -∂W/∂p for i[q, ρ]/2, and rW for {r, ρ}/2.

    Returns
    -------
    The slopes by d (B, 2), by F (B, 2, 2) and by N (B, 2, 2).
    """
    pair = pair.raised(wire, 1)
    q, p = quadratures(pair.both, wire)
    density, cotangent = pair.state.data, pair.cotangent.data

    def symmetrised(operator: object, matrices: np.ndarray) -> np.ndarray:
        product = times(operator, matrices)
        return (product + product.conj().swapaxes(0, 1)) / 2

    shifts = (-1j * p, 1j * q)
    unshifted = [-symmetrised(shift, cotangent) for shift in shifts]  # A shift's adjoint undoes it.
    weighted = [symmetrised(r, density) for r in (q, p)]
    shifted = [symmetrised(shift, density) for shift in shifts]
    by_offset = np.array([real_inner(left, density) for left in unshifted])
    by_drift = np.array([[real_inner(left, right) for right in weighted] for left in unshifted])
    by_noise = np.array([[real_inner(left, right) / 2 for right in shifted] for left in unshifted])
    return by_offset.T, by_drift.transpose(2, 0, 1), by_noise.transpose(2, 0, 1)


def by_loss_of_density(pair: Retraced, wire: int, eta: np.ndarray) -> np.ndarray:
    """By η. Raising it by ε is a flow with F = ε/2η and N = -ε/η."""
    _, by_drift, by_noise = by_flow(pair, wire)
    return np.einsum("baa->b", by_drift / 2 - by_noise) / eta


def by_formula(pair: Retraced, name: str, args: Sequence[np.ndarray], index: int) -> np.ndarray:
    """By one argument of a cat or GKP state."""
    levels = int(pair.both.basis.max()) + 1

    def amplitudes(shift: float) -> np.ndarray:
        shifted = [*args[:index], args[index] + shift, *args[index + 1 :]]
        return FORMULAS[name](levels, *shifted)[:, None]

    raw = Register(pair.both.wires, np.arange(levels)[:, None], amplitudes(0))
    change = sum(weight * amplitudes(k * _STEP) for k, weight in _STENCIL.items()) / _STEP
    return real_inner(_by_raw_state(pair, raw), np.asarray(change))


def by_array(pair: Retraced, name: str, tensors: np.ndarray) -> np.ndarray:
    """By each entry of the array of a ket or density matrix, as (B, ...)."""
    slopes = _by_raw_state(pair, as_given(name, pair.both.wires, tensors))
    slopes = slopes.reshape(-1, slopes.shape[2])
    if name == "density":
        places = square_density(np.arange(len(slopes)).reshape(tensors.shape[1:]))
        slopes = slopes[np.argsort(places, axis=None)]
    return slopes.T.reshape(-1, *tensors.shape[1:])


def _by_raw_state(pair: Retraced, raw: Register) -> np.ndarray:
    """By the entries of a prepared state before it was normalised."""
    trace = raw.populations().sum(axis=0)
    state = raw.normalised(trace)
    state = replace(state, data=spread(state.data, len(pair.scale)))
    return before_normalising(Retraced.of(state, pair.cotangent), trace).on(raw.basis).data
