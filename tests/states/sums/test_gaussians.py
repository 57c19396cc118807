"""The bosonic backend's sums of Gaussians are right, or refused where their terms cancel."""

import numpy as np
import pytest

from sf_cvkernel import CVKernel
from sf_cvkernel.errors import RoundingError

X = np.array([[0], [0.03], [0.5]])


def bosonic(text):
    return CVKernel(text, backend="sf.bosonic")(X)


def cat(a, parity):
    return f"Catstate({a}, 0, {parity}) | 0\nDgate({{x}}, pi/2) | 0"


def fringes(a, parity):
    """|⟨cat| D(ix) |cat⟩|², written so that nothing cancels for a small odd cat."""
    norm = 2 * (1 - parity) + (-1) ** parity * np.expm1(-2 * a**2)
    return np.exp(-(X[:, 0] ** 2)) * (1 - 2 * np.sin(a * X[:, 0]) ** 2 / norm) ** 2


@pytest.mark.parametrize(("a", "parity"), [(1e-3, 1), (0.01, 1), (0.1, 1), (1e-4, 0), (18, 0)])
def test_small_and_large_cats_have_their_closed_form(a, parity):
    np.testing.assert_allclose(bosonic(cat(a, parity))[0], fringes(a, parity), atol=1e-6)


def test_an_odd_cat_whose_terms_cancel_too_far_is_refused():
    with pytest.raises(RoundingError, match="terms cancel"):
        bosonic(cat(1e-6, 1))


@pytest.mark.parametrize("a", [19, 20, 40])
def test_a_cat_whose_fringes_have_underflown_is_refused(a):
    with pytest.raises(RoundingError, match="lost the fringes"):
        bosonic(cat(a, 0))


def test_fringes_that_loss_has_washed_out_are_not_missed():
    found = bosonic("Catstate(20) | 0\nLossChannel(0.01) | 0\nDgate({x}, pi/2) | 0")
    np.testing.assert_allclose(found[0], np.exp(-(X[:, 0] ** 2)) / 2, atol=1e-6)


@pytest.mark.parametrize("order", [("xj", "xi"), ("xi", "xj")])
def test_a_cat_meets_a_gaussian_effect(order):
    found = bosonic("Catstate(1) | 0\nDgate({{{}}}) | 0\nDgate(-{{{}}}) | 0".format(*order))
    shift = X - X.T
    expected = np.exp(-(shift**2)) * np.cosh(shift) ** 2 / np.cosh(1)
    np.testing.assert_allclose(found, expected, atol=1e-12)
