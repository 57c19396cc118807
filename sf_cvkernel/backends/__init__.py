"""Simulators: from a network and a batch of data to states."""

from .base import Accuracy, Backend, Side, Simulation
from .cache import simulate
from .selection import Choice, find_backend, rank, try_in_turn

__all__ = [
    "Accuracy",
    "Backend",
    "Choice",
    "Side",
    "Simulation",
    "find_backend",
    "rank",
    "simulate",
    "try_in_turn",
]
