"""The tuned loop that runs a list of arithmetic steps on many settings. NumPy is the plain version.

It takes the settings in blocks that stay in the processor's cache, so only the first numbers and
the last go through memory.
"""

import math

import numpy as np

from ..compiling import compiled

ADD, SUBTRACT, MULTIPLY, DIVIDE, NEGATIVE, ABS, SQRT, SIN, COS = range(9)

_BLOCK = 256

_QUARTER_TURN = 1.5707963267341256, 6.077100506303966e-11, 2.0222662487959506e-21
"""π/2 as a sum. The first two parts have 33 bits, so their multiples up to 2²⁰ are exact."""

_LARGEST_ANGLE = 1e6

_TAYLOR = np.array([(-1) ** (n // 2) / math.factorial(n) for n in range(18)])
"""The even terms are the cosine's, and the odd ones the sine's."""


@compiled
def run(
    steps: np.ndarray,
    constants: np.ndarray,
    inputs: np.ndarray,
    wanted: np.ndarray,
    outputs: np.ndarray,
) -> None:
    """Fill `outputs` (O, n) with the `wanted` registers.

    The registers are the constants, the `inputs` (I, n) and then the result of each step. A step
    is an operation and the registers of its two arguments.
    """
    first_step = len(constants) + len(inputs)
    registers = np.zeros((first_step + len(steps), _BLOCK))
    for k in range(len(constants)):
        registers[k].fill(constants[k])
    for start in range(0, outputs.shape[1], _BLOCK):
        stop = min(start + _BLOCK, outputs.shape[1])
        for k in range(len(inputs)):
            _copy(inputs[k, start:stop], registers[len(constants) + k], stop - start)
        for k in range(len(steps)):
            a, b = registers[steps[k, 1]], registers[steps[k, 2]]
            _apply(steps[k, 0], a, b, registers[first_step + k])
        for k in range(len(wanted)):
            _copy(registers[wanted[k]], outputs[k, start:stop], stop - start)


@compiled
def _copy(source: np.ndarray, target: np.ndarray, count: int) -> None:
    """Numba's assignment to a slice takes one number at a time."""
    for k in range(count):
        target[k] = source[k]


@compiled
def _apply(operation: int, a: np.ndarray, b: np.ndarray, result: np.ndarray) -> None:
    if operation == ADD:
        for k in range(_BLOCK):
            result[k] = a[k] + b[k]
    elif operation == SUBTRACT:
        for k in range(_BLOCK):
            result[k] = a[k] - b[k]
    elif operation == MULTIPLY:
        for k in range(_BLOCK):
            result[k] = a[k] * b[k]
    elif operation == DIVIDE:
        for k in range(_BLOCK):
            result[k] = a[k] / b[k]
    elif operation == NEGATIVE:
        for k in range(_BLOCK):
            result[k] = -a[k]
    elif operation == ABS:
        for k in range(_BLOCK):
            result[k] = abs(a[k])
    elif operation == SQRT:
        for k in range(_BLOCK):
            result[k] = np.sqrt(a[k])
    else:
        _sine(a, operation == COS, result)


@compiled
def _sine(angles: np.ndarray, is_cosine: bool, result: np.ndarray) -> None:
    """sin x from x = kπ/2 + r with |r| ≤ π/4 (Cody and Waite). For cos x, k is one more.

    The library's sine takes one number at a time, and is six times slower.
    """
    large = 0
    for k in range(len(angles)):
        large += abs(angles[k]) > _LARGEST_ANGLE
        turns = np.rint(angles[k] * (2 / math.pi))
        rest = angles[k] - turns * _QUARTER_TURN[0] - turns * _QUARTER_TURN[1]
        rest -= turns * _QUARTER_TURN[2]
        square, cosine, sine = rest * rest, _TAYLOR[16], _TAYLOR[17]
        for n in range(14, 0, -2):
            cosine, sine = cosine * square + _TAYLOR[n], sine * square + _TAYLOR[n + 1]
        cosine, sine = 1 + cosine * square, rest + rest * (sine * square)
        quadrant = turns + is_cosine - 4 * np.floor((turns + is_cosine) / 4)
        value = cosine if (quadrant == 1) | (quadrant == 3) else sine
        result[k] = -value if quadrant >= 2 else value
    if large:
        for k in range(len(angles)):
            if abs(angles[k]) > _LARGEST_ANGLE:
                result[k] = np.cos(angles[k]) if is_cosine else np.sin(angles[k])
