"""The one form that photons, cats, GKP states and heralded states all take.

On unnormalised coherent states, |z⟩⟨w̄| acts as a Gaussian with vacuum covariance, the complex
mean (q, p) = (z + w, i(w - z)) and trace e^{zw}. Gaussian channels and projections keep that form.
So give each non-Gaussian input and each counted mode a ket variable z and a bra variable w, and
collect them in u = (z₁, z₂, ..., w₁, w₂, ..., 1). The circuit's output is then made from

    G(u) = weight · exp(uᵀQu/2) · Gaussian(V, Mu),

with a real covariance V and a complex matrix M, in two ways:

- A cat or a GKP state is a comb of coherent states, so its variable is set to each tooth in turn.
  A *branch* is a choice of one tooth from each comb, with its amplitude.
- |n⟩ is ∂ⁿ/√n! of |z⟩ at z = 0, so photons, kets and counts make a *polynomial* in derivatives.

The bra variables get the complex conjugates of both. A click is the mode traced out less the mode
projected on vacuum, so a state may also be a sum over several *families* with different G.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np

from ..formulas import ONE, Number, literal

Order: TypeAlias = tuple[int, ...]
"""How often to differentiate by each variable."""

Vector: TypeAlias = tuple[Number, ...]
Matrix: TypeAlias = tuple[Vector, ...]
Polynomial: TypeAlias = tuple[tuple[Order, Number], ...]


@dataclass(frozen=True)
class GaussianTerm:
    """G and its polynomial for a batch of states. It holds their structure, and no values.

    Step k of each `Number` stands for row k - 1 of a table with a column for each state.

    Attributes
    ----------
    covariance, columns, exponent, weight
        V, the columns of M, Q and the weight. The last column is the mean at u = (0, 1).
    combs
        How many of the ket variables are combs. They come first.
    polynomial
        The orders in the other ket variables, each with its amplitude.
    shared
        For each row of the table, whether all states and families have one value there.
    environment
        If V is sure to be pure: the pairs of ket variables whose light may have been lost
        together, and none if the state is pure too. Otherwise None.
    has_fixed_branches, has_real_branches
        Whether all states have the same branches, and whether their amplitudes are real.
    conserves_photons
        Whether nothing squeezes or displaces, so that each hafnian is a permanent.
    imperfections, clicking
        For `counting`. Each imperfect photon's variable, its chance of being like the others, and
        the chance of a second one; and the variables that stand for a click.
    """

    covariance: Matrix
    columns: Matrix
    exponent: Matrix
    weight: Number
    shared: tuple[bool, ...]
    combs: int = 0
    polynomial: Polynomial = (((), ONE),)
    environment: frozenset[tuple[int, int]] | None = None
    has_fixed_branches: bool = True
    has_real_branches: bool = True
    conserves_photons: bool = False
    imperfections: tuple[tuple[int, Number, Number], ...] = ()
    clicking: frozenset[int] = frozenset()

    def __hash__(self) -> int:
        return hash((len(self.shared), len(self.columns), self.combs, self.highest))

    @property
    def variables(self) -> int:
        """The number of ket variables."""
        return len(self.columns) // 2

    @cached_property
    def highest(self) -> Order:
        """The highest order in each variable of the polynomial."""
        orders = [order for order, _ in self.polynomial]
        return tuple(map(max, zip(*orders, strict=True)))

    @cached_property
    def degree(self) -> int:
        """The most derivatives that the polynomial takes at once."""
        return max(sum(order) for order, _ in self.polynomial)

    @property
    def amplitudes(self) -> Vector:
        """Those of the polynomial's orders."""
        return tuple(amplitude for _, amplitude in self.polynomial)

    @cached_property
    def has_fixed_covariance(self) -> bool:
        return self.is_shared(self.covariance)

    @cached_property
    def has_fixed_columns(self) -> bool:
        """Whether the data can move only the last column."""
        return self.is_shared(self.columns[:-1])

    @cached_property
    def has_fixed_trace(self) -> bool:
        rows = (*self.exponent, self.amplitudes, (self.weight,))
        return self.has_fixed_branches and self.is_shared(rows)

    @property
    def is_routed(self) -> bool:
        """Whether it is a number state that has met only interferometers and loss."""
        return self.conserves_photons and self.weight == ONE

    @property
    def is_for_counting(self) -> bool:
        """Whether it has probabilities but no overlaps, since it is not one density operator."""
        return bool(self.imperfections or self.clicking)

    @property
    def weight_row(self) -> int:
        """The table's row that holds the weight, in a term that is not normalised as it is."""
        ((_, step),) = self.weight
        return step - 1

    def is_shared(self, matrix: Matrix) -> bool:
        """Whether all states have the same values for these numbers."""
        shared = (True, *self.shared)
        return all(shared[step] for row in matrix for number in row for _, step in number)

    def renamed(self, steps: Sequence[int] | dict[int, int]) -> GaussianTerm:
        """The same term with each step k replaced by ``steps[k]``."""

        def matrix(rows: Matrix) -> Matrix:
            return tuple(tuple(number.renamed(steps) for number in row) for row in rows)

        return replace(
            self,
            covariance=matrix(self.covariance),
            columns=matrix(self.columns),
            exponent=matrix(self.exponent),
            weight=self.weight.renamed(steps),
            polynomial=tuple((order, c.renamed(steps)) for order, c in self.polynomial),
            imperfections=tuple(
                (source, share.renamed(steps), chance.renamed(steps))
                for source, share, chance in self.imperfections
            ),
        )


def identity(size: int) -> Matrix:
    """The vacuum's covariance."""
    return tuple(tuple(literal(a == b) for b in range(size)) for a in range(size))


def symmetric(lower: Sequence[Number], size: int) -> Matrix:
    """The symmetric matrix with this lower triangle, given by rows."""
    places = np.zeros((size, size), int)
    places[np.tri(size, dtype=bool)] = range(len(lower))
    return tuple(tuple(lower[k] for k in row) for row in np.maximum(places, places.T).tolist())


def values(matrix: Matrix, table: np.ndarray) -> np.ndarray:
    """The values (rows, columns, ...) of a term's numbers, from its table (k, ...)."""
    result = np.zeros((len(matrix), len(matrix[0]), *table.shape[1:]), complex)
    for target, row in zip(result, matrix, strict=True):
        for column, number in enumerate(row):
            for factor, step in number:
                target[column] += factor * table[step - 1] if step else factor
    return result
