"""Which of a circuit's parameters can be trained, and between which bounds."""

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from ..circuit import Circuit
from ..circuit.expressions import Uses, symbols
from ..errors import SettingsError, suggest
from .base import Trainable

COLUMN_SCALES = "column_scales"

_REACH = 3.0
"""Default bounds reach this far from 0, or else twice as far as the circuit's default."""


def trainables(
    circuit: Circuit, values: Mapping[str, Any], scales: np.ndarray | None, chosen: Any
) -> list[Trainable]:
    """The hyperparameters in `chosen`: None for all, a list of names, or names with bounds."""
    physical, rigid = _physical_ranges(circuit)
    available = {name: values[name] for name in circuit.parameters}
    if scales is not None:
        available[COLUMN_SCALES] = scales
    if chosen is None:
        chosen = [name for name, v in available.items() if name not in rigid and np.isrealobj(v)]
    bounds = (
        dict(chosen)
        if isinstance(chosen, Mapping)
        else dict.fromkeys(np.atleast_1d(chosen).tolist())
    )

    found = []
    for name, given in bounds.items():
        if name not in available:
            raise SettingsError(
                f"There is no parameter {name!r} to train. {suggest(name, available)}"
            )
        if name in rigid or not np.isrealobj(available[name]):
            raise SettingsError(
                f"{name!r} cannot be trained: it cannot vary freely as a real number."
            )
        current = np.array(available[name], dtype=float, ndmin=1)
        lowest, highest = physical.get(name, (-math.inf, math.inf))
        if given is None:
            reach = max(_REACH, 2 * abs(circuit.defaults.get(name, 0)), np.abs(current).max())
            given = (0 if name == COLUMN_SCALES else -reach), reach
        if np.shape(given) != (2,) or not max(given[0], lowest) < min(given[1], highest):
            raise SettingsError(
                f"The bounds of {name!r} must be (low, high) with low < high, within its "
                f"physical range ({lowest:g}, {highest:g}), but are {given!r}."
            )
        low, high = max(given[0], lowest), min(given[1], highest)
        found.append(Trainable(name, current, low, high, is_scalar=name != COLUMN_SCALES))
    return found


@lru_cache(maxsize=64)
def _physical_ranges(circuit: Circuit) -> tuple[dict[str, tuple[float, float]], set[str]]:
    """The ranges of parameters that go straight into an operation, and the whole numbers."""
    ranges: dict[str, tuple[float, float]] = {}
    rigid: set[str] = set()
    for requirement in (r for line in circuit.instructions for r in line.requirements()):
        interval = requirement.interval
        for node in symbols([requirement.value], Uses.PARAMETER):
            name = node.args[0][1:-1]
            if interval.whole:
                rigid.add(name)
            elif node is requirement.value:
                low, high = ranges.get(name, (-math.inf, math.inf))
                ranges[name] = max(low, interval.low), min(high, interval.high)
    return ranges, rigid
