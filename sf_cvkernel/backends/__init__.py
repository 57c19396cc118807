"""Simulators: from a network and a batch of data to states."""

from .base import Accuracy, Backend, Simulation
from .cache import simulate
from .selection import Choice, choose, find_backend

__all__ = [
    "Accuracy",
    "Backend",
    "Choice",
    "Simulation",
    "choose",
    "find_backend",
    "simulate",
]
