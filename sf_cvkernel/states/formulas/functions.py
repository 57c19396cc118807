"""Recorded formulas, run on tables that have a row for each input and a column for each state.

What all states share is computed once, and what depends on one state once for each. Only the
rest is left for the pairs. Slopes go back through the same stages, last first.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence

import numpy as np

from ..loops import precise
from ..loops.lanes import padded
from ..loops.programs import LoopProgram, accumulate, fill, spanned
from .formula import BOTH, INPUT, LEFT, RIGHT, SHARED, UNIT, Formula, Number
from .programs import Stage, loop_program


class _Function:
    """The stages of a formula, and the values that they hand on.

    The values of a side are an array: the rows that its table gives, then those it computes.
    """

    def __init__(self, formula: Formula, outputs: Sequence[Number], sides: Sequence[int]) -> None:
        self._formula = formula
        self._lock = threading.Lock()
        self._reversed: dict[int, LoopProgram] = {}
        self._stages: dict[int, Stage] = {}
        self._given: dict[int, np.ndarray] = {}
        self._places = {UNIT: 0}
        wanted = [formula.result(number, sides[0]) for number in outputs]
        read: set[int] = set()
        for side in sides:
            if side != sides[0]:
                computed = [step for step in read if formula.steps[step].operation != INPUT]
                wanted = sorted(step for step in computed if self._side(step) == side)
            stage = self._stages[side] = Stage.of(formula, side, wanted)
            read.update(stage.scalars[1:], stage.lanes)
            given = sorted(s for s in read & formula.origins.keys() if self._side(s) == side)
            self._given[side] = np.array([formula.origins[s] for s in given], int).reshape(-1, 2)
            # Shared values start with the unit.
            first = int(side == SHARED)
            self._places |= {step: place for place, step in enumerate(given + wanted, first)}
        self._programs = {side: loop_program(formula, s) for side, s in self._stages.items()}
        self._reads = {side: self._read_places(stage) for side, stage in self._stages.items()}

    def _side(self, step: int) -> int:
        return self._formula.steps[step].side

    def _read_places(self, stage: Stage) -> tuple[np.ndarray, np.ndarray]:
        """Where a stage's scalars and lanes are among the values of their sides."""
        scalars = np.array([self._places[step] for step in stage.scalars], int)
        return scalars, np.array([self._places[step] for step in stage.lanes], int)

    def _reverse(
        self,
        side: int,
        scalars: np.ndarray,
        lanes: np.ndarray,
        weights: np.ndarray,
        is_triangular: bool = False,
    ) -> tuple[np.ndarray, np.ndarray]:
        """From weights (outputs, rows, columns) on a stage's results, the slopes by what it reads.

        They are (rows, scalars - 1) and (lanes, columns).
        """
        with self._lock:
            if side not in self._reversed:
                stage = self._stages[side].reversed(self._formula)
                self._reversed[side] = loop_program(self._formula, stage)
        program, (_, rows, columns) = self._reversed[side], weights.shape
        wide = np.zeros((len(weights) * rows, spanned(columns)))
        wide[:, :columns] = weights.reshape(-1, columns)
        by_scalars = np.zeros((rows, scalars.shape[1] - 1))
        by_lanes = np.zeros((len(lanes), spanned(columns)))
        accumulate(
            program, scalars, lanes, is_triangular, wide, program.memory(), by_scalars, by_lanes
        )
        return by_scalars, by_lanes[:, :columns]

    def _shared(self, tables: dict[int, np.ndarray]) -> np.ndarray:
        """The shared values, as one column."""
        firsts = [tables[table][row, 0] for table, row in self._given[SHARED].tolist()]
        given = np.array([1.0, *firsts])[:, None]
        return self._extended(SHARED, given, given)

    def _own(self, side: int, table: np.ndarray, shared: np.ndarray) -> np.ndarray:
        """The values of one side's states."""
        return self._extended(side, table[self._given[side][:, 1]], shared)

    def _extended(self, side: int, given: np.ndarray, shared: np.ndarray) -> np.ndarray:
        """The given values, with those that the side's program computes below them."""
        program, count = self._programs[side], given.shape[1]
        if not len(program.outputs):
            return given
        scalars, lanes = self._reads[side]
        results = np.empty((len(program.outputs), spanned(count)))
        fill(program, shared[scalars].T, given[lanes], 0, False, False, program.memory(), results)
        return np.concatenate([given, results[:, :count]])

    def _back(
        self, side: int, values: np.ndarray, slopes: np.ndarray, shared: np.ndarray
    ) -> np.ndarray:
        """Add to the `slopes` by a side's given values; return the slopes by the shared ones."""
        by_shared = np.zeros_like(shared)
        computed = len(self._programs[side].outputs)
        if computed:
            scalars, lanes = self._reads[side]
            by_scalars, by_lanes = self._reverse(
                side, shared[scalars].T, values[lanes], slopes[-computed:, None]
            )
            slopes[lanes] += by_lanes
            by_shared[scalars[1:]] = by_scalars.T
        return by_shared

    def _table_slopes(
        self,
        tables: dict[int, np.ndarray],
        values: dict[int, np.ndarray],
        slopes: dict[int, np.ndarray],
    ) -> list[np.ndarray]:
        """From slopes by the values of each side to slopes by the tables."""
        shared = values[SHARED]
        for side in tables:
            slopes[SHARED] += self._back(side, values[side], slopes[side], shared)
        self._back(SHARED, shared, slopes[SHARED], shared)
        table_of, shared_rows = self._given[SHARED].T
        by_shared = slopes[SHARED][1 : 1 + len(shared_rows), 0]
        results = []
        for side, table in tables.items():
            rows = self._given[side][:, 1]
            result = np.zeros(table.shape)
            result[rows] = slopes[side][: len(rows)]
            result[shared_rows[table_of == side], 0] = by_shared[table_of == side]
            results.append(result)
        return results


class StateFunction(_Function):
    """Real numbers for each state, from a formula whose inputs are all in the `LEFT` table.

    The whole slope by a shared row of the table is given to its first column.
    """

    def __init__(self, formula: Formula, outputs: Sequence[Number]) -> None:
        super().__init__(formula, outputs, (LEFT, SHARED))
        self._first = len(self._given[LEFT])

    def __call__(self, table: np.ndarray) -> np.ndarray:
        """Shape (outputs, n)."""
        return self._own(LEFT, table, self._shared({LEFT: table}))[self._first :]

    def pull_back(self, table: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The slope of (weights * outputs).sum() by the table."""
        shared = self._shared({LEFT: table})
        given = table[self._given[LEFT][:, 1]]
        slopes = {
            SHARED: np.zeros_like(shared),
            LEFT: np.concatenate([np.zeros_like(given), weights]),
        }
        return self._table_slopes({LEFT: table}, {SHARED: shared, LEFT: given}, slopes)[0]


class PairFunction(_Function):
    """Real numbers for each pair of a state in the `LEFT` table and one in the `RIGHT`."""

    def __init__(self, formula: Formula, outputs: Sequence[Number]) -> None:
        super().__init__(formula, outputs, (BOTH, RIGHT, LEFT, SHARED))
        self._from_left = np.array([self._side(s) == LEFT for s in self._stages[BOTH].scalars])

    def tiles(
        self, left: np.ndarray, right: np.ndarray, factors: int = 1, is_symmetric: bool = False
    ) -> Callable[[slice, slice], np.ndarray]:
        """A function from rows and columns to their block of results, (outputs · rows, columns).

        The tables may hold several equal parts, whose results are then multiplied.
        """
        scalars, lanes = self._operands(self._values(left, right))
        program = self._programs[BOTH]
        height, width = left.shape[1] // factors, right.shape[1] // factors

        def tile(rows: slice, columns: slice) -> np.ndarray:
            count, span = rows.stop - rows.start, columns.stop - columns.start
            block = np.empty((len(program.outputs) * count, spanned(span)))
            is_diagonal, memory = is_symmetric and rows == columns, program.memory()
            for factor in range(factors):
                first = factor * height + rows.start
                mine, start = scalars[first : first + count], factor * width + columns.start
                fill(program, mine, lanes, start, is_diagonal, factor > 0, memory, block)
            return block[:, :span]

        return tile

    def precisely(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """All the results as (2, outputs, n, n′): leading parts, and their errors.

        Only the steps that depend on both states are taken in twice the precision.
        """
        scalars, lanes = self._operands(self._values(left, right))
        program, rows, columns = self._programs[BOTH], left.shape[1], right.shape[1]
        results = np.empty((2 * len(program.outputs) * rows, padded(columns)))
        precise.fill(program, scalars, lanes, program.memory(), results)
        return results[:, :columns].reshape(2, -1, rows, columns)

    def pull_back(
        self, left: np.ndarray, right: np.ndarray, weights: np.ndarray, is_triangular: bool = False
    ) -> list[np.ndarray]:
        """The slopes of (weights * results).sum() by both tables, for weights (outputs, n, n′).

        `is_triangular` promises that the weights are zero below the diagonal.
        """
        values = self._values(left, right)
        by_scalars, by_lanes = self._reverse(BOTH, *self._operands(values), weights, is_triangular)
        slopes = {side: np.zeros_like(array) for side, array in values.items()}
        scalars, lanes = self._reads[BOTH]
        from_left = self._from_left[1:]
        slopes[RIGHT][lanes] = by_lanes
        slopes[LEFT][scalars[1:][from_left]] = by_scalars[:, from_left].T
        slopes[SHARED][scalars[1:][~from_left], 0] = by_scalars[:, ~from_left].sum(axis=0)
        return self._table_slopes({LEFT: left, RIGHT: right}, values, slopes)

    def _values(self, left: np.ndarray, right: np.ndarray) -> dict[int, np.ndarray]:
        shared = self._shared({LEFT: left, RIGHT: right})
        mine, theirs = self._own(LEFT, left, shared), self._own(RIGHT, right, shared)
        return {SHARED: shared, LEFT: mine, RIGHT: theirs}

    def _operands(self, values: dict[int, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """The scalars (n, k) and the lanes (l, n′) that the pairs read."""
        places, lanes = self._reads[BOTH]
        scalars = np.empty((values[LEFT].shape[1], len(places)))
        scalars[:, self._from_left] = values[LEFT][places[self._from_left]].T
        scalars[:, ~self._from_left] = values[SHARED][places[~self._from_left], 0]
        return scalars, values[RIGHT][lanes]
