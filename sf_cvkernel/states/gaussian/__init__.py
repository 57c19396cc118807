"""Gaussian states, their overlaps, and the slopes of those."""

from .band import Band
from .overlaps import SAFE_CONDITION, square_root_overlaps
from .states import BandedStates, GaussianStates

__all__ = ["SAFE_CONDITION", "Band", "BandedStates", "GaussianStates", "square_root_overlaps"]
