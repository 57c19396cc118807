"""The witness over a data set, with as many rows as its cost allows."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from sklearn.base import clone

from ..errors import CVKernelError
from ..kernels import CVKernel
from .comparison import Comparison
from .loss import loss_threshold
from .nonclassicality import Witness, witness
from .sensing import sensitivity

_WORK = 1.5e9
"""Multiplications for one step: about a second."""

_MOST_ROWS = 300
_FRACTIONS = 3.0 ** np.arange(-6, 1)
_EVALUATIONS = 25
"""About how often the search for a threshold takes the witness."""


@dataclass(frozen=True, eq=False)
class Survey:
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
    affordable_pairs
        For how many more pairs the witness takes about a second.
    """

    among_rows: Witness
    near_centre: Witness
    loss_threshold: float | None
    sensitivity: float | None
    affordable_pairs: float

    @property
    def is_nonclassical(self) -> bool:
        return self.among_rows.is_nonclassical or self.near_centre.is_nonclassical


def survey(kernel: CVKernel, rows: np.ndarray) -> Survey:
    comparison = Comparison(kernel)
    pairs = _WORK / comparison.work(rows.shape[1])
    among_rows = witness(kernel, rows[: int(np.clip(math.sqrt(2 * pairs), 2, _MOST_ROWS))])

    inputs, unscaled = kernel.circuit_inputs(rows), clone(kernel).set_params(column_scales=None)
    if kernel.job().template.columns is None:  # Every column has the same probe and encoding.
        inputs = inputs[:, [np.ptp(inputs, axis=0).argmax()]]
    centre = np.median(inputs, axis=0, keepdims=True)
    up, down = inputs.max(axis=0) - centre[0], inputs.min(axis=0) - centre[0]
    moves = np.diag(np.where(up >= -down, up, down))
    near = centre + np.concatenate([fraction * moves for fraction in _FRACTIONS])
    near_centre = witness(unscaled, centre, near)

    threshold = best = None
    is_quick = _EVALUATIONS * len(near) * comparison.work(inputs.shape[1]) < 3 * _WORK
    if is_quick and not comparison.joins_truncated_modes:
        try:
            threshold = loss_threshold(unscaled, centre, near, resolution=2e-4)
            best = sensitivity(unscaled, centre).value
        except CVKernelError:
            pass  # Loss passed a limit, or a step left a gate's range. The verdict stands.
    return Survey(among_rows, near_centre, threshold, best, pairs)
