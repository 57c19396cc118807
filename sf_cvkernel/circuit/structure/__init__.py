"""What a network's structure allows, whatever the numbers: every way to cut and to group it."""

from .cuts import closing, cut, factors, groups, without_closing_constants
from .pairs import Halves, halves, is_symmetric, pattern_state

__all__ = [
    "Halves",
    "closing",
    "cut",
    "factors",
    "groups",
    "halves",
    "is_symmetric",
    "pattern_state",
    "without_closing_constants",
]
