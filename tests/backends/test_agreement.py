"""Every backend against an independent simulator, on random circuits."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from references import (
    GAUSSIAN_GATES,
    NONLINEAR_GATES,
    blackbird,
    dense_gram,
    random_lines,
    stock_gaussian_gram,
)

from sf_cvkernel import CVKernel

seeds = st.integers(0, 2**32).map(np.random.default_rng)


def assert_agree(lines, X, expected, tolerances):
    for backend, tolerance in tolerances.items():
        found = CVKernel(blackbird(lines), backend=backend)(X)
        np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance, err_msg=backend)


@given(seeds, st.integers(1, 6), st.sampled_from([0, 0.3]))
def test_gaussian_circuits_match_the_stock_engine(rng, modes, loss):
    lines, X = random_lines(rng, modes, 4 * modes, loss=loss), rng.uniform(-1, 1, (4, 2))
    exact = dict.fromkeys(["auto", "gaussian", "photons", "sf.gaussian", "sf.bosonic"], 1e-11)
    assert_agree(lines, X, stock_gaussian_gram(lines, modes, X), exact)


@given(seeds, st.integers(1, 2), st.sampled_from([0, 0.2]))
def test_the_fock_backend_matches_the_stock_gaussian_engine(rng, modes, loss):
    lines, X = random_lines(rng, modes, 6, loss=loss, strength=0.6), rng.uniform(-1, 1, (3, 2))
    assert_agree(lines, X, stock_gaussian_gram(lines, modes, X), {"fock": 1e-6})


@given(seeds, st.lists(st.integers(0, 2), min_size=1, max_size=2), st.sampled_from([0, 0.2]))
def test_photon_circuits_match_a_dense_simulation(rng, photons, loss):
    lines = [("Fock", [n], [mode]) for mode, n in enumerate(photons)]
    lines += random_lines(rng, len(photons), 4, loss=loss, strength=0.4)
    X = rng.uniform(-1, 1, (3, 2))
    expected = dense_gram(lines, len(photons), X, levels=26)
    assert_agree(lines, X, expected, {"auto": 1e-8, "photons": 1e-8, "fock": 1e-6})


@given(seeds, st.integers(1, 2), st.sampled_from([0, 0.2]))
def test_nonlinear_circuits_match_a_dense_simulation(rng, modes, loss):
    lines = random_lines(rng, modes, 3, strength=0.5)
    lines += random_lines(rng, modes, 2, NONLINEAR_GATES, loss)
    lines += random_lines(rng, modes, 2, strength=0.5)
    X = rng.uniform(-1, 1, (3, 2))
    assert_agree(lines, X, dense_gram(lines, modes, X, levels=30), {"auto": 1e-6})


@settings(max_examples=8)
@given(seeds, st.integers(1, 2))
def test_the_stock_fock_backend_matches_a_dense_simulation(rng, modes):
    gates = GAUSSIAN_GATES | NONLINEAR_GATES
    lines = [("Fock", [1], [0]), *random_lines(rng, modes, 4, gates, 0.3 * (modes == 1), 0.3)]
    X = rng.uniform(-1, 1, (2, 2))
    assert_agree(lines, X, dense_gram(lines, modes, X, levels=26), {"sf.fock": 1e-6})


@given(seeds, st.integers(0, 2), st.floats(-2.5, 2.5))
def test_folded_feedforward_matches_the_exact_photon_method(rng, photons, gain):
    """The gain takes the folded channel through loss, amplification and phase conjugation."""
    text = f"Fock({photons}) | 0\n" + blackbird(random_lines(rng, 2, 4, loss=0.3, strength=0.3))
    text += f"BSgate(0.4, 0.3) | [0, 1]\nMeasureHomodyne({{x0}}) | 1\nDgate({gain / 5}*q1, 0.4) | 0"
    X = rng.uniform(-1, 1, (3, 2))
    exact, folded = (CVKernel(text, backend=backend)(X) for backend in ("photons", "fock"))
    np.testing.assert_allclose(folded, exact, rtol=0, atol=1e-6)
