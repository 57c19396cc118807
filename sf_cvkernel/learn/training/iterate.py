"""A kernel part-way through training, and the widths from which a search may start."""

from __future__ import annotations

from bisect import bisect_left
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...errors import CVKernelError
from ...kernels.base import BaseKernel
from ...kernels.parameters.training_range import COLUMN_SCALES
from ..data.scaling import ColumnScaler, scaled

_CONCENTRATED = 0.02
_OPEN = 0.5
"""Mean entries off the diagonal, over the diagonal, that give no usable slope, and a good one."""

_SHRINKINGS = [2.0 ** (2 - step / 3) for step in range(96)]
_WIDTHS = (0.5, 1, 2, 4, 8)
_PROBE_ROWS = 100


@dataclass(frozen=True)
class Iterate:
    """All that training changes: the scaler's mixing, the kernel's `theta`, and the noise ratio."""

    scaler: ColumnScaler | None
    kernel: BaseKernel
    noise: float = 1.0

    @cached_property
    def theta(self) -> np.ndarray:
        return self.kernel.theta

    @cached_property
    def bounds(self) -> np.ndarray:
        return self.kernel.bounds

    @cached_property
    def owners(self) -> np.ndarray:
        """The name of the hyperparameter that each entry of `theta` belongs to."""
        trainables = self.kernel.trainables
        names = [trainable.name.rpartition("kernel__")[2] for trainable in trainables]
        return np.repeat(names, [len(trainable.values) for trainable in trainables])

    @property
    def is_scale(self) -> np.ndarray:
        """Which entries of `theta` are the columns' scales."""
        return self.owners == COLUMN_SCALES

    def with_theta(self, theta: np.ndarray) -> Iterate:
        """The iterate at the nearest values within the bounds."""
        return replace(self, kernel=self.kernel.clone_with_theta(np.clip(theta, *self.bounds.T)))

    def rescaled(self, entries: np.ndarray, factor: float) -> Iterate:
        """The iterate with these entries of `theta` multiplied by the factor."""
        return self.with_theta(np.where(entries, factor, 1) * self.theta)

    def gram(self, rows: np.ndarray) -> np.ndarray:
        """The Gram matrix of raw rows, without shot noise."""
        return self.kernel.noiseless()(scaled(self.scaler, rows))


def starting_points(start: Iterate, rows: np.ndarray) -> list[Iterate]:
    """Kernels from wide to narrow, to compare before a local search begins.

    They differ in the size of the column scales. Without those, a parameter is shrunk only if
    the matrix is near the identity, as a product over many columns is: objectives are flat there.
    """
    if start.is_scale.any():
        names = [COLUMN_SCALES]
    elif _similarity(start, rows) <= _CONCENTRATED:
        names = list(dict.fromkeys(start.owners))
    else:
        return []
    for name in names:
        entries = start.owners == name
        factor = opening_factor(start, entries, rows)
        if factor is not None:
            return [start.rescaled(entries, factor * width) for width in _WIDTHS]
    return []


def opening_factor(start: Iterate, entries: np.ndarray, rows: np.ndarray) -> float | None:
    """The factor on these entries of `theta` below which typical rows overlap by over a half."""

    def is_open(factor: float) -> bool:
        return _similarity(start.rescaled(entries, factor), rows) > _OPEN

    place = bisect_left(_SHRINKINGS, True, key=is_open)
    if place == len(_SHRINKINGS):
        return None
    return _SHRINKINGS[place]


def _similarity(iterate: Iterate, rows: np.ndarray) -> float:
    """The mean entry off the diagonal, over the mean on it. It is 0 if there is no matrix."""
    probes = np.linspace(0, len(rows) - 1, min(len(rows), _PROBE_ROWS)).astype(int)
    try:
        gram = iterate.gram(rows[probes])
    except CVKernelError:
        return 0.0
    if not np.trace(gram) > 0:
        return 0.0
    return (gram.sum() / np.trace(gram) - 1) / (len(gram) - 1)
