"""The derivative of a matrix by one number, from finite differences."""

from collections.abc import Callable

import numpy as np

_STEP = 1e-5
"""Balances truncation error against rounding, at about 1e-10, for a number of natural size 1."""

_LARGEST_CHANGE = 3e-4
"""A step that moves the matrix by more than this share of its size is too long."""

_LARGEST_BEND = 3e-9
"""Past this second difference, as a share of the matrix, second order is not accurate enough."""

_ATTEMPTS = 6

_CENTRAL = {1: 2 / 3, -1: -2 / 3, 2: -1 / 12, -2: 1 / 12}
_ONE_SIDED = {1: 4.0, 2: -3.0, 3: 4 / 3, 4: -1 / 4}
"""Fourth-order weights of f(point + k·step) - f(point)."""


def derivative(
    function: Callable[[float], np.ndarray],
    point: float,
    at_point: np.ndarray,
    bounds: tuple[float, float],
    rough: bool,
) -> np.ndarray:
    """f′(point), given f(point). Near a bound the differences are one-sided, and stay inside.

    The step shrinks until it changes f by little. A scale of 1e-6 on data of size 1e6 needs
    that, and no rule that looks at the scale alone can tell. If `rough`, that step is all.
    """
    below, above = point - bounds[0], bounds[1] - point
    step = min(_STEP * max(1.0, abs(point)), max(below, above) / 8) * (1 if above > below else -1)
    size = _largest(at_point)

    def change(steps: int) -> np.ndarray:
        moved = function(point + steps * step)
        moved -= at_point
        return moved

    for attempt in range(1, _ATTEMPTS + 1):
        step = (point + step) - point  # The step that rounding really takes.
        excess = _largest(near := change(1)) / (_LARGEST_CHANGE * size or 1)
        if excess <= 1 or attempt == _ATTEMPTS or abs(step) <= 3e-12 * excess * abs(point):
            break
        step /= 3 * excess
    if rough:
        return near / step

    weights = _CENTRAL if min(below, above) >= 2 * abs(step) else _ONE_SIDED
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
