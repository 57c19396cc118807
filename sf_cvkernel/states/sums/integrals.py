"""The Gaussian integral, and the sum over branches and derivatives that follows it.

Two terms overlap as two Gaussians do. With S = V + V′ and the difference Cu of their means,

    tr G G′ = weight · weight′ · exp(uᵀ(Q + Q′ - CᵀS⁻¹C)u/2) / √det(S/2).

What is left is the exponential of one quadratic form. Each pair of branches fixes its comb
variables, and the polynomials then take loop hafnians in the others.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

from ..formulas import ONE, ZERO, Formula, Number, literal
from .hafnians import Hafnian
from .terms import GaussianTerm, Matrix, Order, Polynomial, Vector


class Branch(NamedTuple):
    """The value of each comb variable, and the amplitude."""

    points: Vector
    amplitude: Number


ONLY_BRANCH = (Branch((), ONE),)


@dataclass(frozen=True)
class Operand:
    """Some of a term's variables, combs first, and what is done to them. The others are zero."""

    columns: Matrix
    exponent: Matrix
    branches: Sequence[Branch] = ONLY_BRANCH
    polynomial: Polynomial = (((), ONE),)

    @property
    def combs(self) -> int:
        return len(self.branches[0].points)

    @property
    def degree(self) -> int:
        return max(sum(order) for order, _ in self.polynomial)

    @classmethod
    def kets(cls, term: GaussianTerm, branches: Sequence[Branch]) -> Operand:
        """The ket half of a term."""
        return cls._of(term, range(term.variables), branches, term.polynomial)

    @classmethod
    def whole(cls, formula: Formula, term: GaussianTerm, branches: Sequence[Branch]) -> Operand:
        """Kets and bras, for branches that hold the points of both."""
        kets, bras = range(term.variables), range(term.variables, 2 * term.variables)
        combs = term.combs
        variables = [*kets[:combs], *bras[:combs], *kets[combs:], *bras[combs:]]
        polynomial = []
        for (ket, first), (bra, second) in product(term.polynomial, repeat=2):
            polynomial.append((ket + bra, formula.times(first, second.conjugate())))
        return cls._of(term, variables, branches, tuple(polynomial))

    @classmethod
    def _of(
        cls,
        term: GaussianTerm,
        variables: Sequence[int],
        branches: Sequence[Branch],
        polynomial: Polynomial,
    ) -> Operand:
        kept = [*variables, 2 * term.variables]
        exponent = tuple(tuple(term.exponent[a][b] for b in kept) for a in kept)
        return cls(tuple(term.columns[a] for a in kept), exponent, branches, polynomial)

    def conjugate(self) -> Operand:
        """The bra half, from the ket half."""
        return replace(
            self,
            columns=_conjugate(self.columns),
            exponent=_conjugate(self.exponent),
            branches=[Branch(points, c.conjugate()) for points, c in self.branches],
            polynomial=tuple((order, c.conjugate()) for order, c in self.polynomial),
        )


def _conjugate(matrix: Matrix) -> Matrix:
    return tuple(tuple(number.conjugate() for number in row) for row in matrix)


class Cholesky:
    """Records the factor L of S/2 = LLᵀ. `scale` is 1/√det(S/2)."""

    def __init__(self, formula: Formula, summed: Sequence[Sequence[Number]]) -> None:
        self._formula = formula
        self._rows: list[list[tuple[int, Number]]] = []
        self._inverse_pivots: list[Number] = []
        for index, entries in enumerate(summed):
            row = self.whiten([entry * 0.5 for entry in entries[:index]])
            squares = [(entry * -1, entry) for entry in row]
            self._rows.append([(k, entry * -1) for k, entry in enumerate(row) if entry])
            self._inverse_pivots.append(
                formula.inverse_root([(entries[index] * 0.5, ONE), *squares])
            )
        self.scale = formula.times(ONE, *self._inverse_pivots)

    def whiten(self, vector: Sequence[Number]) -> list[Number]:
        """L⁻¹v, by forward substitution."""
        result: list[Number] = []
        for entry, row, inverse_pivot in zip(
            vector, self._rows, self._inverse_pivots, strict=False
        ):
            rest = self._formula.dot([(entry, ONE), *[(minus, result[k]) for k, minus in row]])
            result.append(self._formula.times(rest, inverse_pivot))
        return result

    def less(self, entry: Number, first: Sequence[Number], second: Sequence[Number]) -> Number:
        """entry - aᵀS⁻¹b, from the whitened vectors a and b."""
        products = [(a * -0.5, b) for a, b in zip(first, second, strict=True) if a and b]
        return self._formula.dot([(entry, ONE), *products])

    def reduced(
        self, matrix: Sequence[Sequence[Number]], white: Sequence[Sequence[Number]]
    ) -> Matrix:
        """A symmetric matrix less CᵀS⁻¹C, from the whitened columns of C."""
        result = [list(row) for row in matrix]
        for a, column in enumerate(white):
            for b in range(a + 1):
                result[a][b] = result[b][a] = self.less(matrix[a][b], column, white[b])
        return tuple(map(tuple, result))


def integrated(
    formula: Formula, covariances: tuple[Matrix, Matrix], left: Operand, right: Operand
) -> tuple[Number, Matrix]:
    """1/√det(S/2) and the quadratic form, in the left variables, the right ones and 1."""
    summed = [_added(mine, theirs) for mine, theirs in zip(*covariances, strict=True)]
    cholesky = Cholesky(formula, summed)
    negated = [[entry * -1 for entry in column] for column in right.columns]
    difference = _added(left.columns[-1], negated[-1])
    white = [cholesky.whiten(c) for c in (*left.columns[:-1], *negated[:-1], difference)]
    return cholesky.scale, cholesky.reduced(side_by_side(left.exponent, right.exponent), white)


def _added(first: Sequence[Number], second: Sequence[Number]) -> list[Number]:
    return [a + b for a, b in zip(first, second, strict=True)]


def coherent_exponent(variables: int, combs: int = 0) -> list[list[Number]]:
    """Q of coherent states: zw for each pair of variables, less (z² + w²)/2 for a comb's."""
    exponent = [[ZERO] * (2 * variables + 1) for _ in range(2 * variables + 1)]
    for ket in range(variables):
        bra = variables + ket
        exponent[ket][bra] = exponent[bra][ket] = ONE
        if ket < combs:
            exponent[ket][ket] = exponent[bra][bra] = literal(-1)
    return exponent


def side_by_side(left: Matrix, right: Matrix) -> list[list[Number]]:
    """The sum of two quadratic forms in different variables, each with the 1 last."""
    before, after = [ZERO] * (len(left) - 1), [ZERO] * (len(right) - 1)
    form = [[*row[:-1], *after, row[-1]] for row in left[:-1]]
    form += [[*before, *row] for row in right[:-1]]
    form.append([*left[-1][:-1], *right[-1][:-1], left[-1][-1] + right[-1][-1]])
    return form


def branch_pairs(
    formula: Formula, form: Sequence[Sequence[Number]], left: Operand, right: Operand
) -> Iterator[Iterator[Hafnian]]:
    """For each left branch and then each right one, the derivatives of exp(uᵀ form u/2) there."""
    split, last = len(left.columns) - 1, len(form) - 1
    left_combs, right_combs = range(left.combs), range(split, split + right.combs)
    free = [*range(left.combs, split), *range(split + right.combs, last)]
    matrix = [[form[a][b] for b in free] for a in free]
    is_short = left.degree + right.degree <= 2

    def pull(variable: int, combs: range, points: Vector) -> Number:
        """What the points add to the slope of the exponent by a variable."""
        return formula.dot(zip([form[variable][comb] for comb in combs], points, strict=True))

    def own_exponent(combs: range, points: Vector) -> Number:
        slopes = [form[comb][last] + pull(comb, combs, points) * 0.5 for comb in combs]
        return formula.dot(zip(slopes, points, strict=True))

    theirs = [
        (points, own_exponent(right_combs, points), [pull(v, right_combs, points) for v in free])
        for points, _ in right.branches
    ]

    def row(points: Vector) -> Iterator[Hafnian]:
        exponent = formula.dot([(form[last][last] * 0.5 + own_exponent(left_combs, points), ONE)])
        crossing = [pull(comb, left_combs, points) for comb in right_combs]
        linear = [form[v][last] + pull(v, left_combs, points) for v in free]
        for other_points, other_exponent, other_linear in theirs:
            cross = zip(crossing, other_points, strict=True)
            start = formula.exponential([(exponent + other_exponent, ONE), *cross])
            slopes = [formula.dot([(slope, ONE)]) for slope in _added(linear, other_linear)]
            yield Hafnian(formula, matrix, slopes, start, is_short)

    return (row(points) for points, _ in left.branches)


def expansion(
    formula: Formula,
    form: Sequence[Sequence[Number]],
    left: Operand,
    right: Operand,
    polynomials: Sequence[Polynomial],
) -> list[Number]:
    """The sum over branches and derivatives, for each of several polynomials on the right."""
    totals: list[list[tuple[Number, Number]]] = [[] for _ in polynomials]
    joint = [_product(formula, left.polynomial, polynomial) for polynomial in polynomials]
    rows = branch_pairs(formula, form, left, right)
    for (_, amplitude), row in zip(left.branches, rows, strict=True):
        parts: list[list[tuple[Number, Number]]] = [[] for _ in polynomials]
        for (_, other_amplitude), hafnian in zip(right.branches, row, strict=True):
            for part, polynomial in zip(parts, joint, strict=True):
                value = formula.dot([(c, hafnian(order)) for order, c in polynomial])
                part.append((other_amplitude, value))
        for total, part in zip(totals, parts, strict=True):
            total.append((amplitude, formula.dot(part)))
    return [formula.dot(total) for total in totals]


def _product(formula: Formula, left: Polynomial, right: Polynomial) -> list[tuple[Order, Number]]:
    """The product of polynomials in different variables."""
    return [(a + b, formula.times(c, d)) for (a, c), (b, d) in product(left, right)]
