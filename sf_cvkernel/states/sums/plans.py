"""Which formula takes the overlaps of two batches, what it costs, and how it rounds.

All of this follows from the states' structure, so a job can be weighed or refused before anything
is simulated or recorded. Work is counted in real products for one pair of states.
"""

from __future__ import annotations

import math
from functools import lru_cache
from typing import NamedTuple

from ... import limits
from ...errors import LimitError
from .counting import counting_products, state_and_effect
from .hafnians import hafnian_terms
from .overlaps import Route
from .terms import GaussianTerm, Order, identity

DISPLACED_GROWTH = 3.0
"""How much each photon of a displaced state can magnify rounding errors. See `_growth`."""

_EXPONENTIAL = 20
_WHOLE_SLOTS, _CHUNK_SLOTS = 64, 32
_CHUNK_PRODUCTS = 400_000
_WIDE_PRODUCTS = 600_000


class Extent(NamedTuple):
    """How large a batch's states are."""

    term: GaussianTerm
    families: int
    branches: int


class OverlapPlan(NamedTuple):
    """How to take overlaps.

    Attributes
    ----------
    slots
        The most branches in a chunk.
    recorded
        The products in the formula for two chunks.
    terms, products
        Those in a whole overlap, if no term is dropped.
    growth
        How much the recurrence for the hafnians can magnify rounding errors.
    is_wide
        Whether the Gaussian integral is left out of the formula, as `wide` does.
    """

    route: Route
    slots: int
    recorded: float
    terms: float
    products: float
    growth: float
    is_wide: bool = False

    def check(self, terms: float) -> None:
        """Refuse a formula that is too long to record, or an overlap of too many `terms`."""
        check_length(self.recorded)
        if terms > limits.OVERLAP_TERMS:
            raise LimitError(
                f"There are too many cats, GKP states or clicks for the exact method: one overlap "
                f"would have {terms:.2g} terms, and the limit is {limits.OVERLAP_TERMS:.2g}."
            )


def check_length(products: float) -> None:
    """Refuse a formula that is too long to record."""
    if products > limits.FORMULA_PRODUCTS:
        raise LimitError(
            "There are too many photons or modes for the exact method: its hafnians would take "
            f"{products:.2g} products, and the limit is {limits.FORMULA_PRODUCTS:.2g}."
        )


def slots_alone(term: GaussianTerm, extra: Order = (), answers: int = 1) -> int:
    """How many terms a formula for one state can hold, with `extra` derivatives in each answer."""
    order = 2 * term.highest + extra
    each = _hafnian_products(order, len(term.polynomial) > 1, term.conserves_photons) * answers
    check_length(each)
    return max(1, min(_CHUNK_SLOTS // 2, int(_CHUNK_PRODUCTS / 10 / each)))


@lru_cache(maxsize=256)
def plan(left: Extent, right: Extent) -> OverlapPlan:
    """The cheapest formula that the structure allows."""
    if left.term.is_for_counting or right.term.is_for_counting:
        state, effect = state_and_effect(left.term, right.term)
        products = counting_products(state, effect.highest, bool(effect.clicking))
        return OverlapPlan("counted", 1, products, 1, products, _growth(state, effect, 2))
    chosen = _cheapest(left, right)
    # What all the pairs share is done only once, but it must be recorded too.
    size = len(left.term.covariance)
    if left.term.covariance == right.term.covariance == identity(size):
        return chosen
    if size**3 / 6 <= _WIDE_PRODUCTS or left.term.combs or right.term.combs:
        return chosen._replace(recorded=max(chosen.recorded, size**3 / 6))
    halves = 1 if chosen.route == "pure" else 2
    chosen = _summed(left, right, halves)
    return chosen._replace(recorded=_derivatives(left.term, right.term, halves), is_wide=True)


def _cheapest(left: Extent, right: Extent) -> OverlapPlan:
    environments = left.term.environment, right.term.environment
    if environments == (frozenset(), frozenset()):
        return _summed(left, right, halves=1)
    mixed = _summed(left, right, halves=2)
    if None in environments:
        return mixed
    candidates = _lossy(left, right), mixed
    return min(
        candidates, key=lambda plan: (max(plan.recorded, limits.FORMULA_PRODUCTS), plan.products)
    )


def _summed(left: Extent, right: Extent, halves: int) -> OverlapPlan:
    """A sum over the branches of kets alone, or of kets and bras."""
    mine, theirs = left.term, right.term
    each = _derivatives(mine, theirs, halves)
    if not (mine.conserves_photons and theirs.conserves_photons):
        each += _EXPONENTIAL + 4 * halves * theirs.combs
    first, second = float(left.branches) ** halves, float(right.branches) ** halves
    if halves == 2:
        first = (first + left.branches) / 2

    slots = _WHOLE_SLOTS
    if max(first, second) > slots or first * second * each > _CHUNK_PRODUCTS:
        slots = max(1, min(_CHUNK_SLOTS, int(math.sqrt(_CHUNK_PRODUCTS / 4 / each))))
    held = min(first, slots), min(second, slots)
    variables, combs = mine.variables + theirs.variables, mine.combs + theirs.combs
    per_slot = 2 * halves**2 * variables * combs
    recorded = _integral(mine, theirs, halves) + math.prod(held) * each + sum(held) * per_slot

    route: Route = "mixed"
    if halves == 1:
        route = "pure" if max(first, second) <= slots else "pure in parts"
    terms = first * second * left.families * right.families
    products = recorded * terms / math.prod(held)
    return OverlapPlan(route, slots, recorded, terms, products, _growth(mine, theirs, halves))


def _lossy(left: Extent, right: Extent) -> OverlapPlan:
    """Every amplitude between the pure components, and two matrix products."""
    mine, theirs = left.term, right.term
    first, first_band = _components(left)
    second, second_band = _components(right)
    entries = first * second
    free = len(mine.highest) + len(theirs.highest)
    if mine.conserves_photons and theirs.conserves_photons:
        entries /= math.sqrt(1 + mine.degree + theirs.degree)
        free //= 2
    terms = left.branches * right.branches
    amplitudes = terms * (_EXPONENTIAL + _derivatives(mine, theirs, 1)) + entries * free
    sandwich = 4 * entries * (first_band + second_band + 1)
    products = _integral(mine, theirs, 1) + amplitudes + sandwich
    # Recording also visits the entries that turn out to be zero.
    recorded = products + first * second + first * first + second * second
    slots = max(left.branches, right.branches)
    return OverlapPlan("lossy", slots, recorded, terms, products, _growth(mine, theirs, 1))


def _components(extent: Extent) -> tuple[float, float]:
    """How many pure components a lossy state has, and about how many entries a row of C has."""
    term = extent.term
    assert term.environment is not None
    leaking = {ket - term.combs for ket, _ in term.environment}
    orders = math.prod(n + 1.0 for variable, n in enumerate(term.highest) if variable in leaking)
    orders = min(orders * len(term.polynomial), math.prod(n + 1.0 for n in term.highest))
    band = orders
    if not term.combs and len(term.polynomial) == 1:
        is_diagonal = all(ket == bra for ket, bra in term.environment)
        band = 1 if is_diagonal else orders / math.sqrt(1 + term.degree)
    return extent.branches * orders, extent.branches * band


def _integral(mine: GaussianTerm, theirs: GaussianTerm, halves: int) -> float:
    """The products that lead to the quadratic form. What one state decides alone is not counted."""
    size, variables = len(mine.covariance), mine.variables + theirs.variables
    if not (mine.has_fixed_covariance and theirs.has_fixed_covariance):
        solves = size**3 / 6 + size * (size + 8) * (variables + 1)
        return solves + 2 * size * halves * (variables + 1) ** 2
    crossing = 2 * size * halves * mine.variables * theirs.variables
    if mine.conserves_photons and theirs.conserves_photons:
        return crossing
    if mine.has_fixed_columns and theirs.has_fixed_columns:
        crossing = 0
    return crossing + size * (size / 2 + 2 * variables + 3)


def _derivatives(mine: GaussianTerm, theirs: GaussianTerm, halves: int) -> float:
    """The products in the hafnians of one pair of branches."""
    is_sum = len(mine.polynomial) * len(theirs.polynomial) > 1
    is_permanent = mine.conserves_photons and theirs.conserves_photons
    return _hafnian_products(halves * (mine.highest + theirs.highest), is_sum, is_permanent)


def _hafnian_products(order: Order, is_sum: bool, is_permanent: bool) -> float:
    """For the hafnian of this order, or for a sum that may need those of all lower orders."""
    orders = math.prod(n + 1.0 for n in order)
    if is_sum:
        return orders * (4 + len(order))
    if is_permanent:
        return math.sqrt(orders) * (4 + len(order))
    return 4 * max(1.0, hafnian_terms(order))


def _growth(mine: GaussianTerm, theirs: GaussianTerm, halves: int) -> float:
    """The hafnian of the entries' sizes, at its worst, against the largest that a hafnian can be.

    A displaced |n⟩ is the worst case: e^{-s/2} Lₙ(s) never exceeds 1, but e^{-s/2} Lₙ(-s) reaches
    3ⁿ. Without displacement, the sizes of a contraction on P modes have a norm of √P at most.
    """
    base = DISPLACED_GROWTH
    if mine.conserves_photons and theirs.conserves_photons:
        base = min(base, math.sqrt(halves * max(mine.variables, theirs.variables, 1)))
    return base ** min(halves * (mine.degree + theirs.degree) / 2, 600)
