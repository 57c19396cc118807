"""Simulators: from a network and a batch of data to states."""

from .base import Accuracy, Backend, Side, Simulation
from .cache import simulate
from .selection import Choice, find_backend, first_that_works, rank, try_in_turn

__all__ = [
    "Accuracy",
    "Backend",
    "Choice",
    "Side",
    "Simulation",
    "find_backend",
    "first_that_works",
    "rank",
    "simulate",
    "try_in_turn",
]
