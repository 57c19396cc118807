import numpy as np
import pytest
from distributed import Client, LocalCluster

from sf_cvkernel import CVKernel, bundled_circuits
from sf_cvkernel.backends.gaussian.backend import GaussianBackend
from sf_cvkernel.errors import CircuitError, DataError
from sf_cvkernel.kernels import gram_array, write_gram
from sf_cvkernel.kernels.matrix import reporting


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
            worker_dashboard_address=None,
            local_directory=tmp_path_factory.mktemp("workers"),
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def X(rng):
    return rng.uniform(-1.5, 1.5, (50, 2))


@pytest.mark.parametrize("scheduler", ["synchronous", "threads"])
def test_the_array_is_the_closed_form(X, scheduler):
    for Y in (X, X[:7] + 0.1):
        array = gram_array(CVKernel("coherent"), X, Y, tile=16)
        assert array.chunks[0] == (16, 16, 16, 2)
        expected = np.exp(-np.square(X[:, None] - Y).sum(axis=-1))
        np.testing.assert_allclose(array.compute(scheduler=scheduler), expected, atol=1e-13)


def test_the_array_ignores_later_changes_to_kernel_and_data(X):
    kernel = CVKernel(params={"r": 0.3})
    expected, array = kernel(X), gram_array(kernel, X)
    kernel.params["r"] = 1.0
    X += np.arange(50)[:, None]
    np.testing.assert_array_equal(array.compute(), expected)


def test_no_rows_give_an_empty_array(X):
    assert gram_array(CVKernel(), X[:0], X).compute().shape == (0, 50)


def test_a_wrong_width_is_refused_before_anything_is_scheduled(X):
    with pytest.raises(DataError, match="takes 4 column"):
        gram_array(CVKernel("entangled"), X)


@pytest.mark.parametrize(
    "kernel",
    [
        CVKernel("measurement_induced"),
        CVKernel("kerr"),
        CVKernel("single_photon", readout="parity", shots=100, random_state=1),
        CVKernel("measurement_induced", readout="homodyne", shots=100, random_state=1),
    ],
    ids=repr,
)
def test_two_worker_processes_give_the_same_matrix(kernel, client, X, tmp_path):
    for Y in (None, X[:20] + 0.1):
        expected = kernel(X, Y)
        array = gram_array(kernel, X, Y, tile=13)
        np.testing.assert_allclose(client.compute(array).result(), expected, rtol=0, atol=1e-14)
        write_gram(kernel, tmp_path / "gram.npy", X, Y, client=client, tile=13)
        np.testing.assert_allclose(np.load(tmp_path / "gram.npy"), expected, rtol=0, atol=1e-14)


def test_without_a_seed_every_process_still_sees_one_symmetric_run(client, X):
    kernel = CVKernel("coherent", readout="counts", shots=100)
    array = gram_array(kernel, X, tile=13)
    gram = client.compute(array).result()
    np.testing.assert_array_equal(gram, gram.T)
    np.testing.assert_array_equal(gram, array.compute(scheduler="synchronous"))
    assert not np.array_equal(gram, gram_array(kernel, X, tile=13).compute())


def test_workers_do_not_need_the_circuits_file(client, X, tmp_path):
    (path := tmp_path / "mine.xbb").write_text(bundled_circuits()["coherent"].read_text())
    array = gram_array(CVKernel(path), X, tile=20)
    path.unlink()
    np.testing.assert_allclose(client.compute(array).result(), CVKernel("coherent")(X), atol=1e-14)


def test_workers_can_run_a_stock_backend_given_as_an_instance(client, X):
    from sf_cvkernel import sf

    array = gram_array(CVKernel(backend=sf.backends.load_backend("gaussian")), X[:8], tile=3)
    np.testing.assert_allclose(client.compute(array).result(), CVKernel()(X[:8]), atol=1e-12)


def test_an_error_on_a_worker_reaches_the_caller_and_leaves_no_file(client, tmp_path):
    kernel = CVKernel("name lossy\nversion 1.0\nCoherent(1) | 0\nLossChannel({x0}) | 0")
    with pytest.raises(CircuitError, match="row 2"):
        write_gram(kernel, tmp_path / "gram.npy", [[0.1], [0.2], [1.4]], client=client, tile=1)
    assert not list(tmp_path.iterdir())


def test_the_file_is_right_when_the_workers_are_lost_half_way(client, X, tmp_path):
    reports = []

    def lose_the_workers(*report):
        reports.append(report)
        if len(reports) == 5:
            client.restart_workers(list(client.nthreads()))

    with reporting(lose_the_workers):
        write_gram(CVKernel(), tmp_path / "gram.npy", X, client=client, tile=10)
    assert reports == [(1, 15)] * 15
    np.testing.assert_allclose(np.load(tmp_path / "gram.npy"), CVKernel()(X), atol=1e-14)


def test_each_row_is_simulated_once_in_all(client, X, tmp_path):
    # A local class travels whole, so the workers need not import this module.
    class Logging(GaussianBackend):
        """Writes down, in a file that all processes share, how many rows it simulates."""

        def __init__(self, log):
            self.log = log

        def simulate(self, network, batch, accuracy):
            with self.log.open("a") as file:
                print(batch.size, file=file)
            return super().simulate(network, batch, accuracy)

    log = tmp_path / "log"
    kernel = CVKernel(backend=Logging(log))
    client.wait_for_workers(2, timeout=60)
    write_gram(kernel, tmp_path / "gram.npy", X[:, :1], client=client, tile=10)
    assert np.loadtxt(log).sum() == 50
    client.compute(gram_array(kernel, X[:, :1], X[:20, 1:], tile=10)).result()
    assert np.loadtxt(log).sum() == 50 + 70
