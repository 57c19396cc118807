import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import check_estimator

from sf_cvkernel import CVKernel, CVKernelClassifier, CVKernelRegressor, bundled_circuits, sf
from sf_cvkernel.errors import DataError, SettingsError
from sf_cvkernel.lab.measured import MeasuredKernel
from sf_cvkernel.learn import ColumnScaler, ScaledKernel

X, y = load_iris(return_X_y=True)
both = pytest.mark.parametrize("estimator", [CVKernelClassifier, CVKernelRegressor])


def outputs(model, rows):
    return getattr(model, "decision_function", model.predict)(rows)


@pytest.mark.parametrize(
    "model",
    [
        CVKernelClassifier(),
        CVKernelClassifier(CVKernel(params={"r": 0.4})),
        CVKernelRegressor(),
        CVKernelRegressor(method="svr"),
    ],
    ids=repr,
)
def test_it_passes_scikit_learns_checks(model):
    check_estimator(model, on_skip=None)


@both
def test_a_given_kernel_keeps_its_parameters_and_is_not_shared(estimator):
    kernel = CVKernel(params={"r": 0.3})
    model = estimator(kernel).fit(X, y)
    before = outputs(model, X)
    assert model.kernel_ == CVKernel(params={"r": 0.3})
    model.set_params(kernel__r=2)
    assert kernel.params == {"r": 0.3}
    kernel.set_params(r=2)
    assert_array_equal(outputs(model, X), before)


@pytest.mark.parametrize(
    ("kernel", "name"),
    [
        (CVKernel(), "kernel__r"),
        ("squeezing_phase", "kernel__r"),
        (bundled_circuits()["squeezing_phase"], "kernel__r"),
        (2 * CVKernel(), "kernel__k2__r"),
    ],
)
def test_a_search_reaches_the_circuits_parameters(kernel, name):
    search = GridSearchCV(CVKernelClassifier(kernel, C=1), {name: [0.0, 0.5]}, cv=2).fit(X, y)
    assert search.best_params_ == {name: 0.5}


def test_a_kernel_parameter_needs_a_kernel():
    with pytest.raises(SettingsError, match="kernel__r needs a kernel"):
        CVKernelClassifier().set_params(kernel__r=0.5)


def test_a_program_with_feedforward_survives_cloning_and_pickling():
    program = sf.Program(2)
    with program.context as q:
        sf.ops.Xgate(program.params("x")) | q[1]
        sf.ops.MeasureX | q[1]
        sf.ops.Xgate(q[1].par) | q[0]
    model = pickle.loads(pickle.dumps(clone(CVKernelClassifier(program)).fit(X, y)))
    assert model.score(X, y) > 0.95


@both
def test_an_outlier_is_held_at_the_edge_and_does_not_wrap_round(estimator):
    model = estimator("squeezing_phase").fit([[0.0], [0.1], [0.9], [1.0]], [0, 0, 1, 1])
    assert_allclose(model.scaler_.transform([[0.0], [1.0]]), [[-np.pi / 2], [np.pi / 2]])
    assert_allclose(outputs(model, [[2.0], [1e300]]), outputs(model, [[1.0], [1.0]]))


@both
@pytest.mark.parametrize("kernel", [None, "squeezing_phase"])
def test_a_constant_column_changes_nothing(estimator, kernel):
    model = estimator(kernel).fit(np.column_stack([X, np.ones(len(X))]), y)
    found = outputs(model, np.column_stack([X, np.arange(len(X))]))
    tolerance = 5e-3 if estimator is CVKernelClassifier else 1e-7  # libsvm stops at 1e-3.
    assert_allclose(found, outputs(estimator(kernel).fit(X, y), X), atol=tolerance)


def test_a_mixed_kernel_that_many_columns_make_tiny_still_learns():
    rows = np.column_stack([X, np.ones((len(X), 200))])
    model = CVKernelClassifier("Thermal(0.5) | 0\nXgate({x}) | 0").fit(rows[::2], y[::2])
    assert model.kernel_.diag(rows[:1]) < 1e-50  # Beyond libsvm's single precision.
    assert model.score(rows[1::2], y[1::2]) > 0.9


@both
def test_the_order_of_the_rows_does_not_matter(estimator, rng):
    order = rng.permutation(len(X))
    shuffled = estimator().fit(X[order], y[order])
    assert_allclose(outputs(shuffled, X), outputs(estimator().fit(X, y), X), atol=1e-11)


def test_prediction_evaluates_only_the_support_vectors():
    model = CVKernelClassifier("squeezing_phase").fit(X, y)
    assert_allclose(model.support_vectors_, model.scaler_.transform(X[model.support_]))
    kernel, seen = model.kernel_, []
    model.kernel_ = lambda rows, others: seen.append(len(others)) or kernel(rows, others)
    model.predict(X)
    assert seen == [len(model.support_)]
    assert seen[0] < len(X) / 2


def test_columns_are_scaled_into_a_measured_kernels_own_range():
    kernel = MeasuredKernel(np.exp(-(np.linspace(0, 2, 26) ** 2)), low=10, high=11)
    model = CVKernelClassifier(kernel).fit(X[::2], y[::2])
    assert model.score(X[1::2], y[1::2]) > 0.9
    assert model.predict([[0, 9, 0, 0]]).tolist() == [0]


@pytest.mark.parametrize("wrap", [lambda kernel: kernel, lambda kernel: 1.0 * kernel])
def test_a_kernel_with_its_own_scaler_is_not_scaled_twice(wrap):
    scaler = ColumnScaler("standard").fit(X)
    found = CVKernelRegressor(wrap(ScaledKernel(CVKernel(), scaler))).fit(X, y).predict(X)
    angles = scaler.transform(X)
    assert_allclose(
        found, CVKernelRegressor(CVKernel(), scale=False).fit(angles, y).predict(angles)
    )


@pytest.mark.parametrize("scaler", [None, ColumnScaler()])
def test_a_kernels_own_scaler_must_be_fitted(scaler):
    kernel = ScaledKernel(CVKernel(), scaler)
    for use in (kernel, lambda rows: CVKernelClassifier(kernel).fit(rows, y)):
        with pytest.raises(SettingsError, match="needs a fitted ColumnScaler"):
            use(X)


def test_an_expression_of_scaled_and_unscaled_kernels_is_refused():
    kernel = ScaledKernel(CVKernel(), ColumnScaler().fit(X)) + CVKernel()
    with pytest.raises(SettingsError, match="scale their own columns"):
        CVKernelClassifier(kernel).fit(X, y)


@both
@pytest.mark.parametrize("names", [[*"abcd"], range(4)])
def test_a_frames_columns_must_come_in_the_same_order(estimator, names):
    frame = pd.DataFrame(X, columns=names)
    model = estimator("coherent").fit(frame, y)
    for use in (model.predict, model.scaler_.transform):
        with pytest.raises(DataError, match="same order"):
            use(frame.iloc[:, ::-1])


@both
@pytest.mark.parametrize("kind", ["datetime64[s]", "timedelta64[s]"])
@pytest.mark.parametrize("table", [np.asarray, pd.DataFrame])
def test_a_missing_time_is_refused_wherever_it_is(estimator, kind, table):
    times = np.arange(8).reshape(4, 2).astype(kind)
    model = estimator("coherent").fit(table(times), [0, 0, 1, 1])
    with pytest.raises(DataError, match=r"64\[ms\], but held"):
        model.predict(table(times.astype(kind.replace("[s]", "[ms]"))))
    times[2, 1] = "NaT"
    with pytest.raises(DataError, match="row 2, column 1"):
        model.predict(table(times))
    with pytest.raises(DataError, match="row 2, column 1"):
        model.fit(table(times), [0, 0, 1, 1])
    with pytest.raises(DataError, match="row 2, column 1"):
        model.fit(pd.DataFrame({"number": np.ones(4), "time": times[:, 1]}), [0, 0, 1, 1])
    with pytest.raises(DataError, match=r"y is missing .* row 2"):
        model.fit(X[:4], times[:, 1])


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (["a", "b"], r"\['bad'\]"),
        (pd.date_range("2020", periods=2), r"\['bad'\]"),
        ([0, np.nan], "NaN in row 1, column 1"),
    ],
)
def test_a_bad_column_is_named(column, message):
    with pytest.raises(DataError, match=message):
        CVKernelClassifier().fit(pd.DataFrame({"good": [0, 1], "bad": column}), [0, 1])


@pytest.mark.parametrize(
    "setting", [{"C": -1}, {"C": np.nan}, {"scale": None}, {"impute": "no"}, {"n_components": 0.5}]
)
def test_a_bad_setting_is_named_and_leaves_no_stale_fit(setting):
    model = CVKernelClassifier("coherent").fit(X, y).set_params(**setting)
    with pytest.raises(SettingsError, match=f"{next(iter(setting))} must be"):
        model.fit(X, y)
    with pytest.raises(NotFittedError):
        model.predict(X)
