"""The shots that a lab needs before a row's neighbours stand out of the noise."""

import math
from functools import cache
from typing import Any

import numpy as np
from scipy.optimize import brentq
from sklearn.base import clone

from .. import limits
from ..checks import as_rows
from ..errors import SettingsError
from ..kernels import CVKernel
from ..readouts import Counts, Parity, Readout, find_readout
from .diagnostics import neighbours
from .inputs import as_circuit_kernel

_STANDARD_ERRORS = 10
_ROWS = 25


def shots_to_resolve(kernel: Any, X: Any) -> float:
    """Shots for each setting that put a typical row's `contrast` at ten of its largest errors.

    The readout is the kernel's own. For an exact kernel it is "counts", or "parity" where the
    circuit cannot be undone. A circuit of one column is measured column by column, which
    resolves far smaller products than one experiment on all columns would.

    Returns
    -------
    float
        A whole number, good to about 1%; infinite if `limits.SHOTS` are not enough.

    Examples
    --------
    >>> round(shots_to_resolve("coherent", [[0.0], [1.0], [2.0], [3.0]]), -1)
    180.0
    """
    kernel, rows = as_circuit_kernel(kernel), as_rows(X, "X")
    readout = planned_readout(kernel)
    sampled = clone(kernel).set_params(readout=readout, shots=math.inf, normalize=False)
    nearest, _, contrasts = neighbours(sampled.expectation(rows))
    chosen = np.unique(np.linspace(0, len(rows) - 1, _ROWS).round().astype(int))

    @cache
    def excess(log_shots: float) -> float:
        """The logarithm of the typical row's error over the error that is allowed."""
        sampled.shots = round(math.exp(log_shots))
        errors = sampled.standard_error(rows[chosen], rows[nearest[chosen]]).max(axis=1)
        ratios = np.log(np.maximum(errors, 1e-150)) - np.log(np.maximum(contrasts[chosen], 1e-300))
        return float(np.median(ratios)) + math.log(_STANDARD_ERRORS)

    low, high = math.log(readout.fewest_shots), math.log(limits.SHOTS / 1.001)
    if excess(high) > 0:
        return math.inf
    if excess(low) <= 0:
        return float(readout.fewest_shots)
    return float(round(math.exp(brentq(excess, low, high, xtol=0.01))))


def planned_readout(kernel: CVKernel) -> Readout:
    """The kernel's readout, or else the simplest that measures it."""
    readout = find_readout(kernel.readout)
    if readout is not None:
        return readout
    try:
        Counts().experiment(kernel.template)
    except SettingsError:
        return Parity()
    return Counts()
