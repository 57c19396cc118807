"""The steps of one side of a formula, as tables for the tuned loop; and their reverse."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..loops.programs import COSINE, EXPONENTIAL, INVERSE_ROOT, SINE, LoopProgram
from .formula import INPUT, LEFT, ONE, SHARED, UNIT, ZERO, Formula, Number


@dataclass(frozen=True)
class Stage:
    """The steps of one side that some outputs need, in order, and the values that they read.

    `scalars` are the same for all columns and start with `UNIT`. `lanes` are not.
    """

    side: int
    outputs: list[int]
    steps: list[int]
    scalars: list[int]
    lanes: list[int]

    @classmethod
    def of(cls, formula: Formula, side: int, outputs: Sequence[int]) -> Stage:
        """The stage that ends in `outputs`, which are steps of this side."""
        needed = set(outputs)
        own, scalars, lanes = [], [], []
        for index in range(len(formula.steps) - 1, UNIT, -1):
            step = formula.steps[index]
            if step.operation == SINE and not needed.isdisjoint((index - 1, index)):
                needed.update((index - 1, index))
            if index not in needed:
                continue
            if step.side == side and step.operation != INPUT:
                own.append(index)
                for first, second, _ in step.products:
                    needed.add(first)
                    needed.add(second)
            elif step.side != side and step.side in (SHARED, LEFT):
                scalars.append(index)
            else:
                lanes.append(index)
        return cls(side, list(outputs), own[::-1], [UNIT, *scalars[::-1]], lanes[::-1])

    def reversed(self, formula: Formula) -> Stage:
        """The stage that takes weights on the outputs to the slopes by all that this one reads.

        The weights follow the lanes. The outputs are the slopes by the scalars but `UNIT`, and
        then by the lanes. By the chain rule they are sums of products too.
        """
        seeds = [formula.unknown(self.side) for _ in self.outputs]
        shares: dict[int, list[tuple[Number, Number]]] = defaultdict(list)
        for output, seed in zip(self.outputs, seeds, strict=True):
            shares[output].append((Number.of(seed), ONE))

        for index in reversed(self.steps):
            slope = _slope_by_sum(formula, index, shares)
            for first, second, factor in formula.steps[index].products:
                scaled = slope * factor
                if first != UNIT:
                    shares[first].append((scaled, Number.of(second)))
                shares[second].append((scaled, Number.of(first)))

        reads = [*self.scalars[1:], *self.lanes]
        outputs = [formula.result(formula.dot(shares[step]), self.side) for step in reads]
        steps = Stage.of(formula, self.side, outputs).steps
        return Stage(self.side, outputs, steps, self.scalars, self.lanes + seeds)


def _slope_by_sum(
    formula: Formula, index: int, shares: dict[int, list[tuple[Number, Number]]]
) -> Number:
    """The slope by a step's sum of products, once `shares` holds all the slope by its value."""
    operation, value = formula.steps[index].operation, Number.of(index)
    slope = formula.dot(shares[index])
    if operation == INVERSE_ROOT:
        return formula.times(slope * -0.5, value, value, value)
    if operation == EXPONENTIAL:
        return formula.times(slope, value)
    if operation == COSINE:
        return formula.dot([(slope, value), (formula.dot(shares[index + 1]), Number.of(index + 1))])
    if operation == SINE:
        by_cosine = formula.dot(shares[index - 1])
        return formula.dot([(slope, Number.of(index - 1)), (ZERO - by_cosine, value)])
    return slope


def loop_program(formula: Formula, stage: Stage) -> LoopProgram:
    """Give each step a register, and write the stage out for the tuned loop."""
    scalars = {step: place for place, step in enumerate(stage.scalars)}
    places = {step: place for place, step in enumerate([UNIT, *stage.lanes])}
    finished = _last_reads(formula, stage)
    count = len(places)
    free: list[int] = []
    steps, operands, factors = [], [], []
    for index in stage.steps:
        operation, products, _ = formula.steps[index]
        between_registers = []
        for first, second, factor in products:
            if second in scalars:
                first, second = second, first
            if first in scalars:
                operands.append((scalars[first], places[second]))
                factors.append(factor)
            else:
                between_registers.append((first, second, factor))
        middle = len(factors)
        for first, second, factor in between_registers:
            operands.append((places[first], places[second]))
            factors.append(factor)
        if not free:
            free.append(count)
            count += 1
        places[index] = free.pop()
        free += [places[step] for step in finished[index]]
        steps.append((operation, places[index], middle, len(factors)))
    return LoopProgram(
        np.array(steps, np.uint32).reshape(-1, 4),
        np.array(operands, np.uint32).reshape(-1, 2),
        np.array(factors, np.float64),
        np.array([places[step] for step in stage.outputs], np.uint32),
        count,
    )


def _last_reads(formula: Formula, stage: Stage) -> dict[int, list[int]]:
    """For each step, the earlier ones that no later step reads."""
    last = {}
    for index in stage.steps:
        operation, products, _ = formula.steps[index]
        for first, second, _ in products:
            last[first] = last[second] = index
        if operation == SINE:
            last[index - 1] = index
    finished = defaultdict(list)
    for step in set(stage.steps).difference(stage.outputs).intersection(last):
        finished[last[step]].append(step)
    return finished
