"""One hyperparameter as optimisers see it: a stretch of `theta`."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ...circuit.parameters import Layout, layout_of


@dataclass(frozen=True)
class Trainable:
    """A hyperparameter that optimisers may change. Make one with `of`.

    Attributes
    ----------
    name
        Its name in ``set_params``.
    values, low, high
        Its real numbers and their bounds, each of shape (n,). An array is counted along its rows,
        and the imaginary parts of complex values follow all the real ones.
    layout
        The shape and the type of its value.
    """

    name: str
    values: np.ndarray
    low: np.ndarray
    high: np.ndarray
    layout: Layout

    @classmethod
    def of(cls, name: str, value: Any, low: Any, high: Any) -> Self:
        """From a number or an array. Each bound is one number for all its entries, or n of them."""
        layout = layout_of(name, value)
        values = np.array(layout.flat(value), dtype=float)
        return cls(
            name,
            values,
            np.full(len(values), low, float),
            np.full(len(values), high, float),
            layout,
        )

    def setting(self, values: np.ndarray) -> Any:
        """New values, shape (n,), in the form that ``set_params`` takes."""
        return self.layout.value(values)

    def flat(self, slope: Any) -> np.ndarray:
        """A slope that is shaped like the value, in the order of `values`."""
        return np.array(self.layout.flat(slope), dtype=float)
