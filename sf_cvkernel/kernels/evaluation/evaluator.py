"""The two stages of every kernel: prepare each row once, then compare the pairs.

A kernel is a small tree of `Evaluator`s. Its leaves simulate the circuit, and each step above
them does one thing to the values: it reads them out, normalises them or multiplies them.
"""

from __future__ import annotations

import warnings
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...errors import UnsupportedError
from ...parallel import thread_count
from ...states.base import Tile
from ..matrix import TiledMatrix
from .slopes import Pullback

_WORTH_A_WARNING = 3600.0
"""Seconds."""


@dataclass(frozen=True, eq=False)
class Rows:
    """Rows of data as the circuit sees them, and where they stand in the user's table.

    Attributes
    ----------
    values : (n, d)
    origins : (n,)
        The number of each row in the user's table.
    name
        "X" or "Y"; empty if there is only one table.
    first_column
        For a circuit that takes one column at a time, the number of the first column here.
    magnification
        The factor by which a later step magnifies errors in these rows' kernel values.
    """

    values: np.ndarray
    origins: np.ndarray
    name: str = ""
    first_column: int | None = None
    magnification: float = 1.0

    def __len__(self) -> int:
        return len(self.values)

    @property
    def width(self) -> int:
        """The number of columns."""
        return self.values.shape[1]

    def take(self, index: slice | np.ndarray) -> Rows:
        """Some of the rows."""
        return replace(self, values=self.values[index], origins=self.origins[index])

    def columns(self, span: slice) -> Rows:
        """Some of the columns, for a circuit that takes one at a time."""
        return Rows(self.values[:, span], self.origins, self.name, span.start, self.magnification)

    def describe(self, index: int) -> str:
        """The place of a setting, such as "row 3, column 1 of Y". Settings count down columns."""
        column, row = divmod(index, len(self))
        place = f"row {self.origins[row]}"
        if self.first_column is not None:
            place += f", column {self.first_column + column}"
        if self.name:
            place += f" of {self.name}"
        return place


class Evaluator(ABC):
    """One way to compute kernel values. It holds no data, and it can be pickled."""

    @abstractmethod
    def prepare(self, rows: Rows) -> Any:
        """Do the work that each row needs alone. The result is plain data, such as states."""

    @abstractmethod
    def compare(self, left: Any, right: Any) -> Tile:
        """The values between two sets of prepared rows, which may be one and the same object."""

    @abstractmethod
    def diagonal(self, prepared: Any) -> np.ndarray:
        """The value of each prepared row with itself, as (n,)."""

    def pullback(self, left: Any, right: Any, values: Tile | None) -> Pullback:
        """The reverse of `compare`, whose `values` the caller may have at hand.

        Without this method, gradients come from differences.
        """
        raise UnsupportedError(f"{type(self).__name__} gives no exact gradients.")

    @property
    def seconds(self) -> float:
        """About how long an entry takes on one core, with its share of the simulation."""
        return 0.0

    def matrix(self, left: Any, right: Any, shape: tuple[int, int]) -> TiledMatrix:
        """`compare`, ready to be filled."""
        return TiledMatrix(shape, self.compare(left, right), left is right, self.seconds)


@dataclass(frozen=True, eq=False)
class Step(Evaluator):
    """An evaluator that builds on one other. It passes on the values, unless it overrides."""

    inner: Evaluator

    def prepare(self, rows: Rows) -> Any:
        return self.inner.prepare(rows)

    def compare(self, left: Any, right: Any) -> Tile:
        return self.inner.compare(left, right)

    def diagonal(self, prepared: Any) -> np.ndarray:
        return self.inner.diagonal(prepared)

    @property
    def seconds(self) -> float:
        return self.inner.seconds


@dataclass(frozen=True, eq=False)
class Tables:
    """The rows of a kernel matrix and its columns. For a symmetric one, they are one object."""

    left: Rows
    right: Rows

    @classmethod
    def of(cls, X: np.ndarray, Y: np.ndarray | None) -> Tables:
        """Copies of the data, so that later changes to `X` and `Y` reach no result."""
        if Y is None:
            rows = Rows(X.copy(), np.arange(len(X)))
            return cls(rows, rows)
        return cls(Rows(X.copy(), np.arange(len(X)), "X"), Rows(Y.copy(), np.arange(len(Y)), "Y"))

    @property
    def is_symmetric(self) -> bool:
        return self.left is self.right

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.left), len(self.right)

    @property
    def pairs(self) -> int:
        """The number of entries to compute."""
        if self.is_symmetric:
            return len(self.left) * (len(self.left) + 1) // 2
        return len(self.left) * len(self.right)

    def columns(self, span: slice) -> Tables:
        """Some of the columns of both."""
        left = right = self.left.columns(span)
        if not self.is_symmetric:
            right = self.right.columns(span)
        return Tables(left, right)

    def prepared_by(self, evaluator: Evaluator) -> tuple[Any, Any]:
        """Both sides, prepared. One that serves as both is prepared once."""
        left = right = evaluator.prepare(self.left)
        if not self.is_symmetric:
            right = evaluator.prepare(self.right)
        return left, right


@dataclass(frozen=True, eq=False)
class Plan:
    """A kernel matrix with its methods chosen and its data copied, but nothing simulated."""

    evaluator: Evaluator
    tables: Tables

    @property
    def seconds(self) -> float:
        """About how long the whole matrix takes on one core."""
        return self.evaluator.seconds * self.tables.pairs

    def matrix(self) -> TiledMatrix:
        """Simulate the states."""
        self.warn_if_long()
        left, right = self.tables.prepared_by(self.evaluator)
        return self.evaluator.matrix(left, right, self.tables.shape)

    def warn_if_long(self) -> None:
        """Say before it starts if the job would take hours."""
        seconds = self.seconds / thread_count()
        if seconds > _WORTH_A_WARNING:
            height, width = self.tables.shape
            warnings.warn(
                f"This {height} × {width} kernel matrix will take about {seconds / 3600:.2g} "
                "hours. write_gram can share it over a cluster, and resumes if it is interrupted.",
                RuntimeWarning,
                stacklevel=2,
            )
