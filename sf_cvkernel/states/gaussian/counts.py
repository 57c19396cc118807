"""Gaussian states in the number basis (Quesada, J. Chem. Phys. 150, 164113 (2019)).

On unnormalised coherent states, |w⟩⟨z̄| acts as a Gaussian with the vacuum's covariance, the mean
L(z, w) = (z + w, i(z - w)) and the trace e^{zw}. With S = V + 1, its overlap with a state is

    P(0) exp(vᵀAv/2 + bᵀv),   v = (z, w),   A = swap - LᵀS⁻¹L,   b = LᵀS⁻¹μ,

so that ⟨k|ρ|l⟩ = P(0) H(k, l), a loop hafnian. For a pure state z and w part, and its amplitudes
are √P(0) H(k).
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ... import limits
from ...errors import RoundingError, UnsupportedError
from ..sums.hafnians import hafnian_terms, loop_hafnians
from .amplitudes import amplitude_table
from .inverses import inverted

if TYPE_CHECKING:
    from .states import GaussianStates

_SURELY_STABLE = 12
"""Up to this many photons, the terms of a hafnian cannot cancel far enough to matter."""

_MOST_CANCELLING = 1e4
"""The sizes of a probability's terms may add up to this, and leave it an error near 1e-12."""


def probabilities(states: GaussianStates, patterns: np.ndarray) -> np.ndarray:
    """⟨k|ρ|k⟩ as (n, P), for the patterns k (P, M).

    A recorded recurrence does all the states at once. Where it would be too long, or its terms
    could cancel, the stable one does them again one by one.
    """
    form, log_vacuum = _exponent(states, states.is_pure)
    orders = np.tile(patterns, 1 if states.is_pure else 2)

    def chances(hafnians: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):  # A bright state's P(0) may underflow where P(k) does not.
            return np.exp(log_vacuum + np.log(np.abs(hafnians)) * (1 + states.is_pure))

    hafnians = np.empty((len(orders), len(states)), complex)
    is_doubtful = np.ones(hafnians.shape, bool)
    fullest = orders[np.log1p(orders).sum(axis=1).argmax()]
    if hafnian_terms(tuple(fullest.tolist())) <= limits.FORMULA_PRODUCTS:
        listed = list(map(tuple, orders.tolist()))
        hafnians, is_doubtful[:] = loop_hafnians(form, listed), False
        if patterns.sum(axis=1).max() > _SURELY_STABLE:
            is_doubtful = ~(chances(loop_hafnians(np.abs(form), listed)) < _MOST_CANCELLING)
    for state in np.flatnonzero(is_doubtful.any(axis=0)):
        again = is_doubtful[:, state]
        hafnians[again, state] = _stable_hafnians(form[..., state], orders[again])
    return chances(_in_range(hafnians)).T


def number_basis(state: GaussianStates, levels: int, as_ket: bool) -> np.ndarray:
    """One state's ket, or its density matrix with each mode's row and then its column."""
    form, (log_vacuum,) = _exponent(state, as_ket)
    axes = np.arange(len(form) - 1).reshape(-1, state.modes).T.ravel()
    couplings, drive = form[axes[:, None], axes, 0], form[-1, axes, 0]
    table = _in_range(amplitude_table(couplings, drive, np.full(len(axes), levels - 1)))
    if as_ket:  # With the phase of a squeezed vacuum that is then displaced, as in The Walrus.
        alpha = state.mean[::2, 0] / 2 + 0.5j * state.mean[1::2, 0]
        log_vacuum = (log_vacuum - 1j * np.vdot(alpha, drive).imag) / 2
    table *= np.exp(log_vacuum)
    return table


def _exponent(states: GaussianStates, is_pure: bool) -> tuple[np.ndarray, np.ndarray]:
    """The matrix [[A, 0], [bᵀ, 0]] for each state along the last axis, and log P(0)."""
    if not states.is_well_conditioned:
        raise RoundingError("The state is squeezed too strongly to count its photons exactly.")
    identity = np.eye(states.modes)
    inverse, log_determinant = inverted(states.covariance + np.eye(2 * states.modes)[..., None])
    pull = np.sum(inverse * states.mean, axis=1)
    distance = np.sum(states.mean * pull, axis=0)

    coupling = np.kron(identity, [[1], [1j]])
    swap: np.ndarray = np.zeros_like(identity)
    if not is_pure:
        coupling = np.hstack([coupling, coupling.conj()])
        swap = np.kron([[0, 1], [1, 0]], identity)
    form = np.zeros((len(swap) + 1, len(swap) + 1, len(states)), complex)
    form[:-1, :-1] = swap[..., None] - coupling.T @ np.tensordot(coupling.T, inverse, 1)
    form[-1, :-1] = coupling.T @ pull
    return form, states.modes * np.log(2) - (distance + log_determinant) / 2


def _stable_hafnians(form: np.ndarray, orders: np.ndarray) -> np.ndarray:
    """H(k) of one state, from the table of all the orders up to the highest of these."""
    (lit,) = np.nonzero(orders.any(axis=0))
    highest = orders.max(axis=0)[lit]
    if np.prod(highest + 1.0) > limits.COUNT_TABLE:
        raise UnsupportedError(
            "There are too many photons in too many modes: their probabilities need a table past "
            f"{limits.COUNT_TABLE:,} entries, the limit."
        )
    return amplitude_table(form[lit[:, None], lit], form[-1, lit], highest)[*orders[:, lit].T]


def _in_range(hafnians: np.ndarray) -> np.ndarray:
    if not np.isfinite(hafnians).all():
        raise RoundingError(
            "The state is too bright for double precision to count its photons this way. "
            'Use the backend "fock".'
        )
    return hafnians
