"""Steps on one kernel: its columns, a second route, normalisation, and a table of repeated rows."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...circuit.template import Template
from ...errors import DataError, LimitError, RoundingError
from ...states.base import Tile
from ..matrix import spans
from .evaluator import Evaluator, Plan, Rows, Step, Tables
from .slopes import Pullback, Totals, pull_diagonal

_USUAL_MAGNIFICATION = 100.0
"""Enough for any K(x, x) above 0.02, so that most rows are simulated only once."""

_SMALLEST_DIAGONAL = 1e-290

_LARGEST_TABLE = 2**18
"""More entries would not stay in the processor's cache."""

_SORTING_SECONDS = 1e-3
"""A matrix that takes less is not worth a search for repeats."""


def split_columns(template: Template, tables: Tables, at_once: int = 1) -> list[Tables]:
    """The tables in parts of `at_once` columns; or whole, if the circuit takes whole rows."""
    if template.columns is not None:
        return [tables]
    return [tables.columns(span) for span in spans(tables.left.width, at_once)]


def by_column(
    template: Template, tables: Tables, build: Callable[[Tables], Evaluator], at_once: int = 1
) -> list[Evaluator]:
    """What `build` makes for each part of `split_columns`, each picking out its own columns."""
    evaluators: list[Evaluator] = []
    for part in split_columns(template, tables, at_once):
        evaluator, start = build(part), part.left.first_column
        if start is not None:
            evaluator = OnColumns(evaluator, slice(start, start + at_once))
        evaluators.append(evaluator)
    return evaluators


@dataclass(frozen=True, eq=False)
class OnColumns(Step):
    """A kernel that sees only some of the columns."""

    span: slice

    def prepare(self, rows: Rows) -> Any:
        return self.inner.prepare(rows.columns(self.span))

    def pullback(self, left: Any, right: Any, values: Tile | None) -> Pullback:
        return self.inner.pullback(left, right, values)


@dataclass(frozen=True, eq=False)
class Fallback(Step):
    """`inner`, or pair by pair if the backends refuse that. Rows need no preparing for `direct`."""

    direct: Evaluator

    def prepare(self, rows: Rows) -> tuple[Rows, Any]:
        with suppress(LimitError, RoundingError):
            return rows, self.inner.prepare(rows)
        return rows, None

    def compare(self, left: tuple[Rows, Any], right: tuple[Rows, Any]) -> Tile:
        return self._either("compare", left, right)

    def diagonal(self, prepared: tuple[Rows, Any]) -> np.ndarray:
        return self._either("diagonal", prepared)

    def pullback(
        self, left: tuple[Rows, Any], right: tuple[Rows, Any], values: Tile | None
    ) -> Pullback:
        return self._either("pullback", left, right, values=values)

    def _either(self, method: str, *sides: tuple[Rows, Any], **more: Any) -> Any:
        rows, states = zip(*sides, strict=True)
        if None not in states:
            with suppress(LimitError, RoundingError):
                return getattr(self.inner, method)(*states, **more)
        return getattr(self.direct, method)(*rows, **more)


class WithDiagonal(NamedTuple):
    """Prepared rows, and K(x, x) for each."""

    inner: Any
    diagonal: np.ndarray


class Normalised(Step):
    """K(x, x′) / √(K(x, x) K(x′, x′)).

    Dividing by a small diagonal magnifies errors, so the rows are simulated more closely by as
    much. Apply it to each factor of a product: the whole product's diagonal may underflow.
    """

    def prepare(self, rows: Rows) -> WithDiagonal:
        magnification = _USUAL_MAGNIFICATION
        while True:
            prepared = self.inner.prepare(replace(rows, magnification=magnification))
            diagonal = checked_diagonal(self.inner.diagonal(prepared), rows)
            # The entry and the diagonal each bring an error, hence the 2.
            needed = 2 / diagonal.min()
            if needed <= magnification:
                return WithDiagonal(prepared, diagonal)
            magnification = 10.0 ** math.ceil(math.log10(needed))  # Round, so that the cache hits.

    def compare(self, left: WithDiagonal, right: WithDiagonal) -> Tile:
        values = self.inner.compare(left.inner, right.inner)
        mine, theirs = left.diagonal**-0.5, right.diagonal**-0.5

        def tile(rows: slice, columns: slice) -> np.ndarray:
            block = values(rows, columns)
            block *= np.outer(mine[rows], theirs[columns])
            return block

        return tile

    def diagonal(self, prepared: WithDiagonal) -> np.ndarray:
        return prepared.diagonal * np.square(prepared.diagonal**-0.5)

    def pullback(self, left: WithDiagonal, right: WithDiagonal, values: Tile | None) -> Pullback:
        values = values or self.compare(left, right)
        mine, theirs = left.diagonal**-0.5, right.diagonal**-0.5

        def unnormalised(rows: slice, columns: slice) -> np.ndarray:
            return values(rows, columns) / np.outer(mine[rows], theirs[columns])

        pull = self.inner.pullback(left.inner, right.inner, unnormalised)
        pull_left, pull_right = own_pullbacks(self.inner, left, right, pull)

        def pullback(rows: slice, columns: slice, weights: np.ndarray, totals: Totals) -> None:
            pull(rows, columns, weights * np.outer(mine[rows], theirs[columns]), totals)
            by_log = weights * values(rows, columns) / -2
            pull_diagonal(pull_left, rows, by_log.sum(axis=1) / left.diagonal[rows], totals)
            pull_diagonal(pull_right, columns, by_log.sum(axis=0) / right.diagonal[columns], totals)

        return pullback


def own_pullbacks(
    inner: Evaluator, left: WithDiagonal, right: WithDiagonal, between: Pullback
) -> tuple[Pullback, Pullback]:
    """The pullback of each side against itself, given the one `between` them."""
    if left is right:
        return between, between
    return (
        inner.pullback(left.inner, left.inner, None),
        inner.pullback(right.inner, right.inner, None),
    )


def checked_diagonal(diagonal: np.ndarray, rows: Rows) -> np.ndarray:
    """Refuse a diagonal that cannot be divided by."""
    if not diagonal.min() > _SMALLEST_DIAGONAL:
        where = rows.describe(int(diagonal.argmin()))
        raise DataError(
            f"K(x, x) came out as {diagonal.min():.2g} for {where}, "
            "so it cannot be normalised. Leave normalize off or, with a readout, take more shots."
        )
    return diagonal


@dataclass(frozen=True, eq=False)
class LookedUp(Step):
    """A costly kernel of rows that repeat: computed once for the distinct ones, and looked up.

    Attributes
    ----------
    distinct
        The distinct rows of each side.
    places
        Under each side's name, where each of its rows is among those.
    share
        The table's size, as a share of the matrix.
    """

    distinct: Tables
    places: dict[str, np.ndarray]
    share: float

    @classmethod
    def if_it_pays(cls, inner: Evaluator, tables: Tables) -> Evaluator:
        """`inner`, looked up if the table would be small, and much smaller than the matrix."""
        if inner.seconds * tables.pairs < _SORTING_SECONDS:
            return inner
        places = {}
        left, places[tables.left.name] = _distinct(tables.left)
        right = left
        if not tables.is_symmetric:
            right, places[tables.right.name] = _distinct(tables.right)
        entries = len(left) * len(right)
        share = entries / math.prod(tables.shape)
        if share > 0.7 or entries > _LARGEST_TABLE:
            return inner
        return cls(inner, Tables(left, right), places, share)

    @property
    def seconds(self) -> float:
        return self.share * self.inner.seconds

    @cached_property
    def _table(self) -> np.ndarray:
        return Plan(self.inner, self.distinct).matrix().fill()

    def prepare(self, rows: Rows) -> np.ndarray:
        return self.places[rows.name][rows.origins]

    def compare(self, left: np.ndarray, right: np.ndarray) -> Tile:
        table = self._table
        return lambda rows, columns: table[left[rows]].take(right[columns], axis=1)

    def diagonal(self, prepared: np.ndarray) -> np.ndarray:
        return self.inner.diagonal(self.inner.prepare(self.distinct.left))[prepared]


def _distinct(rows: Rows) -> tuple[Rows, np.ndarray]:
    """The distinct rows, and where each row is among those."""
    labels = rows.values[:, 0].view(np.int64)  # Bits, since -0.0 may act unlike 0.0.
    if rows.width > 1:
        labels = np.ascontiguousarray(rows.values).view(f"V{8 * rows.width}").ravel()
    _, first, places = np.unique(labels, return_index=True, return_inverse=True)
    return rows.take(first), places
