import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import make_moons
from sklearn.svm import SVC

from sf_cvkernel import CVKernel, CVKernelClassifier, CVKernelRegressor
from sf_cvkernel.errors import DataError
from sf_cvkernel.learn import repair_gram

X, y = make_moons(160, noise=0.15, random_state=0)
TRAIN, TEST, LABELS = X[:100], X[100:], y[:100]


def sampled(seed=0):
    return CVKernel(readout="homodyne", shots=200, random_state=seed)


def clipped(kernel):
    """The training matrix without its negative part, and test rows projected to match."""
    eigenvalues, vectors = np.linalg.eigh(kernel(TRAIN))
    assert eigenvalues[0] < -0.1
    projector = vectors[:, eigenvalues > 0] @ vectors[:, eigenvalues > 0].T
    return kernel(TRAIN) @ projector, kernel(TEST, TRAIN) @ projector


def test_the_classifier_is_an_svc_on_the_clipped_matrix_and_projected_rows():
    gram, rows = clipped(sampled())
    expected = SVC(kernel="precomputed", tol=1e-9).fit(gram, LABELS).decision_function(rows)
    model = CVKernelClassifier(sampled(), C=1, scale=False).fit(TRAIN, LABELS)
    assert model.dual_coef_.dtype == np.float64
    assert_allclose(model.decision_function(TEST), expected, atol=3e-3)  # libsvm stops at 1e-3.


def test_the_regressor_is_ridge_on_the_clipped_matrix_and_projected_rows():
    gram, rows = clipped(sampled())
    bordered = np.block([[gram + 0.1 * np.eye(100), np.ones((100, 1))], [np.ones(100), 0]])
    *coefficients, intercept = np.linalg.solve(bordered, np.append(LABELS, 0))
    model = CVKernelRegressor(sampled(), alpha=0.1, scale=False).fit(TRAIN, LABELS)
    assert_allclose(model.predict(TEST), rows @ coefficients + intercept, atol=1e-9)


def test_a_matrix_that_needs_no_repair_keeps_its_few_support_vectors():
    kernel = CVKernel("measurement_induced")
    assert not kernel.is_positive_semidefinite
    assert len(CVKernelClassifier(kernel, C=10).fit(TRAIN, LABELS).support_) < 50


@pytest.mark.parametrize("kernel", [sampled(None), 2 * sampled(None) + CVKernel()])
def test_an_unseeded_kernel_keeps_its_noise_after_fit(kernel):
    model = CVKernelClassifier(kernel).fit(TRAIN, LABELS)
    assert (model.decision_function(TEST) == model.decision_function(TEST)).all()


@pytest.mark.parametrize("landmarks", [None, 60])
def test_a_noisy_kernel_still_classifies(landmarks):
    model = CVKernelClassifier(sampled(), n_components=landmarks).fit(TRAIN, LABELS)
    assert model.score(TEST, y[100:]) > 0.9


def test_a_kernel_that_underflows_everywhere_is_refused():
    kernel = CVKernel("Thermal(1000000) | 0\nXgate({x}) | 0")
    with pytest.raises(DataError, match="vanishes"):
        CVKernelClassifier(kernel).fit(np.eye(2, 60), [0, 1])


def test_the_public_repair_gives_the_clipped_matrix_and_projected_rows():
    gram, rows = clipped(sampled())
    given = sampled()(TRAIN)
    repaired = repair_gram(given)
    assert_allclose(repaired.gram, gram, atol=1e-12)
    assert_allclose(repaired.project(sampled()(TEST, TRAIN)), rows, atol=1e-12)
    assert (given == sampled()(TRAIN)).all()
    with pytest.raises(DataError, match="each of the 100 training rows"):
        repaired.project(rows.T)
