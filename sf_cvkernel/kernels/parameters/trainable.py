"""One hyperparameter as optimisers see it: a stretch of `theta`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from ...circuit.parameters import Layout, layout_of


@dataclass(frozen=True)
class Trainable:
    """A hyperparameter that optimisers may change.

    Attributes
    ----------
    name, value
        As ``set_params`` takes them: a real or complex number, or an array.
    find_bounds
        Returns the lower and the upper bounds, each one number or n. It is called only if they
        are wanted, so that a step of an optimiser does not pay for them.
    values, low, high
        The n real numbers in the value, and their bounds. An array is counted along its rows, and
        the imaginary parts of complex values follow all the real ones.
    """

    name: str
    value: Any
    find_bounds: Callable[[], tuple[Any, Any]]

    @classmethod
    def of(cls, name: str, value: Any, low: Any, high: Any) -> Self:
        """With bounds that are already known."""
        return cls(name, value, lambda: (low, high))

    @property
    def layout(self) -> Layout:
        return layout_of(self.name, self.value)

    @property
    def values(self) -> np.ndarray:
        return self.flat(self.value)

    @property
    def low(self) -> np.ndarray:
        return np.full(len(self.values), self._bounds[0], float)

    @property
    def high(self) -> np.ndarray:
        return np.full(len(self.values), self._bounds[1], float)

    @cached_property
    def _bounds(self) -> tuple[Any, Any]:
        return self.find_bounds()

    def setting(self, values: np.ndarray) -> Any:
        """New values, shape (n,), in the form that ``set_params`` takes."""
        return self.layout.value(values)

    def flat(self, slope: Any) -> np.ndarray:
        """Anything that is shaped like the value, in the order of `values`."""
        return np.array(self.layout.flat(slope), dtype=float)
