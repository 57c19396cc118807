"""Quantities from the Gram matrix, against explicit feature vectors."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from sf_cvkernel import CVKernel
from sf_cvkernel.analysis import centre_of_mass, generalisation_term, squared_distances, witness
from sf_cvkernel.errors import DataError, SettingsError

FEATURES = np.random.default_rng(0).normal(size=(9, 4))
GRAM = FEATURES @ FEATURES.T


def test_distances_are_those_of_the_feature_vectors():
    expected = np.square(FEATURES[:, None] - FEATURES).sum(axis=-1)
    np.testing.assert_allclose(squared_distances(GRAM), expected, atol=1e-12)


def test_the_centre_of_mass_is_the_mean_feature_vector():
    found, mean = centre_of_mass(GRAM), FEATURES.mean(axis=0)
    assert found.squared_norm == pytest.approx(mean @ mean)
    np.testing.assert_allclose(found.squared_distances, np.square(FEATURES - mean).sum(axis=1))
    assert found.spread == pytest.approx(GRAM.diagonal().mean() - GRAM.mean())


def test_the_generalisation_term_is_the_squared_norm_of_the_ridge_weights():
    y = np.sign(FEATURES[:, 0])
    weights = Ridge(alpha=0.02 * len(y), fit_intercept=False).fit(FEATURES, y).coef_
    assert generalisation_term(GRAM, y, 0.02) == pytest.approx(weights @ weights)


def test_the_separation_advantage_is_half_the_gain_in_distance_over_coherent_states():
    photon, rows = CVKernel("single_photon", {"eta": 0.9}), FEATURES[:, :1]
    gain = squared_distances(photon(rows)) - squared_distances(CVKernel("coherent")(rows))
    np.testing.assert_allclose(witness(photon, rows).separation_advantage, gain / 2, atol=1e-12)


def test_what_is_no_gram_matrix_or_no_target_is_refused():
    with pytest.raises(DataError, match="square"):
        squared_distances(FEATURES)
    with pytest.raises(DataError, match="symmetric"):
        centre_of_mass(FEATURES[:4])
    with pytest.raises(DataError, match="real numbers"):
        generalisation_term(np.eye(2), ["cat", "dog"])
    with pytest.raises(SettingsError, match="regularisation"):
        generalisation_term(np.eye(2), [1, -1], 0)
