import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from references import differences, measurement_induced
from sklearn.base import clone
from sklearn.datasets import make_moons
from sklearn.model_selection import cross_val_score

from sf_cvkernel import CVKernel, CVKernelClassifier, MeasuredKernel, load_model, save_model
from sf_cvkernel.errors import CVKernelError, DataError, SettingsError
from sf_cvkernel.files import write_archive
from sf_cvkernel.lab import Lattice, MeasuredPairs, load_measured

VERSION_1 = Path(__file__).parent / "data" / "measured_version_1.npz"
STEP = np.pi / 25
WITH_LEVELS = MeasuredKernel(
    [1, 0.5, 0.25],
    [0.01] * 3,
    levels=[[0, 0.1], [-3, 6], [-5, 16]],
    level_errors=np.full((3, 2), 0.06),
    corrections=("the output's homodyne angles are off by +9.9°",),
)


@pytest.fixture(scope="module")
def noisy():
    kernel = CVKernel("measurement_induced", readout="homodyne", shots=10_000, random_state=0)
    return MeasuredKernel.from_kernel(kernel)


@given(columns=st.integers(1, 7), seed=st.integers(0, 99))
def test_26_values_give_the_kernel_of_snapped_data_in_any_number_of_columns(columns, seed):
    X, Y = np.random.default_rng(seed).uniform(-np.pi / 2, np.pi / 2, (2, 6, columns))
    snapped = [np.round((data + np.pi / 2) / STEP) * STEP for data in (X, Y)]
    expected = measurement_induced(differences(*snapped), 0.7).prod(axis=-1)
    kernel = MeasuredKernel.from_kernel(CVKernel("measurement_induced", {"r": 0.7}))
    assert len(kernel.values) == 26
    assert kernel(X, Y) == pytest.approx(expected)


def test_a_kernel_that_needs_more_than_the_difference_is_refused():
    with pytest.raises(SettingsError, match=r"more than \|xi - xj\|"):
        MeasuredKernel.from_kernel(CVKernel("Dgate({x}**2) | 0\n"))


def test_the_diagonal_is_the_measured_one(noisy, rng):
    X = rng.uniform(-1, 1, (300, 3))
    assert np.array_equal(noisy.diag(X), noisy(X).diagonal())
    assert noisy.diag(X)[0] == pytest.approx(noisy.values[0] ** 3)


def test_standard_errors_count_values_that_columns_share(rng):
    values, errors = np.array([1.0, 0.8, 0.5]), np.array([0.004, 0.003, 0.002])
    correlations = np.array([[1, 0.5, 0.2], [0.5, 1, -0.3], [0.2, -0.3, 1]])
    X = np.array([[0, 0, 0], [0.5, 0.5, 1], [1, 0, 0.5]])
    runs = rng.multivariate_normal(values, correlations * np.outer(errors, errors), 1500)
    spread = np.std([MeasuredKernel(run, None, 0, 1)(X) for run in runs], axis=0)
    kernel = MeasuredKernel(values, errors, 0, 1, correlations=correlations)
    assert kernel.standard_error(X) == pytest.approx(spread, rel=0.07)


def test_a_value_off_the_range_is_refused_with_the_file_and_the_place(noisy, tmp_path):
    noisy.save(tmp_path / "gate.npz")
    with pytest.raises(DataError, match=r"Y has 1.6 in row 1, column 0, outside.*gate\.npz"):
        MeasuredKernel.load(tmp_path / "gate.npz")([[0.0]], [[1.5708], [1.6]])


def test_a_difference_that_was_not_measured_is_refused():
    kernel = MeasuredKernel([1, np.nan, 0.4], low=0, high=1)
    assert kernel([[0.0], [1.0]])[0, 1] == 0.4
    with pytest.raises(DataError, match=r"Column 1 needs the difference 0\.5"):
        kernel([[0.0, 0.0]], [[1.0, 0.5]])


def test_it_classifies_unscaled_data_and_its_model_can_be_saved(noisy, tmp_path):
    X, y = make_moons(200, noise=0.15, random_state=0)
    classifier = CVKernelClassifier(kernel=noisy)
    assert not noisy.is_positive_semidefinite
    assert cross_val_score(classifier, 40 * X, y, cv=3, error_score="raise").mean() > 0.93
    save_model(classifier.fit(X, y), tmp_path / "model.npz")
    assert np.array_equal(
        load_model(tmp_path / "model.npz").predict(2 * X), classifier.predict(2 * X)
    )


def test_copies_are_equal_even_with_gaps(tmp_path):
    kernel = MeasuredKernel([1, np.nan, 0.4], [0.1, np.nan, 0.2], 0, 1)
    kernel.save(tmp_path / "k.npz")
    assert kernel == clone(kernel) == pickle.loads(pickle.dumps(kernel))
    assert (
        kernel
        == MeasuredKernel.load(tmp_path / "k.npz")
        != MeasuredKernel([1, 0.6, 0.4], None, 0, 1)
    )


def test_a_version_1_file_still_loads():
    kernel = MeasuredKernel.load(VERSION_1)
    assert kernel.lattice == Lattice(-1, 1, 4)
    assert kernel([[-1.0]], [[-1.0], [-0.3], [1.0]]).tolist() == [[1.002, 0.75, 0.25]]
    assert kernel.standard_error([[-1.0]], [[1.0]]) == pytest.approx(0.002)


def test_a_version_2_file_loads_with_its_levels_and_corrections():
    kernel = MeasuredKernel.load(VERSION_1.with_name("measured_version_2.npz"))
    assert kernel == WITH_LEVELS
    assert list(kernel.corrections) == list(WITH_LEVELS.corrections)
    assert kernel.table()["antisqueezing_db"].tolist() == [0.1, 6, 16]
    assert "squeezing_db" not in MeasuredKernel.load(VERSION_1).table()


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_model_keeps_its_measured_kernel(version):
    model = load_model(VERSION_1.with_name(f"model_version_{version}.npz"))
    stored = {1: MeasuredKernel([1, 0.7, 0.4, 0.2], [0.01] * 4, -1, 1), 2: WITH_LEVELS}
    assert model.kernel_ == stored[version]
    assert model.predict([[0.2], [2.9]]).tolist() == ["a", "b"]


@given(place=st.integers(0, VERSION_1.stat().st_size - 1), byte=st.none() | st.integers(0, 255))
def test_a_damaged_file_is_refused_or_still_right(place, byte, tmp_path_factory):
    content = VERSION_1.read_bytes()
    rest = b"" if byte is None else bytes([byte]) + content[place + 1 :]
    (path := tmp_path_factory.mktemp("damaged") / "k.npz").write_bytes(content[:place] + rest)
    try:
        outcome = MeasuredKernel.load(path) == MeasuredKernel.load(VERSION_1)
    except CVKernelError as error:
        outcome = "k.npz" in str(error)
    assert outcome


@pytest.mark.parametrize(
    ("version", "header", "arrays"),
    [
        (3, {}, {}),
        (2, {"unknown": 1}, {}),
        (1, {"high": "1"}, {}),
        (1, {"high": -3}, {}),
        (1, {}, {"values": ["a", "b"]}),
        (1, {}, {"values": [1.0, 1e300]}),
        (1, {}, {"errors": [0.1]}),
        (1, {}, {"errors": [0.1, -1]}),
        (1, {}, {"correlations": np.full((2, 2), np.nan)}),
    ],
)
def test_a_file_with_impossible_contents_is_refused(version, header, arrays, tmp_path):
    good = {"values": [1, 0.5], "errors": [0.1, 0.1], "correlations": np.eye(2)}
    header = {"low": 0, "high": 1} | header
    write_archive(tmp_path / "k.npz", "measured kernel", version, header, good | arrays)
    with pytest.raises(DataError, match=r"k\.npz"):
        MeasuredKernel.load(tmp_path / "k.npz")


def test_a_stored_kernel_of_pairs_loads():
    kernel = load_measured(VERSION_1.with_name("pairs_version_2.npz"))
    assert kernel([[0.0, 0.0]], [[2.0, 0.5]]) == pytest.approx(0.4 * 0.4)
    assert kernel.standard_error([[0.0, 0.0]], [[2.0, 0.5]]) == pytest.approx(0.016, rel=0.01)
    with pytest.raises(DataError, match="load_measured"):
        MeasuredKernel.load(VERSION_1.with_name("pairs_version_2.npz"))


def test_a_row_far_from_zero_is_not_taken_for_its_measured_neighbour():
    start = 1.7e9
    kernel = MeasuredPairs([[start], [start + 2]], [[0, 0], [0, 1]], [1, 0.4], [0.01, 0.01])
    assert kernel([[start]], [[np.nextafter(start + 2, 0)]]) == 0.4
    with pytest.raises(DataError, match="no value for row 0"):
        kernel([[start]], [[start + 3]])
