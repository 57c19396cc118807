"""The record of a calculation: real steps, each a function of a sum of products of earlier ones."""

from __future__ import annotations

import cmath
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from ..loops.programs import COSINE, EXPONENTIAL, INVERSE_ROOT, SINE, SUM

SHARED, LEFT, RIGHT, BOTH = range(4)
"""Which states of a pair a step depends on. The bits of its inputs combine with ``|``."""

INPUT = -1
UNIT = 0
"""The step whose value is 1."""

Product: TypeAlias = tuple[int, int, float]
"""Two steps and a factor."""


class Number(tuple[tuple[complex, int], ...]):
    """A complex number, as pairs (factor, step) to add up. It is false if known to be zero.

    Sums, and multiples by a plain number, cost no step. `Formula.dot` multiplies two of them.
    """

    __slots__ = ()

    @staticmethod
    def of(step: int) -> Number:
        """The value of one step."""
        return Number([(1.0, step)])

    def __add__(self, other: Number) -> Number:  # type: ignore[override]
        return Number((*self, *other))

    def __sub__(self, other: Number) -> Number:
        return self + other * -1

    def __mul__(self, scale: complex) -> Number:  # type: ignore[override]
        return Number([(factor * scale, step) for factor, step in self if scale])

    def conjugate(self) -> Number:
        return Number([(factor.conjugate(), step) for factor, step in self])

    @property
    def real(self) -> Number:
        return Number([(factor.real, step) for factor, step in self if factor.real])

    @property
    def imag(self) -> Number:
        return Number([(factor.imag, step) for factor, step in self if factor.imag])

    def renamed(self, steps: Sequence[int] | Mapping[int, int]) -> Number:
        """The same combination of other steps."""
        return Number([(factor, steps[step]) for factor, step in self])


ZERO = Number()
ONE = Number.of(UNIT)


def literal(value: complex) -> Number:
    """A number that follows from the structure. Whatever a user can change must be an input."""
    return ONE * value


class FormulaStep(NamedTuple):
    """``operation(Σ factor · first · second)``, and the states that it depends on.

    A `COSINE` step and the `SINE` step after it are eˣ cos y and eˣ sin y, where x is the sum of
    the first and y the sum of the second.
    """

    operation: int
    products: tuple[Product, ...]
    side: int


class Formula:
    """Records steps.

    Attributes
    ----------
    steps
        Each depends only on earlier ones.
    origins
        For each input, the table (`LEFT` or `RIGHT`) and the row of it that holds its values.
    """

    def __init__(self) -> None:
        self.steps = [FormulaStep(INPUT, (), SHARED)]
        self.origins: dict[int, tuple[int, int]] = {}
        self._rows = {LEFT: 0, RIGHT: 0}
        self._sides = [SHARED]
        self._known: dict[tuple[FormulaStep, ...], int] = {}

    def inputs(self, table: int, shared: Iterable[bool]) -> list[Number]:
        """The table's next rows. `shared` says for each if all states have one value there."""
        numbers = []
        for is_shared in shared:
            step = self.unknown(SHARED if is_shared else table)
            self.origins[step] = table, self._rows[table]
            self._rows[table] += 1
            numbers.append(Number.of(step))
        return numbers

    def unknown(self, side: int) -> int:
        """A new step whose value is given from outside."""
        self.steps.append(FormulaStep(INPUT, (), side))
        self._sides.append(side)
        return len(self.steps) - 1

    def is_shared(self, number: Number) -> bool:
        """Whether all states have the same value for it."""
        return all(self._sides[step] == SHARED for _, step in number)

    def dot(self, pairs: Iterable[tuple[Number, Number]]) -> Number:
        """Σ a b over the pairs (a, b)."""
        real, imaginary = _multiplied_out(pairs)
        parts = []
        if real:
            parts.append(self._sum(real))
        if imaginary:
            factor, step = self._sum(imaginary)
            parts.append((1j * factor, step))
        return Number(parts)

    def real_dot(self, pairs: Iterable[tuple[Number, Number]]) -> Number:
        """The real part of `dot`."""
        real, _ = _multiplied_out(pairs)
        return Number([self._sum(real)]) if real else ZERO

    def times(self, first: Number, *others: Number) -> Number:
        """The product of the numbers."""
        for other in others:
            first = self.dot([(first, other)])
        return first

    def inverse_root(self, pairs: Iterable[tuple[Number, Number]]) -> Number:
        """1/√(Σ a b), for a sum that is real and positive."""
        real, _ = _multiplied_out(pairs)
        if _is_literal(real):
            return literal(real[0][2] ** -0.5)
        return Number.of(self._record([(INVERSE_ROOT, real)]))

    def exponential(self, pairs: Iterable[tuple[Number, Number]]) -> Number:
        """exp(Σ a b)."""
        real, imaginary = _multiplied_out(pairs)
        if _is_literal(real) and _is_literal(imaginary):
            x, y = (sum(factor for _, _, factor in part) for part in (real, imaginary))
            return literal(cmath.exp(complex(x, y)))
        if not imaginary:
            return Number.of(self._record([(EXPONENTIAL, real)]))
        step = self._record([(COSINE, real), (SINE, imaginary)])
        return Number([(1.0, step), (1j, step + 1)])

    def result(self, number: Number, side: int) -> int:
        """A step of this side that holds exactly the real part of `number`."""
        real, _ = _multiplied_out([(number, ONE)])
        if len(real) == 1:
            _, step, factor = real[0]
            if factor == 1 and self._sides[step] == side and self.steps[step].operation != INPUT:
                return step
        return self._record([(SUM, real)], side)

    def _sum(self, products: list[Product]) -> tuple[complex, int]:
        """A sum as factor · step. A sum and its negative share their step."""
        first, second, factor = products[0]
        if len(products) == 1 and first == UNIT:
            return factor, second
        if factor > 0:
            return 1.0, self._record([(SUM, products)])
        return -1.0, self._record([(SUM, [(a, b, -factor) for a, b, factor in products])])

    def _record(self, parts: list[tuple[int, list[Product]]], side: int = SHARED) -> int:
        """Append a step for each (operation, products), unless known. Returns the first."""
        sides = self._sides
        seen = {sides[a] | sides[b] for _, products in parts for a, b, _ in products}
        for bits in seen:
            side |= bits
        if seen != {side}:
            parts = [(operation, self._hoisted(products, side)) for operation, products in parts]
        steps = tuple(
            [FormulaStep(operation, tuple(products), side) for operation, products in parts]
        )
        first = self._known.setdefault(steps, len(self.steps))
        if first == len(self.steps):
            self.steps += steps
            sides += [side] * len(steps)
        return first

    def _hoisted(self, products: list[Product], side: int) -> list[Product]:
        """Add up first what depends on fewer states, so that it is not redone for each pair."""
        groups: dict[int, list[Product]] = defaultdict(list)
        for product in products:
            groups[self._sides[product[0]] | self._sides[product[1]]].append(product)
        kept = groups.pop(side, [])
        for group in groups.values():
            factor, step = self._sum(group)
            kept.append((UNIT, step, factor.real))
        return kept


def _multiplied_out(pairs: Iterable[tuple[Number, Number]]) -> tuple[list[Product], list[Product]]:
    """The real and the imaginary part of Σ a b, with like products merged."""
    factors: dict[tuple[int, int], complex] = {}
    for left, right in pairs:
        for first_factor, first in left:
            for second_factor, second in right:
                key = (first, second) if first < second else (second, first)
                factors[key] = factors.get(key, 0.0) + first_factor * second_factor
    merged = sorted(factors.items())
    real = [(a, b, factor.real) for (a, b), factor in merged if factor.real]
    imaginary = [(a, b, factor.imag) for (a, b), factor in merged if factor.imag]
    return real, imaginary


def _is_literal(products: list[Product]) -> bool:
    return all(second == UNIT for _, second, _ in products)
