"""The witness over a data set, with as many rows as its cost allows."""

import math
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from sklearn.base import clone

from ...errors import CVKernelError
from ...kernels import CVKernel
from .comparison import Comparison
from .detection import witness
from .loss import loss_threshold
from .result import Witness
from .sensing import sensitivity

_MOST_ROWS = 300
_FRACTIONS = 3.0 ** np.arange(-6, 1)
_LONGEST_EVALUATION = 0.1
"""Seconds. The search for a threshold takes the witness about 25 times."""


@dataclass(frozen=True, eq=False)
class Nonclassicality:
    """What Ghobadi's analysis says of a kernel on some rows.

    Attributes
    ----------
    among_rows
        The witness among the first rows.
    near_centre
        The witness between the median row and rows that differ from it in one column. In many
        columns, no two real rows may be close enough to be detected.
    loss_threshold, sensitivity
        Near the median row. None where nothing is detected, or where they cost too much.
    pairs_per_second
        About how many pairs the witness gets through in a second.
    """

    among_rows: Witness
    near_centre: Witness
    loss_threshold: float | None
    sensitivity: float | None
    pairs_per_second: float

    @property
    def is_nonclassical(self) -> bool:
        """Whether any pair of either kind is detected."""
        return self.among_rows.is_nonclassical or self.near_centre.is_nonclassical


def nonclassicality(kernel: CVKernel, rows: np.ndarray) -> Nonclassicality:
    """Ghobadi's analysis of these rows, in a few seconds by the backends' own estimates."""
    most = rows[:_MOST_ROWS]
    pairs_per_second = len(most) ** 2 / 2 / Comparison(kernel).seconds(most)
    among_rows = witness(kernel, most[: max(math.isqrt(int(2 * pairs_per_second)), 2)])

    unscaled = clone(kernel).set_params(column_scales=None)
    centre, near = _centre_and_neighbours(kernel, rows)
    near_centre = witness(unscaled, centre, near)

    threshold = best = None
    # Loss may pass a limit, or a step may leave a gate's range. The verdict stands all the same.
    with suppress(CVKernelError):
        if Comparison(unscaled, transmissivity=0.5).seconds(centre, near) < _LONGEST_EVALUATION:
            threshold = loss_threshold(unscaled, centre, near, resolution=2e-4)
            best = sensitivity(unscaled, centre).value
    return Nonclassicality(among_rows, near_centre, threshold, best, pairs_per_second)


def _centre_and_neighbours(kernel: CVKernel, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The median row as the circuit sees it, and rows up to the data's end along each column."""
    inputs = kernel.circuit_inputs(rows)
    if kernel.template.columns is None:  # Every column has the same probe and encoding.
        inputs = inputs[:, [np.ptp(inputs, axis=0).argmax()]]
    centre = np.median(inputs, axis=0, keepdims=True)
    up, down = inputs.max(axis=0) - centre[0], inputs.min(axis=0) - centre[0]
    moves = np.diag(np.where(up >= -down, up, down))
    return centre, centre + np.concatenate([fraction * moves for fraction in _FRACTIONS])
