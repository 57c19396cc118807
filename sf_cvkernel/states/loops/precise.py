"""The loop of `programs` in twice the precision, for sums that cancel.

A number is a pair of doubles whose sum has about 32 digits. The rounding error of a sum or a
product is itself a double that can be computed exactly (Dekker, Numer. Math. 18, 224), and is
carried in the second. This takes about ten times as long.
"""

import math
from typing import TypeAlias

import numpy as np

from ...compiling import compiled
from .lanes import WIDTH, Lanes, Registers, clipped, fused, gather, registers, splat, sqrt, store
from .programs import COSINE, EXPONENTIAL, INVERSE_ROOT, SUM, LoopProgram

Pair: TypeAlias = tuple[Lanes, Lanes]

_ROUNDER = 1.5 * 2**52
_TURN, _TURN_ERROR = 2 * math.pi, 2.4492935982947064e-16
_SQUARINGS, _DEGREE = 14, 15
_FACTORIAL = float(math.factorial(_DEGREE))
_TAYLOR = np.array([_FACTORIAL / math.factorial(n) for n in range(_DEGREE + 1)])
"""The exponential's series times a factorial, which makes each coefficient exact."""


@compiled
def fill(
    program: LoopProgram,
    scalars: np.ndarray,
    lanes: np.ndarray,
    memory: np.ndarray,
    results: np.ndarray,
) -> None:
    """Fill `results` (2 · outputs · rows, columns) with the leading parts and then the errors."""
    high, low = registers(memory, 0), registers(memory, program.registers)
    rows, outputs = len(scalars), program.outputs
    high[0] = splat(1.0)
    for k in range(1 + len(lanes)):
        low[k] = splat(0.0)
    for block in range(0, results.shape[1], WIDTH):
        gather(registers(memory, 1), lanes, block)
        for row in range(rows):
            _run(program, scalars[row], high, low)
            for k in range(len(outputs)):
                store(results, k * rows + row, block, high[outputs[k]])
                store(results, (len(outputs) + k) * rows + row, block, low[outputs[k]])


@compiled
def _run(program: LoopProgram, scalars: np.ndarray, high: Registers, low: Registers) -> None:
    steps, operands, factors = program.steps, program.operands, program.factors
    begin = np.uint32(0)
    for step in range(len(steps)):
        operation, target = steps[step, 0], steps[step, 1]
        middle, end = steps[step, 2], steps[step, 3]
        value = _pair(0.0)
        for k in range(begin, end):
            a, b = operands[k, 0], operands[k, 1]
            first = _pair(scalars[a]) if k < middle else (high[a], low[a])
            value = _add(value, _times(_times(first, _pair(factors[k])), (high[b], low[b])))
        begin = end
        if operation == INVERSE_ROOT:
            value = _inverse_root(value)
        elif operation == EXPONENTIAL:
            value, _ = _exponential(value, _pair(0.0))
        elif operation != SUM and operation != COSINE:
            partner = steps[step - 1, 1]
            real, value = _exponential((high[partner], low[partner]), value)
            high[partner], low[partner] = real
        high[target], low[target] = value


@compiled
def _pair(value: float) -> Pair:
    return splat(value), splat(0.0)


@compiled
def _add(a: Pair, b: Pair) -> Pair:
    total = a[0] + b[0]
    from_b = total - a[0]
    error = (a[0] - (total - from_b)) + (b[0] - from_b) + (a[1] + b[1])
    leading = total + error
    return leading, error - (leading - total)


@compiled
def _times(a: Pair, b: Pair) -> Pair:
    # A plain product could be fused with a later sum, and its error would then be wrong.
    leading = fused(a[0], b[0], splat(0.0))
    error = fused(a[0], b[0], 0.0 - leading)
    return leading, error + a[0] * b[1] + a[1] * b[0]


@compiled
def _inverse_root(value: Pair) -> Pair:
    """One step of Newton's method from the plain result."""
    guess = 1.0 / sqrt(value[0]), splat(0.0)
    excess, _ = _add(_times(_times(value, guess), guess), _pair(-1.0))
    return guess[0], -0.5 * guess[0] * excess


@compiled
def _complex_times(a: Pair, b: Pair, c: Pair, d: Pair) -> tuple[Pair, Pair]:
    """(a + ib)(c + id)."""
    minus_b = 0.0 - b[0], 0.0 - b[1]
    return _add(_times(a, c), _times(minus_b, d)), _add(_times(a, d), _times(b, c))


@compiled
def _exponential(x: Pair, y: Pair) -> tuple[Pair, Pair]:
    """exp(x + iy), as the square of the square ... of a series. It is 0 far below underflow."""
    turns = (y[0] * (-1 / _TURN) + _ROUNDER) - _ROUNDER, splat(0.0)
    y = _add(y, _times(turns, (splat(_TURN), splat(_TURN_ERROR))))
    shrink = _pair(0.5**_SQUARINGS)
    x = _times((clipped(x[0], 2000.0), clipped(x[1], 1.0)), shrink)
    y = _times((clipped(y[0], 4.0), clipped(y[1], 1.0)), shrink)

    real, imaginary = _pair(_TAYLOR[_DEGREE]), _pair(0.0)
    for n in range(_DEGREE - 1, -1, -1):
        real, imaginary = _complex_times(real, imaginary, x, y)
        real = _add(real, _pair(_TAYLOR[n]))
    inverse = splat(1 / _FACTORIAL)
    divisor = inverse, inverse * fused(inverse, splat(-_FACTORIAL), splat(1.0))
    real, imaginary = _times(real, divisor), _times(imaginary, divisor)
    for _ in range(_SQUARINGS):
        real, imaginary = _complex_times(real, imaginary, real, imaginary)
    return real, imaginary
