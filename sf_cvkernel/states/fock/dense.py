"""One state of the number basis as a dense array, with an axis for each mode."""

import math
from dataclasses import replace

import numpy as np

from ...limits import require_memory
from .states import FockStates

_NEGLIGIBLE_WEIGHT = 1e-13


def dense_ket(state: FockStates, levels: int) -> np.ndarray:
    """A pure state's amplitudes below this many levels."""
    fits = state.support.max(axis=1) < levels
    ket = np.zeros((levels,) * state.support.shape[1], complex)
    ket[*state.support[fits].T] = state.values[0, fits]
    return ket


def dense_matrix(state: FockStates, levels: int) -> np.ndarray:
    """The density matrix below so many levels. Each mode has its row's axis, then its column's."""
    modes = state.populations()[0].shape[1]
    matrix = np.zeros((levels,) * (2 * modes), complex)
    if not state.pure:
        state = state.mixed()
    fits = state.support.max(axis=1) < levels
    if not fits.any():
        return matrix
    state = replace(state, support=state.support[fits], values=state.values[:, fits])
    basis, (density,) = state.densities()
    places = []
    for photons in basis.T:
        places += [photons[:, None], photons]
    matrix[*places] = density
    return matrix


def dense_kets(state: FockStates, spare_levels: int = 0) -> np.ndarray:
    """One state as kets whose projectors sum to it, of shape (kets, levels₀, levels₁, ...)."""
    if state.pure:
        basis, vectors = state.support, state.values
    else:
        basis, (density,) = state.densities()
        weights, axes = np.linalg.eigh(density)
        kept = weights > _NEGLIGIBLE_WEIGHT
        vectors = np.transpose(axes[:, kept] * np.sqrt(weights[kept]))
    levels = basis.max(axis=0) + 1 + spare_levels
    shape = len(vectors), *levels.tolist()
    require_memory(96 * math.prod(shape), "Writing out the state", "Use fewer modes.")
    kets = np.zeros(shape, complex)
    kets[:, *basis.T] = vectors
    return kets
