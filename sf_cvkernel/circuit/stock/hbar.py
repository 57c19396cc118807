"""Between our unit, ħ = 2, and the one that ``sf.hbar`` gives a Strawberry Fields program.

A quadrature there is √(ħ/2) times ours. So are the arguments that are quadratures, and the homodyne
outcomes that are fed forward.
"""

import math
from dataclasses import replace

import numpy as np

from ..expressions import Expression, Substitution, Value, apply, outcome
from ..instruction import Instruction

_POWERS = {
    ("Xgate", "x"): 1,
    ("Zgate", "p"): 1,
    ("Vgate", "gamma"): -1,
    ("Gaussian", "r"): 1,
    ("MeasureHomodyne", "select"): 1,
}
"""The arguments that depend on ħ, each with the power of a quadrature that it scales as."""


def in_our_units(lines: tuple[Instruction, ...], hbar: float) -> tuple[Instruction, ...]:
    """A program's instructions, for ħ = 2. ``Gaussian`` has converted its covariance itself."""
    return _rescaled(lines, math.sqrt(2 / hbar))


def in_stock_units(lines: tuple[Instruction, ...], hbar: float) -> tuple[Instruction, ...]:
    """Our instructions, as a program must have them at this ħ."""
    return _rescaled(lines, math.sqrt(hbar / 2))


def _rescaled(lines: tuple[Instruction, ...], factor: float) -> tuple[Instruction, ...]:
    """The same physics, in units that make each quadrature `factor` times larger."""
    if factor == 1:
        return lines
    old_outcomes: dict[Expression, Value] = {}
    converted = []
    for line in lines:
        in_new_outcomes = Substitution(old_outcomes)
        args = []
        for parameter, written in line.arguments:
            value = in_new_outcomes(written)
            power = _POWERS.get((line.name, parameter.name))
            if power and value is not None:
                value = apply(np.multiply, value, factor**power)
            args.append(value)
        converted.append(replace(line, args=tuple(args)))
        if line.operation.measures:
            scale = factor if line.operation.kind == "homodyne" else 1.0
            for mode in line.modes:
                old_outcomes[outcome(mode)] = outcome(mode) / scale
    return tuple(converted)
