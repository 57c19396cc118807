"""Loop hafnians with repeated rows.

H(k) is the derivative of order k at 0 of exp(vᵀAv/2 + bᵀv), divided by √k! so that it stays in
range. It obeys (Miatto and Quesada, Quantum 4, 366)

    √(kᵢ + 1) H(k + eᵢ) = bᵢ H(k) + Σⱼ √kⱼ Aᵢⱼ H(k - eⱼ).

Always lowering the first index that is not zero reaches the fewest orders. Entries known to be
zero are never followed, which turns the recurrence into Laplace's expansion of a permanent where
the circuit conserves photons.
"""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ... import limits
from ...errors import LimitError
from ..formulas import LEFT, ONE, ZERO, Formula, Number, StateFunction
from .terms import Order, symmetric


class Hafnian:
    """Records `start` · H(k) for the orders k that are asked for, and each lower one once.

    `start` is an exponential, which is 0 for states far apart. Put in first, it keeps every order
    from overflowing. Orders up to 2 are no larger than its exponent, so if no higher one is needed
    it `is_short` and comes last, which takes fewer steps.
    """

    def __init__(
        self,
        formula: Formula,
        matrix: Sequence[Sequence[Number]],
        linear: Sequence[Number],
        start: Number = ONE,
        is_short: bool = False,
    ) -> None:
        self._formula, self._matrix, self._linear = formula, matrix, linear
        first, self._last = (ONE, start) if is_short else (start, ONE)
        self._known = {(0,) * len(linear): first}
        self._products = 0

    def __call__(self, order: Order) -> Number:
        pending = [order]
        while pending:
            if pending[-1] in self._known:
                pending.pop()
                continue
            sources = self._sources(pending[-1])
            missing = [source for _, source in sources if source not in self._known]
            if missing:
                pending += missing
            else:
                products = [(entry, self._known[source]) for entry, source in sources]
                self._known[pending.pop()] = self._formula.dot(products)
                self._count(products)
        return self._formula.times(self._known[order], self._last)

    def _count(self, products: list[tuple[Number, Number]]) -> None:
        """Stop at the limit, which no estimate can foresee where many entries are zero."""
        self._products += sum(len(entry) * len(source) for entry, source in products)
        if self._products > limits.FORMULA_PRODUCTS:
            raise LimitError(
                "There are too many photons or patterns for the exact method: their hafnians "
                f"would take over {limits.FORMULA_PRODUCTS:.2g} products, which is the limit."
            )

    def _sources(self, order: Order) -> list[tuple[Number, Order]]:
        """The right side of the recurrence: each factor, and the order that it multiplies."""
        first = next(index for index, count in enumerate(order) if count)
        rest = _lowered(order, first)
        sources = []
        if self._linear[first]:
            sources.append((self._linear[first] * order[first] ** -0.5, rest))
        for other, entry in enumerate(self._matrix[first]):
            if entry and rest[other]:
                if rest[other] != order[first]:
                    entry = entry * math.sqrt(rest[other] / order[first])
                sources.append((entry, _lowered(rest, other)))
        return sources


def _lowered(order: Order, index: int) -> Order:
    return (*order[:index], order[index] - 1, *order[index + 1 :])


def hafnian_terms(order: Order) -> float:
    """About how many complex products H(order) takes, if no entry is zero."""
    orders = min(math.prod(n + 1.0 for n in order) / 3, 1.62 ** min(sum(order), 1000))
    return orders * (1 + len(order) / 3)


def loop_hafnians(form: np.ndarray, orders: Sequence[Order]) -> np.ndarray:
    """H(k) as (orders, n), for symmetric matrices [[A, b], [bᵀ, ·]] of shape (m + 1, m + 1, n)."""
    lower = form[np.tri(len(form), dtype=bool)]
    table = np.concatenate([lower.real, lower.imag], dtype=float)
    function = _recorded(len(form), tuple(np.any(table != 0, axis=1).flat), tuple(orders))
    real, imaginary = np.split(function(table), 2)
    return real + 1j * imaginary


@lru_cache(maxsize=32)
def _recorded(size: int, present: tuple[bool, ...], orders: tuple[Order, ...]) -> StateFunction:
    """From the real and imaginary parts of the lower triangle to those of the hafnians."""
    formula = Formula()
    inputs = formula.inputs(LEFT, [False] * len(present))
    parts = [
        number if is_present else ZERO for number, is_present in zip(inputs, present, strict=True)
    ]
    half = len(parts) // 2
    form = symmetric([parts[k] + parts[half + k] * 1j for k in range(half)], size)
    hafnian = Hafnian(formula, [row[:-1] for row in form[:-1]], form[-1][:-1])
    results = [hafnian(order) for order in orders]
    return StateFunction(formula, [h.real for h in results] + [h.imag for h in results])
