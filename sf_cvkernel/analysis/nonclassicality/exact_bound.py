"""Ghobadi's bound in closed form, for Gaussian probes and for sums of Gaussians times polynomials.

The Wigner function of such a probe is made from Gaussians whose means are linear in some variables
u (`states.sums.terms`). For two of them the integrand is exp(-|y|²/2), with y linear in r and in
both u. A QR factorisation integrates r out, and leaves a quadratic form in u. The variables of a
cat or a GKP state are then set to each branch, and the derivatives by the rest are loop hafnians.
"""

import math
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from ...backends import Accuracy
from ...backends.selection import GAUSSIAN, PHOTONS
from ...circuit.batch import Batch
from ...circuit.network import Network
from ...errors import LimitError
from ...states.sums import hafnian_terms, loop_hafnians
from ...states.sums.terms import values
from .bounds import Bound, Paths

_MOST_TERMS = 3e5


class _Family(NamedTuple):
    """The terms of the Wigner function that share a covariance V.

    Attributes
    ----------
    whiten : (2M, 2M)
        V^(-½).
    columns : (2M, variables + 1)
        The mean about the probe's centre, as a linear function of the variables and 1.
    exponent : (variables + 1, variables + 1)
        The quadratic form in those, in the exponent of the terms' size.
    amplitudes
        The polynomial's coefficients.
    """

    whiten: np.ndarray
    columns: np.ndarray
    exponent: np.ndarray
    weight: complex
    amplitudes: np.ndarray


class ExactBound(Bound):
    """The bound for a probe that runs with no cutoff. Too many terms raise a `LimitError`."""

    def __init__(self, probe: Network, accuracy: Accuracy) -> None:
        backend = GAUSSIAN if probe.is_gaussian else PHOTONS
        backend.check(probe)
        simulation = backend.simulate(probe, Batch({}, 1), accuracy)
        state: Any = simulation.states
        (self.centre,), _ = state.moments()
        self.error, self.size = simulation.error, 6 * len(self.centre) ** 2 + 20
        self._orders: list[tuple[int, ...]] = [()]
        self._points, self._amplitudes = np.ones((1, 1)), np.ones(1)
        self._is_fixed = np.ones(1, bool)
        if probe.is_gaussian:
            whiten, zero = np.linalg.inv(state.root[..., 0]), np.zeros((len(self.centre), 1))
            self._families = [_Family(whiten, zero, zero[:1], 1, np.ones(1))]
        else:
            self._expand(state)

    def _expand(self, state: Any) -> None:
        """List the terms of W², whose variables are each copy's kets and bras, and then 1."""
        term, (teeth, (real, imaginary)) = state.term, np.split(state.branches[..., 0], [-2])
        families, branches, _ = state.sizes.shape
        orders = [order for order, _ in term.polynomial]
        terms = families**2 * (branches * len(orders)) ** 4 * (1 + hafnian_terms(4 * term.highest))
        if terms > _MOST_TERMS:
            raise LimitError(f"The exact bound needs {terms:.2g} terms, past {_MOST_TERMS:.2g}.")
        self.size += int(terms)
        self.error += 4 * state.rounding.of_overlap(state.rounding, 9.0**term.degree)

        self._orders = [sum(four, ()) for four in product(orders, repeat=4)]
        self._is_fixed = np.append(np.tile(np.arange(term.variables) < term.combs, 4), True)
        chosen = np.indices([branches] * 4).reshape(4, -1)
        self._points = np.vstack([*teeth[:, chosen].swapaxes(0, 1), np.ones(branches**4)])
        self._amplitudes = _for_two_copies(real + 1j * imaginary, real + 1j * imaginary)
        self._families = []
        for table in state.entries[..., 0].T:
            variances, axes = np.linalg.eigh(values(term.covariance, table).real)
            whiten = (axes / np.sqrt(np.maximum(variances, 1 / variances.max()))).T
            columns = values(term.columns, table).T
            columns[:, -1] -= self.centre
            (numbers,) = values(((term.weight, *(c for _, c in term.polynomial)),), table)
            exponent = values(term.exponent, table)
            self._families.append(_Family(whiten, columns, exponent, numbers[0], numbers[1:]))

    def __call__(self, paths: Paths) -> np.ndarray:
        total: Any = sum(self._integral(paths, *two) for two in product(self._families, repeat=2))
        return total.real

    def _integral(self, paths: Paths, first: _Family, second: _Family) -> np.ndarray:
        """The part of the bound with one family from each copy of W."""
        pairs, quadratures, _ = paths.gap.shape
        count = len(self._is_fixed)
        y = [
            first.whiten @ paths.midpoint,
            second.whiten @ paths.midpoint,
            paths.gap / math.sqrt(2),
        ]
        by_place, offset = np.split(np.concatenate(y, axis=1), [-1], axis=2)
        by_variables = np.zeros((3, quadratures, count), complex)
        exponent = np.zeros((count, count), complex)
        for copy, family in enumerate((first, second)):
            own = np.append(np.arange(count // 2) + copy * (count // 2), count - 1)
            by_variables[copy][:, own] = -family.whiten @ family.columns
            exponent[np.ix_(own, own)] += family.exponent

        basis, triangle = np.linalg.qr(by_place, mode="complete")
        rest = basis[..., quadratures:].swapaxes(1, 2) @ (
            by_variables.reshape(-1, count) + offset * np.eye(count)[-1]
        )
        form = exponent - rest.swapaxes(1, 2) @ rest
        volume = np.prod(math.sqrt(2) / np.abs(np.einsum("naa->na", triangle[:, :quadratures])), 1)
        for family in first, second:
            volume = volume * family.weight * abs(np.linalg.det(family.whiten))

        fixed, free = self._is_fixed, ~self._is_fixed
        slopes = form[:, :, fixed] @ self._points
        terms = self._amplitudes * np.exp(np.sum(slopes[:, fixed] * self._points, axis=1) / 2)
        if free.any():
            forms = np.zeros((free.sum() + 1, free.sum() + 1, *terms.shape), complex)
            forms[:-1, :-1] = form[:, free][:, :, free].transpose(1, 2, 0)[..., None]
            forms[-1, :-1] = slopes[:, free].swapaxes(0, 1)
            hafnians = loop_hafnians(forms.reshape(*forms.shape[:2], -1), self._orders)
            polynomial = _for_two_copies(first.amplitudes, second.amplitudes) @ hafnians
            terms *= polynomial.reshape(pairs, -1)
        return volume * terms.sum(axis=1)


def _for_two_copies(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The products of a ket's and a bra's amplitude from each copy, as one vector."""
    return np.kron(np.kron(first, first.conj()), np.kron(second, second.conj()))
