"""Shots of a network: the joint outcomes of detectors on its wires.

Feedforward is a gate here, so every detector can wait until the end and see one state.
"""

import math
from collections.abc import Collection, Sequence
from functools import lru_cache

import numpy as np

from ..backends import Accuracy
from ..backends.fock.channels import position_waves
from ..backends.selection import FOCK, GAUSSIAN
from ..circuit.batch import Batch
from ..circuit.instruction import NO_DATA
from ..circuit.network import Network
from ..circuit.structure import groups
from ..limits import require_memory
from ..states import FockStates, GaussianStates

_CELL = 0.01
"""The width in q within which a non-Gaussian density counts as flat. It adds 2e-5 to a variance."""

_NEGLIGIBLE = 1e-13


def is_gaussian(network: Network) -> bool:
    return network.names <= set(GAUSSIAN.primitives)


def gaussian_state(network: Network, batch: Batch = NO_DATA) -> GaussianStates:
    states = GAUSSIAN.simulate(network, batch, Accuracy()).states
    assert isinstance(states, GaussianStates)
    return states


_fixed_state = lru_cache(maxsize=16)(gaussian_state)


def fock_state(network: Network, accuracy: Accuracy, batch: Batch = NO_DATA) -> FockStates:
    states = FOCK.simulate(network, batch, accuracy).states
    assert isinstance(states, FockStates)
    return states


def draw_outcomes(
    network: Network,
    counted: Collection[int],
    batch: Batch,
    generator: np.random.Generator,
    accuracy: Accuracy,
) -> dict[int, np.ndarray]:
    """For each output wire, a shot for each row: its photon number if `counted`, else its q."""
    shots = batch.size
    require_memory(32 * shots * len(network.outputs), f"Taking {shots} shots", "Take fewer.")
    outcomes: dict[int, np.ndarray] = {}
    for (group,) in groups(network):
        settings = batch if group.data else NO_DATA
        if not group.outputs:
            if group.names & {"herald_count", "herald_click"}:
                fock_state(group, accuracy, settings)  # Refuses an outcome that never happens.
            continue
        is_counted = [wire in counted for wire in group.outputs]
        if is_gaussian(group) and not any(is_counted):
            state = gaussian_state(group, batch) if group.data else _fixed_state(group)
            values = _quadratures(state, shots, generator)
        else:
            states = fock_state(group, accuracy, settings)
            each = (states.take(slice(k, k + 1)) for k in range(settings.size))
            repeats = shots // settings.size
            values = np.hstack([_fock_outcomes(s, is_counted, repeats, generator) for s in each])
        outcomes.update(zip(group.outputs, values, strict=True))
    return outcomes


def _quadratures(state: GaussianStates, shots: int, generator: np.random.Generator) -> np.ndarray:
    if state.root.shape[-1] == 1:
        root = _narrow_root(state.root[::2, :, 0])
        values = root @ generator.standard_normal((len(root), shots))
    else:
        noise = generator.standard_normal(state.root.shape[1:])
        values = np.einsum("akn,kn->an", state.root[::2], noise)
    values += state.mean[::2]
    return values


def _narrow_root(root: np.ndarray) -> np.ndarray:
    """A matrix with the same root rootᵀ, and no more columns than rows."""
    return np.transpose(np.linalg.qr(root.T, mode="r"))


def _choose(weights: np.ndarray, shots: int, generator: np.random.Generator) -> np.ndarray:
    totals = np.cumsum(weights)
    return np.searchsorted(totals, generator.random(shots) * totals[-1], side="right")


def _fock_outcomes(
    state: FockStates, is_counted: Sequence[bool], shots: int, generator: np.random.Generator
) -> np.ndarray:
    if not all(is_counted):
        return np.stack(_mixed_outcomes(state, is_counted, shots, generator))
    basis, chances = state.populations()
    return basis[_choose(np.maximum(chances[0], 0), shots, generator)].T


def _mixed_outcomes(
    states: FockStates, is_counted: Sequence[bool], shots: int, generator: np.random.Generator
) -> list[np.ndarray]:
    """Measure wire after wire. Shots with the same outcomes so far share a conditional ket."""
    kets = _purified(states)
    sizes = zip(kets.shape[1:], is_counted, strict=True)
    grids = [None, *(None if counted else _grid(levels) for levels, counted in sizes)]
    waves = [
        None if grid is None else position_waves(levels, grid).T.copy()
        for levels, grid in zip(kets.shape, grids, strict=True)
    ]
    picks = np.empty((kets.ndim, shots), int)

    def measure(ket: np.ndarray, members: np.ndarray) -> None:
        axis = kets.ndim - ket.ndim
        flat, wave = ket.reshape(len(ket), -1), waves[axis]
        parts = flat.view(float)
        if wave is not None:  # The wire's own state has a root no wider than its levels.
            parts = wave @ _narrow_root(parts)
        found = _choose(np.einsum("ab,ab->a", parts, parts), len(members), generator)
        picks[axis, members] = found
        if ket.ndim > 1:
            order = np.argsort(found)
            distinct, starts = np.unique(found[order], return_index=True)
            for pick, alike in zip(distinct, np.split(members[order], starts[1:]), strict=True):
                rest = flat[pick] if wave is None else wave[pick] @ flat
                measure(rest.reshape(ket.shape[1:]), alike)

    measure(kets, np.arange(shots))
    return [
        pick if grid is None else grid[pick] + _CELL * (generator.random(shots) - 0.5)
        for pick, grid in zip(picks[1:], grids[1:], strict=True)
    ]


def _purified(states: FockStates) -> np.ndarray:
    """Kets, with a first axis over the parts of a mixture, whose projectors sum to the state."""
    basis, vectors = states.support, states.values
    if not states.pure:
        basis, (density,) = states.densities()
        weights, axes = np.linalg.eigh(density)
        kept = weights > _NEGLIGIBLE
        vectors = (axes[:, kept] * np.sqrt(weights[kept])).T
    shape = len(vectors), *(basis.max(axis=0) + 1).tolist()
    require_memory(48 * math.prod(shape), "Sampling the state", "Measure fewer modes.")
    kets = np.zeros(shape, complex)
    kets[:, *basis.T] = vectors
    return kets


def _grid(levels: int) -> np.ndarray:
    reach = 2 * math.sqrt(levels) + 5
    return np.arange(-reach, reach, _CELL)
