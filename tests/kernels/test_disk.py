import io
import shutil
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.gaussian_process.kernels import RBF

from sf_cvkernel import CVKernel
from sf_cvkernel.backends.gaussian.backend import GaussianBackend
from sf_cvkernel.errors import CircuitError, DataError, LimitError, SettingsError
from sf_cvkernel.kernels import write_gram
from sf_cvkernel.kernels.matrix import reporting


@given(st.integers(0, 40), st.none() | st.integers(0, 40), st.none() | st.integers(3, 50))
def test_the_file_holds_the_closed_form_for_any_shape_and_tile(tmp_path_factory, n, m, tile):
    rng = np.random.default_rng(n)
    X, Y = rng.normal(size=(n, 2)), None if m is None else rng.normal(size=(m, 2))
    path = tmp_path_factory.mktemp("gram") / "gram.npy"
    write_gram(CVKernel("coherent"), path, X, Y, tile=tile)
    expected = np.exp(-np.square(X[:, None] - (X if Y is None else Y)).sum(axis=-1))
    assert np.load(path).shape == expected.shape
    np.testing.assert_allclose(np.load(path), expected, atol=1e-13)


@pytest.mark.parametrize(
    "kernel",
    [
        CVKernel("measurement_induced"),
        CVKernel("kerr"),
        CVKernel("single_photon", {"eta": 0.7}, normalize=True),
        CVKernel("coherent", readout="counts", shots=100, random_state=0),
    ],
    ids=repr,
)
def test_the_file_is_the_kernels_own_matrix_and_exactly_symmetric(kernel, rng, tmp_path):
    X = rng.uniform(-1, 1, (330, 2))
    write_gram(kernel, tmp_path / "gram.npy", X, tile=300)
    gram = np.load(tmp_path / "gram.npy")
    np.testing.assert_allclose(gram, kernel(X), atol=1e-13)
    np.testing.assert_array_equal(gram, gram.T)


def test_the_bytes_are_those_that_numpy_would_save(rng, tmp_path):
    write_gram(CVKernel(), tmp_path / "gram.npy", rng.normal(size=(9, 2)), tile=4)
    np.save(saved := io.BytesIO(), np.load(tmp_path / "gram.npy"))
    assert (tmp_path / "gram.npy").read_bytes() == saved.getvalue()


def test_a_symmetric_matrix_is_simulated_once_and_computes_half_its_tiles(rng, tmp_path):
    simulated, reports = [], []

    class Counting(GaussianBackend):
        def simulate(self, network, batch, accuracy):
            simulated.append(batch.size)
            return super().simulate(network, batch, accuracy)

    kernel = CVKernel(backend=Counting())
    with reporting(lambda *report: reports.append(report)):
        write_gram(kernel, tmp_path / "gram.npy", rng.normal(size=(40, 1)), tile=10)
    assert sum(simulated) == 40
    assert reports == [(1, 10)] * 10


def test_memory_stays_far_below_the_size_of_the_matrix(rng, tmp_path, monkeypatch):
    monkeypatch.setattr("sf_cvkernel.parallel.thread_count", lambda: 2)
    X = rng.normal(size=(2500, 2))
    CVKernel()(X[:2])
    tracemalloc.start()
    write_gram(CVKernel(), tmp_path / "gram.npy", X, tile=250)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < (tmp_path / "gram.npy").stat().st_size / 5


def test_too_little_disk_space_is_refused_before_any_work(rng, tmp_path, monkeypatch):
    usage = shutil.disk_usage(tmp_path)._replace(free=10**6)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    with pytest.raises(LimitError, match=r"1000 × 1000 .* 0.008 GB of disk, but 0.001 GB"):
        write_gram(CVKernel(), tmp_path / "gram.npy", rng.normal(size=(1000, 1)))
    assert not list(tmp_path.iterdir())


def test_a_failure_leaves_the_old_file_and_names_the_row_of_the_whole_data(tmp_path):
    (path := tmp_path / "gram.npy").write_bytes(b"old")
    kernel = CVKernel("name lossy\nversion 1.0\nCoherent(1) | 0\nLossChannel({x0}) | 0")
    with pytest.raises(CircuitError, match="row 3"):
        write_gram(kernel, path, [[0.1], [0.2], [0.3], [1.4]], tile=2)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def test_bad_settings_are_named(tmp_path):
    with pytest.raises(SettingsError, match="tile must be"):
        write_gram(CVKernel(), tmp_path / "gram.npy", [[0.0]], tile=0)
    with pytest.raises(SettingsError, match="need a CVKernel"):
        write_gram(RBF(), tmp_path / "gram.npy", [[0.0]])
    with pytest.raises(DataError, match="cannot be written"):
        write_gram(CVKernel(), tmp_path / "absent" / "gram.npy", [[0.0]])


def interrupted(kernel, path, X, tiles):
    """Press Ctrl-C after some tiles."""
    finished = []

    def count(more, total):
        finished.append(more)
        if len(finished) >= tiles:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), reporting(count):
        write_gram(kernel, path, X, tile=4)


def computed_tiles(kernel, path, X):
    reports = []
    with reporting(lambda more, total: reports.append(more)):
        write_gram(kernel, path, X, tile=4)
    np.testing.assert_allclose(np.load(path), kernel(X), rtol=0, atol=1e-13)
    assert list(path.parent.iterdir()) == [path]
    return reports.count(1)


SAMPLED = {"readout": "counts", "shots": 50, "random_state": 1}


def test_an_interrupted_matrix_resumes_with_a_new_kernel_of_the_same_settings(rng, tmp_path):
    X, path = rng.normal(size=(20, 2)), tmp_path / "gram.npy"
    interrupted(CVKernel("measurement_induced", **SAMPLED), path, X, tiles=6)
    assert not path.exists()
    assert 0 < computed_tiles(CVKernel("measurement_induced", **SAMPLED), path, X.copy()) <= 15 - 6


def test_a_matrix_that_another_process_left_unfinished_resumes(tmp_path):
    script = (
        "import sys, numpy as np; from sf_cvkernel import CVKernel, kernels\n"
        "left = iter(range(5))\n"
        "with kernels.matrix.reporting(lambda *report: next(left, None) is None and sys.exit()):\n"
        "    X = np.arange(80.0).reshape(20, 4)\n"
        "    kernels.write_gram(CVKernel('entangled'), sys.argv[1], X, tile=4)"
    )
    path = tmp_path / "gram.npy"
    subprocess.run([sys.executable, "-c", script, path], check=True)
    assert 0 < computed_tiles(CVKernel("entangled"), path, np.arange(80.0).reshape(20, 4)) <= 15 - 6


@pytest.mark.parametrize(
    "change",
    [{"random_state": 2}, {"shots": 51}, {"params": {"r": 0.5}}, {"circuit": "coherent"}, "data"],
    ids=str,
)
def test_no_other_kernel_or_data_resumes_from_an_interrupted_matrix(rng, tmp_path, change):
    X, path, kernel = rng.normal(size=(20, 2)), tmp_path / "gram.npy", CVKernel(**SAMPLED)
    interrupted(kernel, path, X, tiles=6)
    if change == "data":
        X[19, 1] += 1e-9
    else:
        kernel.set_params(**change)
    assert computed_tiles(kernel, path, X) == 15


def test_repeated_values_are_simulated_once_for_all_the_tiles(rng, tmp_path, monkeypatch):
    monkeypatch.setattr("sf_cvkernel.parallel.thread_count", lambda: 1)
    simulated = []

    class Counting(GaussianBackend):
        def simulate(self, network, batch, accuracy):
            simulated.append(batch.size)
            return super().simulate(network, batch, accuracy)

    X, path = rng.integers(5, size=(900, 1)) / 4, tmp_path / "gram.npy"
    write_gram(CVKernel("measurement_induced", backend=Counting()), path, X, tile=100)
    assert sum(simulated) < 20
    distinct = CVKernel("measurement_induced")(np.arange(5)[:, None] / 4)
    places = (4 * X[:, 0]).astype(int)
    np.testing.assert_allclose(np.load(path), distinct[np.ix_(places, places)], atol=1e-14)
