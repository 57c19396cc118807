import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import multivariate_normal
from sklearn.gaussian_process.kernels import RBF

from sf_cvkernel.learn.training.objectives import OBJECTIVES, Likelihood, centred_alignment


def test_alignment_is_the_cosine_of_the_centred_matrices(rng):
    gram, targets = RBF()(rng.normal(size=(9, 2))), rng.normal(size=(9, 3))
    centring = np.eye(9) - 1 / 9
    a, b = (centring @ matrix @ centring for matrix in (gram, targets @ targets.T))
    expected = np.sum(a * b) / np.sqrt(np.sum(a * a) * np.sum(b * b))
    assert centred_alignment(gram, centring @ targets) == pytest.approx(expected)
    assert centred_alignment(gram + 100, centring @ targets) == pytest.approx(expected)


@pytest.mark.parametrize("size", [1, 1e-200])
def test_the_likelihood_is_a_normal_density_at_its_best_amplitude(size, rng):
    gram, targets = RBF()(rng.normal(size=(9, 2))), rng.normal(size=(9, 3))
    densities = [
        multivariate_normal(cov=amplitude * (gram + 0.3 * np.eye(9))).logpdf(targets.T).sum() / 27
        for amplitude in np.geomspace(0.5, 4, 400)
    ]
    assert Likelihood(targets).score(size * gram, 0.3).value == pytest.approx(max(densities), 1e-5)


@pytest.mark.parametrize("name", OBJECTIVES)
@pytest.mark.parametrize("constant", [0, 3])
@given(st.integers(0, 100), st.sampled_from([0.0, 0.3, 30.0]), st.sampled_from([-0.2, 0.01]))
def test_slopes_are_the_derivatives_of_the_objectives(name, constant, seed, scatter, shift):
    rng = np.random.default_rng(seed)
    X, direction = rng.normal(size=(8, 3)), rng.normal(size=(8, 8))
    gram, direction = RBF(2.0)(X) + shift * np.eye(8) + constant, direction + direction.T
    targets = X[:, :2] + scatter * rng.normal(size=(8, 2))
    objective = OBJECTIVES[name](targets - targets.mean(axis=0))
    value, best_noise = objective.at_best_noise(gram)
    assert value == pytest.approx(objective.score(gram, best_noise).value, abs=1e-7)
    noise = 2 * best_noise
    up, down = (objective.score(gram + h * direction, noise * np.exp(h)) for h in (1e-7, -1e-7))
    score = objective.score(gram, noise)
    slope = np.sum(score.slope * direction) + score.noise_slope
    assert slope == pytest.approx((up.value - down.value) / 2e-7, rel=1e-5, abs=1e-6)
