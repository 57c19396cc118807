"""Evenly spaced values, between which a kernel of differences needs only a few measurements."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from scipy.linalg import toeplitz

from .. import limits
from ..checks import as_rows, whole_number
from ..errors import DataError, LimitError, SettingsError

_SLACK = 0.01
"""Steps by which a value may miss the range: files keep its ends to only so many digits."""


@dataclass(frozen=True)
class Lattice:
    """`points` values from `low` to `high`, for every column. The default is that of Anai et al.

    Examples
    --------
    >>> Lattice(0, 1, points=5).snap([[0.3, 0.9]])
    array([[0.25, 1.  ]])
    """

    low: float = -math.pi / 2
    high: float = math.pi / 2
    points: int = 26

    def __post_init__(self) -> None:
        are_numbers = isinstance(self.low, Real) and isinstance(self.high, Real)
        if not (are_numbers and 1e-100 < self.high - self.low < 1e100):
            raise SettingsError(
                f"A lattice needs finite ends with low < high, not {self.low!r} and {self.high!r}."
            )
        object.__setattr__(self, "points", whole_number(self.points, "A lattice's points", 2))
        if self.points > limits.LATTICE_POINTS:
            raise LimitError(f"A lattice may have {limits.LATTICE_POINTS} points at most.")

    @property
    def step(self) -> float:
        """The distance between neighbouring points."""
        return (self.high - self.low) / (self.points - 1)

    @property
    def grid(self) -> np.ndarray:
        """Every point, as (points,)."""
        return np.linspace(self.low, self.high, self.points)

    @property
    def differences(self) -> np.ndarray:
        """Every distance between two points, from 0 up."""
        return np.linspace(0, self.high - self.low, self.points)

    def indices(self, X: Any, name: str = "X", owner: str = "the lattice") -> np.ndarray:
        """The number of the nearest point, for each value."""
        rows = as_rows(X, name)
        slack = _SLACK * self.step
        is_outside = (rows < self.low - slack) | (rows > self.high + slack)
        if is_outside.any():
            row, column = np.argwhere(is_outside)[0]
            raise DataError(
                f"{name} has {rows[row, column]:.6g} in row {row}, column {column}, outside the "
                f"range [{self.low:.6g}, {self.high:.6g}] of {owner}. Scale the data to that range."
            )
        return np.rint((rows - self.low) / self.step).astype(np.intp)

    def snap(self, X: Any) -> np.ndarray:
        """Each value moved to the nearest point."""
        return self.grid[self.indices(X)]

    def steps_between(self, X: Any) -> np.ndarray:
        """The distances, in steps, that occur between two values of one column."""
        return np.unique(
            np.concatenate([distances(column, column) for column in self.indices(X).T])
        )

    def require_stationary(self, table: np.ndarray, subject: str, tol: float) -> None:
        """Refuse a table over pairs of points whose entries need more than the distance."""
        if not np.allclose(table, toeplitz(table[0]), rtol=tol, atol=tol):
            raise SettingsError(
                f"{subject} depends on more than |xi - xj|, so one value for each difference on "
                "a lattice cannot stand for it."
            )


def distances(indices: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The distances, in steps, that occur between two sets of lattice points."""
    return np.unique(np.abs(np.unique(indices)[:, None] - np.unique(others)))
