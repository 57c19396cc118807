"""Expressions rewritten to cost less. Only the gates see these; messages keep the user's words.

    exp(c · arcsinh s) = (s + √(1 + s²))^c

This is how a beam splitter's transmissivity follows from a squeezing level, and the root is several
times quicker than the two functions. The sum does not cancel as long as s ≥ 0.
"""

import numpy as np

from .expressions import Expression, Uses, Value, apply, sqrt, walk


class Rewriting:
    """Rewrites many values, sharing the work between them."""

    def __init__(self) -> None:
        self._done: dict[Value, Value] = {}

    def __call__(self, value: Value) -> Value:
        if not (isinstance(value, Expression) and value.uses & Uses.DATA):
            return value
        done = self._done
        for node in walk([value], skip=lambda node: node in done or not node.uses & Uses.DATA):
            args = tuple(done.get(arg, arg) for arg in node.args)
            done[node] = node
            if node.function is not None and args != node.args:
                done[node] = apply(node.function, *args)
            if node.function is np.exp:
                done[node] = _without_arcsinh(*args) or done[node]
        return done[value]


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
