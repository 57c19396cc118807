"""What every kind of feature offers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from ..engine.light import Light


class Observable(ABC):
    """F named numbers that detectors can measure on each of n states."""

    names: list[str]
    fewest_shots = 1

    @abstractmethod
    def exact(self, light: Light) -> np.ndarray:
        """The values, as (n, F)."""

    @abstractmethod
    def sampled(self, light: Light, shots: int, seeds: Sequence[int]) -> np.ndarray:
        """Their unbiased estimates from so many shots, as (n, F). Each state has its own seed."""
