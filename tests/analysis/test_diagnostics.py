import math

import numpy as np
import pytest
from scipy.linalg import eigvalsh
from sklearn.datasets import load_digits, make_moons
from sklearn.metrics.pairwise import rbf_kernel

from sf_cvkernel import CVKernel, db_to_r
from sf_cvkernel.analysis import (
    alignment,
    concentration,
    geometric_difference,
    shots_to_resolve,
    spectrum,
)
from sf_cvkernel.learn import ColumnScaler

DIGITS = ColumnScaler().fit_transform(load_digits().data)
MOONS, LABELS = make_moons(80, noise=0.1, random_state=0)


def test_equal_orthogonal_clusters_have_as_many_dimensions():
    found = spectrum(np.kron(np.eye(3), np.ones((4, 4))))
    np.testing.assert_allclose(found.eigenvalues[:4], [1 / 3, 1 / 3, 1 / 3, 0], atol=1e-12)
    assert found.effective_dimension == pytest.approx(3)


def test_negative_eigenvalues_are_counted():
    assert spectrum([[1, 2], [2, 1]]).negative_share == pytest.approx(0.25)


def test_8_db_on_the_digits_is_concentrated_and_weak_squeezing_is_not():
    assert concentration(CVKernel(params={"r": db_to_r(8.0)})(DIGITS)).is_concentrated
    assert not concentration(CVKernel(params={"r": 0.2})(DIGITS)).is_concentrated


def test_copies_of_rows_do_not_hide_concentration():
    assert concentration(CVKernel()(np.repeat(DIGITS[:50], 2, axis=0))).is_concentrated


def test_a_flat_kernel_is_concentrated_but_a_narrow_one_or_two_kinds_of_row_are_not():
    assert concentration(rbf_kernel(MOONS, gamma=1e-4)).is_concentrated
    assert not concentration(rbf_kernel(MOONS, gamma=50)).is_concentrated
    assert not concentration(rbf_kernel(LABELS[:, None])).is_concentrated


def test_the_shots_to_resolve_follow_from_the_binomial_variance():
    near, far = math.exp(-4), math.exp(-8)
    square = CVKernel("displaced_squeezed", {"r": 0}), [[0, 0], [0, 2], [2, 0], [2, 2]]
    expected = near * (1 - near) * (10 / (near - far)) ** 2
    assert shots_to_resolve(*square) == pytest.approx(expected, rel=0.02)


def test_mixed_states_are_resolved_with_the_swap_test():
    kernel = CVKernel("single_photon", {"eta": 0.8})
    by_parity = CVKernel("single_photon", {"eta": 0.8}, readout="parity")
    assert shots_to_resolve(kernel, MOONS) == shots_to_resolve(by_parity, MOONS) < math.inf


def test_no_number_of_shots_resolves_a_constant_kernel():
    assert shots_to_resolve(CVKernel("coherent", {"scale": 0}), MOONS) == math.inf


def test_alignment_is_the_cosine_of_the_centred_matrices():
    gram, centring = rbf_kernel(MOONS), np.eye(80) - 1 / 80
    ours, ideal = (centring @ m @ centring for m in (gram, LABELS[:, None] == LABELS))
    expected = np.vdot(ours, ideal) / np.linalg.norm(ours) / np.linalg.norm(ideal)
    assert alignment(gram, np.array(["a", "b"])[LABELS]) == pytest.approx(expected)


@pytest.mark.parametrize("scale", [0.05, 1, 7])
def test_the_coherent_kernel_does_not_differ_from_an_rbf_kernel(scale):
    found = geometric_difference(CVKernel("coherent", {"scale": scale})(MOONS), MOONS)
    assert found.value == pytest.approx(1, abs=1e-6)
    assert found.gamma == pytest.approx(scale**2, rel=1e-4)
    assert found.is_negligible


def test_no_gamma_on_a_fine_grid_beats_the_geometric_difference():
    gram, ridge = CVKernel("cat")(MOONS), 0.01 * np.eye(80)
    found = geometric_difference(gram, MOONS)
    values = [
        eigvalsh(gram + ridge, rbf_kernel(MOONS, gamma=gamma) + ridge)[-1] ** 0.5
        for gamma in [found.gamma, *np.geomspace(0.01, 1000, 100)]
    ]
    assert found.value == pytest.approx(values[0])
    assert np.argmin(values) == 0
    assert not found.is_negligible


def test_the_alignment_of_a_wide_kernel_does_not_fade():
    rows = np.random.default_rng(0).normal(size=(100, 2))
    labels, centring = rows[:, 0] > 0, np.eye(100) - 1 / 100
    gram = CVKernel("coherent", {"scale": 0.05})(rows)
    ours, ideal = (centring @ m @ centring for m in (gram, labels[:, None] == labels))
    expected = np.vdot(ours, ideal) / np.linalg.norm(ours) / np.linalg.norm(ideal)
    assert alignment(gram, labels) == pytest.approx(expected)
