"""Which of a circuit's parameters can be trained, and between which bounds."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from ...circuit import Circuit
from ...errors import SettingsError, suggest
from .default_bounds import default_bounds, spoiling_parameters
from .probing import COLUMN_SCALES, Bounds, physical_ranges
from .trainable import Trainable

__all__ = ["COLUMN_SCALES", "checked_bounds", "trainables"]


def trainables(
    circuit: Circuit,
    values: Mapping[str, Any],
    scales: np.ndarray | None,
    chosen: Any,
    backend: Any = None,
) -> list[Trainable]:
    """The hyperparameters in `chosen`: None for all, a list of names, or names with bounds."""
    physical = physical_ranges(circuit)
    available = {name: values[name] for name in circuit.parameters}
    if scales is not None:
        available[COLUMN_SCALES] = scales
    asked = {} if chosen is None else _asked(chosen, available)
    if chosen is None or any(given is None for given in asked.values()):
        defaults = default_bounds(circuit, available, backend)
        if chosen is None:
            spoiling = spoiling_parameters(circuit)
            asked = dict.fromkeys(name for name in defaults if name not in spoiling)
        asked = {name: defaults.get(name) if b is None else b for name, b in asked.items()}

    found = []
    for name, bounds in asked.items():
        within = physical.get(name, (-math.inf, math.inf))
        if bounds is None or within is None or not np.isrealobj(available[name]):
            raise SettingsError(
                f"{name!r} cannot be trained: it cannot vary freely as a real number."
            )
        low, high = checked_bounds(name, bounds, within)
        found.append(Trainable.of(name, available[name], low, high))
    return found


def _asked(chosen: Any, available: Mapping[str, Any]) -> dict[str, Any]:
    """The chosen names, each with its bounds or None."""
    if isinstance(chosen, str) or not np.iterable(chosen):
        chosen = [chosen]
    for name in chosen:
        if not isinstance(name, str):
            raise SettingsError(
                f"trainable must be a list of names, or map names to bounds, but has {name!r}."
            )
        if name not in available:
            hint = "Give it a value first." if name == COLUMN_SCALES else suggest(name, available)
            raise SettingsError(f"There is no parameter {name!r} to train. {hint}")
    if isinstance(chosen, Mapping):
        return dict(chosen)
    # A set's order differs between processes, and the meaning of `theta` must not.
    return dict.fromkeys(sorted(chosen) if isinstance(chosen, set | frozenset) else chosen)


def checked_bounds(name: str, given: Any, physical: Bounds) -> Bounds:
    """The part of the bounds that lies within the physical range."""
    ends = list(given) if np.iterable(given) else []
    if len(ends) == 2 and all(isinstance(end, Real) for end in ends):
        low, high = max(float(ends[0]), physical[0]), min(float(ends[1]), physical[1])
        if low < high:
            return low, high
    raise SettingsError(
        f"The bounds of {name!r} must be (low, high) with low < high, within its "
        f"physical range ({physical[0]:g}, {physical[1]:g}), but are {given!r}."
    )
