"""Photon numbers of Gaussian states, where the recorded recurrence holds and where it does not."""

import numpy as np
import pytest
from scipy import stats

from sf_cvkernel import CVFeatures, Engine
from sf_cvkernel.errors import UnsupportedError
from sf_cvkernel.states import GaussianStates
from sf_cvkernel.states.gaussian.counts import number_basis


def test_two_strong_squeezers_give_a_geometric_number_of_pairs_however_many():
    circuit = "Sgate({x}) | 0\nSgate(-{x}) | 1\nBSgate(0.4, 0) | [0, 1]"
    r = np.array([[0.3], [1.9]])
    totals = CVFeatures(circuit, features="events", max_photons=220).fit_transform(r)
    pairs = np.tanh(r) ** np.arange(0, 221, 2) / np.cosh(r) ** 2
    np.testing.assert_allclose(totals[:, ::2], pairs, rtol=0, atol=1e-11)


def test_a_pattern_too_long_to_record_has_its_closed_form():
    state = Engine().run("Thermal(30) | 0\nBSgate(0.7, 0.2) | [0, 1]").state
    expected = stats.geom(1 / 31, -1).pmf(90) * stats.binom(90, np.cos(0.7) ** 2).pmf(50)
    assert state.fock_prob([50, 40]) == pytest.approx(expected, rel=1e-9)


def test_a_pattern_past_the_limit_is_left_to_another_method():
    with pytest.raises(UnsupportedError, match="the limit"):
        GaussianStates.vacuum(4).probabilities(np.full((1, 4), 20))


def test_a_coherent_ket_has_its_phases():
    alpha = np.array([0.5 + 0.2j, -0.7j])
    state = GaussianStates(2 * alpha.view(float)[:, None], np.eye(4)[..., None])
    each = np.exp(-(np.abs(alpha) ** 2) / 2) * np.array([alpha**0, alpha, alpha**2 / 2**0.5])
    assert number_basis(state, 3, as_ket=True) == pytest.approx(np.outer(*each.T))
