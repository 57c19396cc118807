import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import issparse
from sklearn import datasets
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import log_loss, recall_score
from sklearn.model_selection import train_test_split
from sklearn.svm import SVC

from sf_cvkernel import CVKernel, CVKernelClassifier
from sf_cvkernel.errors import DataError, SettingsError
from sf_cvkernel.learn import rbf_baseline

X, y = datasets.load_iris(return_X_y=True)
LIBSVM = 5e-3  # Two runs that each stop within 1e-3 of the optimum.


def halves(X, y):
    return train_test_split(X, y, train_size=min(300, len(y) // 2), stratify=y, random_state=0)


def test_two_classes_with_weights_give_scikit_learns_rbf_svc(rng):
    weights, settings = rng.uniform(0.5, 2, 100), {"C": 3, "class_weight": {1: 4}}
    ours = CVKernelClassifier("coherent", scale=False, **settings).fit(X[50:], y[50:], weights)
    theirs = SVC(gamma=1, **settings).fit(X[50:], y[50:], weights)
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=LIBSVM)


def test_a_class_scores_its_least_margin_among_scikit_learns_pairs():
    rows, labels = datasets.make_blobs(120, centers=4, center_box=(-3, 3), random_state=0)
    ours = CVKernelClassifier("coherent", C=1, scale=False).fit(rows, labels)
    theirs = SVC(gamma=1, decision_function_shape="ovo").fit(rows, labels)
    margins = np.full((120, 4, 4), np.inf)
    first, second = np.triu_indices(4, 1)
    margins[:, first, second] = theirs.decision_function(rows)
    margins[:, second, first] = -theirs.decision_function(rows)
    assert_allclose(ours.decision_function(rows), margins.min(axis=2), atol=LIBSVM)


def test_probabilities_are_as_good_as_a_calibrated_svcs_and_agree_with_predict():
    data = datasets.make_classification(1500, 8, n_informative=5, n_classes=3, random_state=0)
    train, test, known, unknown = halves(*data)
    model = CVKernelClassifier().fit(train, known)
    rival = CalibratedClassifierCV(rbf_baseline()).fit(train, known)
    probabilities = model.predict_proba(test)
    assert (probabilities.argmax(axis=1) == model.predict(test)).all()
    assert log_loss(unknown, probabilities) < log_loss(unknown, rival.predict_proba(test))
    assert abs(probabilities.max(axis=1).mean() - model.score(test, unknown)) < 0.05


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "digits"])
def test_defaults_keep_up_with_an_rbf_svc_on_badly_scaled_and_constant_columns(name, rng):
    rows, labels = getattr(datasets, f"load_{name}")(return_X_y=True)
    rows = np.column_stack([rows * 10.0 ** rng.integers(-6, 7, rows.shape[1]), np.ones(len(rows))])
    train, test, known, unknown = halves(rows, labels)
    baseline = rbf_baseline().fit(train, known).score(test, unknown)
    assert CVKernelClassifier().fit(train, known).score(test, unknown) > baseline - 0.03


def test_without_evidence_for_more_the_default_is_the_standard_rbf_machine(rng):
    rows = rng.normal(size=(60, 3)) * [1, 10, 100]
    labels = rows[:, 0] + rng.normal(size=60) > 0
    ours, theirs = (m.fit(rows, labels) for m in (CVKernelClassifier(), rbf_baseline()))
    assert_allclose(ours.decision_function(rows), theirs.decision_function(rows), atol=LIBSVM)


def test_defaults_beat_an_rbf_svc_on_heavy_tails():
    rows, labels = datasets.make_classification(1000, 6, n_informative=4, random_state=0)
    train, test, known, unknown = halves(np.exp(2 * rows), labels)
    baseline = rbf_baseline().fit(train, known).score(test, unknown)
    assert CVKernelClassifier().fit(train, known).score(test, unknown) > baseline + 0.1


def test_defaults_learn_parity_from_repeated_binary_rows(rng):
    bits = rng.integers(0, 2, (200, 4))
    parity = bits.sum(axis=1) % 2
    assert CVKernelClassifier().fit(bits, parity).score(bits, parity) == 1


def test_a_set_larger_than_the_search_sample_finds_fine_structure(rng):
    rows = rng.uniform(0, 8, (5000, 2))
    colours = rows.astype(int).sum(axis=1) % 2
    model = CVKernelClassifier().fit(rows[:4000], colours[:4000])
    assert model.score(rows[4000:], colours[4000:]) > 0.93


def test_balanced_weights_recall_more_of_a_rare_class():
    data = datasets.make_blobs([1860, 140], centers=[[0, 0], [1, 1]], random_state=0)
    train, test, known, unknown = halves(*data)
    plain, balanced = (
        recall_score(unknown, CVKernelClassifier(class_weight=w).fit(train, known).predict(test))
        for w in (None, "balanced")
    )
    assert balanced > plain + 0.2


def test_a_class_of_no_weight_is_left_out():
    model = CVKernelClassifier(class_weight={1: 0}).fit(X, y)
    assert model.classes_.tolist() == [0, 2]
    assert set(model.predict(X)) == {0, 2}


def test_one_row_of_each_class_is_enough():
    assert CVKernelClassifier().fit(X[::50], [*"abc"]).predict(X[::50]).tolist() == [*"abc"]


@pytest.mark.parametrize("kind", [pd.Categorical, list, lambda v: np.array(v, dtype=object)])
@pytest.mark.parametrize("names", [["z", "é", "10"], [30, -1, 2]])
def test_labels_come_back_as_they_were_given(kind, names):
    model = CVKernelClassifier("coherent").fit(X, kind([names[label] for label in y]))
    assert model.predict(X[::50]).tolist() == names


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (pd.Series(["a", "b", None], dtype="string"), "missing .* row 2"),
        (np.array(["a", "b", 1], dtype=object), "'int', 'str'"),
        ([0.5, 1.5, 2.5], "continuous"),
        (["a"] * 3, "two classes"),
        ([0, 1], "3 rows, but y has 2"),
    ],
)
def test_bad_labels_are_named(labels, message):
    with pytest.raises(DataError, match=message):
        CVKernelClassifier().fit(X[:3], labels)


@pytest.mark.parametrize("class_weight", ["balance", {"0": 2}, {0: -1}])
def test_bad_class_weights_are_refused(class_weight):
    with pytest.raises(SettingsError, match="class_weight"):
        CVKernelClassifier(class_weight=class_weight).fit(X, y)


@pytest.mark.parametrize(
    "kernel", ["coherent", CVKernel(readout="counts", shots=50, random_state=0)]
)
def test_sparse_coefficients_score_as_dense_ones_do(kernel, monkeypatch):
    dense = CVKernelClassifier(kernel).fit(X, y)
    monkeypatch.setattr("sf_cvkernel.learn.solvers.svm._DENSE_CLASSES", 2)
    sparse = CVKernelClassifier(kernel).fit(X, y)
    assert issparse(sparse.dual_coef_)
    assert_allclose(sparse.predict_proba(X), dense.predict_proba(X), atol=1e-9)
