"""The vacuum probability of what Strawberry Fields returns."""

from typing import Any

from ..errors import DataError
from .stock_states import with_vacuum


def vacuum_probability(state: Any) -> float:
    """The probability that no mode of a Strawberry Fields state holds a photon."""
    if not hasattr(state, "num_modes"):
        raise DataError(f"Expected a Strawberry Fields state, but got {type(state).__name__}.")
    states, vacuum = with_vacuum(state)
    return float(states.overlaps(vacuum, 0)(slice(0, 1), slice(0, 1))[0, 0])
