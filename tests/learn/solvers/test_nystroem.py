import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import make_blobs, make_friedman1
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

from sf_cvkernel import CVKernelClassifier, CVKernelRegressor, limits
from sf_cvkernel.learn.solvers import nystroem


def test_streamed_blocks_give_scikit_learns_nystroem_and_ridge(monkeypatch, rng):
    monkeypatch.setattr(nystroem, "_BLOCK_ENTRIES", 500)
    X, y = make_friedman1(200, 5, random_state=0)
    weights = rng.uniform(0.1, 2, 200)
    model = CVKernelRegressor("coherent", alpha=0.1, scale=False, n_components=30)
    model.fit(X, y, weights)
    features = Nystroem(gamma=1, n_components=30).fit(X[model.support_])
    ridge = Ridge(0.1).fit(features.transform(X), y, weights)
    assert_allclose(model.predict(X), make_pipeline(features, ridge).predict(X), atol=1e-8)


def test_svr_on_landmarks_resists_outliers(rng):
    X = rng.uniform(0, 6, (300, 1))
    y = np.sin(X[:, 0]) + 0.05 * rng.normal(size=300) + 50 * (np.arange(300) < 10)
    model = CVKernelRegressor(method="svr", n_components=30).fit(X, y)
    assert model.score(X, np.sin(X[:, 0])) > 0.99


@pytest.mark.parametrize(
    ("limit", "circuit"), [("EXACT_ROWS", "coherent"), ("REPAIRED_ROWS", "measurement_induced")]
)
def test_landmarks_take_over_past_the_limit(monkeypatch, limit, circuit):
    monkeypatch.setattr(limits, limit, 50)
    X, y = make_blobs(51, random_state=1)
    assert CVKernelClassifier(circuit).fit(X[:50], y[:50]).n_components_ is None
    assert CVKernelClassifier(circuit, n_components=None).fit(X, y).n_components_ is None
    model = CVKernelClassifier(circuit).fit(X, y)
    assert model.n_components_ == 51
    assert (model.predict_proba(X).argmax(axis=1) == y).all()


def test_fit_and_prediction_never_hold_the_whole_feature_matrix(monkeypatch, rng):
    monkeypatch.setattr(nystroem, "_BLOCK_ENTRIES", 2**18)
    X = rng.normal(size=(100_000, 2))
    y = X[:, 0] * X[:, 1]
    model = CVKernelRegressor("coherent", alpha=1e-3, n_components=200)
    model.fit(X[:9], y[:9])  # Compiling takes memory too.
    tracemalloc.start()
    try:
        score = model.fit(X, y).score(X, y)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert score > 0.99
    assert peak < 8 * 100_000 * 200 / 3
