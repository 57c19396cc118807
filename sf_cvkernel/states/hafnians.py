"""Loop hafnians with repeated rows, as a list of steps that serves any matrix of one shape.

H(k) is the derivative of order k at 0 of exp(vᵀAv/2 + bᵀv). It obeys

    H(k + eᵢ) = bᵢ H(k) + Σⱼ kⱼ Aᵢⱼ H(k - eⱼ),

and always lowering the first index that is not zero reaches the fewest orders.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

Order = tuple[int, ...]


@dataclass(frozen=True)
class Recurrence:
    """Value 0 is H(0) = 1. Value s + 1 sums the terms from ``ends[s - 1]`` to ``ends[s]``.

    A term is (entry, value, multiplicity). Entries are numbered along the lower rows of
    A with b as one row more. The last value is the result.
    """

    ends: np.ndarray
    terms: np.ndarray


def _terms(order: Order) -> list[tuple[int, Order, int]]:
    size = len(order)
    i = next(index for index, count in enumerate(order) if count)
    rest = _lowered(order, i)
    pairings = [(j * (j + 1) // 2 + i, _lowered(rest, j), n) for j, n in enumerate(rest) if n]
    return [(size * (size + 1) // 2 + i, rest, 1), *pairings]


def _lowered(order: Order, index: int) -> Order:
    return (*order[:index], order[index] - 1, *order[index + 1 :])


@lru_cache(maxsize=32)
def recurrence(order: Order) -> Recurrence:
    """The steps that lead to H(order)."""
    steps: dict[Order, list[tuple[int, Order, int]]] = {}
    pending = [order]
    while pending:
        if any(current := pending.pop()) and current not in steps:
            steps[current] = _terms(current)
            pending += [source for _, source, _ in steps[current]]
    sequence = sorted(steps, key=sum)
    position = {(0,) * len(order): 0} | {k: index for index, k in enumerate(sequence, 1)}
    terms = [(entry, position[source], n) for k in sequence for entry, source, n in steps[k]]
    return Recurrence(
        np.cumsum([len(steps[k]) for k in sequence], dtype=np.int64),
        np.array(terms, dtype=np.int64).reshape(-1, 3),
    )


def estimated_terms(order: Order) -> float:
    """About how many terms `recurrence` has, without building it."""
    orders = min(math.prod(n + 1.0 for n in order) / 3, 1.62 ** min(sum(order), 1000))
    return orders * (1 + len(order) / 3)
