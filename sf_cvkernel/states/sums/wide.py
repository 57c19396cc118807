"""Overlaps of states on so many modes that their Gaussian integral is too long to record.

The formula is that of `integrals`. LAPACK takes each pair's integral, which by this size is as
quick as a tuned loop, and only the hafnians are recorded.
"""

from __future__ import annotations

from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from ..base import Tile
from .hafnians import loop_hafnians
from .terms import values

if TYPE_CHECKING:
    from .states import GaussianSums

_NUMBERS_AT_ONCE = 2**21


class _Arrays:
    """A batch's terms as arrays whose first axes are the family and the state.

    Only the variables of this `half` are kept: "kets", "bras" or "both".
    """

    def __init__(self, states: GaussianSums, half: str) -> None:
        term, entries, count = states.term, states.entries, states.term.variables
        variables = {
            "kets": range(count),
            "bras": range(count, 2 * count),
            "both": range(2 * count),
        }
        kept = [*variables[half], -1]
        own = entries[:, :1, :1] if term.has_fixed_covariance else entries
        self.covariance = values(term.covariance, own).real.transpose(2, 3, 0, 1)
        self.columns = values(term.columns, entries)[kept].transpose(2, 3, 1, 0)
        self.exponent = values(term.exponent, entries)[np.ix_(kept, kept)].transpose(2, 3, 0, 1)
        self.weight = values(((term.weight,),), entries)[0, 0].real
        amplitudes = values((term.amplitudes,), entries)[0]
        kets = [(order, c[0]) for (order, _), c in zip(term.polynomial, amplitudes, strict=True)]
        bras = [(order, c.conj()) for order, c in kets]
        both = [(a + b, c * d) for (a, c), (b, d) in product(kets, bras)]
        self.polynomial = {"kets": kets, "bras": bras, "both": both}[half]


def wide_overlaps(left: GaussianSums, right: GaussianSums, is_pure: bool) -> Tile:
    """For states with no combs. Of pure ones it takes the left kets and the right bras alone."""
    my_half, their_half = ("kets", "bras") if is_pure else ("both", "both")
    mine, theirs = _Arrays(left, my_half), _Arrays(right, their_half)
    step = max(1, _NUMBERS_AT_ONCE // theirs.covariance[0, 0].size)
    inverse = None
    if left.term.has_fixed_covariance and right.term.has_fixed_covariance:
        step *= len(mine.covariance[0, 0]) // 8
        summed = mine.covariance[0, 0] + theirs.covariance[0, 0]
        inverse = np.linalg.inv(summed), np.linalg.slogdet(summed / 2)[1]

    def part(family: int, row: int, other: int, columns: slice) -> np.ndarray:
        first, second = mine.columns[family, row], theirs.columns[other, columns]
        split = first.shape[1] - 1
        crossing = np.zeros((*second.shape[:2], split + second.shape[2]), complex)
        crossing[..., split:] = -second
        crossing[..., :split] = first[:, :-1]
        crossing[..., -1] += first[:, -1]
        if inverse is None:
            summed = _at(mine.covariance, family, row) + _at(theirs.covariance, other, columns)
            solved = np.linalg.solve(summed, crossing.view(float))
            logarithm = np.linalg.slogdet(summed / 2)[1]
        else:
            solved, logarithm = inverse[0] @ crossing.view(float), inverse[1]

        form = -crossing.swapaxes(1, 2) @ solved.view(complex)
        places = np.array([*range(split), -1])
        form[:, places[:, None], places] += mine.exponent[family, row]
        form[:, split:, split:] += theirs.exponent[other, columns]
        monomials = list(product(mine.polynomial, theirs.polynomial))
        hafnians = loop_hafnians(form.T, [a + b for (a, _), (b, _) in monomials])
        amplitudes = [c[row] * d[columns] for (_, c), (_, d) in monomials]
        total = np.sum(amplitudes * hafnians, axis=0)
        gaussian = np.exp((form[:, -1, -1].real - logarithm) / 2)
        gaussian *= mine.weight[family, row] * theirs.weight[other, columns]
        with np.errstate(over="ignore", invalid="ignore"):
            polynomial = np.abs(total) ** 2 if is_pure else total.real
            return np.where(gaussian == 0, 0, gaussian * polynomial)

    def tile(rows: slice, columns: slice) -> np.ndarray:
        block = np.zeros((rows.stop - rows.start, columns.stop - columns.start))
        families = product(range(len(mine.weight)), range(len(theirs.weight)))
        starts = range(columns.start, columns.stop, step)
        for (family, other), row, start in product(families, range(rows.start, rows.stop), starts):
            some = part(family, row, other, slice(start, min(start + step, columns.stop)))
            block[row - rows.start, start - columns.start :][: len(some)] += some
        return block

    return tile


def _at(covariance: np.ndarray, family: int, index: int | slice) -> np.ndarray:
    if covariance.shape[:2] == (1, 1):
        return covariance[0, 0]
    return covariance[family, index]
