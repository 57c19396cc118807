"""Strawberry Fields' state objects as ours, whatever ``sf.hbar`` they were made with."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...circuit.domains import square_density
from ...errors import BackendError
from ...states import GaussianMixtures, GaussianStates, States
from ...states.mixtures import Mixture
from ..fock.preparations import grid
from ..fock.register import Register


def is_fock(state: Any) -> bool:
    return hasattr(state, "cutoff_dim")


def fock_register(state: Any) -> Register:
    """A Fock state as it is: not normalised again, so that truncation shows."""
    wires, tensor = tuple(range(state.num_modes)), np.asarray(state.data, dtype=complex)
    basis = grid(state.cutoff_dim, state.num_modes)
    if tensor.ndim == state.num_modes:  # `is_pure` can be stale, but the shape is not.
        return Register(wires, basis, tensor.reshape(-1, 1, 1))
    return Register(wires, basis, square_density(tensor)[..., None], pure=False)


def mixture(state: Any, quadratures: Sequence[int]) -> Mixture:
    """These quadratures of a Gaussian or bosonic state, numbered q₀, p₀, q₁, p₁, ..."""
    index = np.array(quadratures, dtype=int)
    if hasattr(state, "weights"):
        weights, means, covariances = map(
            np.asarray, (state.weights(), state.means(), state.covs())
        )
    elif hasattr(state, "cov"):
        weights, means, covariances = np.ones(1), state.means()[None], state.cov()[None]
        index = index // 2 + state.num_modes * (index % 2)
    else:
        raise BackendError(f"A {type(state).__name__} is not a Gaussian, bosonic or Fock state.")
    scale, present = 2 / state.hbar, weights != 0
    return Mixture(
        weights[present],
        means[present][:, index] * np.sqrt(scale),
        covariances[present][:, index[:, None], index] * scale,
    )


def from_mixtures(members: Sequence[Mixture]) -> GaussianStates:
    """Mixtures of one Gaussian each."""
    means = np.concatenate([member.means.real for member in members])
    return GaussianStates.from_covariance(
        means, np.concatenate([m.covariances.real for m in members])
    )


def with_vacuum(state: Any) -> tuple[States, States]:
    """A Gaussian or bosonic state as a batch of one, and the vacuum in the same form."""
    size = 2 * state.num_modes
    member = mixture(state, range(size))
    if len(member.weights) == 1:
        return from_mixtures([member]), GaussianStates.vacuum(state.num_modes)
    empty = Mixture(np.ones(1), np.zeros((1, size)), np.eye(size)[None])
    return GaussianMixtures((member,)), GaussianMixtures((empty,))
