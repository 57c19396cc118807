from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.datasets import load_digits, make_moons
from sklearn.dummy import DummyClassifier
from sklearn.gaussian_process.kernels import RBF

from sf_cvkernel import CVKernel, MeasuredKernel
from sf_cvkernel.analysis import GeometricDifference, assess
from sf_cvkernel.analysis.accuracy import cross_validated
from sf_cvkernel.errors import DataError
from sf_cvkernel.learn import ColumnScaler, ScaledKernel

X, Y = make_moons(60, noise=0.1, random_state=0)


def test_a_photon_is_found_nonclassical_until_half_of_it_is_lost():
    found = assess("single_photon", X, Y)
    assert found.nonclassicality.loss_threshold == pytest.approx(0.5, abs=1e-3)
    assert "The kernel is nonclassical." in str(found)
    assert "No nonclassicality is detected." in str(
        assess(CVKernel("single_photon", {"eta": 0.5}), X, Y)
    )


def test_8_db_on_the_digits_is_reported_as_concentrated():
    found = assess("squeezing_phase", *load_digits(return_X_y=True), rows=100)
    assert "Its values are concentrated" in str(found)
    assert "badly chosen width" in str(found)
    assert "The probe is the vacuum" in str(found)


def test_an_rbf_kernel_that_beats_the_baseline_is_not_said_to_beat_rbf_kernels():
    rows = np.random.default_rng(0).uniform(-1, 1, (200, 1))
    found = assess(CVKernel("coherent", {"scale": 5}), rows, np.sin(12 * rows[:, 0]) > 0)
    assert found.accuracy.kernel > found.accuracy.baseline + 0.2
    assert "not clearly better" in str(found)
    assert "in effect an RBF kernel" in str(found)


def test_too_few_shots_are_named_as_the_reason_for_no_detection():
    kernel = CVKernel("single_photon", readout="counts", shots=10, random_state=0)
    assert "take more shots" in str(assess(kernel, X, Y))


@pytest.mark.parametrize(("kernel", "cause"), [("kerr", "Kgate"), (RBF(), "reads a circuit")])
def test_a_kernel_without_a_witness_is_assessed_all_the_same(kernel, cause):
    found = assess(kernel, X, Y)
    assert found.nonclassicality is None
    assert cause in found.no_witness
    assert found.accuracy.kernel > 0.8


def test_a_sample_of_many_rows_keeps_the_rarest_class():
    rows = np.random.default_rng(0).normal(size=(50_000, 2))
    labels = np.where(rows[:, 0] > 0, "right", "left")
    labels[:3] = "rare"
    found = assess("coherent", rows, labels, rows=100)
    assert (len(found.X), found.total_rows, np.sum(found.y == "rare")) == (100, 50_000, 2)
    np.testing.assert_array_equal(
        found.y[found.y != "rare"] == "right", found.X[found.y != "rare", 0] > 0
    )


def test_the_p_value_is_that_of_the_rows_on_which_the_models_differ():
    rows = np.repeat([[0.0], [1.0]], [14, 6], axis=0)
    found = cross_validated(
        DummyClassifier(), DummyClassifier(), rows, rows[:, 0].astype(int), seed=0
    )
    assert (found.kernel, found.baseline, found.majority) == (0.7, 1, 0.7)
    assert found.p_value == pytest.approx(binomtest(0, 6).pvalue)


@pytest.mark.parametrize("labels", [np.zeros(60), np.arange(60), X[:, 0]])
@pytest.mark.filterwarnings("ignore:The number of unique classes")
def test_labels_that_are_no_classes_are_refused(labels):
    with pytest.raises(DataError, match=r"two classes with two rows each|continuous values"):
        assess("coherent", X, labels)


@pytest.mark.parametrize(("value", "words"), [(1.11, "close to an RBF"), (5, "No RBF kernel has")])
def test_the_words_for_a_geometric_difference_fit_its_size(value, words):
    found = assess(RBF(), X, Y)
    assert words in str(replace(found, geometric_difference=GeometricDifference(value, 1.0)))


def test_a_model_that_only_guesses_the_largest_class_is_said_to():
    found = assess(CVKernel("coherent", {"scale": 1e-4}), X, np.arange(60) % 20 == 0)
    assert (found.accuracy.kernel, found.accuracy.balanced) == (0.95, 0.5)
    assert "no better than guessing" in str(found)


def test_a_kernel_with_its_own_scaler_is_assessed_on_rows_scaled_once():
    raw = 50 * X + 300
    trained = ScaledKernel(CVKernel("coherent", {"scale": 2}), ColumnScaler().fit(raw))
    found = assess(trained, raw, Y)
    assert found.gram == pytest.approx(trained(found.X))
    assert found.geometric_difference.gamma == pytest.approx(4, rel=1e-3)
    assert not found.nonclassicality.is_nonclassical


def test_the_nearest_rbf_kernel_shares_a_measured_kernels_range():
    gaussian = MeasuredKernel(np.exp(-20 * np.linspace(0, 1, 501) ** 2), low=0, high=1)
    found = assess(gaussian, X, Y)
    assert found.geometric_difference.gamma == pytest.approx(20, rel=0.1)
    assert found.accuracy.nearest_rbf == found.accuracy.kernel
