import pickle
from concurrent.futures import ThreadPoolExecutor

import cloudpickle
import numpy as np
import pandas as pd
import pytest
from references import differences, squeezing_phase
from sklearn.base import clone
from sklearn.datasets import make_moons
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

from sf_cvkernel import CVKernel, bundled_circuits
from sf_cvkernel.backends import Accuracy, Choice, find_backend
from sf_cvkernel.backends.gaussian.backend import GaussianBackend
from sf_cvkernel.circuit.operations import OPERATIONS, operation
from sf_cvkernel.circuit.primitives import gate
from sf_cvkernel.errors import CircuitError, DataError, LimitError, RoundingError, SettingsError
from sf_cvkernel.kernels import ProjectedKernel
from sf_cvkernel.kernels.evaluation.simulator import Simulator


@pytest.mark.parametrize(("rows", "columns"), [(1, 1), (33, 700), (700, 2), (600, 600)])
def test_matrices_of_any_shape_match_the_closed_form(rng, rows, columns):
    X, Y = rng.normal(size=(rows, 3)), rng.normal(size=(columns, 3))
    kernel = CVKernel("squeezing_phase", {"r": 0.6})
    for other in (Y, None):
        expected = squeezing_phase(differences(X, other), 0.6).prod(axis=-1)
        np.testing.assert_allclose(kernel(X, other), expected, rtol=1e-12)


def test_the_simple_maps_have_their_closed_forms(rng):
    X = rng.normal(size=(20, 2))
    delta = differences(X)
    np.testing.assert_allclose(CVKernel("coherent", {"scale": 0.5})(X), rbf_kernel(X, gamma=0.25))
    np.testing.assert_allclose(CVKernel("squeezing_amplitude")(X), np.prod(1 / np.cosh(delta), -1))
    variances = 0.3 + 0.7 * np.exp([-1.0, 1.0])
    expected = np.exp(-np.sum(delta**2 / variances, axis=-1)) / np.sqrt(variances.prod())
    np.testing.assert_allclose(CVKernel("displaced_squeezed", {"eta": 0.7})(X), expected)


@pytest.mark.parametrize("name", bundled_circuits())
def test_every_bundled_kernel_is_symmetric_with_its_own_diagonal(rng, name):
    kernel = CVKernel(name)
    X = rng.uniform(-1, 1, (40, kernel.template.columns or 2))
    X[7] = X[3]
    gram = kernel(X, X.copy())
    assert gram.dtype == np.float64
    np.testing.assert_array_equal(gram, gram.T)
    np.testing.assert_allclose(kernel.diag(X), gram.diagonal(), atol=1e-9)
    assert gram[3, 7] == pytest.approx(gram[3, 3])
    assert np.linalg.eigvalsh(gram)[0] > -1e-9


def test_a_parameter_that_switches_the_data_off_gives_a_constant(rng):
    for name in ("coherent", "kerr", "single_photon", "single_photon_pair"):
        np.testing.assert_allclose(
            CVKernel(name, {"scale": 0})(rng.normal(size=(3, 2))), np.ones((3, 3))
        )


def test_a_search_reaches_the_circuits_parameters():
    X, y = make_moons(120, noise=0.1, random_state=0)
    kernel = CVKernel("squeezing_phase")
    search = GridSearchCV(SVC(kernel=kernel), {"kernel__r": [0.01, 0.9]}).fit(X, y)
    assert search.best_params_ == {"kernel__r": 0.9}
    assert search.score(X, y) > 0.95
    assert kernel.params is None


def test_a_used_kernel_no_longer_needs_its_file(tmp_path, rng):
    path, X = tmp_path / "map.xbb", rng.normal(size=(4, 1))
    path.write_text("Dgate({x}) | 0")
    kernel = CVKernel(path)
    expected = kernel(X)
    path.unlink()
    for twin in (clone(kernel), pickle.loads(pickle.dumps(kernel))):
        assert twin == kernel
        np.testing.assert_array_equal(twin(X), expected)


@pytest.mark.parametrize("name", ["entangled", "measurement_induced", "cat"])
def test_one_kernel_serves_many_threads(rng, name):
    kernel, batches = CVKernel(name), rng.normal(size=(6, 270, 4))
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(kernel, batches))
    np.testing.assert_allclose(found, [kernel(X) for X in batches], atol=1e-6)


def test_lists_frames_and_other_dtypes_are_data_too():
    rows = [[1, 2], [0, 1], [3, 1]]
    expected = CVKernel()(np.array(rows, float))
    for data in (rows, pd.DataFrame(rows), np.asfortranarray(rows, np.float32)):
        np.testing.assert_array_equal(CVKernel()(data), expected)
    assert CVKernel()(np.empty((0, 2)), rows).shape == (0, 3)


@pytest.mark.parametrize(
    ("X", "Y", "message"),
    [
        ([[0, np.nan]], None, "X must be finite, but has .*NaN in row 0, column 1"),
        ([[0, 1]], [[0, 1], [np.inf, 1]], "Y must be finite, but has an infinite value in row 1"),
        ([[0, 1, 2]], None, r"takes 2 column\(s\), up to \{x1\}, but the data have 3"),
        ([[0, 1]], [[0]], "but Y has 1"),
        ([0, 1], None, "reshape"),
        ([[0, 1j]], None, "real numbers"),
        ([[0, "a"]], None, "real numbers"),
    ],
)
def test_bad_data_are_named(X, Y, message):
    with pytest.raises(DataError, match=message):
        CVKernel("displaced_photon")(X, Y)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"params": {"etaa": 1}}, "no parameter 'etaa'. Did you mean 'eta'"),
        ({"params": {"eta": np.nan}}, "'eta' must be a finite number"),
        ({"params": {"eta": "1"}}, "'eta' must be a finite number"),
        ({"params": {"eta": [1]}}, "'eta' must be a finite number"),
        ({"circuit": "Sgate({r}, {x}) | 0"}, "no value for the parameter 'r'"),
        ({"cutoff": 0}, "cutoff must be"),
        ({"tol": 0}, "tol must be"),
        ({"normalize": "no"}, "normalize must be True or False"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(SettingsError, match=message):
        CVKernel(**{"circuit": "single_photon", **settings})([[0.0]])


@pytest.mark.parametrize(
    ("circuit", "message"),
    [
        ("LossChannel(1.2*{x0}) | 0", r":1: .*\[0, 1\], but 1.2\*\{x0\} is 1.44 for row 1\."),
        ("Dgate(sqrt(1 - {x})) | 0", r"sqrt\(1 - \{x\}\) is nan for row 1, column 0"),
        ("type kernel (eta=2)\nDgate({x}) | 0\nLossChannel({eta}) | 0", r":3: .*\{eta\} is 2"),
        ("Sgate(1) | 0", "no data placeholder"),
        ("Sgate({xi}) | 0", "make no kernel"),
        ("Sgate({x}, {x1}) | 0", "mixes numbered"),
        ("Sgate({x}) | 0\nMeasureFock() | 0", "every mode is measured"),
    ],
)
def test_a_circuit_that_is_unphysical_or_no_kernel_says_why(circuit, message):
    with pytest.raises(CircuitError, match=message):
        CVKernel(circuit)([[0.5], [1.2]])


def test_a_matrix_that_cannot_fit_is_refused():
    with pytest.raises(LimitError, match="2000000 × 2000000 kernel matrix needs"):
        CVKernel("coherent")(np.zeros((2_000_000, 1)))


@pytest.mark.parametrize("name", ["measurement_induced", "coherent", "single_photon_pair"])
def test_a_matrix_is_that_of_the_data_as_they_were_given(rng, name):
    kernel, X, Y = CVKernel(name), rng.normal(size=(5, 2)), rng.normal(size=(3, 2))
    expected, matrix = kernel(X, Y), kernel.matrix(X, Y)
    X += 1
    Y[:] = 0
    np.testing.assert_array_equal(matrix.fill(), expected)


@pytest.mark.parametrize("name", ["kerr", "single_photon_pair", "measurement_induced", "entangled"])
def test_prepared_rows_can_be_compared_in_another_process(rng, name):
    kernel, X = CVKernel(name, normalize=True), rng.normal(size=(7, 4))
    plan = kernel.plan(X)
    halves = [
        plan.evaluator.prepare(plan.tables.left.take(part)) for part in (slice(3), slice(3, 7))
    ]
    evaluator, left, right = (
        pickle.loads(pickle.dumps(item)) for item in (plan.evaluator, *halves)
    )
    found = evaluator.compare(left, right)(slice(0, 3), slice(0, 4))
    np.testing.assert_allclose(found, kernel(X)[:3, 3:], rtol=0, atol=1e-9)


class Fussy(GaussianBackend):
    """Refuses a batch that holds a large value."""

    name = "fussy"

    def simulate(self, network, batch, accuracy):
        if max(np.abs(values).max() for values in batch.data.values()) > 1:
            raise RoundingError("Too large.")
        return super().simulate(network, batch, accuracy)


@pytest.mark.parametrize(("X", "Y"), [([[0.1]], [[1.5]]), ([[1.5]], [[0.1]])])
def test_both_sides_move_to_the_next_backend_if_either_is_refused(monkeypatch, X, Y):
    choices = [Choice(backend, Accuracy(), "") for backend in (Fussy(), find_backend("fock"))]
    monkeypatch.setattr(Simulator, "rank", lambda *arguments: choices)
    assert CVKernel("coherent")(X, Y) == pytest.approx(np.exp(-(1.4**2)), abs=1e-6)


def test_a_trained_kernel_refuses_reordered_columns_everywhere():
    kernel, frame = CVKernel(), pd.DataFrame({"b": [0.1], "a": [0.2]})
    kernel.column_names = ("a", "b")
    twin = ProjectedKernel(clone(kernel))
    for method in (kernel, kernel.diag, kernel.explain, kernel.standard_error, twin, twin.vjp):
        with pytest.raises(DataError, match="same order"):
            method(frame)


def test_an_unused_kernel_carries_a_users_operation_to_a_process_that_lacks_it():
    @operation("Halve")
    def halve(wires):
        yield gate("loss", wires, 0.5)

    sent = cloudpickle.dumps(CVKernel("Dgate({x}) | 0\nHalve() | 0"))
    del OPERATIONS["Halve"]
    assert pickle.loads(sent)([[0.0]], [[2.0]]) == pytest.approx(np.exp(-2))
