"""The Wigner function of one mode of an encoded row."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..backends import Accuracy
from ..backends.selection import FOCK, GAUSSIAN
from ..circuit.batch import Batch
from ..circuit.network import Network
from ..circuit.structure import factors
from ..circuit.template import Template
from ..errors import DataError, SettingsError
from ..parallel import serial_blas
from ..states import FockStates, GaussianStates, States
from ..states.hermite import hermite_functions, wigner_coefficients
from .inputs import as_circuit_kernel, as_point

_DEVIATIONS = 4
_VISIBLE = 1e-3

Density = Callable[[np.ndarray, np.ndarray], np.ndarray]


class WignerFunction(NamedTuple):
    """``values[i, j]`` is W at ``q[j]`` and ``p[i]``, with ħ = 2. It integrates to 1."""

    q: np.ndarray
    p: np.ndarray
    values: np.ndarray


@serial_blas()
def wigner_function(
    kernel: Any, x: Any = None, *, mode: int | None = None, other: Any = None, points: int = 201
) -> WignerFunction:
    """The Wigner function of the state that encodes a row, on a square that holds the state.

    Parameters
    ----------
    kernel
        A `CVKernel`, or a circuit.
    x
        The row; a single value for a circuit of one column. None is a row of zeros.
    mode
        The mode to show, with the others traced out. None is the first unmeasured one.
    other
        For a pair circuit, the row xi, while `x` is xj. None is a row of zeros.
        The state is the one that reaches the readout.
    points
        Points along each side.

    Examples
    --------
    >>> photon = wigner_function("single_photon", 0.0)
    >>> print((2 * np.pi * photon.values.min()).round(6))
    -1.0
    """
    kernel = as_circuit_kernel(kernel)
    template = kernel.template.folded
    modes = template.lowered.modes
    if mode is not None and mode not in modes:
        raise SettingsError(f"mode must be one of the unmeasured {list(modes)}, but is {mode!r}.")
    if other is not None and not template.is_pair:
        raise SettingsError(f"{template.circuit.source} takes one row, so it has no use for other.")
    rows = [kernel.circuit_inputs(as_point(kernel, row)) for row in (x, other)]
    wire = template.network.outputs[0 if mode is None else modes.index(mode)]
    state = _state(template.network.marginal([wire]), _setting(template, *rows))

    density, centre, radius = (
        _gaussian(state) if isinstance(state, GaussianStates) else _expanded(state)
    )
    q, p = (middle + np.linspace(-radius, radius, points) for middle in centre)
    return WignerFunction(q, p, density(q, p))


def _setting(template: Template, row: np.ndarray, other: np.ndarray) -> Batch:
    if template.columns is None and max(row.size, other.size) > 1:
        raise DataError(
            f"{template.circuit.source} encodes each column in a state of its own. "
            "Give the value of one column."
        )
    stems = {"xj": row, "xi": other} if template.is_pair else {"x": row}
    data = {
        k: v for stem, rows in stems.items() for k, v in template.batch(rows, stem).data.items()
    }
    template.lowered.check(batch := Batch(data, 1))
    return batch


def _state(network: Network, batch: Batch) -> States:
    (joined,) = (group for (group,) in factors(network) if group.outputs)
    backend = GAUSSIAN if joined.is_gaussian else FOCK
    return backend.simulate(joined, batch, Accuracy()).states


def _gaussian(state: GaussianStates) -> tuple[Density, np.ndarray, float]:
    mean, ((a, _), (b, c)) = state.mean[:, 0], state.root[..., 0]

    def density(q: np.ndarray, p: np.ndarray) -> np.ndarray:
        first = (q - mean[0]) / a
        second = (p[:, None] - mean[1] - b * first) / c
        return np.exp(-(first**2 + second**2) / 2) / (2 * np.pi * abs(a * c))

    return density, mean, _DEVIATIONS * max(abs(a), np.hypot(b, c))


def _expanded(state: States) -> tuple[Density, np.ndarray, float]:
    assert isinstance(state, FockStates)
    coefficients = wigner_coefficients(state) / (2 * np.pi)

    def density(q: np.ndarray, p: np.ndarray) -> np.ndarray:
        across, up = (
            np.array([phi.copy() for phi in hermite_functions(x, len(coefficients))])
            for x in (q, p)
        )
        return up.T @ coefficients.T @ across

    edge = np.sqrt(2 * len(coefficients)) + _DEVIATIONS
    grid = np.linspace(-edge, edge, 4 * len(coefficients) + 101)
    size = np.abs(density(grid, grid))
    extents = [grid[size.max(axis=axis) > _VISIBLE * size.max()][[0, -1]] for axis in (0, 1)]
    return density, np.mean(extents, axis=1), 0.55 * np.ptp(extents, axis=1).max()
