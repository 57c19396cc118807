"""Phase noise on Gaussian states, against a closed form and a fine grid of angles."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.polynomial.hermite_e import hermegauss
from references import blackbird, differences, random_lines
from scipy.special import ive

from sf_cvkernel import CVKernel
from sf_cvkernel.errors import LimitError, UnsupportedError


@pytest.mark.parametrize("tol", [1e-3, 1e-9])
@pytest.mark.parametrize(("alpha", "sigma"), [(1, 0.01), (1, 0.3), (2, 2), (30, 0.02), (300, 0.01)])
def test_a_dephased_coherent_state_has_its_bessel_series(rng, alpha, sigma, tol):
    X, k = rng.normal(size=(5, 1)) * (sigma + 1 / alpha), np.arange(-3000, 3001)
    terms = ive(k, 2 * alpha**2) * np.exp(-((sigma * k) ** 2))
    expected = np.cos(differences(X) * k) @ terms
    text = f"Coherent({alpha}, {{x}}) | 0\nPhaseNoise({sigma}) | 0"
    found = CVKernel(text, backend="photons", tol=tol)(X)
    np.testing.assert_allclose(found, expected, rtol=0, atol=tol)


@settings(max_examples=8)
@given(st.integers(0, 2**32).map(np.random.default_rng), st.floats(0.01, 0.3))
def test_two_noisy_gates_match_a_fine_grid_of_angles(rng, sigma):
    first, second, last = (blackbird(random_lines(rng, 2, 3, loss=0.2)) for _ in range(3))
    X = rng.uniform(0, 1, (2, 2))
    noisy = f"{first}PhaseNoise({sigma}) | 0\n{second}PhaseNoise(0.05*{{x0}}) | 1\n{last}"
    turned = f"{first}Rgate({sigma}*{{x2}}) | 0\n{second}Rgate(0.05*{{x0}}*{{x3}}) | 1\n{last}"
    (a, u), (b, v) = hermegauss(40), hermegauss(6)
    rows = [[*row, *angles] for row in X for angles in product(a, b)]
    weights = np.kron(np.eye(2), np.outer(u, v).ravel() / (2 * np.pi))
    expected = weights @ CVKernel(turned, backend="gaussian")(rows) @ weights.T
    np.testing.assert_allclose(CVKernel(noisy, backend="photons")(X), expected, atol=1e-6)


def test_slopes_through_phase_noise_match_differences(rng):
    text = "Sgate({r}, {x0}) | 0\nDgate({x1}) | 1\nPhaseNoise({s}) | 0\nBSgate(0.6, 0) | [0, 1]\n"
    text += "Rgate({x1}) | 0"
    X, weights, change = rng.normal(size=(4, 2)), rng.normal(size=(4, 4)), rng.normal(size=(4, 2))

    def score(step):
        kernel = CVKernel(text, {"r": 0.5, "s": 0.2 + step}, backend="photons", tol=1e-11)
        return np.vdot(weights, kernel(X + step * change))

    kernel = CVKernel(text, {"r": 0.5, "s": 0.2}, trainable={"s": (0, 1)}, backend="photons")
    slopes = kernel.vjp(X)[1](weights)
    assert slopes.is_exact
    found = slopes.theta.item() + np.vdot(slopes.X, change)
    assert found == pytest.approx((score(1e-4) - score(-1e-4)) / 2e-4, abs=1e-5)


def test_too_many_angles_are_refused_with_their_count():
    text = "Coherent(300, {x}) | 0\nPhaseNoise(1) | 0"
    with pytest.raises(LimitError, match="limit of 4,096 angles"):
        CVKernel(text, backend="photons")([[0.0]])


def test_phase_noise_on_a_photon_is_refused_with_its_line():
    text = "Fock(1) | 0\nDgate({x}) | 0\nPhaseNoise(0.1) | 0"
    with pytest.raises(UnsupportedError, match=r"all else is Gaussian, which .*1: Fock is not"):
        CVKernel(text, backend="photons")([[0.0]])
