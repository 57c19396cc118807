"""Each form of Fock states against dense matrices, made here with plain Kraus operators."""

from functools import reduce
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from references import Dense

from sf_cvkernel.states.fock import FockStates, LowRankStates
from sf_cvkernel.states.fock.basis import distinct_rows, find_rows, peak_populations, significant

LEVELS, MODES = 5, 2
BASIS = np.array(list(product(range(LEVELS), repeat=MODES)))
FORMS = ["ket", "low rank", "density"]


def lossy(kets, transmissivities):
    """The density matrix of kets (D, R) after loss."""
    operators = [
        [apply(np.eye(LEVELS)) for apply in Dense(1, LEVELS).kraus("LossChannel", eta)]
        for eta in transmissivities
    ]
    branches = np.hstack([reduce(np.kron, each) @ kets for each in product(*operators)])
    return branches @ branches.conj().T


def random_states(rng, form, count=3, decay=0.6):
    """States on a random part of the basis, and their density matrices on all of it."""
    rank = 1 if form == "ket" else 3
    held = rng.permutation(len(BASIS))[:20]
    kets = np.zeros((count, len(BASIS), rank), complex)
    kets[:, held] = rng.normal(size=(count, len(held), 2 * rank)).view(complex)
    kets *= decay ** BASIS.sum(axis=1)[:, None]
    kets /= np.linalg.norm(kets, axis=(1, 2), keepdims=True)
    etas = np.ones((count, MODES)) if form == "ket" else rng.uniform(0.3, 1, (count, MODES))
    densities = np.array([lossy(*pair) for pair in zip(kets, etas, strict=True)])
    if form == "ket":
        return FockStates(BASIS[held], kets[:, held, 0], True), densities
    if form == "low rank":
        return LowRankStates(BASIS[held], kets[:, held], False, etas), densities
    return FockStates.from_densities(BASIS, densities.transpose(1, 2, 0), 0), densities


def gram(first, second, tol=0.0):
    return first.overlaps(second, tol)(slice(0, len(first)), slice(0, len(second)))


@pytest.mark.parametrize(("first", "second"), list(product(FORMS, repeat=2)))
def test_any_two_forms_overlap_and_join(rng, first, second):
    (a, rho), (b, sigma) = random_states(rng, first), random_states(rng, second)
    np.testing.assert_allclose(gram(a, b), np.einsum("iab,jba->ij", rho, sigma).real, atol=1e-14)
    both, densities = type(a).join([a, b]), np.concatenate([rho, sigma])
    expected = np.einsum("iab,jba->ij", densities, densities).real
    np.testing.assert_allclose(gram(both, both), expected, atol=1e-14)


@given(st.integers(0, 2**32), st.sampled_from(FORMS[:2]), st.floats(-3, -0.3), st.floats(-9, -4))
def test_a_bright_state_meets_the_coherences_of_a_faint_one(seed, form, log_decay, log_tol):
    """A trimmed density matrix keeps entries of size √w in rows whose population w is gone."""
    rng, tol = np.random.default_rng(seed), 10**log_tol
    bright, rho = random_states(rng, form, decay=1)
    _, sigma = random_states(rng, "ket", decay=10**log_decay)
    faint = FockStates.from_densities(BASIS, sigma.transpose(1, 2, 0), tol / 2)
    expected = np.einsum("iab,jba->ij", rho, sigma).real
    np.testing.assert_allclose(gram(bright, faint, tol / 2), expected, rtol=0, atol=tol)
    np.testing.assert_allclose(gram(faint, bright, tol / 2), expected.T, rtol=0, atol=tol)


def test_few_kets_stay_kets_whichever_batch_comes_first(rng):
    (pure, _), (mixed, _) = random_states(rng, "ket"), random_states(rng, "low rank")
    for batches in ([pure, mixed], [mixed, pure]):
        assert isinstance(type(batches[0]).join(batches), LowRankStates)


@pytest.mark.parametrize("entries", [1, 56, 250])
def test_the_tuned_overlap_of_kets_matches_plain_numpy(rng, entries):
    kets = rng.normal(size=(37, 2 * entries)).view(complex) / np.sqrt(2 * entries)
    states, expected = FockStates(np.arange(entries)[:, None], kets, True), kets.conj() @ kets.T
    for rows, columns in product([slice(0, 37), slice(3, 20), slice(36, 37)], repeat=2):
        found = states.overlaps(states, 0)(rows, columns)
        np.testing.assert_allclose(found, abs(expected[rows, columns]) ** 2, atol=1e-14)


@pytest.mark.parametrize("tol", [1e-4, 1e-7, 1e-10])
def test_faint_amplitudes_in_single_precision_stay_under_tol(rng, tol):
    kets = rng.normal(size=(400, 600)).view(complex) * 0.9 ** np.arange(300)
    kets /= np.linalg.norm(kets, axis=1, keepdims=True)
    states = FockStates(np.arange(300)[:, None], kets, True)
    error = np.abs(gram(states, states, tol) - np.abs(kets.conj() @ kets.T) ** 2).max()
    assert 1e-15 < error < tol


@pytest.mark.parametrize("tol", [1e-2, 1e-5, 1e-8])
def test_the_entries_left_out_of_an_overlap_stay_under_tol(rng, tol):
    (a, rho), (b, sigma) = (random_states(rng, "low rank", decay=0.1) for _ in range(2))
    error = np.abs(gram(a, b, tol) - np.einsum("iab,jba->ij", rho, sigma).real).max()
    assert 1e-15 < error < tol


@pytest.mark.parametrize("form", FORMS)
def test_moments_are_those_of_the_quadrature_operators(rng, form):
    states, densities = random_states(rng, form)
    a, eye = np.diag(np.sqrt(np.arange(1, LEVELS + 1)), 1), np.eye(LEVELS + 1)
    one_mode = [a + a.T, 1j * (a.T - a)]
    operators = [np.kron(r, eye) for r in one_mode] + [np.kron(eye, r) for r in one_mode]
    embedding = np.kron(eye[:, :-1], eye[:, :-1])
    densities = embedding @ densities @ embedding.T
    mean = np.einsum("kab,nba->nk", operators, densities).real
    second = np.einsum("jab,kbc,nca->njk", operators, operators, densities, optimize=True).real
    found = states.moments()
    np.testing.assert_allclose(found.mean, mean, atol=1e-13)
    np.testing.assert_allclose(
        found.covariance, second - mean[:, None] * mean[..., None], atol=1e-13
    )


@pytest.mark.parametrize("form", FORMS)
def test_probabilities_are_the_diagonal_and_zero_beyond_it(rng, form):
    states, densities = random_states(rng, form)
    found = states.probabilities(np.vstack([BASIS, [[9, 0]]]))
    np.testing.assert_allclose(found[:, :-1], np.einsum("naa->na", densities).real, atol=1e-15)
    assert not found[:, -1].any()


@pytest.mark.parametrize("form", FORMS)
def test_a_power_is_the_matrix_power(rng, form):
    states, densities = random_states(rng, form)
    cubes, power = np.linalg.matrix_power(densities, 3), states.power(3, 0.0)
    (unit,) = power.components
    found = np.outer(power.trace, power.trace) * gram(unit, unit)
    np.testing.assert_allclose(found, np.einsum("iab,jba->ij", cubes, cubes).real, atol=1e-14)


def test_a_lossy_photon_has_its_known_wigner_function():
    states = LowRankStates(np.array([[1]]), np.ones((2, 1, 1), complex), False, np.c_[[1, 0.6]])
    q, p = np.linspace(-3, 3, 7), np.linspace(-1, 2, 4)
    squared = q**2 + p[:, None] ** 2
    expected = [(1 - 2 * eta + eta * squared) * np.exp(-squared / 2) for eta in (1, 0.6)]
    np.testing.assert_allclose(2 * np.pi * states.wigner(q, p), expected, atol=1e-14)


def test_hashed_rows_match_sorted_ones(rng):
    rows = rng.integers(0, 4, (500, 4))
    distinct, places = distinct_rows(rows)
    assert (distinct[places] == rows).all()
    assert len(distinct) == len(np.unique(rows, axis=0))
    assert find_rows(distinct, np.vstack([rows, [[0, 0, -1, 0]]])).tolist() == [*places, -1]


def test_peak_populations_match_plain_numpy(rng):
    kets = rng.normal(size=(9, 3, 74)).view(complex)
    np.testing.assert_allclose(peak_populations(kets), (np.abs(kets) ** 2).sum(1).max(1))


def test_only_the_least_weights_are_dropped():
    kept, dropped = significant(np.array([0.5, 0.02, 0.0, 0.3, 0.01, 0.04]), 0.05)
    assert (kept.tolist(), dropped) == ([0, 3, 5], pytest.approx(0.03))
