"""Gaussian states, their overlaps, and the slopes of those."""

from ..packing import pack, spread, take_shared, tiles
from .band import Band
from .overlaps import SAFE_CONDITION, lower_rows, square_root_overlaps, whitened
from .states import BandedStates, GaussianStates

__all__ = [
    "SAFE_CONDITION",
    "Band",
    "BandedStates",
    "GaussianStates",
    "lower_rows",
    "pack",
    "spread",
    "square_root_overlaps",
    "take_shared",
    "tiles",
    "whitened",
]
