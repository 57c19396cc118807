"""Products and sums of kernels."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...circuit.expressions import Value
from ...circuit.template import Template
from ...states.base import Tile, product
from .evaluator import Evaluator, Rows
from .slopes import Pullback, Totals, product_pullback


@dataclass(frozen=True, eq=False)
class _Combination(Evaluator):
    """Several kernels of the same rows."""

    parts: Sequence[Evaluator]

    @property
    def seconds(self) -> float:
        return sum(part.seconds for part in self.parts)

    def prepare(self, rows: Rows) -> list[Any]:
        return [part.prepare(rows) for part in self.parts]

    def _tiles(self, left: list[Any], right: list[Any]) -> list[Tile]:
        return [part.compare(a, b) for part, a, b in zip(self.parts, left, right, strict=True)]

    def _pullbacks(self, left: list[Any], right: list[Any]) -> list[Pullback]:
        return [
            part.pullback(a, b, None) for part, a, b in zip(self.parts, left, right, strict=True)
        ]

    def _diagonals(self, prepared: list[Any]) -> np.ndarray:
        """Shape (parts, n)."""
        return np.array([part.diagonal(a) for part, a in zip(self.parts, prepared, strict=True)])


class Product(_Combination):
    """The kernel of independent parts: of columns, or of modes that no gate joins."""

    def compare(self, left: list[Any], right: list[Any]) -> Tile:
        return product(self._tiles(left, right))

    def diagonal(self, prepared: list[Any]) -> np.ndarray:
        return self._diagonals(prepared).prod(axis=0)

    def pullback(self, left: list[Any], right: list[Any], values: Tile | None) -> Pullback:
        return product_pullback(self._tiles(left, right), self._pullbacks(left, right))


def product_of(parts: list[Evaluator]) -> Evaluator:
    """Their `Product`, unless there is only one."""
    if len(parts) == 1:
        return parts[0]
    return Product(parts)


@dataclass(frozen=True, eq=False)
class WeightedSum(_Combination):
    """Σₖ weights[k] · parts[k]."""

    weights: Sequence[float]

    def compare(self, left: list[Any], right: list[Any]) -> Tile:
        (first_weight, first), *others = zip(self.weights, self._tiles(left, right), strict=True)

        def tile(rows: slice, columns: slice) -> np.ndarray:
            total = first(rows, columns)
            if first_weight != 1:
                total *= first_weight
            for weight, term in others:
                block = term(rows, columns)
                if weight != 1:
                    block *= weight
                total += block
            return total

        return tile

    def diagonal(self, prepared: list[Any]) -> np.ndarray:
        return (np.array(self.weights)[:, None] * self._diagonals(prepared)).sum(axis=0)

    def pullback(self, left: list[Any], right: list[Any], values: Tile | None) -> Pullback:
        terms = list(zip(self.weights, self._pullbacks(left, right), strict=True))

        def pullback(rows: slice, columns: slice, weights: np.ndarray, totals: Totals) -> None:
            for weight, pull in terms:
                pull(rows, columns, weight * weights, totals)

        return pullback


class Stack(_Combination):
    """The values of all the parts, along a new first axis."""

    def compare(self, left: list[Any], right: list[Any]) -> Tile:
        tiles = self._tiles(left, right)
        return lambda rows, columns: np.array([tile(rows, columns) for tile in tiles])

    def diagonal(self, prepared: list[Any]) -> np.ndarray:
        return self._diagonals(prepared)


@dataclass(frozen=True, eq=False)
class Constant(Evaluator):
    """The same value for every pair: an expression of the template's hyperparameters."""

    template: Template
    value: Value

    def prepare(self, rows: Rows) -> np.ndarray:
        return np.full(len(rows), float(self.template.constants()[self.value]))

    def compare(self, left: np.ndarray, right: np.ndarray) -> Tile:
        return lambda rows, columns: np.tile(right[columns], (len(left[rows]), 1))

    def diagonal(self, prepared: np.ndarray) -> np.ndarray:
        return prepared

    def pullback(self, left: np.ndarray, right: np.ndarray, values: Tile | None) -> Pullback:
        by_symbol = self.template.constants().pull_back({self.value: 1.0})
        slopes = self.template.parameter_slopes(by_symbol)

        def pullback(rows: slice, columns: slice, weights: np.ndarray, totals: Totals) -> None:
            totals.add_parameters({name: weights.sum() * slope for name, slope in slopes.items()})

        return pullback
