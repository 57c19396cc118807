import pickle
import random
from functools import reduce
from operator import getitem
from pathlib import Path

import cloudpickle
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.gaussian_process.kernels import RBF, PairwiseKernel, WhiteKernel

from sf_cvkernel import (
    CVKernel,
    CVKernelClassifier,
    CVKernelError,
    CVKernelRegressor,
    bundled_circuits,
    load_model,
    save_model,
)
from sf_cvkernel.circuit import domains
from sf_cvkernel.circuit.operations import OPERATIONS, operation
from sf_cvkernel.circuit.primitives import gate
from sf_cvkernel.errors import DataError, SettingsError
from sf_cvkernel.files import read_archive, write_archive
from sf_cvkernel.kernels import FidelityKernel, PowerKernel, ProjectedKernel
from sf_cvkernel.lab import MeasuredKernel
from sf_cvkernel.learn import ColumnScaler, ScaledKernel
from sf_cvkernel.readouts import Clicks

X, NEW = np.random.default_rng(0).normal(size=(2, 24, 2))
NAMES = np.array(["=1+1", " café ", "007"], dtype=object)[np.arange(24) % 3]
HEIGHTS = np.sin(X[:, 0]) + X[:, 1]

KERNELS = {
    "chosen": None,
    "by name": "measurement_induced",
    "with settings": CVKernel("coherent", {"scale": 0.3}, column_scales=np.array([1.0, 2.0])),
    "with bounds": CVKernel(trainable={"r": (0, np.inf)}, normalize=True),
    "with an array": CVKernel(
        "Xgate({x0}) | 0\nSgate({x1}) | 1\nInterferometer({U}) | [0, 1]\nLossChannel(0.5) | 0",
        {"U": np.array([[1, 1j], [1j, 1]]) / np.sqrt(2)},
    ),
    "non-Gaussian": CVKernel("displaced_photon", {"eta": 0.8}),
    "sampled": CVKernel("coherent", readout=Clicks(0.9), shots=100, random_state=3),
    "sampled without a seed": CVKernel("coherent", readout="counts", shots=100),
    "measured": MeasuredKernel([1.0, 0.7, 0.4, 0.2], [0.01] * 4),
    "projected": ProjectedKernel(CVKernel("coherent"), gamma=2.0),
    "fidelity": FidelityKernel(CVKernel("displaced_squeezed", {"eta": 0.8})),
    "power": PowerKernel(CVKernel("displaced_squeezed", {"eta": 0.8})),
    "scaled": ScaledKernel(CVKernel(), ColumnScaler("robust").fit(NEW)),
    "scaled in an expression": 2 * ScaledKernel(CVKernel(), ColumnScaler().fit(NEW)),
    "expression": 2 * CVKernel() ** 2 + RBF([1.0, 2.0]) + WhiteKernel(0.1),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.npz"


def reloaded(model, path):
    save_model(model, path)
    return load_model(path)


@pytest.mark.parametrize("kernel", KERNELS)
def test_a_loaded_classifier_predicts_identically(path, kernel):
    model = CVKernelClassifier(KERNELS[kernel]).fit(X, NAMES)
    loaded = reloaded(model, path)
    assert np.array_equal(loaded.predict_proba(NEW), model.predict_proba(NEW))
    assert loaded.predict(NEW).tolist() == model.predict(NEW).tolist()
    assert set(loaded.classes_) == set(NAMES)


@pytest.mark.parametrize(
    ("settings", "y"),
    [
        ({}, HEIGHTS),
        ({"method": "svr"}, HEIGHTS),
        ({"method": "svr", "epsilon": 100.0}, HEIGHTS),
        ({"n_components": 5, "random_state": np.random.RandomState(0)}, HEIGHTS),
        ({"n_components": 5, "random_state": np.random.default_rng(0)}, HEIGHTS),
        ({"scale": False}, np.column_stack([HEIGHTS, -HEIGHTS])),
    ],
)
def test_a_loaded_regressor_predicts_identically(path, settings, y):
    model = CVKernelRegressor("squeezing_phase", **settings).fit(X, y)
    assert np.array_equal(reloaded(model, path).predict(NEW), model.predict(NEW))


@pytest.mark.parametrize("y", [NAMES.astype(str), np.arange(24) % 2 == 0, np.arange(24) % 3 - 1])
def test_labels_column_names_and_class_weights_are_kept(path, y):
    frame = pd.DataFrame(X, columns=["a", "b"]).assign(constant=1.0)
    model = CVKernelClassifier("coherent", class_weight={y[0]: 2.0}).fit(frame, y)
    loaded = reloaded(model, path)
    assert loaded.class_weight == model.class_weight
    np.testing.assert_array_equal(loaded.predict(frame), model.predict(frame), strict=True)
    with pytest.raises(DataError, match="same order"):
        loaded.predict(frame[["b", "a", "constant"]])


def test_a_model_needs_neither_its_circuit_file_nor_what_that_includes(tmp_path, path):
    (tmp_path / "part.xbb").write_text("name part\nversion 1.0\nSgate(0.5, {a}) | 0\n")
    (tmp_path / "c.xbb").write_text('name c\nversion 1.0\ninclude "part.xbb"\npart(a={x}) | 0\n')
    model = CVKernelRegressor(tmp_path / "c.xbb").fit(X, HEIGHTS)
    for file in tmp_path.glob("*.xbb"):
        file.unlink()
    loaded = reloaded(model, path)
    assert np.array_equal(loaded.predict(NEW), model.predict(NEW))
    assert np.array_equal(loaded.fit(X, HEIGHTS).predict(NEW), model.predict(NEW))


def test_a_custom_operation_reaches_workers_and_is_saved_as_its_gates(path):
    @operation("HalfTap", phase=domains.REAL)
    def half_tap(wires, phase):
        yield gate("loss", wires, 0.5)
        yield gate("rotate", wires, phase)

    sent = cloudpickle.dumps(CVKernelRegressor("Sgate(0.5) | 0\nHalfTap({x}) | 0"))
    del OPERATIONS["HalfTap"]  # As in a worker, or on another day.
    model = pickle.loads(sent)
    stock = CVKernelRegressor("Sgate(0.5) | 0\nLossChannel(0.5) | 0\nRgate({x}) | 0")
    loaded = reloaded(model.fit(X, HEIGHTS), path)
    assert b"HalfTap" not in path.read_bytes()
    assert_allclose(loaded.predict(NEW), stock.fit(X, HEIGHTS).predict(NEW), atol=1e-9)


def test_a_loaded_model_refits_with_the_scaler_of_its_kernel(path):
    model = CVKernelRegressor(KERNELS["scaled"]).fit(X, HEIGHTS)
    assert np.array_equal(reloaded(model, path).fit(X, HEIGHTS).predict(NEW), model.predict(NEW))


@pytest.mark.parametrize("kernel", ["by name", "sampled"])
def test_the_file_grows_with_the_classes_and_not_with_their_pairs(path, kernel, rng):
    labels = np.arange(300) % 100
    rows = rng.normal(size=(100, 3))[labels] + 0.01 * rng.normal(size=(300, 3))
    model = CVKernelClassifier(KERNELS[kernel], C=100).fit(rows, labels)
    assert np.array_equal(reloaded(model, path).predict_proba(rows), model.predict_proba(rows))
    assert path.stat().st_size < 8 * 4950 * 300 / 10


def test_a_file_of_version_1_still_opens():
    model = load_model(Path(__file__).with_name("model_version_1.npz"))
    rows = np.array([[0.5, 1.0], [2.5, 2.0]])
    # Fitted on columns that span [0, 3], with the squeezing-phase kernel at r = 0.5.
    differences = (rows[:, None] / 3 - 0.5) * np.pi - model.support_vectors_
    gram = np.prod((1 + (np.sinh(1) * np.sin(differences / 2)) ** 2) ** -0.5, axis=2)
    frame = pd.DataFrame(rows, columns=["width", "height"])
    expected = gram @ model.dual_coef_[0] + model.intercept_
    np.testing.assert_allclose(model.decision_function(frame), expected, atol=1e-12)
    assert model.predict(frame).tolist() == ["small", "große"]


def test_a_file_of_version_2_still_opens():
    model = load_model(Path(__file__).with_name("model_version_2.npz"))
    table = pd.DataFrame({"size": [None, 30.0], "shape": ["round", "flat"]})
    # Sizes 0 to 32 with the median 16, each a class of its own; round is the commoner shape.
    angles = (np.array([[16 / 32, 1, 0], [30 / 32, 0, 1]]) - 0.5) * np.pi
    mixed = angles @ [[0.8, 0.1, 0], [0.2, 0.5, 0], [0, 0, 1]]
    gram = np.exp(-9 * ((mixed[:, None] - model.support_vectors_) ** 2).sum(axis=2))
    outputs = gram @ model.dual_coef_.toarray().T + model.intercept_
    first_scores = -outputs[:, :32].max(axis=1)
    assert_allclose(model.decision_function(table)[:, 0], first_scores, atol=1e-12)
    assert model.predict(table).tolist() == [16, 30]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (CVKernelClassifier(), "must be fitted"),
        (CVKernel(), "but got CVKernel"),
        (CVKernelRegressor(PairwiseKernel()).fit(X, HEIGHTS), "PairwiseKernel cannot be saved"),
    ],
)
def test_what_cannot_be_saved_is_refused_and_leaves_no_file(path, model, message):
    with pytest.raises(SettingsError, match=message):
        save_model(model, path)
    assert not list(path.parent.iterdir())


def edited(path, place, value):
    _, header, arrays = read_archive(path, "model", 2)
    reduce(getitem, place[:-1], header)[place[-1]] = value
    write_archive(path, "model", 2, header, arrays)
    return path


CIRCUIT = ("model", "fitted", "kernel_", "arguments", "circuit")


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        (CIRCUIT, "c.xbb", "does not hold a circuit"),
        ((*CIRCUIT, "arguments", "blackbird"), 'include "c.xbb"\nSgate({x}) | 0', "includes"),
        (("model", "arguments", "kernel"), "c.xbb", "not a kernel"),
        (("model", "class"), "pathlib.Path", "unknown class"),
        (("model", "fitted", "predict"), 1, "not a fitted attribute"),
        (("model", "fitted", "intercept_"), [1.0, 2.0], "wrong shape"),
    ],
)
def test_a_file_can_name_no_other_file_and_no_code(path, monkeypatch, place, value, message):
    monkeypatch.chdir(path.parent)
    Path("c.xbb").write_text(bundled_circuits()["coherent"].read_text())
    save_model(CVKernelRegressor("coherent").fit(X, HEIGHTS), path)
    with pytest.raises(DataError, match=message):
        load_model(edited(path, place, value))


def places(stored, place=()):
    items = stored.items() if isinstance(stored, dict) else ()
    for key, item in enumerate(stored) if isinstance(stored, list) else items:
        yield (*place, key)
        yield from places(item, (*place, key))


def test_a_mangled_model_predicts_or_gives_our_error(path):
    kernel = CVKernel("coherent", {"scale": 0.5}) * RBF()
    save_model(CVKernelClassifier(kernel).fit(X, NAMES), path)
    _, header, arrays = read_archive(path, "model", 2)
    values = [None, -1, 0, 10**30, "x", [], [[1]], {}, {"float": "nan"}, {"tuple": [1]}]
    values += [{"array": name} for name in arrays]
    rng, everywhere, outcomes = random.Random(0), list(places(header)), set()
    original = path.read_bytes()
    for _ in range(150):
        path.write_bytes(original)
        try:
            model = load_model(edited(path, rng.choice(everywhere), rng.choice(values)))
            assert len(model.predict(NEW)) == len(NEW)
            outcomes.add("predicted")
        except CVKernelError:
            outcomes.add("refused")
    assert outcomes == {"predicted", "refused"}
