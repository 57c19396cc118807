"""The coherent-state kernel is the RBF kernel, so scikit-learn's own is the reference."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.base import clone
from sklearn.decomposition import KernelPCA
from sklearn.gaussian_process import GaussianProcessClassifier, GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, WhiteKernel
from sklearn.kernel_approximation import Nystroem
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

from sf_cvkernel import CVKernel, bundled_circuits
from sf_cvkernel.backends import cache
from sf_cvkernel.backends.fock import FockBackend

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture
def data(rng):
    X = rng.uniform(-1.5, 1.5, (40, 2))
    return X, np.sin(2 * X[:, 0]) + X[:, 1] + 0.1 * rng.normal(size=40)


def test_sums_products_and_powers_have_values_gradients_and_parameters(data):
    X, _ = data
    ours, theirs = (
        (2.0 * k + WhiteKernel(0.1)) * RBF(3.0) + k**2
        for k in (CVKernel("coherent", {"scale": 0.5}), RBF(np.sqrt(2)))
    )
    np.testing.assert_allclose(ours.diag(X), theirs.diag(X))
    (gram, gradient), (expected, by_logs) = (k(X, eval_gradient=True) for k in (ours, theirs))
    np.testing.assert_allclose(gram, expected, atol=1e-13)
    np.testing.assert_allclose(gradient, by_logs * [1, -2, 1, 1, -2], atol=1e-7)
    assert ours.bounds.shape == (5, 2)
    assert "CVKernel(circuit='coherent', params={'scale': 0.5}) ** 2" in repr(ours)

    changed = clone(ours).set_params(k2__kernel__scale=-0.2)
    assert changed.theta[[1, 4]].tolist() == [0.5, -0.2]
    assert ours.get_params()["k2__kernel__scale"] == 0.5
    assert changed.clone_with_theta(ours.theta).k2 == ours.k2


@pytest.mark.parametrize(
    ("estimator", "method"),
    [
        (KernelRidge(), "predict"),
        (SVC(), "decision_function"),
        (KernelPCA(3), "transform"),
        (Nystroem(n_components=10, random_state=0), "transform"),
    ],
)
def test_estimators_give_what_they_give_with_the_rbf_kernel(estimator, method, data):
    X, y = data
    ours = clone(estimator).set_params(kernel=CVKernel("coherent")).fit(X[:30], y[:30] > 0)
    theirs = clone(estimator).set_params(kernel="rbf", gamma=1.0).fit(X[:30], y[:30] > 0)
    found, expected = (pickle.loads(pickle.dumps(m)) for m in (ours, theirs))
    np.testing.assert_allclose(*(getattr(m, method)(X[30:]) for m in (found, expected)), atol=1e-7)


def test_a_gaussian_process_finds_the_optimum_that_it_finds_for_the_rbf_kernel(data):
    ours, theirs = (
        GaussianProcessRegressor(1.0 * k + WhiteKernel(0.1)).fit(*data).kernel_.k1.k2
        for k in (CVKernel("coherent"), RBF())
    )
    assert abs(ours.theta[0]) == pytest.approx(0.5**0.5 / theirs.length_scale, rel=1e-3)


@pytest.mark.parametrize("name", [name for name in bundled_circuits() if "layered" not in name])
def test_gaussian_processes_optimise_every_small_bundled_circuit_with_restarts(name, rng):
    def a_few_steps(loss, start, bounds):
        found = minimize(loss, start, jac=True, bounds=bounds, options={"maxfun": 2, "maxls": 4})
        return found.x, loss(found.x)[0]

    kernel = CVKernel(name)
    X = rng.uniform(-1.5, 1.5, (12, kernel.template.columns or 1))
    settings = {"optimizer": a_few_steps, "n_restarts_optimizer": 1, "random_state": 0}
    for model, y in (
        (GaussianProcessRegressor(kernel, alpha=0.01, **settings), np.sin(X[:, 0])),
        (GaussianProcessClassifier(9.0 * kernel, **settings), X[:, 0] > 0),
    ):
        untrained = clone(model).set_params(optimizer=None).fit(X, y)
        gain = model.fit(X, y).log_marginal_likelihood() - untrained.log_marginal_likelihood()
        assert gain > -1e-6


def test_a_parallel_search_scores_as_a_serial_one_on_the_closed_form(data):
    X, y = data
    grid = [0.1, 0.9, 2.5]
    search = GridSearchCV(SVC(kernel=CVKernel()), {"kernel__r": grid}, n_jobs=2).fit(X, y > 0)
    sines = np.sin((X[:, None] - X) / 2)
    for r, score in zip(grid, search.cv_results_["mean_test_score"], strict=True):
        gram = ((1 + (np.sinh(2 * r) * sines) ** 2) ** -0.5).prod(axis=2)
        assert score == GridSearchCV(SVC(kernel="precomputed"), {}).fit(gram, y > 0).best_score_


def test_a_search_simulates_each_row_once_for_each_candidate(data, monkeypatch):
    X, y = data
    sizes, simulate = [], FockBackend.simulate

    def counted(self, network, batch, accuracy):
        sizes.append(batch.size)
        return simulate(self, network, batch, accuracy)

    monkeypatch.setattr(FockBackend, "simulate", counted)
    cache.clear()
    search = GridSearchCV(SVC(kernel=CVKernel("kerr")), {"kernel__a": [0.5, 1], "C": [1, 10]})
    search.fit(X, y > 0).predict(X)
    assert sum(sizes) == 2 * X.size
    search.predict(X[:3] + 0.01)
    assert sum(sizes) == 2 * X.size + 6


def test_threads_can_share_a_kernel(data):
    X, _ = data
    kernel = CVKernel("kerr")
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda k: kernel(X[k : k + 9], eval_gradient=True), range(8)))
    gram, gradient = kernel(X, eval_gradient=True)
    for k, found in enumerate(results):
        block = np.s_[k : k + 9, k : k + 9]
        np.testing.assert_allclose(np.dstack(found), np.dstack([gram, gradient])[block], atol=2e-6)
