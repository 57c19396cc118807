"""The tuned loops that run a recorded formula on `SPAN` states or pairs at a time.

A program reads `scalars`, which hold one row's numbers, and registers, which hold a number for
each column. Register 0 holds ones, and the rows of `lanes` are loaded after it. Every step is
taken for two banks of registers, `near` and `far`, because looking its operands up costs as much
as one bank's arithmetic.
"""

import math
from typing import NamedTuple

import numpy as np

from ...compiling import compiled
from .lanes import (
    WIDTH,
    Lanes,
    Registers,
    add_to,
    damped,
    gather,
    lane_sum,
    load,
    registers,
    scratch,
    splat,
    sqrt,
    store,
)

SUM, INVERSE_ROOT, EXPONENTIAL, COSINE, SINE = range(5)

SPAN = 2 * WIDTH

_ROUNDER = 1.5 * 2**52
_TURN_HEAD, _TURN_TAIL = 6.2831853069365025, 2.4308402026024769e-10
_HALF_COSINE = np.array([(-0.25) ** n / math.factorial(2 * n) for n in range(11)])
_HALF_SINE = np.array([0.5 * (-0.25) ** n / math.factorial(2 * n + 1) for n in range(11)])


class LoopProgram(NamedTuple):
    """One stage of a formula, as tables.

    Attributes
    ----------
    steps : (steps, 4)
        The operation, the register to write, and where its two runs of products end.
    operands : (products, 2)
        In the first run a scalar and a register, and in the second two registers.
    factors : (products,)
    outputs
        The registers that hold the results.
    registers
        How many it needs. One is used again as soon as its value has been read for the last time.
    """

    steps: np.ndarray
    operands: np.ndarray
    factors: np.ndarray
    outputs: np.ndarray
    registers: int

    def memory(self) -> np.ndarray:
        """Room for two banks of registers."""
        return scratch(2 * self.registers)


def spanned(count: int) -> int:
    """The least multiple of `SPAN` that holds `count`."""
    return -(-count // SPAN) * SPAN


@compiled
def fill(
    program: LoopProgram,
    scalars: np.ndarray,
    lanes: np.ndarray,
    start: int,
    is_symmetric: bool,
    multiplies: bool,
    memory: np.ndarray,
    results: np.ndarray,
) -> None:
    """Fill `results` (outputs · rows, columns) for the columns of `lanes` from `start` on.

    With `multiplies`, what is there is multiplied and not replaced. With `is_symmetric`, the
    one output's blocks below the diagonal are copied from those above it.
    """
    rows, outputs = len(scalars), program.outputs
    for block in range(0, results.shape[1], SPAN):
        near, far = _banks(memory, lanes, start + block)
        for row in range(min(rows, block + SPAN) if is_symmetric else rows):
            _run(program, scalars, row, near, far)
            for k in range(len(outputs)):
                first, second = near[outputs[k]], far[outputs[k]]
                if multiplies:
                    first *= load(results, k * rows + row, block)
                    second *= load(results, k * rows + row, block + WIDTH)
                store(results, k * rows + row, block, first)
                store(results, k * rows + row, block + WIDTH, second)
    for row in range(rows if is_symmetric else 0):
        for column in range(row - row % SPAN):
            results[row, column] = results[column, row]


@compiled
def accumulate(
    program: LoopProgram,
    scalars: np.ndarray,
    lanes: np.ndarray,
    is_triangular: bool,
    weights: np.ndarray,
    memory: np.ndarray,
    by_scalars: np.ndarray,
    by_lanes: np.ndarray,
) -> None:
    """Run a reversed program, which reads `weights` (seeds · rows, columns) after `lanes`.

    Its first outputs are summed over the columns into `by_scalars` (rows, k), and the others
    over the rows into `by_lanes` (l, columns). `is_triangular` skips blocks below the diagonal.
    """
    rows, split, outputs = len(scalars), by_scalars.shape[1], program.outputs
    for block in range(0, weights.shape[1], SPAN):
        near, far = _banks(memory, lanes, block)
        for row in range(min(rows, block + SPAN) if is_triangular else rows):
            for k in range(len(weights) // rows):
                near[1 + len(lanes) + k] = load(weights, k * rows + row, block)
                far[1 + len(lanes) + k] = load(weights, k * rows + row, block + WIDTH)
            _run(program, scalars, row, near, far)
            for k in range(split):
                by_scalars[row, k] += lane_sum(near[outputs[k]] + far[outputs[k]])
            for k in range(len(by_lanes)):
                add_to(by_lanes, k, block, near[outputs[split + k]])
                add_to(by_lanes, k, block + WIDTH, far[outputs[split + k]])


@compiled
def _banks(memory: np.ndarray, lanes: np.ndarray, start: int) -> tuple[Registers, Registers]:
    """The two halves of `memory`, loaded with ones and with the columns from `start` on."""
    half = (len(memory) // WIDTH - 1) // 2
    near, far = registers(memory, 0), registers(memory, half)
    near[0] = far[0] = splat(1.0)
    gather(registers(memory, 1), lanes, start)
    gather(registers(memory, half + 1), lanes, start + WIDTH)
    return near, far


@compiled
def _run(
    program: LoopProgram, scalars: np.ndarray, row: int, near: Registers, far: Registers
) -> None:
    """Take every step, for one row of `scalars`."""
    steps, operands, factors = program.steps, program.operands, program.factors
    begin = np.uint32(0)
    for step in range(len(steps)):
        operation, target = steps[step, 0], steps[step, 1]
        middle, end = steps[step, 2], steps[step, 3]
        first, second = splat(0.0), splat(0.0)
        for k in range(begin, middle):
            factor, b = factors[k] * scalars[row, operands[k, 0]], operands[k, 1]
            first += factor * near[b]
            second += factor * far[b]
        for k in range(middle, end):
            factor, a, b = factors[k], operands[k, 0], operands[k, 1]
            first += (factor * near[a]) * near[b]
            second += (factor * far[a]) * far[b]
        begin = end
        near[target], far[target] = first, second
        if operation != SUM:
            partner = steps[step - 1, 1]
            _apply(operation, near, target, partner)
            _apply(operation, far, target, partner)


@compiled
def _apply(operation: int, cells: Registers, target: int, partner: int) -> None:
    """Replace a step's sum with its value. A `COSINE` waits for the `SINE` whose partner it is."""
    if operation == INVERSE_ROOT:
        cells[target] = 1.0 / sqrt(cells[target])
    elif operation == EXPONENTIAL:
        cells[target] = damped(splat(1.0), cells[target])
    elif operation == SINE:
        exponent = cells[partner]
        cosine, sine = _cosine_and_sine(cells[target])
        cells[partner], cells[target] = damped(cosine, exponent), damped(sine, exponent)


@compiled
def _cosine_and_sine(angle: Lanes) -> tuple[Lanes, Lanes]:
    """From the series for half of what is left after whole turns."""
    turns = (angle * (0.5 / math.pi) + _ROUNDER) - _ROUNDER
    rest = angle - turns * _TURN_HEAD - turns * _TURN_TAIL
    square = rest * rest
    cosine, sine = splat(_HALF_COSINE[10]), splat(_HALF_SINE[10])
    for n in range(9, -1, -1):
        cosine, sine = cosine * square + _HALF_COSINE[n], sine * square + _HALF_SINE[n]
    sine *= rest
    return (cosine - sine) * (cosine + sine), 2.0 * sine * cosine
