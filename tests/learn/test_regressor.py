import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import make_friedman1
from sklearn.gaussian_process.kernels import DotProduct
from sklearn.linear_model import Ridge
from sklearn.svm import SVR

from sf_cvkernel import CVKernelRegressor
from sf_cvkernel.errors import DataError, SettingsError
from sf_cvkernel.learn import rbf_baseline

X, y = make_friedman1(120, 5, noise=0.5, random_state=0)
NEW, TRUTH = make_friedman1(300, 5, random_state=1)
both_methods = pytest.mark.parametrize("method", ["ridge", "svr"])


@pytest.mark.parametrize("penalty", [{"alpha": 2}, {"C": 0.25}])
def test_ridge_on_a_linear_kernel_is_scikit_learns_ridge_for_each_target(penalty, rng):
    targets, weights = np.column_stack([y, 1000 - 50 * X[:, 0]]), rng.uniform(0.1, 2, len(y))
    ours = CVKernelRegressor(DotProduct(0), scale=False, **penalty).fit(X, targets, weights)
    assert_allclose(ours.predict(NEW), Ridge(2).fit(X, targets, weights).predict(NEW), rtol=1e-10)


def test_svr_takes_its_settings_in_scikit_learns_units():
    settings = {"C": 30, "epsilon": 0.7}
    ours = CVKernelRegressor("coherent", method="svr", scale=False, **settings).fit(X, y)
    theirs = SVR(gamma=1, tol=1e-9, **settings).fit(X, y)
    assert (ours.C_, ours.epsilon_) == (30, 0.7)
    assert len(ours.support_) < 70
    # libsvm stops within 1e-3 of the optimum, in units of the target's spread.
    assert_allclose(ours.predict(NEW), theirs.predict(NEW), atol=5e-3 * y.std())


@both_methods
def test_defaults_beat_a_standardised_rbf_svr(method):
    baseline = rbf_baseline(regression=True).fit(X, y).score(NEW, TRUTH)
    assert CVKernelRegressor(method=method).fit(X, y).score(NEW, TRUTH) > baseline


@both_methods
@pytest.mark.parametrize(("factor", "offset"), [(1e200, 0), (1e-200, 0), (1, 1e9)])
def test_the_targets_unit_and_origin_do_not_matter(method, factor, offset):
    model = CVKernelRegressor("coherent", method=method)
    moved = model.fit(X, y * factor + offset).predict(NEW)
    tolerance = 1e-5 if method == "ridge" else 5e-3 * y.std()
    assert_allclose((moved - offset) / factor, model.fit(X, y).predict(NEW), atol=tolerance)


@both_methods
def test_defaults_find_a_fast_oscillation(method, rng):
    x = rng.uniform(0, 60, (300, 1))
    model = CVKernelRegressor(method=method).fit(x[:200], np.sin(x[:200, 0]))
    assert model.score(x[200:], np.sin(x[200:, 0])) > 0.98


def test_svr_resists_outliers_in_the_target():
    spoilt = y + 1000 * (np.arange(len(y)) < 4)
    assert CVKernelRegressor(method="svr").fit(X, spoilt).score(NEW, TRUTH) > 0.8


@both_methods
def test_a_constant_target_needs_no_support_vectors(method):
    model = CVKernelRegressor(method=method).fit(X, np.full(len(X), 7.5))
    assert len(model.support_) == 0
    assert model.predict(NEW[:2]).tolist() == [7.5, 7.5]


def test_weights_may_span_hundreds_of_decades():
    weights = np.append(np.ones(100), np.logspace(-10, -200, 20))
    model = CVKernelRegressor().fit(X, np.append(y[:100], -y[100:]), weights)
    assert model.score(NEW, TRUTH) > 0.85


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "SVR"}, "'svr'"),
        ({"alpha": 0}, "alpha must be"),
        ({"alpha": 1, "C": 1}, "only one"),
        ({"epsilon": 0.1}, "method='svr'"),
        ({"kernel": DotProduct(), "alpha": 1e-300}, "too weak"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(SettingsError, match=message):
        CVKernelRegressor(**settings).fit(X, y)


def test_a_masked_target_is_refused():
    with pytest.raises(DataError, match="row 3"):
        CVKernelRegressor().fit(X, np.ma.masked_equal(y, y[3]))
