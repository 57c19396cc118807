"""The derivative of a matrix by one number, from second-order differences."""

from collections.abc import Callable

import numpy as np

_STEP = 1e-5
"""Balances truncation error against rounding, at about 1e-10, for a number of natural size 1."""

_LARGEST_CHANGE = 3e-4
"""A step that moves the matrix by more than this share of its size is too long."""

_ATTEMPTS = 6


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
    step = min(_STEP * max(1.0, abs(point)), max(below, above) / 4) * (1 if above > below else -1)
    allowed = _LARGEST_CHANGE * _largest(at_point)
    for attempt in range(1, _ATTEMPTS + 1):
        step = (point + step) - point  # The step that rounding really takes.
        near = function(point + step)
        near -= at_point
        change = _largest(near)
        shorter = step * allowed / (3 * change) if change > allowed else 0.0
        if attempt == _ATTEMPTS or abs(shorter) <= 1e-12 * abs(point):
            break
        step = shorter

    is_central = min(below, above) >= abs(step)
    other = function(point - step if is_central else point + 2 * step)
    other -= at_point
    near *= 1 if is_central else 4
    near -= other
    near /= 2 * step
    return near


def _largest(matrix: np.ndarray) -> float:
    return float(max(matrix.max(initial=0), -matrix.min(initial=0)))
