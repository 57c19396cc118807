"""The error bars of a sampled kernel, from the simulated truth of each setting.

Columns have independent shots. For a product of factors with means m and variances v, the
variance is Π(m² + v) - Πm².
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache
from typing import TypeAlias

import numpy as np
from scipy.optimize import brentq

from ... import limits
from ...errors import LimitError
from ...parallel import thread_map
from ...readouts import Readout
from ..matrix import TiledMatrix
from .evaluator import Rows, Tables
from .measurement import Keyed, Measurement
from .routes import column_readout
from .simulator import Simulator
from .steps import checked_diagonal, split_columns

Moments: TypeAlias = Callable[[slice, slice], tuple[np.ndarray, np.ndarray]]
"""The expectation and the variance of each estimate in a tile."""


def standard_errors(
    simulator: Simulator, tables: Tables, normalize: bool, readout: Readout, shots: float
) -> TiledMatrix:
    """The standard deviation of each entry over runs, for a finite number of shots."""
    experiment = readout.experiment(simulator.template)
    parts = split_columns(simulator.template, tables)
    factors, seconds = [], 0.0
    for part in parts:
        column = column_readout(
            simulator, part, experiment, readout, shots, np.uint64(0), len(parts)
        )
        factors.append(_moments(column, part, normalize))
        seconds += column.seconds

    def tile(rows: slice, columns: slice) -> np.ndarray:
        mean, variance = factors[0](rows, columns)
        for factor in factors[1:]:
            next_mean, next_variance = factor(rows, columns)
            variance = variance * (next_mean**2 + next_variance) + mean**2 * next_variance
            mean = mean * next_mean
        return np.sqrt(variance)

    return TiledMatrix(tables.shape, tile, tables.is_symmetric, seconds)


def fewest_shots(errors: Callable[[float], TiledMatrix], error: float, least: int) -> int:
    """The fewest shots, from `least`, for which no entry of ``errors(shots)`` exceeds `error`."""

    @cache
    def excess(log_shots: float) -> float:
        matrix = errors(math.exp(log_shots))
        largest = max(thread_map(lambda block: matrix.tile(*block).max(), matrix.blocks()))
        return math.log(max(largest, 1e-300) / error)

    low, high = math.log(least), math.log(limits.SHOTS)
    if excess(low) <= 0:
        return least
    if excess(high) > 0:
        raise LimitError(f"An error of {error:g} needs more than {limits.SHOTS:.0e} shots.")
    return math.ceil(math.exp(brentq(excess, low, high, xtol=1e-11)))


def _moments(column: Measurement, tables: Tables, normalize: bool) -> Moments:
    """One column's moments. Those of the normalised kernel are right to first order."""
    readout, shots = column.readout, column.shots
    left, right = tables.prepared_by(column)
    orders = column.truths(left, right)
    if normalize:
        my_norm, my_noise = _diagonal_moments(column, left, tables.left)
        their_norm, their_noise = _diagonal_moments(column, right, tables.right)

    def moments(rows: slice, columns: slice) -> tuple[np.ndarray, np.ndarray]:
        truths = orders(rows, columns)
        mean = np.mean([readout.expectation(truth) for truth in truths], axis=0)
        variance = np.mean([readout.variance(truth, shots) for truth in truths], axis=0)
        is_same = left.keys[rows, None] == right.keys[columns]
        if not normalize:  # The two orders of equal values are one setting.
            return mean, np.where(is_same, variance, variance / len(truths))
        norms = np.outer(my_norm[rows], their_norm[columns])
        noise = my_noise[rows, None] + their_noise[columns]
        variance = variance / len(truths) + mean**2 * noise / 4
        return mean / np.sqrt(norms), np.where(is_same, 0, variance / norms)

    return moments


def _diagonal_moments(
    column: Measurement, prepared: Keyed, rows: Rows
) -> tuple[np.ndarray, np.ndarray]:
    """K(x, x) for each row, and the relative variance of its estimate."""
    truth = column.inner.diagonal(prepared.inner)
    mean = checked_diagonal(column.readout.expectation(truth), rows)
    return mean, column.readout.variance(truth, column.shots) / mean / mean
