"""The Wigner function of one mode of an encoded row."""

from typing import Any, NamedTuple

import numpy as np

from ..backends import Accuracy, Choice, rank, try_in_turn
from ..checks import whole_number
from ..circuit.batch import Batch
from ..circuit.structure import factors
from ..circuit.template import Template
from ..errors import DataError, SettingsError
from ..parallel import serial_blas
from ..readouts import Tomogram
from ..states import States
from .inputs import as_circuit_kernel, as_point

_VISIBLE = 1e-3
_SEARCHED = np.linspace(-32, 32, 257)
"""In standard deviations. By Chebyshev's inequality, no visible share of a state lies further."""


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
        A `CVKernel`, a circuit, or a `Tomogram`, which takes no row.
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
    if isinstance(kernel, Tomogram):
        if not (x is None and mode is None and other is None):
            raise SettingsError("A tomogram is one state of one mode, so it takes no row or mode.")
        return _framed(kernel.state, points)
    kernel = as_circuit_kernel(kernel)
    template = kernel.template
    modes = template.lowered.modes
    if mode is None:
        mode = modes[0]
    if mode not in modes:
        raise SettingsError(f"mode must be one of the unmeasured {list(modes)}, but is {mode!r}.")
    if other is not None and not template.is_pair:
        raise SettingsError(f"{template.circuit.source} takes one row, so it has no use for other.")
    row, other_row = (kernel.circuit_inputs(as_point(kernel, at)) for at in (x, other))
    batch = _setting(template, row, other_row)
    marginal = template.network.marginal([template.network.outputs[modes.index(mode)]])
    (network,) = (group for (group,) in factors(marginal) if group.outputs)

    def on_backend(choice: Choice) -> WignerFunction:
        return _framed(choice.backend.simulate(network, batch, choice.accuracy).states, points)

    return try_in_turn(rank(None, [(network, batch)], 1, Accuracy()), on_backend)


def _setting(template: Template, row: np.ndarray, other: np.ndarray) -> Batch:
    if template.columns is None and max(row.size, other.size) > 1:
        raise DataError(
            f"{template.circuit.source} encodes each column in a state of its own. "
            "Give the value of one column."
        )
    batch = template.batch(row, "xj" if template.is_pair else "x")
    if template.is_pair:
        data = {**batch.data, **template.batch(other, "xi").data}
        batch = template.batch_of(data, 1, batch.describe)
    template.lowered.check(batch)
    return batch


def _framed(state: States, points: int) -> WignerFunction:
    """The Wigner function of one state, on the least square that holds all of it that shows."""
    (mean,), (covariance,) = state.moments()
    deviations = np.sqrt(covariance.diagonal())
    q, p = mean[:, None] + deviations[:, None] * _SEARCHED
    size = np.abs(state.wigner(q, p)[0])
    rows, columns = np.nonzero(size > _VISIBLE * size.max())
    # The coarse grid may step over narrow peaks, but two deviations either way hold those.
    low = np.minimum([q[columns].min(), p[rows].min()], mean - 2 * deviations)
    high = np.maximum([q[columns].max(), p[rows].max()], mean + 2 * deviations)
    offsets = np.linspace(-0.57, 0.57, whole_number(points, "points", 2)) * max(high - low)
    q, p = (low + high)[:, None] / 2 + offsets
    return WignerFunction(q, p, state.wigner(q, p)[0])
