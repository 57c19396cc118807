"""The chain rule, run backwards through expressions (reverse-mode differentiation).

If y = f(a, b), the slope of a result by a gains (its slope by y) · ∂f/∂a. One walk from the
gates' arguments down to the symbols therefore gives the slope by every symbol at once.

Three kinds of point need care:

* A derivative that is exactly 0 passes on 0, even under an infinite slope. So √(u²) has slope 0
  at the cusp u = 0, as central differences have.
* Where a derivative is infinite, as that of √x at 0, the slope by the data counts as 0. The slope
  by a hyperparameter may well be finite there, as in cos √t, so it is returned as NaN.
* Where there is no derivative, as for arg 0 or at a kink of a matrix decomposition, it is NaN.

NaN tells the caller to take differences of the whole kernel instead.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np

from .evaluation import evaluate, evaluation_order
from .expressions import Array, Expression, MatrixFunction, Uses, component, walk

Slopes: TypeAlias = dict[Expression, Any]
"""The slope of one real number by the value of each expression.

A slope has the shape of that value in its batch: (size,) if data enter it, and otherwise it is one
number. By a complex value u + iv it is ∂/∂u + i ∂/∂v.
"""

Known: TypeAlias = Mapping[Expression, Any]


def _size_slope(y: Any, z: Any) -> Any:
    if np.iscomplexobj(z):
        return np.conj(z) / y
    return np.sign(z)


def _sign_slope(y: Any, z: Any) -> Any:
    return np.where((z == 0) | np.iscomplexobj(z), np.nan, 0.0)[()]


def _exponent_slope(y: Any, base: Any, exponent: Any) -> Any:
    return np.where(y == 0, 0.0, y * np.log(base))[()]


_DERIVATIVES: dict[Any, tuple[Callable[..., Any], ...]] = {
    np.add: (lambda y, a, b: 1.0, lambda y, a, b: 1.0),
    np.subtract: (lambda y, a, b: 1.0, lambda y, a, b: -1.0),
    np.multiply: (lambda y, a, b: b, lambda y, a, b: a),
    np.divide: (lambda y, a, b: np.divide(1, b), lambda y, a, b: -y / b),
    np.power: (lambda y, a, b: b * np.power(a, b - 1), _exponent_slope),
    np.negative: (lambda y, a: -1.0,),
    np.sqrt: (lambda y, a: 0.5 / y,),
    np.exp: (lambda y, a: y,),
    np.log: (lambda y, a: 1 / a,),
    np.sin: (lambda y, a: np.cos(a),),
    np.cos: (lambda y, a: -np.sin(a),),
    np.tan: (lambda y, a: 1 + y * y,),
    np.sinh: (lambda y, a: np.cosh(a),),
    np.cosh: (lambda y, a: np.sinh(a),),
    np.tanh: (lambda y, a: 1 / np.cosh(a) ** 2,),
    np.arcsin: (lambda y, a: 1 / np.sqrt((1 - a) * (1 + a)),),
    np.arccos: (lambda y, a: -1 / np.sqrt((1 - a) * (1 + a)),),
    np.arctan: (lambda y, a: 1 / (1 + a * a),),
    np.arcsinh: (lambda y, a: 1 / np.cosh(y),),
    np.arccosh: (lambda y, a: 1 / np.sinh(y),),
    np.arctanh: (lambda y, a: 1 / ((1 - a) * (1 + a)),),
    np.hypot: (lambda y, a, b: a / y, lambda y, a, b: b / y),
    np.arctan2: (lambda y, a, b: b / (a * a + b * b), lambda y, a, b: -a / (a * a + b * b)),
    np.real: (lambda y, z: 1.0,),
    np.imag: (lambda y, z: -1j,),
    np.abs: (_size_slope,),
    np.angle: (lambda y, z: -1j * np.conj(z) / np.abs(z) ** 2,),
    np.sign: (_sign_slope,),
}
"""For y = f(a, ...), each D with dy = D da. For a real y of a complex z, dy = Re(D dz)."""

_SMOOTH = {np.subtract, np.multiply, np.negative, np.exp, np.sin, np.cos, np.real, np.imag}
"""Functions whose derivatives are finite wherever they are."""

_STEP = 1e-6
"""The step of a matrix decomposition's differences, for a symbol of size 1 or less."""

_DATA, _COMPLEX = int(Uses.DATA), int(Uses.COMPLEX)


def pull_back(slopes: Slopes, known: Known, size: int) -> Slopes:
    """The slope by each symbol. `known` holds every expression's value, for `size` settings."""
    with np.errstate(all="ignore"):
        by_symbol = _BackwardWalk(known, size, zero_times_infinity=np.nan).run(slopes)
        data = [symbol for symbol in by_symbol if symbol.uses & _DATA]
        for_data = by_symbol
        if any(np.isnan(by_symbol[symbol]).any() for symbol in data):
            for_data = _BackwardWalk(known, size, zero_times_infinity=0.0).run(slopes)
    for symbol, slope in by_symbol.items():
        if symbol.uses & _DATA:
            by_symbol[symbol] = np.where(np.isinf(for_data[symbol]), 0.0, for_data[symbol])
        elif math.isinf(slope):
            by_symbol[symbol] = math.nan
    return by_symbol


class _BackwardWalk:
    """One walk. `totals` holds the slope by each expression that has yet to pass it on."""

    def __init__(self, known: Known, size: int, zero_times_infinity: float) -> None:
        self.known = known
        self.size = size
        self.zero_times_infinity = zero_times_infinity
        self.totals: Slopes = {}
        self.may_be_infinite = False

    def run(self, slopes: Slopes) -> Slopes:
        for value, slope in slopes.items():
            if isinstance(value, Array):
                columns = np.reshape(slope, (-1, len(value.entries))).T
                for entry, column in zip(value.entries, columns, strict=True):
                    self._add(entry, column)
            else:
                self._add(value, slope)
        for node in reversed(evaluation_order(list(self.totals))):
            if node.function is not None and node in self.totals:
                self._pass_on(node, self.totals.pop(node))
        return self.totals

    def _add(self, node: Any, slope: Any) -> None:
        """Add to a node's slope, in the shape and the type of number that the node has."""
        if type(node) is not Expression:
            return
        if not node.uses & _COMPLEX:
            slope = slope.real
        if node.uses & _DATA:
            if type(slope) is not np.ndarray or slope.shape != (self.size,):
                slope = np.broadcast_to(slope, self.size)
        elif type(slope) is np.ndarray:
            slope = slope.sum()
        if node in self.totals:
            slope = slope + self.totals[node]
        self.totals[node] = slope

    def _pass_on(self, node: Expression, slope: Any) -> None:
        if node.function is np.add:  # The commonest step needs no arithmetic.
            self._add(node.args[0], slope)
            self._add(node.args[1], slope)
        elif node.function in _DERIVATIVES:
            known = self.known
            self.may_be_infinite |= node.function not in _SMOOTH
            args = [known[arg] if type(arg) is Expression else arg for arg in node.args]
            for arg, rule in zip(node.args, _DERIVATIVES[node.function], strict=True):
                if type(arg) is Expression:
                    derivative = rule(known[node], *args)
                    if (arg.uses | node.uses) & _COMPLEX:
                        derivative = np.conj(derivative)
                    self._add(arg, self._times(slope, derivative))
        elif node.function is component:
            vector, index = node.args
            if vector not in self.totals:
                self.totals[vector] = np.zeros_like(self.known[vector])
            self.totals[vector][..., int(index)] += slope
        elif isinstance(node.function, MatrixFunction):
            self._by_differences(node, slope)
        else:
            for arg in node.args:
                self._add(arg, slope * np.nan)

    def _times(self, slope: Any, derivative: Any) -> Any:
        product = slope * derivative
        if not (self.may_be_infinite and np.isnan(product).any()):
            return product
        product = np.where((slope == 0) & np.isinf(derivative), self.zero_times_infinity, product)
        return np.where(derivative == 0, 0.0, product)[()]

    def _by_differences(self, node: Expression, slope: np.ndarray) -> None:
        """Through a decomposition, straight to the symbols in its matrix.

        Moving a symbol, unlike moving one entry, keeps the matrix unitary or symplectic. If the
        settings change unequally on the two sides, the decomposition has a kink or a jump here.
        """
        steps = list(walk([node]))
        for symbol in [step for step in steps if step.function is None]:
            step = _STEP * np.maximum(np.abs(self.known[symbol]), 1)
            ahead = self._change(steps, symbol, step)
            behind = -self._change(steps, symbol, -step)
            rate = (slope * (ahead + behind)).sum(axis=-1) / (2 * step)
            allowed = 1e-3 * np.abs(ahead).max(axis=-1) + 1e-12
            is_smooth = np.abs(ahead - behind).max(axis=-1) <= allowed
            self._add(symbol, np.where(is_smooth, rate, np.nan)[()])

    def _change(self, steps: list[Expression], symbol: Expression, shift: Any) -> np.ndarray:
        """How the last of the steps changes as the symbol moves. A whole turn is no change."""
        moved = {step: self.known[step] for step in steps}
        moved[symbol] = moved[symbol] + shift
        try:
            for step in steps:
                if step.function is not None:
                    moved[step] = evaluate(step, moved)
        except (ValueError, np.linalg.LinAlgError):  # The step left the matrix's domain.
            return np.full_like(self.known[steps[-1]], np.nan)
        change = moved[steps[-1]] - self.known[steps[-1]]
        return change - 2 * np.pi * np.round(change / (2 * np.pi))
