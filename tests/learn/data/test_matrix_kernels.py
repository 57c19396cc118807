import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array
from sklearn.datasets import load_iris
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import cross_val_predict
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

from sf_cvkernel import CVKernel, CVKernelClassifier, CVKernelRegressor, load_model, save_model
from sf_cvkernel.errors import DataError, SettingsError

X, y = load_iris(return_X_y=True)
both = pytest.mark.parametrize("estimator", [CVKernelClassifier, CVKernelRegressor])


def outputs(model, rows):
    return getattr(model, "decision_function", model.predict)(rows)


@both
def test_with_a_precomputed_matrix_it_passes_scikit_learns_checks(estimator):
    unfit = {"check_decision_proba_consistency": "It ignores the pairwise tag, and fits a table."}
    check_estimator(estimator("precomputed"), expected_failed_checks=unfit, on_skip=None)


def test_a_precomputed_matrix_gives_probabilities_that_rise_with_the_decision_function():
    gram = rbf_kernel(X[50:])
    model = CVKernelClassifier("precomputed").fit(gram[::2, ::2], y[50::2])
    order = model.decision_function(gram[1::2, ::2]).argsort()
    assert (np.diff(model.predict_proba(gram[1::2, ::2])[order, 1]) > 0).all()


@pytest.mark.parametrize(
    "model", [CVKernelClassifier("precomputed"), CVKernelRegressor("precomputed", method="svr")]
)
def test_a_nearly_constant_matrix_gives_the_machine_of_its_variations(model):
    gram, contrast = rbf_kernel(X), 1e-6
    if hasattr(model, "epsilon"):
        model.set_params(epsilon=0.1)
    expected = outputs(model.set_params(C=10).fit(gram, y), gram)
    faint = 1 + contrast * gram
    found = outputs(model.set_params(C=10 / contrast).fit(faint, y), faint)
    assert_allclose(found, expected, atol=5e-3)


def test_a_precomputed_matrix_gives_scikit_learns_svc_in_cross_validation():
    gram = rbf_kernel(X[50:])
    ours, theirs = (
        cross_val_predict(model, gram, y[50:], method="decision_function")
        for model in (CVKernelClassifier("precomputed", C=2), SVC(kernel="precomputed", C=2))
    )
    assert_allclose(ours, theirs, atol=5e-3)  # libsvm stops within 1e-3 of the optimum.


@pytest.mark.parametrize("shots", [{}, {"readout": "counts", "shots": 99, "random_state": 0}])
def test_a_matrix_and_a_function_give_the_model_of_their_kernel(shots, rng):
    kernel = CVKernel("coherent", **shots)
    rows, weights = np.vstack([X[::2], X[:9:2]]), rng.integers(0, 3, 80)
    heights = np.sin(rows[:, 0])
    gram = kernel(rows)
    expected = CVKernelRegressor(kernel, scale=False).fit(rows, heights, weights)
    by_matrix = CVKernelRegressor("precomputed").fit(gram, heights, weights)
    by_function = CVKernelRegressor(lambda a, b: kernel(a, b), scale=False)
    by_function.fit(rows, heights, weights)
    assert_allclose(by_matrix.predict(kernel(X, rows)), expected.predict(X), atol=1e-7)
    assert_allclose(by_function.predict(X), expected.predict(X), atol=1e-7)
    assert (gram == kernel(rows)).all()


@both
@pytest.mark.parametrize("landmarks", [None, 30])
def test_a_precomputed_model_is_saved_without_its_matrix(estimator, landmarks, tmp_path):
    gram, path = rbf_kernel(X), tmp_path / "model.npz"
    model = estimator("precomputed", n_components=landmarks).fit(gram, y)
    save_model(model, path)
    assert model.score(gram, y) > 0.9
    assert (outputs(load_model(path), gram[:7]) == outputs(model, gram[:7])).all()
    assert path.stat().st_size < gram.nbytes / 10
    with pytest.raises(DataError, match="expecting 150"):
        model.predict(gram[:, :7])


@pytest.mark.parametrize(
    ("kernel", "data", "message"),
    [
        ("precomputed", X, "square"),
        ("precomputed", np.triu(rbf_kernel(X)), "symmetric"),
        (lambda a, b: np.vdot(a, b), X, r"gave the shape \(\)"),
        (lambda a, b: rbf_kernel(a, b) * np.nan, X, "must be finite"),
    ],
)
def test_what_is_no_gram_matrix_is_refused(kernel, data, message):
    with pytest.raises(DataError, match=message):
        CVKernelClassifier(kernel).fit(data, y)


def test_a_function_may_return_a_sparse_matrix():
    sparse = CVKernelRegressor(lambda a, b: csr_array(rbf_kernel(a, b))).fit(X, y)
    assert_allclose(sparse.predict(X), CVKernelRegressor(rbf_kernel).fit(X, y).predict(X))


def test_a_function_is_code_and_cannot_be_saved(tmp_path):
    with pytest.raises(SettingsError, match="holds no code"):
        save_model(CVKernelClassifier(rbf_kernel).fit(X, y), tmp_path / "model.npz")
