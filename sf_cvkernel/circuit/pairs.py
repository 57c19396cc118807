"""The former place of these names."""

from .structure import Halves, halves, is_symmetric, pattern_state

__all__ = ["Halves", "halves", "is_symmetric", "pattern_state"]
