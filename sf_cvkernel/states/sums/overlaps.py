"""tr ρρ′ for two chunks of terms, by one of three formulas.

- Any two states: kets and bras of both are summed over together.
- Pure states: the form has no part that joins ⟨ψ′|ψ⟩ with ⟨ψ|ψ′⟩, so one amplitude is enough. That
  halves the variables, and takes the root of the number of branches.
- Loss on light that is not squeezed leaves each branch and each derivative pure:
  ρ = Σ Cₖₗ |ψₖ⟩⟨ψₗ|, where C holds the overlaps of what was lost. With the amplitudes
  Oₖₗ = ⟨ψ′ₗ|ψₖ⟩, the overlap is two small matrix products.
"""

import math
from collections import defaultdict
from dataclasses import replace
from itertools import product
from typing import Literal, TypeAlias

from ..formulas import LEFT, ONE, RIGHT, ZERO, Formula, Number, PairFunction, literal
from .chunks import Chunk
from .counting import mode_functions, pattern_probability, state_and_effect
from .integrals import Cholesky, Operand, branch_pairs, expansion, integrated
from .terms import GaussianTerm, Matrix, Order

Route: TypeAlias = Literal["mixed", "pure", "pure in parts", "lossy", "counted"]
"""The formula to use. "pure in parts" gives amplitudes, which are squared once added up.
"counted" is for imperfect photons and clicks, which `counting` explains."""

Component: TypeAlias = tuple[int, Order]
"""A pure state |ψₖ⟩: a branch, and the order of its derivative."""

_TINY = 1e-200


def overlap_function(left: Chunk, right: Chunk, route: Route) -> PairFunction:
    """The function from two tables of chunks to their share of the overlap."""
    formula = Formula()
    mine, my_branches = left.read(formula, LEFT)
    theirs, their_branches = right.read(formula, RIGHT)
    covariances = mine.covariance, theirs.covariance

    if route == "counted":
        state, effect = state_and_effect(mine, theirs)
        detectors = mode_functions(effect)
        chance = pattern_probability(formula, state, detectors, effect.highest, effect.clicking)
        return PairFunction(formula, [chance])
    if route == "mixed":
        first = Operand.whole(formula, mine, my_branches)
        second = Operand.whole(formula, theirs, their_branches)
        scale, form = integrated(formula, covariances, first, second)
        (total,) = expansion(formula, form, first, second, [second.polynomial])
        scale = formula.times(scale, mine.weight, theirs.weight)
        return PairFunction(formula, [formula.times(total.real, scale)])

    kets, others = Operand.kets(mine, my_branches), Operand.kets(theirs, their_branches)
    if route == "lossy":
        kets, my_losses = _without_environment(formula, mine, kets)
        others, their_losses = _without_environment(formula, theirs, others)
    bras = others.conjugate()
    scale, form = integrated(formula, covariances, kets, bras)
    scale = formula.times(scale, mine.weight, theirs.weight)
    # An amplitude takes half of the exponent's constant, and its conjugate the other half.
    form = (*form[:-1], (*form[-1][:-1], form[-1][-1] * 0.5))

    if route == "lossy":
        amplitudes = _amplitudes(formula, form, kets, bras, my_losses, their_losses)
        total = _sandwich(formula, my_losses, amplitudes, their_losses)
        return PairFunction(formula, [formula.times(total, scale)])
    (amplitude,) = expansion(formula, form, kets, bras, [bras.polynomial])
    if route == "pure":
        square = formula.real_dot([(amplitude, amplitude.conjugate())])
        return PairFunction(formula, [formula.times(square, scale)])
    inverse_root = formula.inverse_root([(scale + literal(_TINY), ONE)])
    amplitude = formula.times(scale, inverse_root, amplitude)
    return PairFunction(formula, [amplitude.real, amplitude.imag])


Losses: TypeAlias = dict[Component, dict[Component, Number]]
"""The entries of C that are not known to be zero, by row and column."""


def _without_environment(
    formula: Formula, term: GaussianTerm, kets: Operand
) -> tuple[Operand, Losses]:
    """The pure states |ψₖ⟩, and C.

    What was lost makes a factor exp(zᵀEw). E is all that couples z with w in the term's overlap
    with itself, since a product |ψ(z)⟩⟨ψ(w)| would couple none.
    """
    assert term.environment is not None
    count, combs = term.variables, term.combs
    cholesky = Cholesky(formula, [[entry * 2 for entry in row] for row in term.covariance])
    white = [cholesky.whiten(column) for column in term.columns[:-1]]
    size = 2 * count + 1
    lost = [[ZERO] * size for _ in range(size)]
    kept = [list(row) for row in kets.exponent]
    for ket, bra in term.environment:
        entry = cholesky.less(term.exponent[ket][count + bra], white[ket], white[count + bra])
        lost[ket][count + bra] = lost[count + bra][ket] = entry
        if max(ket, bra) < combs:
            # Normalise the lost light of each branch, so that neither C nor O can overflow.
            lost[ket][bra] = lost[count + ket][count + bra] = entry.real * -1
            kept[ket][bra] += entry.real

    leaking = {ket - combs for ket, _ in term.environment}
    lowerings = _lowerings(kets, leaking)
    losses: Losses = defaultdict(dict)
    for a, row in enumerate(branch_pairs(formula, lost, kets, kets)):
        for b, hafnian in enumerate(row):
            amplitude = formula.times(kets.branches[a][1], kets.branches[b][1].conjugate())
            for ket_order, bra_order in product(lowerings, repeat=2):
                entry = formula.dot(
                    (formula.times(c, d.conjugate()), hafnian(ket_lost + bra_lost))
                    for ket_lost, c in lowerings[ket_order]
                    for bra_lost, d in lowerings[bra_order]
                    if term.combs or sum(ket_lost) == sum(bra_lost)
                )
                if entry:
                    losses[a, ket_order][b, bra_order] = formula.times(entry, amplitude)
    return replace(kets, exponent=tuple(map(tuple, kept))), losses


def _lowerings(kets: Operand, leaking: set[int]) -> dict[Order, list[tuple[Order, Number]]]:
    """By Leibniz's rule: for each order that can be left, the orders lost and their amplitudes."""
    lowerings = defaultdict(list)
    for order, amplitude in kets.polynomial:
        choices = [range(n + 1 if variable in leaking else 1) for variable, n in enumerate(order)]
        for lost in product(*choices):
            left = tuple(n - k for n, k in zip(order, lost, strict=True))
            ways = math.prod(map(math.comb, order, lost))
            lowerings[left].append((lost, amplitude * math.sqrt(ways)))
    return lowerings


def _amplitudes(
    formula: Formula, form: Matrix, kets: Operand, bras: Operand, mine: Losses, theirs: Losses
) -> Losses:
    """The entries of O that are not known to be zero."""
    my_orders = sorted({order for _, order in mine})
    their_orders = sorted({order for _, order in theirs})
    amplitudes: Losses = defaultdict(dict)
    for a, row in enumerate(branch_pairs(formula, form, kets, bras)):
        for b, hafnian in enumerate(row):
            for order, other_order in product(my_orders, their_orders):
                entry = hafnian(order + other_order)
                if entry:
                    amplitudes[a, order][b, other_order] = entry
    return amplitudes


def _sandwich(formula: Formula, mine: Losses, amplitudes: Losses, theirs: Losses) -> Number:
    """Σ Cₖₗ Oₖₙ C′ₘₙ Ōₗₘ, as the inner product of CᵀO with O C̄′."""
    total = ZERO
    for bra, column in mine.items():
        before: dict[Component, list[tuple[Number, Number]]] = defaultdict(list)
        after: dict[Component, list[tuple[Number, Number]]] = defaultdict(list)
        for ket, entry in column.items():  # C is Hermitian, so a row gives a column.
            for other, amplitude in amplitudes[ket].items():
                before[other].append((entry.conjugate(), amplitude))
        for other_ket, amplitude in amplitudes[bra].items():
            for other, entry in theirs[other_ket].items():
                after[other].append((entry, amplitude.conjugate()))
        products = [(formula.dot(before[k]), formula.dot(after[k])) for k in before if k in after]
        total = formula.real_dot([(total, ONE), *products])
    return total
