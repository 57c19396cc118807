"""Batches of states that know their overlaps."""

from .base import Moments, Power, States, Tile, TilePullback, overlap_product
from .fock import FockStates
from .gaussian import GaussianStates
from .sums import GaussianSums

__all__ = [
    "FockStates",
    "GaussianStates",
    "GaussianSums",
    "Moments",
    "Power",
    "States",
    "Tile",
    "TilePullback",
    "overlap_product",
]
