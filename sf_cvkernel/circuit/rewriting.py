"""Expressions rewritten to cost less. Only the gates see these; messages keep the user's words.

    exp(c · arcsinh s) = (s + √(1 + s²))^c

This is how a beam splitter's transmissivity follows from a squeezing level, and the root is several
times quicker than the two functions. The sum does not cancel as long as s ≥ 0.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from .expressions import Expression, Substitution, Uses, Value, apply, sqrt


class Rewriting(Substitution):
    """Replaces no symbol, but works out afresh whatever the data enter."""

    def __init__(self) -> None:
        super().__init__({}, also=Uses.DATA)

    def _apply(self, function: Callable[..., Any], *args: Value) -> Value:
        if function is np.exp:
            return _without_arcsinh(*args) or apply(function, *args)
        return apply(function, *args)


def _without_arcsinh(exponent: Expression) -> Expression | None:
    power, angle = 1.0, exponent
    if angle.function is np.negative:
        power, angle = -1.0, angle.args[0]
    elif angle.function is np.multiply:
        power, angle = sorted(angle.args, key=lambda factor: isinstance(factor, Expression))
    if power not in (1, 2, -1, -2) or angle.function is not np.arcsinh:
        return None
    (s,) = angle.args
    if s.function not in (np.sqrt, np.abs) or s.uses & Uses.COMPLEX:
        return None
    growth = s + sqrt(1 + s * s)
    if abs(power) == 2:
        growth = growth * growth
    if power < 0:
        return 1 / growth
    return growth
