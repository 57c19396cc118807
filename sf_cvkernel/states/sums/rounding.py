"""How far rounding can move an overlap of sums whose terms cancel.

Each term is computed to a few units of ε relative to its own size. The terms of a small odd cat,
or of a rare click, are far larger than the state that they add up to. By the Cauchy-Schwarz
inequality, a state whose terms have norms that sum to s has overlaps good to about ε s². The errors
in one state's own numbers count only s times, since the other state's terms still cancel. So where
ε s² is too much, the pairs are computed in twice the precision, which leaves ε s.

The norm of a branch is at most the root of its trace, with every entry of the hafnian replaced by
its size. So interference within a hafnian, which makes a herald rare, is counted too.
"""

from __future__ import annotations

import math
from itertools import product
from typing import NamedTuple

import numpy as np

from ...errors import RoundingError
from .hafnians import loop_hafnians
from .terms import GaussianTerm, values

EPSILON = 2.0**-53

ORDINARY = 1e-11
"""Rounding below this is never refused, since no other method would do better."""

_PRECISE = 1e-11
"""What is left of an error in twice the precision."""

_PROBE = 1e3
"""Entries are raised by this many times their error, so that the change itself is not rounded."""


class Rounding(NamedTuple):
    """The rounding of a batch of states, at its worst.

    Attributes
    ----------
    size
        The sum s of the norms of a state's terms.
    of_terms
        The same sum, with each norm times the relative error of the term's exponent and entries.
    of_heralds
        How far the errors in the small entries of rare heralds can move an overlap.
    photons
        The degree of the polynomial.
    """

    size: float = 0.0
    of_terms: float = 0.0
    of_heralds: float = 0.0
    photons: float = 0.0

    def of_overlap(self, other: Rounding, growth: float) -> float:
        """The error of an overlap whose hafnians magnify their own rounding by `growth`."""
        mine, theirs = self._own(other, growth), other._own(self, growth)
        return mine * other.size + theirs * self.size + self.of_heralds + other.of_heralds

    def of_precise_overlap(self, other: Rounding, growth: float) -> float:
        """The same in twice the precision. What one state decides alone still has plain digits."""
        own = self._own(other, growth) + other._own(self, growth)
        return own + _PRECISE * self.of_overlap(other, growth) + self.of_heralds + other.of_heralds

    def _own(self, other: Rounding, growth: float) -> float:
        """This state's error against a single term. A hafnian's slope by Aᵢⱼ is at most √(kᵢkⱼ)."""
        slopes = (1 + (self.photons + other.photons) / 2) ** 2
        return EPSILON * growth * self.size + slopes * self.of_terms

    def least(self, other: Rounding, growth: float, tol: float) -> tuple[float, bool]:
        """The error to expect, and whether that takes twice the precision. Refuses past `tol`."""
        plain, precise = self.of_overlap(other, growth), self.of_precise_overlap(other, growth)
        if plain <= max(tol, ORDINARY):
            return plain, False
        check_rounding(min(plain, precise), tol)
        return precise, True


def check_rounding(error: float, tol: float) -> None:
    """Refuse overlaps that rounding could move by more than `tol`."""
    if not error <= max(tol, ORDINARY):
        amount = f"by {error:.1g}" if error < 1 else "entirely"
        raise RoundingError(
            f"The state's terms cancel so far that rounding could change an overlap {amount}, "
            f"where {tol:.1g} is allowed. Rare or impossible heralds, small odd cats and too many "
            "photons in a mode do this."
        )


class Sizes(NamedTuple):
    """For each family, branch and state, before the states are normalised.

    Attributes
    ----------
    traces
        A bound on the trace of |branch⟩⟨branch|.
    errors
        How far that moves if each entry of the exponent is off by ε.
    exponents
        The sum of the sizes of the parts of its exponent. Rounding that costs as many ε.
    """

    traces: np.ndarray
    errors: np.ndarray
    exponents: np.ndarray


def branch_sizes(term: GaussianTerm, entries: np.ndarray, branches: np.ndarray) -> Sizes:
    """From the arrays of `GaussianSums`."""
    count, combs = term.variables, term.combs
    exponent = values(term.exponent, entries)
    fixed = [*range(combs), *range(count, count + combs), 2 * count]
    free = [*range(combs, count), *range(count + combs, 2 * count)]
    points = np.concatenate([branches[:combs], branches[:combs], np.ones_like(branches[:1])])

    def applied(matrix: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        return np.einsum("ijfn,jbn->ifbn", matrix[:, fixed], vectors)

    slopes = applied(exponent, points)
    slope_sizes = applied(np.abs(exponent), np.abs(points))
    logarithms = np.einsum("ifbn,ibn->fbn", slopes[fixed].real, points) / 2
    exponents = np.einsum("ifbn,ibn->fbn", slope_sizes[fixed], np.abs(points)) / 2
    weights = np.abs(values(((term.weight,),), entries))[0, 0, :, None]
    with np.errstate(over="ignore", invalid="ignore"):
        gaussian = weights * np.square(branches[combs:]).sum(axis=0) * np.exp(logarithms)

    form = np.zeros((len(free) + 1, len(free) + 1, 2, *gaussian.shape))
    form[:-1, :-1] = np.abs(exponent[np.ix_(free, free)])[:, :, None, :, None]
    form[-1, :-1] = np.abs(slopes[free])[:, None]
    is_present = np.array([[bool(entry) for entry in row] for row in term.exponent])
    form[:-1, :-1, 1] += _PROBE * EPSILON * is_present[np.ix_(free, free)][..., None, None, None]
    has_slope = np.reshape(is_present[np.ix_(free, fixed)].any(axis=1), (-1, 1, 1, 1))
    form[-1, :-1, 1] += _PROBE * EPSILON * (has_slope + slope_sizes[free])

    orders = [ket + bra for (ket, _), (bra, _) in product(term.polynomial, repeat=2)]
    hafnians = loop_hafnians(form.reshape(*form.shape[:2], -1), orders).real
    amplitudes = np.abs(values((term.amplitudes,), entries))[0]
    shape = len(amplitudes), len(amplitudes), 2, *gaussian.shape
    plain, raised = np.einsum(
        "klrfbn,kfn,lfn->rfbn", hafnians.reshape(shape), amplitudes, amplitudes
    )
    with np.errstate(invalid="ignore"):
        return Sizes(gaussian * plain, gaussian * (raised - plain) / _PROBE, exponents)


def state_rounding(sizes: Sizes, traces: np.ndarray, unit: float, photons: int) -> Rounding:
    """The rounding once states are divided by their `traces`, if an entry is off by `unit` ε."""

    def total(squares: np.ndarray) -> np.ndarray:
        """Branches add as amplitudes, and families as probabilities."""
        return np.square(np.sqrt(squares).sum(axis=1)).sum(axis=0) / traces

    with np.errstate(all="ignore"):
        size = total(sizes.traces)
        of_terms = EPSILON * total(sizes.traces * unit * (1 + sizes.exponents))
        of_heralds = 2 * unit * total(np.abs(sizes.errors))
    if not np.isfinite(size + of_terms + of_heralds).all():
        return Rounding(math.inf, math.inf, math.inf)
    return Rounding(float(size.max()), float(of_terms.max()), float(of_heralds.max()), photons)
