"""Strawberry Fields' state objects as ours, whatever ``sf.hbar`` they were made with."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...circuit.domains import square_density
from ...errors import BackendError
from ...states import GaussianStates
from ...states.sums import Gaussians, from_gaussians
from ..fock.preparations import grid
from ..fock.register import Register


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


def vacuum_chance(state: Any) -> float:
    """The probability that no mode of a Fock, Gaussian or bosonic state holds a photon."""
    if hasattr(state, "cutoff_dim"):  # One entry of what may be gigabytes.
        corner = np.asarray(state.data).flat[0]
        return float(abs(corner) ** 2 if np.ndim(state.data) == state.num_modes else corner.real)
    member = gaussians(state, range(2 * state.num_modes))
    ours = gaussian_states([member]) if len(member.weights) == 1 else from_gaussians([member])
    overlaps = ours.overlaps(GaussianStates.vacuum(state.num_modes), tol=0)
    return float(overlaps(slice(0, 1), slice(0, 1))[0, 0])
