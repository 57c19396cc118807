"""Strawberry Fields' state objects as ours, whatever ``sf.hbar`` they were made with."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...circuit.domains import square_density
from ...errors import BackendError
from ...states import GaussianStates, States
from ...states.sums import Gaussians, from_gaussians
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
    return Register(wires, basis, square_density(tensor)[..., None], is_density=True)


def gaussians(state: Any, quadratures: Sequence[int]) -> Gaussians:
    """These quadratures of a Gaussian or bosonic state, numbered q₀, p₀, q₁, p₁, ..."""
    index = np.array(quadratures, dtype=int)
    if hasattr(state, "weights"):
        weights, means, covariances = map(
            np.asarray, (state.weights(), state.means(), state.covs())
        )
    elif hasattr(state, "cov"):
        weights, means, covariances = np.ones(1), state.means()[None], state.cov()[None]
        index = index // 2 + state.num_modes * (index % 2)  # It has all q, and then all p.
    else:
        raise BackendError(f"A {type(state).__name__} is not a Gaussian, bosonic or Fock state.")
    scale = 2 / state.hbar
    return Gaussians(
        weights, means[:, index] * np.sqrt(scale), covariances[:, index[:, None], index] * scale
    )


def gaussian_states(members: Sequence[Gaussians]) -> GaussianStates:
    """A batch of states that are one Gaussian each."""
    means = np.concatenate([member.means.real for member in members])
    covariances = np.concatenate([member.covariances.real for member in members])
    return GaussianStates.from_covariance(means, covariances)


def with_vacuum(state: Any) -> tuple[States, States]:
    """A Gaussian or bosonic state as a batch of one, and the vacuum in the same form."""
    size = 2 * state.num_modes
    member = gaussians(state, range(size))
    if len(member.weights) == 1:
        return gaussian_states([member]), GaussianStates.vacuum(state.num_modes)
    vacuum = Gaussians(np.ones(1), np.zeros((1, size)), np.eye(size)[None])
    return from_gaussians([member]), from_gaussians([vacuum])
