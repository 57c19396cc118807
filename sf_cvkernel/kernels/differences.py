"""Derivatives of a kernel matrix from finite differences, which any backend can give."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from sklearn.base import clone

from ..errors import CircuitError
from .parameters.trainable import Trainable

if TYPE_CHECKING:
    from .base import BaseKernel

_STEP = 1e-5
"""Balances truncation error against rounding, at about 1e-10, for a number of natural size 1."""

_LARGEST_CHANGE = 3e-4
"""A step that moves the matrix by more than this share of its size is too long."""

_LARGEST_BEND = 3e-9
"""Past this second difference, as a share of the matrix, second order is not accurate enough."""

_LARGEST_NOISE = 1e-11
"""Divided by `_STEP`, this much rounding in a kernel value moves its derivative by 1e-6."""

_LARGE_DATA = 1e3
_ATTEMPTS = 6

_CENTRAL = {1: 2 / 3, -1: -2 / 3, 2: -1 / 12, -2: 1 / 12}
_ONE_SIDED = {1: 4.0, 2: -3.0, 3: 4 / 3, 4: -1 / 4}
"""Fourth-order weights of f(point + k·step) - f(point)."""


def by_theta(
    kernel: BaseKernel,
    X: np.ndarray,
    Y: np.ndarray | None,
    entries: Iterable[int],
) -> Iterator[np.ndarray]:
    """The matrix's derivative by each of these entries of `theta`, in turn."""
    entries = list(entries)
    if not entries:
        return
    smooth = kernel._smooth()
    gram = smooth(X, Y)
    places = [(t, index) for t in kernel.trainables for index in range(len(t.values))]

    def moved(trainable: Trainable, index: int, value: float) -> np.ndarray:
        values, changed = trainable.values.copy(), clone(smooth)
        values[index] = value
        changed._set_trained({trainable.name: trainable.setting(values)})
        return changed(X, Y)

    for entry in entries:
        trainable, index = places[entry]
        point, bounds = trainable.values[index], (trainable.low[index], trainable.high[index])
        yield derivative(partial(moved, trainable, index), point, gram, bounds)


def by_rows(kernel: BaseKernel, X: np.ndarray, Y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The slopes of ``(weights * kernel(X, Y)).sum()`` by `X`, with `Y` held still.

    Row i of the matrix depends on row i of `X` alone, so a whole column can move at once.
    """
    smooth, slopes = kernel._smooth(), np.zeros(X.shape)
    gram = smooth(X, Y)

    def moved(column: int, origin: float, value: float) -> np.ndarray:
        rows = X.copy()
        rows[:, column] += value - origin
        return smooth(rows, Y)

    for column, size in enumerate(np.abs(X).max(axis=0, initial=0)):
        by_column = _on_either_side(partial(moved, column, size), size, gram)
        slopes[:, column] = (weights * by_column).sum(axis=1)
    return slopes


def _on_either_side(
    function: Callable[[float], np.ndarray], point: float, at_point: np.ndarray
) -> np.ndarray:
    """f′(point), from one side if the data lie at the edge of what the circuit takes."""
    for bounds in (-np.inf, np.inf), (point, np.inf):
        with suppress(CircuitError):
            return derivative(function, point, at_point, bounds)
    return derivative(function, point, at_point, (-np.inf, point))


def spoilt_by_rounding(kernel: BaseKernel, X: np.ndarray, Y: np.ndarray | None) -> np.ndarray:
    """The pairs (i, j) for which the data's last digits matter too much for differences.

    That happens far from zero. At x = 1e9, scale · x moves in steps of 1e-7, whatever the scale.
    """
    others = X if Y is None else Y
    sizes = np.abs(np.vstack([X, others])).max(axis=0, initial=0)
    if sizes.max() < _LARGE_DATA:
        return np.empty((0, 2), int)
    smooth = kernel._smooth()
    gram = smooth(X, Y)
    is_spoilt = np.zeros(gram.shape, bool)
    for column in np.flatnonzero(sizes >= _LARGE_DATA):
        nudged = X.copy()
        nudged[:, column] -= 4 * np.spacing(sizes[column]) * np.sign(X[:, column])
        is_spoilt |= np.abs(smooth(nudged, others) - gram) > 4 * _LARGEST_NOISE
    if Y is None:
        is_spoilt = np.triu(is_spoilt | is_spoilt.T)
    return np.argwhere(is_spoilt)


def derivative(
    function: Callable[[float], np.ndarray],
    point: float,
    at_point: np.ndarray,
    bounds: tuple[float, float],
) -> np.ndarray:
    """f′(point), given f(point). Near a bound the differences are one-sided, and stay inside.

    The step shrinks until it changes f by little. A scale of 1e-6 on data of size 1e6 needs
    that, and no rule that looks at the scale alone can tell.
    """
    below, above = point - bounds[0], bounds[1] - point
    step = min(_STEP * max(1.0, abs(point)), max(below, above) / 8)
    if above <= below:
        step = -step
    size = _largest(at_point)

    def change(steps: int) -> np.ndarray:
        moved = function(point + steps * step)
        moved -= at_point
        return moved

    for attempt in range(1, _ATTEMPTS + 1):
        step = (point + step) - point  # The step that rounding really takes.
        near = change(1)
        excess = _largest(near) / (_LARGEST_CHANGE * size or 1)
        if excess <= 1 or attempt == _ATTEMPTS or abs(step) <= 3e-12 * excess * abs(point):
            break
        step /= 3 * excess

    weights = _ONE_SIDED
    if min(below, above) >= 2 * abs(step):
        weights = _CENTRAL
    _, second, *further = weights
    other = change(second)
    if _largest(other - second * near) <= _LARGEST_BEND * size:
        return (second**2 * near - other) / (2 * step)
    total = weights[1] * near + weights[second] * other
    for steps in further:
        total += weights[steps] * change(steps)
    return total / step


def _largest(matrix: np.ndarray) -> float:
    return float(max(matrix.max(initial=0), -matrix.min(initial=0)))
