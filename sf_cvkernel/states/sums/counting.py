"""What counters and click detectors see of imperfect photons in an interferometer.

Detectors cannot see the internal modes that tell photons apart. Let Tₘⱼ be the amplitude for
photon j to reach detector m. Then the probabilities of the counts n are the coefficients of

    ⟨Πₘ sₘ^nₘ⟩ = per(S ∘ H) · Πⱼ (1 - pⱼ + pⱼ Hⱼⱼ),   Hⱼₖ = δⱼₖ - Σₘ (1 - sₘ) T̄ₘⱼ Tₘₖ.

A photon is in the internal mode that all share with the chance √V, so S is 1 on its diagonal and
√Vⱼ elsewhere in row j. With the chance pⱼ, a second photon comes that is like no other. A dark
detector has s = 0, so it enters only through what is lost, δ - T†T.

The permanent is expanded by rows, keeping a tally of the photons that the detectors still need.
Any number satisfies a click detector, so clicks need no sum with alternating signs.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cache

from ...errors import UnsupportedError
from ..formulas import ONE, ZERO, Formula, Number, literal
from .terms import GaussianTerm, Order


def state_and_effect(
    first: GaussianTerm, second: GaussianTerm
) -> tuple[GaussianTerm, GaussianTerm]:
    """Which of two terms holds the photons, and which the modes and the pattern to detect."""
    for state, effect in ((first, second), (second, first)):
        is_pattern = effect.environment == frozenset() and not effect.imperfections
        if state.is_routed and effect.is_routed and is_pattern and not state.clicking:
            return state, effect
    raise UnsupportedError(
        "Imperfect photons have no overlap, since detectors cannot see what tells them apart. "
        'They need the readout "counts" or "clicks", behind interferometers and loss alone.'
    )


def mode_functions(term: GaussianTerm) -> list[list[Number]]:
    """For each input of a passive circuit, its amplitude in each output mode."""
    return [list(column[::2]) for column in term.columns[: term.variables]]


def pattern_probability(
    formula: Formula,
    state: GaussianTerm,
    detectors: Sequence[Sequence[Number]],
    pattern: Order,
    clicking: frozenset[int] = frozenset(),
) -> Number:
    """The chance that these orthonormal modes show the pattern, and that all others are dark.

    The `clicking` detectors have a 1 in the pattern, which then means any number but none.
    """
    inputs = mode_functions(state)
    reaching = [[_inner(formula, detector, source) for source in inputs] for detector in detectors]
    photons = [source for source, count in enumerate(state.highest) for _ in range(count)]
    sharing = {source: share for source, share, _ in state.imperfections}
    extras = [(source, chance) for source, _, chance in state.imperfections if chance]

    @cache
    def seen(detector: int | None, j: int, k: int) -> Number:
        """One detector's part of Hⱼₖ, or with None the part that is lost."""
        if detector is not None:
            return formula.times(reaching[detector][j].conjugate(), reaching[detector][k])
        if (j, k) not in (state.environment or ()):
            return ZERO
        return literal(j == k) - _inner(formula, inputs[j], inputs[k])

    def fates(tally: Order) -> Iterator[tuple[int | None, Order]]:
        """Where one more photon can go, and the tally that it leaves."""
        yield None, tally
        for detector, count in enumerate(tally):
            if count:
                yield detector, (*tally[:detector], count - 1, *tally[detector + 1 :])
                if detector in clicking:
                    yield detector, tally

    @cache
    def of_extras(first: int, tally: Order) -> Number:
        """The chance that the second photons, from number `first` on, complete the tally."""
        if first == len(extras) or sum(tally) > len(extras) - first:
            return literal(not any(tally))
        source, chance = extras[first]
        products = [(ONE - chance, of_extras(first + 1, tally))]
        for detector, rest in fates(tally):
            entry = formula.times(chance, seen(detector, source, source))
            products.append((entry, of_extras(first + 1, rest)))
        return formula.real_dot(products)

    @cache
    def entry(detector: int | None, row: int, column: int) -> Number:
        share = ONE if row == column else sharing.get(photons[row], ONE)
        return formula.times(share, seen(detector, photons[row], photons[column]))

    @cache
    def minor(columns: frozenset[int], tally: Order) -> Number:
        """The permanent of the last rows and these columns, times the second photons' factor."""
        if not columns or sum(tally) > len(columns) + len(extras):
            return of_extras(0, tally)
        row = len(photons) - len(columns)
        products = []
        for column in columns:
            for detector, rest in fates(tally):
                factor = entry(detector, row, column)
                if factor:
                    products.append((factor, minor(columns - {column}, rest)))
        return formula.dot(products)

    repeats = math.prod(map(math.factorial, state.highest))
    return minor(frozenset(range(len(photons))), pattern).real * (1 / repeats)


def _inner(formula: Formula, bra: Sequence[Number], ket: Sequence[Number]) -> Number:
    return formula.dot((a.conjugate(), b) for a, b in zip(bra, ket, strict=True))


def counting_products(state: GaussianTerm, pattern: Order, has_clicks: bool) -> float:
    """About how many products `pattern_probability` takes."""
    photons, detectors = state.degree, len(pattern)
    states = 2.0 ** min(photons, 500) * math.prod(n + 1.0 for n in pattern)
    if not (has_clicks or any(chance for _, _, chance in state.imperfections)):
        states /= math.sqrt(1 + 3 * photons)
    amplitudes = 2 * len(state.covariance) * detectors * state.variables
    return amplitudes + (detectors + 1) * photons * (6 * photons + states)
