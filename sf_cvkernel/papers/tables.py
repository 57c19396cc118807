"""The tables behind the papers' figures."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

ResultTable = dict[str, np.ndarray]
"""Columns of equal length, by name."""


def stacked(blocks: Iterable[Mapping[str, Any]]) -> ResultTable:
    """One table from blocks of rows. In a block, a single value stands for a whole column.

    >>> stacked([{"level": 2, "x": [0.0, 0.5]}, {"level": 4, "x": 1.0}])
    {'level': array([2, 2, 4]), 'x': array([0. , 0.5, 1. ])}
    """
    parts: dict[str, list[np.ndarray]] = {}
    for block in blocks:
        for name, column in zip(block, np.broadcast_arrays(*block.values()), strict=True):
            parts.setdefault(name, []).append(column)
    return {name: np.hstack(columns) for name, columns in parts.items()}
