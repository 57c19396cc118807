from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from references import blackbird, differences, gaussian_gram, random_lines, squeezing_phase

from sf_cvkernel import CVKernel, db_to_r
from sf_cvkernel.errors import BackendError
from sf_cvkernel.states import GaussianStates
from sf_cvkernel.states.gaussian import square_root_overlaps


@given(st.integers(0, 2**32), st.integers(1, 6), st.integers(2, 40), st.booleans(), st.booleans())
def test_every_tuned_loop_matches_the_plain_formula(seed, modes, count, shared, centred):
    rng = np.random.default_rng(seed)
    factors = rng.normal(size=(1 if shared else count, 2 * modes, 2 * modes)) / 3
    covariances = factors @ factors.swapaxes(1, 2) + np.eye(2 * modes)
    means = rng.normal(size=(count, 2 * modes)) * (not centred)
    states = GaussianStates.from_covariance(means, covariances)
    expected = gaussian_gram([(means[k], covariances[k % len(covariances)]) for k in range(count)])
    tile = states.overlaps(states, 0)
    np.testing.assert_allclose(tile(slice(0, count), slice(1, count)), expected[:, 1:], rtol=1e-11)
    np.testing.assert_allclose(
        square_root_overlaps(states.take([0]), states), expected[0], rtol=1e-11
    )


@pytest.mark.parametrize("r", [db_to_r(40), 8, 10])
@pytest.mark.parametrize("circuit", ["squeezing_phase", "squeezing_phase_direct"])
def test_one_mode_is_right_at_extreme_squeezing(circuit, r):
    X = np.array([0.3, 0.3 + np.exp(-2 * r), 1.0, -1.5, 3.0])[:, None]
    expected = squeezing_phase(differences(X)[..., 0], r)
    np.testing.assert_allclose(CVKernel(circuit, {"r": r})(X), expected, rtol=1e-6)


@pytest.mark.parametrize("r", [db_to_r(40), 8])
def test_two_modes_are_right_at_extreme_squeezing(r):
    X = np.array([0.3, 0.3 + np.exp(-2 * r), 1.0])[:, None]
    expected = squeezing_phase(differences(X)[..., 0], r) ** 2
    np.testing.assert_allclose(
        CVKernel("S2gate({r}, {x}) | [0, 1]", {"r": r})(X), expected, rtol=1e-6
    )


@pytest.mark.parametrize(("backend", "r"), [("gaussian", 11.9), ("sf.gaussian", 8)])
def test_squeezing_beyond_double_precision_is_refused(backend, r):
    with pytest.raises(BackendError, match="too strongly"):
        CVKernel("squeezing_phase", {"r": r}, backend=backend)([[1.5], [0.7]])


@pytest.mark.parametrize(("columns", "r"), [(3000, 0.02), (1000, 0.921)])
def test_a_product_over_many_columns_keeps_its_relative_accuracy(rng, columns, r):
    X = rng.uniform(-np.pi / 2, np.pi / 2, (5, columns))
    expected = squeezing_phase(differences(X), r).prod(axis=-1)
    np.testing.assert_allclose(CVKernel("squeezing_phase", {"r": r})(X), expected, rtol=1e-10)


def test_a_large_offset_costs_the_coherent_kernel_no_digits(rng):
    X = 1e8 + rng.normal(size=(6, 3))
    expected = np.exp(-np.sum(differences(X) ** 2, axis=-1))
    np.testing.assert_allclose(CVKernel("coherent")(X), expected, rtol=1e-12)


def test_rounding_that_compounds_over_several_modes_is_noticed():
    text = "Sgate(-4*{x}, 3.8969) | 1\nS2gate(-2*{x}, 4.3082) | [1, 0]\nCZgate(0.27*{x}) | [0, 2]"
    np.testing.assert_allclose(CVKernel(text).diag(np.linspace([1], [1.28], 57)), 1, atol=1e-9)


@given(st.integers(0, 2**32), st.integers(1, 4), st.floats(2, 12))
def test_a_strongly_squeezed_pure_state_has_purity_one_or_is_refused(seed, modes, strength):
    rng = np.random.default_rng(seed)
    kernel = CVKernel(blackbird(random_lines(rng, modes, 12, strength=strength)))
    with suppress(BackendError):
        np.testing.assert_allclose(kernel.diag(rng.uniform(-1, 1, (5, 2))), 1, atol=1e-6)


@pytest.mark.parametrize("circuit", ["coherent", "single_photon"])
def test_a_far_outlier_costs_the_other_rows_no_digits(circuit):
    X = np.array([[1e17], [0.2], [0.9]])
    np.testing.assert_allclose(CVKernel(circuit)(X)[1:, 1:], CVKernel(circuit)(X[1:]), rtol=1e-14)
