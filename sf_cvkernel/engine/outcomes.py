"""Shots of a network: the joint outcomes of detectors on its wires.

Feedforward is a gate here, so every detector can wait until the end and see one state.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

import numpy as np

from ..backends import Accuracy
from ..backends.fock.channels import position_waves
from ..circuit.batch import Batch
from ..circuit.network import Network
from ..errors import LimitError
from ..limits import require_memory
from ..readouts.patterns import click_patterns
from ..states import FockStates, GaussianStates
from ..states.fock.dense import dense_kets
from .clicks import click_probabilities
from .counting import gaussian_counts
from .light import Light

_CELL = 0.01
"""The width in q within which a non-Gaussian density counts as flat. It adds 2e-5 to a variance."""

_LISTED_CLICK_MODES = 16
"""Up to this many, clicks are drawn from the list of all patterns, however bright the light is."""


@lru_cache(maxsize=16)
def _fixed_state(network: Network) -> GaussianStates:
    """The state of a Gaussian network without symbols."""
    return Light(network, Batch({}, 1), Accuracy()).gaussian()


def draw_shots(
    light: Light, detectors: Sequence[str], shots: int, generator: np.random.Generator
) -> np.ndarray:
    """Outcomes (M, shots) of one state, or of another state in each shot.

    Each mode's detector is "count" or "click", and any other reads q. A click is a number above 0.
    """
    require_memory(128 * shots * light.modes, f"Taking {shots} shots", "Take fewer.")
    values = np.empty((light.modes, shots))
    for modes, part in light.groups():
        network = part.network
        kinds = [detectors[mode] for mode in modes]
        is_counted = np.array([kind in ("count", "click") for kind in kinds])
        if not network.data:
            part = replace(part, batch=part.batch.constants())
        if not network.is_gaussian:
            values[modes] = _fock_shots(part, is_counted, shots, generator)
        elif not is_counted.any():
            state = part.gaussian() if network.data or network.parameters else _fixed_state(network)
            values[modes] = _quadratures(state, shots, generator)
        elif set(kinds) == {"click"} and len(modes) <= _LISTED_CLICK_MODES and not network.data:
            patterns = click_patterns(len(modes), len(modes))
            values[modes] = _listed(patterns, click_probabilities(part, patterns), shots, generator)
        else:
            values[modes] = _gaussian_shots(part, is_counted, shots, generator)
    return values


def _gaussian_shots(
    light: Light, is_counted: np.ndarray, shots: int, generator: np.random.Generator
) -> np.ndarray:
    """Counts, and perhaps quadratures, from the Fock basis only where that is the better way."""
    network = light.network
    is_small = len(network.wires) == 1 or (len(network.wires) == 2 and network.is_pure)
    if is_small and light.batch.size == 1:
        with suppress(LimitError):  # So few amplitudes are quicker to list than to draw in turn.
            return _fock_shots(light, is_counted, shots, generator)

    # The quadratures are drawn first. They leave the counted modes in a Gaussian state.
    states = light.gaussian()
    measured = 2 * np.flatnonzero(~is_counted)
    rows = np.concatenate([measured, np.flatnonzero(np.repeat(is_counted, 2))])
    first = len(measured)
    means = np.broadcast_to(states.mean[rows], (len(rows), shots))
    values = np.empty((light.modes, shots))
    roots = np.moveaxis(states.root[rows], 2, 0)
    # The shots share one covariance, or else each has its own.
    for root, members in zip(roots, np.split(np.arange(shots), len(roots)), strict=True):
        triangle = _narrow_root(root)
        noise = generator.standard_normal((first, len(members)))
        mean = means[:, members] + triangle[:, :first] @ noise
        values[np.ix_(~is_counted, members)] = mean[:first]
        counts = gaussian_counts(mean[first:], triangle[first:, first:], generator)
        values[np.ix_(is_counted, members)] = counts
    return values


def _fock_shots(
    light: Light, is_counted: np.ndarray, shots: int, generator: np.random.Generator
) -> np.ndarray:
    """All the shots of one state, or one shot of each."""
    if is_counted.all():
        return _listed(*light.populations(), shots, generator)
    states = light.fock()
    parts = []
    for row in range(len(states)):
        state = states.take(slice(row, row + 1))
        parts.append(_mode_by_mode(state, is_counted, shots // len(states), generator))
    return np.hstack(parts)


def _listed(
    patterns: np.ndarray, chances: np.ndarray, shots: int, generator: np.random.Generator
) -> np.ndarray:
    """The same, from every pattern (P, M) and its chance (n, P)."""
    picks = [_choose(row, shots // len(chances), generator) for row in np.maximum(chances, 0)]
    return patterns[np.concatenate(picks)].T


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
    """A lower triangular matrix with the same root rootᵀ, and no more columns than rows."""
    return np.transpose(np.linalg.qr(root.T, mode="r"))


def _choose(weights: np.ndarray, shots: int, generator: np.random.Generator) -> np.ndarray:
    totals = np.cumsum(weights)
    return np.searchsorted(totals, generator.random(shots) * totals[-1], side="right")


def _mode_by_mode(
    state: FockStates, is_counted: np.ndarray, shots: int, generator: np.random.Generator
) -> np.ndarray:
    """Measure mode after mode. Shots with the same outcomes so far share a conditional ket."""
    # The first axis picks a part of the mixture, as if it were one more counted mode.
    kets = dense_kets(state)
    grids, waves = {}, {}
    for axis in np.add(np.flatnonzero(~is_counted), 1).tolist():
        reach = 2 * math.sqrt(kets.shape[axis]) + 5
        grids[axis] = np.arange(-reach, reach, _CELL)
        waves[axis] = position_waves(kets.shape[axis], grids[axis]).T.copy()
    values = np.empty((kets.ndim, shots))

    def measure(ket: np.ndarray, members: np.ndarray) -> None:
        axis = kets.ndim - ket.ndim
        flat = ket.reshape(len(ket), -1)
        parts = flat.view(float)
        if axis in waves:  # The mode's own state has a root no wider than its levels.
            parts = waves[axis] @ _narrow_root(parts)
        found = _choose(np.einsum("ab,ab->a", parts, parts), len(members), generator)
        values[axis, members] = found
        if ket.ndim > 1:
            order = np.argsort(found)
            distinct, starts = np.unique(found[order], return_index=True)
            for pick, alike in zip(distinct, np.split(members[order], starts[1:]), strict=True):
                rest = waves[axis][pick] @ flat if axis in waves else flat[pick]
                measure(rest.reshape(ket.shape[1:]), alike)

    measure(kets, np.arange(shots))
    for axis, grid in grids.items():
        values[axis] = grid[0] + _CELL * (values[axis] + generator.random(shots) - 0.5)
    return values[1:]
