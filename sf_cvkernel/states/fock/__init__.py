"""States in the number basis."""

from .low_rank import LowRankStates
from .states import FockStates

__all__ = ["FockStates", "LowRankStates"]
