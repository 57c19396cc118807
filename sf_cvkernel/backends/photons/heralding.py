"""From a network's Gaussian part to the `GaussianTerm` of its heralded output.

Every herald projects some quadratures a on a Gaussian of covariance V′ and mean M′u. With
S = V_aa + V′ and δ = M_a - M′, it takes δᵀS⁻¹δ from Q, and leaves the other quadratures b with

    V_bb - V_ba S⁻¹ V_ab   and   M_b - V_ba S⁻¹ δ.

A homodyne outcome has V′ = 0. A count has V′ = 1 and two new variables, as a photon has. A click is
two families: one that projects on vacuum, with the weight -1/√det(S/2), and one that does nothing.
A switch in the table turns the projection on or off, so that one formula serves both.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product

from ...states.formulas import LEFT, ONE, ZERO, Formula, Number, StateFunction, literal
from ...states.sums.integrals import Cholesky, coherent_exponent
from ...states.sums.terms import GaussianTerm, Matrix, Order, Polynomial, identity, symmetric


@dataclass(frozen=True)
class Outline:
    """The structure of a network, without its numbers.

    Its quadratures are those of the homodyne heralds, the counts, the clicks and the outputs. Its
    table has their covariance's lower triangle, their mean, their response to the q and the p of
    each input, the homodyne outcomes, the kets' amplitudes, the two chances of each imperfect
    photon, and a switch for each click.

    Attributes
    ----------
    combs, inputs
        How many wires start as a comb, and how many as any non-Gaussian state. Combs come first.
    photons
        The orders of the number states, which follow the combs.
    kets
        For each ket after those, the orders that have an amplitude.
    imperfect, clicking
        The inputs that are imperfect photons, each with whether it may bring a second; and those
        that stand for a click.
    homodynes, counts, clicks, modes
        How many homodyne heralds there are, the count of each counter, and so on.
    is_passive
        Whether the covariance stays the vacuum's.
    places
        If every gate is a displacement, the mode that each input is; otherwise empty.
    fixed
        The parts of the table that no data enter.
    """

    combs: int
    inputs: int
    photons: Order
    kets: tuple[tuple[Order, ...], ...]
    imperfect: tuple[tuple[int, bool], ...]
    clicking: frozenset[int]
    homodynes: int
    counts: Order
    clicks: int
    modes: int
    is_passive: bool
    places: tuple[int, ...]
    is_displaced: bool
    fixed: frozenset[str]
    environment: frozenset[tuple[int, int]] | None
    has_real_branches: bool

    @property
    def heralded(self) -> int:
        """The number of heralded quadratures."""
        return self.homodynes + 2 * (len(self.counts) + self.clicks)

    @property
    def is_normalised(self) -> bool:
        """Whether the trace is 1 as it is."""
        return not (self.combs or self.kets or self.heralded)


class _Table:
    """An outline's table, as the inputs of a formula."""

    def __init__(self, formula: Formula, outline: Outline) -> None:
        def read(part: str, count: int) -> list[Number]:
            return formula.inputs(LEFT, [part in outline.fixed] * count)

        size = outline.heralded + 2 * outline.modes
        self.covariance = identity(size)
        if not outline.is_passive:
            self.covariance = symmetric(read("covariance", size * (size + 1) // 2), size)
        self.mean = [ZERO] * size
        if outline.is_displaced:
            self.mean = read("mean", size)
        self.responses = [read("covariance", size) for _ in range(2 * outline.inputs)]
        for source, mode in enumerate(outline.places):
            for axis in (0, 1):
                self.responses[2 * source + axis] = list(identity(size)[2 * mode + axis])
        for row, outcome in enumerate(read("outcomes", outline.homodynes)):
            self.mean[row] -= outcome
        self.amplitudes = [read("kets", 2 * len(orders)) for orders in outline.kets]
        self.imperfections = []
        for source, has_second in outline.imperfect:
            share, chance = read("chances", 2)
            self.imperfections.append((source, share, chance * has_second))
        self.switches = read("switches", outline.clicks)


@lru_cache(maxsize=256)
def heralding(outline: Outline) -> tuple[GaussianTerm, StateFunction]:
    """The output's term, and the function from the outline's table to the term's."""
    formula, heralded = Formula(), outline.heralded
    table = _Table(formula, outline)
    columns = [*_columns(outline, table.responses), table.mean]

    # Where a switch is off, S is left as 2 with nothing beside it, which changes nothing.
    masks = [ONE] * (heralded - 2 * outline.clicks)
    for switch in table.switches:
        masks += [switch, switch]
    crossings = [_masked(formula, row, masks) for row in table.covariance]
    summed = [_masked(formula, crossings[a], [masks[a]] * heralded) for a in range(heralded)]
    for a in range(outline.homodynes, heralded):
        summed[a][a] += literal(2) - masks[a]
    cholesky = Cholesky(formula, summed)
    gains = [cholesky.whiten(crossing) for crossing in crossings[heralded:]]
    white = [cholesky.whiten(_masked(formula, column, masks)) for column in columns]

    covariance = cholesky.reduced([row[heralded:] for row in table.covariance[heralded:]], gains)
    conditioned = []
    for column, whitened in zip(columns, white, strict=True):
        rows = zip(column[heralded:], gains, strict=True)
        conditioned.append(tuple(cholesky.less(entry, gain, whitened) for entry, gain in rows))
    exponent = cholesky.reduced(coherent_exponent(len(columns) // 2, outline.combs), white)
    weight = ONE
    if outline.clicks:
        weight = formula.times(cholesky.scale, *[ONE - switch * 2 for switch in table.switches])
    elif not outline.combs:  # A factor of the whole state, which would only risk underflow.
        exponent = (*exponent[:-1], (*exponent[-1][:-1], ZERO))

    has_mean = outline.is_displaced or outline.combs or outline.homodynes
    term = GaussianTerm(
        covariance,
        tuple(conditioned),
        exponent,
        weight=ONE,
        shared=(),
        combs=outline.combs,
        polynomial=_polynomial(formula, outline, table.amplitudes),
        environment=outline.environment,
        imperfections=tuple(table.imperfections),
        clicking=outline.clicking,
        has_fixed_branches="branches" in outline.fixed,
        has_real_branches=outline.has_real_branches,
        conserves_photons=outline.is_passive and not has_mean,
    )
    return _tabulated(formula, term, None if outline.is_normalised else weight)


def _columns(outline: Outline, responses: list[list[Number]]) -> list[list[Number]]:
    """The column of M - M′ for each ket variable, and then for each bra variable."""
    kets = []
    for by_q, by_p in zip(responses[::2], responses[1::2], strict=True):
        if outline.is_passive:  # A quarter turn of the input turns every output alike.
            for q in range(outline.homodynes, len(by_q), 2):
                by_p[q], by_p[q + 1] = by_q[q + 1] * -1, by_q[q]
        kets.append([q + p * -1j for q, p in zip(by_q, by_p, strict=True)])
    for place, count in enumerate(outline.counts):
        if count:
            column = [ZERO] * (outline.heralded + 2 * outline.modes)
            q = outline.homodynes + 2 * place
            column[q], column[q + 1] = literal(-1), literal(-1j)
            kets.append(column)
    return kets + [[entry.conjugate() for entry in column] for column in kets]


def _masked(formula: Formula, vector: Sequence[Number], masks: list[Number]) -> list[Number]:
    """The heralded part of a vector, with zeros where a switch is off."""
    return [formula.times(entry, mask) for entry, mask in zip(vector, masks, strict=False)]


def _polynomial(formula: Formula, outline: Outline, amplitudes: list[list[Number]]) -> Polynomial:
    kets = []
    for orders, parts in zip(outline.kets, amplitudes, strict=True):
        numbers = [
            real + imaginary * 1j for real, imaginary in zip(parts[::2], parts[1::2], strict=True)
        ]
        kets.append(list(zip(orders, numbers, strict=True)))
    counts = tuple(count for count in outline.counts if count)
    polynomial = []
    for choice in product(*kets):
        order = sum((own for own, _ in choice), outline.photons) + counts
        polynomial.append((order, formula.times(ONE, *[amplitude for _, amplitude in choice])))
    return tuple(polynomial)


def _tabulated(
    formula: Formula, term: GaussianTerm, weight: Number | None
) -> tuple[GaussianTerm, StateFunction]:
    """Give each step that the term uses a row of a table. A `weight` to normalise gets its own."""
    rows: Matrix = (*term.covariance, *term.columns, *term.exponent, term.amplitudes)
    rows += tuple((share, chance) for _, share, chance in term.imperfections)
    steps = sorted({step for row in rows for number in row for _, step in number} - {0})
    outputs = [Number.of(step) for step in steps]
    shared = tuple(formula.is_shared(number) for number in outputs)
    term = replace(term.renamed({step: row for row, step in enumerate([0, *steps])}), shared=shared)
    if weight is not None:
        is_shared = term.has_fixed_trace and formula.is_shared(weight)
        term = replace(term, weight=Number.of(len(steps) + 1), shared=(*shared, is_shared))
        outputs.append(weight)
    return term, StateFunction(formula, outputs)
