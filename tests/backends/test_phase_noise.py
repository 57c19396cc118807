import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import ive

from sf_cvkernel import CVKernel
from sf_cvkernel.backends import Accuracy
from sf_cvkernel.backends.phase_noise import PhaseNoiseBackend
from sf_cvkernel.errors import LimitError

BACKEND = PhaseNoiseBackend()
X = np.array([[0.0], [0.02], [0.4], [-1.3]])


def closed_form(a, sigma, angles):
    """Dephased coherent states: Σₖ e^{-2a²} Iₖ(2a²) e^{-σ²k²} cos kΔ."""
    k = np.arange(-2000, 2001)
    terms = ive(k, 2 * a * a) * np.exp(-((sigma * k) ** 2))
    return np.cos((angles - angles.T)[..., None] * k) @ terms


@settings(max_examples=25)
@given(st.floats(0, 30), st.floats(0, 1), st.sampled_from([1e-3, 1e-6, 1e-10]))
def test_dephased_coherent_states_have_their_closed_form_within_tol(a, sigma, tol):
    text = "Dgate({a}, {x}) | 0\nPhaseNoise({sigma}) | 0"
    kernel = CVKernel(text, {"a": a, "sigma": sigma}, backend=BACKEND, tol=tol)
    np.testing.assert_allclose(kernel(X), closed_form(a, sigma, X), rtol=0, atol=tol)


def squeezed_density(r, phi, sigma):
    """ρₙₘ exp(-σ²(n - m)²/2) for a squeezed vacuum, on its even photon numbers."""
    k = np.arange(1, 600)
    ket = np.cumprod([1, *(-np.exp(1j * phi) * np.tanh(r) * np.sqrt(1 - 0.5 / k))])
    n = 2 * np.arange(600)
    return np.outer(ket, ket.conj()) / np.cosh(r) * np.exp(-((sigma * (n - n[:, None])) ** 2) / 2)


@pytest.mark.parametrize(("r", "sigma"), [(0.3, 0.05), (0.9, 0.1), (2, 0.02), (1, 2.5)])
def test_dephased_squeezed_states_match_their_number_basis(r, sigma):
    states = np.array([squeezed_density(r, x, sigma).ravel() for (x,) in X])
    kernel = CVKernel(f"Sgate({r}, {{x}}) | 0\nPhaseNoise({sigma}) | 0", backend=BACKEND)
    np.testing.assert_allclose(kernel(X), (states @ states.conj().T).real, rtol=0, atol=1e-6)


def test_two_noisy_gates_add_their_variances_and_rows_may_have_their_own_noise():
    twice = "Dgate(2, {x}) | 0\nPhaseNoise(0.06) | 0\nPhaseNoise(0.08) | 0"
    np.testing.assert_allclose(
        CVKernel(twice, backend=BACKEND)(X), closed_form(2, 0.1, X), atol=1e-6
    )
    by_row = CVKernel("Dgate(2) | 0\nPhaseNoise({x}) | 0", backend=BACKEND)
    expected = closed_form(2, np.sqrt((0.1**2 + 0.7**2) / 2), X[:1])
    np.testing.assert_allclose(by_row([[0.1]], [[0.7]]), expected, atol=1e-6)


def test_batches_with_different_numbers_of_components_join():
    template = CVKernel("Dgate({x}) | 0\nPhaseNoise(0.2) | 0").template
    rows = np.array([[0.1], [4.0]])

    def states(rows):
        return BACKEND.simulate(template.network, template.batch(rows), Accuracy(1e-9)).states

    dim, bright = states(rows[:1]), states(rows[1:])
    assert dim.count < bright.count
    joined, both = type(dim).join([dim, bright]), slice(0, 2)
    expected = states(rows).overlaps(states(rows), 0)(both, both)
    np.testing.assert_allclose(joined.overlaps(joined, 0)(both, both), expected, atol=1e-9)

    mean, covariance = joined.take(np.array([1])).moments()
    np.testing.assert_allclose(mean, [[8 * np.exp(-0.02), 0]], atol=1e-7)
    assert covariance[0, 1, 1] == pytest.approx(1 + 32 * (1 - np.exp(-0.08)))
    assert joined.probabilities(np.array([[0]]))[0, 0] == pytest.approx(np.exp(-0.01))


@pytest.mark.parametrize("sigma", [0.0, 0.15])
def test_slopes_are_those_of_the_closed_form(sigma):
    text = "Dgate({a}, {x}) | 0\nPhaseNoise({sigma}) | 0"
    weights = np.random.default_rng(0).normal(size=(4, 4))
    slopes = CVKernel(text, {"a": 1.5, "sigma": sigma}, backend=BACKEND).vjp(X)[1](weights)

    def slope(da, dsigma, dx):
        moved = [closed_form(1.5 + h * da, sigma + h * dsigma, X + h * dx) for h in (1e-5, -1e-5)]
        return (weights * (moved[0] - moved[1])).sum() / 2e-5

    assert slopes.is_exact
    np.testing.assert_allclose(slopes.theta, [slope(1, 0, 0), slope(0, 1, 0)], atol=1e-6)
    np.testing.assert_allclose(
        slopes.X.ravel(), [slope(0, 0, e[:, None]) for e in np.eye(4)], atol=1e-6
    )


def test_a_pair_circuit_turns_its_noise_on_the_detector():
    kernel = CVKernel(
        "Dgate(1, {xj}) | 0\nRgate(-{xi}) | 0\nPhaseNoise(0.3) | 0\nDgate(-1) | 0", backend=BACKEND
    )
    assert kernel.template.halves is not None
    np.testing.assert_allclose(kernel(X), closed_form(1, 0.3 / np.sqrt(2), X), atol=1e-6)


def test_too_many_components_are_refused_with_the_line():
    with pytest.raises(LimitError, match=r":\d: PhaseNoise takes the state past the limit"):
        CVKernel("Dgate(3, {x}) | 0" + "\nPhaseNoise(0.3) | 0" * 4, backend=BACKEND)(X)
