"""The photon-number probabilities of Gaussian states (Quesada, J. Chem. Phys. 150, 164113 (2019)).

On unnormalised coherent states, |z⟩⟨w̄| acts as a Gaussian with the vacuum's covariance, the mean
L(z, w) = (z + w, i(w - z)) and the trace e^{zw}. With S = V + 1, its overlap with a state is

    P(0) exp(vᵀAv/2 + bᵀv),   v = (z, w),   A = swap - LᵀS⁻¹L,   b = LᵀS⁻¹μ,

so that P(k) = P(0) H(k, k), a loop hafnian. For a pure state z and w part, and it is P(0) |H(k)|².
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ...errors import RoundingError
from ..sums.hafnians import loop_hafnians
from .inverses import inverted

if TYPE_CHECKING:
    from .states import GaussianStates


def probabilities(states: GaussianStates, patterns: np.ndarray) -> np.ndarray:
    """⟨k|ρ|k⟩ as (n, P), for the patterns k (P, M)."""
    if not states.is_well_conditioned:
        raise RoundingError("The state is squeezed too strongly to count its photons exactly.")
    identity = np.eye(states.modes)
    inverse, log_determinant = inverted(states.covariance + np.eye(2 * states.modes)[..., None])
    pull = np.sum(inverse * states.mean, axis=1)
    log_vacuum = (
        states.modes * np.log(2) - (np.sum(states.mean * pull, axis=0) + log_determinant) / 2
    )

    coupling = np.kron(identity, [[1], [-1j]])
    swap: np.ndarray = np.zeros_like(identity)
    if not states.is_pure:
        coupling = np.hstack([coupling, coupling.conj()])
        swap = np.kron([[0, 1], [1, 0]], identity)
        patterns = np.hstack([patterns, patterns])
    form = np.zeros((len(swap) + 1, len(swap) + 1, len(states)), complex)
    form[:-1, :-1] = swap[..., None] - coupling.T @ np.tensordot(coupling.T, inverse, 1)
    form[-1, :-1] = coupling.T @ pull
    hafnians = loop_hafnians(form, list(map(tuple, patterns.tolist()))).T
    if not np.isfinite(hafnians).all():
        raise RoundingError("The state is too bright for double precision to count its photons.")
    with np.errstate(divide="ignore"):  # A bright state's P(0) may underflow where P(k) does not.
        logarithms = np.log(np.abs(hafnians)) * (1 + states.is_pure)
    return np.exp(log_vacuum[:, None] + logarithms)
