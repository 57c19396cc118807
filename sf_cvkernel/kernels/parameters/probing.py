"""How far a circuit's parameters can move before one of its requirements fails."""

import math
from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from typing import Any, TypeAlias

import numpy as np

from ...circuit import Circuit
from ...circuit.batch import Batch
from ...circuit.domains import Interval
from ...circuit.expressions import Expression, Uses, Value, symbols

COLUMN_SCALES = "column_scales"

Bounds: TypeAlias = tuple[float, float]
Box: TypeAlias = dict[str, Bounds]

_SHARES = np.concatenate([[0], 2.0 ** np.arange(-9, -5), np.linspace(1 / 32, 1, 32)])
"""How far along the way to a bound a requirement is tried."""

_DATA = np.linspace(-np.pi / 2, np.pi / 2, 5)
"""Bounds are asked for without data, so they assume the range that the estimators scale to."""

_MIXED_PROBES = 10


@lru_cache(maxsize=64)
def physical_ranges(circuit: Circuit) -> dict[str, Bounds | None]:
    """The ranges of parameters that go straight into an operation; None for whole numbers."""
    ranges: dict[str, Bounds | None] = {}
    for requirement in (r for line in circuit.instructions for r in line.requirements()):
        interval = requirement.interval
        for node in symbols([requirement.value], Uses.PARAMETER):
            known = ranges.get(name := _name(node), (-math.inf, math.inf))
            if interval.whole or known is None:
                ranges[name] = None
            elif node is requirement.value:
                ranges[name] = max(known[0], interval.low), min(known[1], interval.high)
    return ranges


def names_in(value: Value) -> list[str]:
    """The parameters that a value depends on. Through the data, `COLUMN_SCALES` is one."""
    return list(dict.fromkeys(map(_name, symbols([value], Uses.PARAMETER | Uses.DATA))))


def _name(symbol: Expression) -> str:
    return COLUMN_SCALES if symbol.uses & Uses.DATA else symbol.args[0][1:-1]


def probed(value: Value, settings: Mapping[str, Any], count: int = 1) -> np.ndarray:
    """The value for `count` settings of the parameters and some typical data: (count, probes)."""
    free = symbols([value], Uses.DATA | Uses.OUTCOME)
    probes = _patterns(_DATA, len(free))
    data = {
        symbol: np.tile(column, count) for symbol, column in zip(free, probes.T, strict=True)
    } | dict.fromkeys(symbols([value], Uses.PARAMETER), np.ones(count * len(probes)))
    for symbol in symbols([value], Uses.PARAMETER | Uses.DATA):
        setting = np.broadcast_to(settings.get(_name(symbol), 1.0), count)
        data[symbol] = data[symbol] * np.repeat(setting, len(probes))
    size = count * len(probes)
    return np.broadcast_to(Batch(data, size)[value], size).reshape(count, -1)


def narrowed(box: Box, centre: Mapping[str, Any], value: Value, interval: Interval) -> Box:
    """The box, drawn in towards `centre` until the value stays within the interval.

    Each parameter is first moved alone, and then all together towards some of the corners.
    Data for which the value fails even at the centre are not the user's, and do not count.
    """
    names = [name for name in names_in(value) if name in box]
    if not names:
        return box
    middle = np.array([centre[name] for name in names], dtype=float)
    reach = partial(_reach, partial(_holds, value, interval, centre, names, middle))
    ways = np.array([box[name] for name in names]).T - middle
    ways *= [reach(np.diag(side)) for side in ways]
    if len(names) > 1:
        corners = _patterns(np.array([False, True]), len(names))
        ways *= reach(np.where(corners, ways[1], ways[0])).min()
    # The clip undoes rounding, which could put an end just past a physical limit.
    ends = np.clip(middle + ways, *np.array([box[name] for name in names]).T)
    return box | {
        name: (low, high) for name, (low, high) in zip(names, ends.T.tolist(), strict=True)
    }


def _holds(
    value: Value,
    interval: Interval,
    centre: Mapping[str, Any],
    names: list[str],
    middle: np.ndarray,
    moves: np.ndarray,
) -> np.ndarray:
    """Whether the value is in the interval after each move. The first move is zero."""
    settings = {**centre, **dict(zip(names, (middle + moves).T, strict=True))}
    valid = interval.holds(probed(value, settings, len(moves)))
    return (valid | ~valid[0]).all(axis=1)


def _reach(holds: Callable[[np.ndarray], np.ndarray], ways: np.ndarray) -> np.ndarray:
    """The share of each way from the centre along which a requirement holds."""
    moves = _SHARES[:, None, None] * ways
    valid = holds(moves.reshape(-1, ways.shape[1])).reshape(len(_SHARES), -1)
    return _SHARES[np.logical_and.accumulate(valid).sum(axis=0) - 1]


def _patterns(options: np.ndarray, width: int) -> np.ndarray:
    """Rows that hold one option throughout, and some fixed mixtures of them."""
    if not width:
        return np.empty((1, 0))
    mixed = np.random.default_rng(0).choice(options, (_MIXED_PROBES * (width > 1), width))
    return np.vstack([np.repeat(options[:, None], width, axis=1), mixed])
