"""A box of parameter values, drawn in until a condition provably holds all over it."""

import math
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import TypeAlias

import numpy as np

from ...circuit.domains import DEFECT, Requirement
from ...circuit.expressions import Expression, Uses, Value, absolute, symbols, uses, walk
from .intervals import DOMAINS, Range, enclose, enclose_convex, is_affine

Box: TypeAlias = dict[Expression, tuple[float, float]]
Point: TypeAlias = Mapping[Expression, float]

_CELLS = 64
"""The data's range is cut into about this many cells, which tightens the intervals."""

_MOVED_ALONE = 16
"""Up to this many parameters in one condition each get a reach of their own."""

_CONVEX_PARAMETERS = 6
_HALVINGS = 26
_CLEAR_OF_POLES = 1e-3


@dataclass(frozen=True)
class Condition:
    """A real value that must stay from `low` to `high`. `demand` names the line that says so.

    `enclose` finds the value's range from those of its symbols.
    """

    value: Value
    low: float
    high: float
    demand: str = ""
    enclose: Callable[[Value, Mapping[Expression, Range]], Range] = enclose


def is_settled_by_corners(entries: Sequence[Value]) -> bool:
    """Whether a box's corners decide that a matrix keeps its property all over it.

    Physical covariances, matrices without gain and symmetric ones each form a convex set.
    """
    return is_affine(entries) and len(symbols(entries, Uses.PARAMETER)) <= _CONVEX_PARAMETERS


def conditions(requirements: Iterable[Requirement]) -> Iterator[Condition]:
    """What the requirements come to: their own ranges, and the domains of their functions."""
    seen: set[Expression] = set()
    for requirement in requirements:
        interval, demand = requirement.interval, requirement.demand
        is_matrix = interval == DEFECT
        for node in walk([requirement.value], skip=seen.__contains__):
            seen.add(node)
            if node.function is None or uses(*node.args) & Uses.COMPLEX:
                continue
            if node.function in (np.log, np.arctanh):  # These are infinite at their ends.
                low, high = DOMAINS[node.function]
                yield Condition(node.args[0], low + 1e-9, high - 1e-9, demand)
            elif node.function in DOMAINS:
                yield Condition(node.args[0], *DOMAINS[node.function], demand)
            elif node.function is np.divide and not is_matrix:
                yield Condition(absolute(node.args[1]), math.ulp(0), math.inf, demand)
            elif node.function is np.power:
                yield from _of_power(node, demand)
        if is_matrix:
            matrix_function, _ = requirement.value.args
            if is_settled_by_corners(matrix_function.args):
                yield Condition(requirement.value, 0, 1e-12, demand, enclose_convex)
        elif interval.low > -math.inf:
            yield Condition(requirement.value, interval.low, interval.high, demand)


def _of_power(power: Expression, demand: str) -> Iterator[Condition]:
    base, exponent = power.args
    is_fixed = not isinstance(exponent, Expression)
    if not is_fixed or exponent % 1:
        yield Condition(base, 0, math.inf, demand)
    if not is_fixed:  # Where the base reaches 0, the exponent must not turn negative.
        yield Condition(power, 0, sys.float_info.max, demand)
    elif exponent < 0:
        yield Condition(absolute(base), math.ulp(0), math.inf, demand)


def range_at(condition: Condition, centre: Point) -> Range:
    """The value's range in each cell of the data, with the parameters at the centre."""
    ranges: dict[Expression, Range] = _cells(condition.value)
    for symbol in symbols([condition.value], Uses.PARAMETER):
        ranges[symbol] = centre[symbol], centre[symbol]
    return condition.enclose(condition.value, ranges)


def narrowed(box: Box, centre: Point, condition: Condition) -> Box | None:
    """The ranges of the condition's parameters, drawn in towards the centre until it holds.

    Each parameter is first moved alone, and then all together. Cells of the data in which the
    condition fails even at the centre do not count, since the user's data cannot lie there. If no
    cell is left, nothing can be proved, and the result is None.
    """
    names = symbols([condition.value], Uses.PARAMETER)
    least, most = range_at(condition, centre)
    counts = np.logical_and(least >= condition.low, most <= condition.high)
    if not np.any(counts):
        return None
    low = condition.low
    if low == math.ulp(0):  # A denominator stays well clear of 0.
        low = _CLEAR_OF_POLES * np.maximum(least, 0)
    cells = _cells(condition.value)

    def holds(ends: np.ndarray) -> np.ndarray:
        """Whether it does in each of several boxes, given as (boxes, parameters, 2)."""
        ranges = {name: (ends[:, k, :1], ends[:, k, 1:]) for k, name in enumerate(names)}
        least, most = condition.enclose(condition.value, cells | ranges)
        is_valid = ((least >= low) & (most <= condition.high)) | ~counts
        return np.logical_and.reduce(np.atleast_2d(is_valid), axis=1)

    ends = np.array([box[name] for name in names])
    if not holds(ends[None]).all():
        middle = np.array([[centre[name]] * 2 for name in names])
        ways = ends - middle
        if len(names) <= _MOVED_ALONE:
            alone = np.eye(ways.size).reshape(-1, *ways.shape) * ways
            ways *= _reach(holds, middle, alone).reshape(ways.shape)
        ways *= _reach(holds, middle, ways[None])
        ends = np.clip(middle + ways, ends[:, :1], ends[:, 1:])
        tidy = ends.round(6)  # The search stops just short of a limit such as 0.5.
        is_round_centre = (tidy[:, :1] <= middle).all() and (tidy[:, 1:] >= middle).all()
        if is_round_centre and holds(tidy[None]).all():
            ends = np.clip(tidy, *np.array([box[name] for name in names]).T[:, :, None])
    return dict(zip(names, map(tuple, ends.tolist()), strict=True))


def _reach(
    holds: Callable[[np.ndarray], np.ndarray], middle: np.ndarray, ways: np.ndarray
) -> np.ndarray:
    """The share of each way from the middle along which the condition holds, by bisection."""
    shares = np.zeros(len(ways)) + holds(middle + ways)
    for halving in range(1, _HALVINGS):
        if shares.min() == 1:
            break
        trial = np.minimum(shares + 0.5**halving, 1)
        shares = np.where(holds(middle + trial[:, None, None] * ways), trial, shares)
    return shares


def _cells(value: Value) -> dict[Expression, Range]:
    """A grid of cells over [-π/2, π/2], to which the estimators scale each column."""
    data = symbols([value], Uses.DATA)
    if not data:
        return {}
    count = 2 * int(_CELLS ** (1 / len(data)) / 2 + 1e-9) or 1
    edges = np.linspace(-np.pi / 2, np.pi / 2, count + 1)
    cells = np.array(list(product(range(count), repeat=len(data)))).T
    return {name: (edges[k], edges[k + 1]) for name, k in zip(data, cells, strict=True)}
