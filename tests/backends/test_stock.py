import pickle
import subprocess
import sys

import numpy as np
import pytest
from references import differences, measurement_induced, squeezing_phase
from sklearn.base import clone

from sf_cvkernel import CVKernel, sf
from sf_cvkernel.backends import cache
from sf_cvkernel.errors import BackendError, LimitError, SettingsError

X = np.array([[-1.0], [0.2], [1.4]])
DELTA = differences(X)[..., 0]


class CountingBackend(sf.backends.GaussianBackend):
    runs = 0

    def begin_circuit(self, *args, **kwargs):
        self.runs += 1
        super().begin_circuit(*args, **kwargs)


def test_a_backend_instance_really_runs_each_distinct_value_once():
    backend = CountingBackend()
    kernel = CVKernel("squeezing_phase", {"r": 0.5}, backend=backend)
    np.testing.assert_allclose(kernel(X), squeezing_phase(DELTA, 0.5), atol=1e-12)
    assert backend.runs == 3
    clone(kernel)(np.vstack([X, X[::-1]]), [[0.2], [5.0]])
    assert backend.runs == 3 + 3 + 2
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(kernel))(X), kernel(X))


@pytest.mark.parametrize(
    ("backend", "tolerance"), [("sf.gaussian", 1e-12), ("sf.bosonic", 1e-12), ("sf.fock", 1e-6)]
)
def test_the_paper_circuits_run_on_the_stock_backends(backend, tolerance):
    direct = CVKernel("squeezing_phase_direct", {"r": 0.1}, backend=backend)
    induced = CVKernel("measurement_induced", {"r": 0.02, "r_ancilla": 0.1}, backend=backend)
    np.testing.assert_allclose(direct(X), squeezing_phase(DELTA, 0.1), rtol=0, atol=tolerance)
    expected = measurement_induced(DELTA[:2, :2], 0.02, 0.1)
    np.testing.assert_allclose(induced(X[:2]), expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize(
    "line",
    [
        "ThermalLossChannel(0.5, 1) | 0",
        "MeasureHeterodyne(select=0.3+0.1j) | 1",
        "MSgate(0.4, {x}, 1, 0.9) | 1",
    ],
)
@pytest.mark.parametrize("backend", ["sf.gaussian", "sf.bosonic"])
def test_stock_faults_in_phase_space_do_not_reach_the_kernel(line, backend):
    text = f"Dgate(0.4, {{x}}) | 0\nS2gate(0.3) | [0, 1]\n{line}"
    np.testing.assert_allclose(CVKernel(text, backend=backend)(X), CVKernel(text)(X), atol=1e-12)


@pytest.mark.parametrize("backend", ["sf.gaussian", "sf.bosonic", "sf.fock"])
def test_kernels_do_not_change_with_hbar(backend, monkeypatch):
    text = "Xgate({x}) | 0\nSgate(0.1) | 0\n" + "Vgate(0.05*{x}) | 0" * (backend == "sf.fock")
    expected = CVKernel(text)(X)
    cache.clear()
    monkeypatch.setattr(sf, "hbar", 0.7)
    np.testing.assert_allclose(CVKernel(text, backend=backend)(X), expected, atol=1e-6)


def test_the_unstable_stock_displacement_gives_the_right_value_or_an_error():
    text = "Dgate(4) | 0\nRgate(0.1*{x}) | 0\nDgate(-4) | 0\nRgate({x}) | 0"
    try:
        found = CVKernel(text, backend="sf.fock")(X)
    except ValueError as error:
        found = str(error)
    assert (
        'backend="fock"' in found
        if isinstance(found, str)
        else np.allclose(found, CVKernel(text)(X), atol=1e-6)
    )


@pytest.mark.parametrize("backend", ["gaussian", "sf.gaussian", "sf.bosonic"])
def test_a_gate_that_the_backend_cannot_run_is_named(backend):
    with pytest.raises(
        BackendError, match=rf'single_photon.xbb:7: Fock cannot run on .*"{backend}"'
    ):
        CVKernel("single_photon", backend=backend)(X)


@pytest.mark.parametrize(("backend", "message"), [("gausian", "Did you mean"), (3, "but got 3")])
def test_an_unknown_backend_is_refused(backend, message):
    with pytest.raises(SettingsError, match=message):
        CVKernel(backend=backend)(X)


def test_the_import_repair_is_lazy_and_leaves_nothing_behind():
    script = """
import sys, scipy.integrate
from sf_cvkernel import CVKernelClassifier
CVKernelClassifier("measurement_induced").fit([[0], [1], [2], [3]], [0, 0, 1, 1])
assert not {"strawberryfields", "thewalrus", "sympy", "matplotlib", "dask"} & sys.modules.keys()
had_simps = hasattr(scipy.integrate, "simps")
from sf_cvkernel import sf
import strawberryfields
assert strawberryfields is sf and hasattr(scipy.integrate, "simps") == had_simps
assert "pkg_resources" not in sys.modules or sys.modules["pkg_resources"].__file__
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_stock_fock_backend_runs_the_gate_with_the_papers_ancilla():
    found = CVKernel("measurement_induced", {"r": 0.2}, backend="sf.fock")(X)
    np.testing.assert_allclose(found, measurement_induced(DELTA, 0.2), rtol=0, atol=1e-6)


def test_a_hopeless_job_is_refused_before_the_stock_fock_backend_starts():
    class Unused(sf.backends.FockBackend):
        def begin_circuit(self, *args, **kwargs):
            pytest.fail("The stock backend was started.")

    with pytest.raises(LimitError, match='backend="fock"'):
        CVKernel("Sgate(1.5, {x}) | 0\nCKgate({x}) | [0, 1]", backend=Unused())(X)


def test_a_backend_object_that_is_changed_in_place_gives_new_states():
    class Dimming(sf.backends.GaussianBackend):
        share = 1.0

        def displacement(self, r, phi, mode):
            super().displacement(self.share * r, phi, mode)

    backend = Dimming()
    kernel = CVKernel("coherent", backend=backend)
    assert kernel([[0.0], [1.0]])[0, 1] == pytest.approx(np.exp(-1))
    backend.share = 0.5
    assert kernel([[0.0], [1.0]])[0, 1] == pytest.approx(np.exp(-0.25))


@pytest.mark.parametrize("backend", ["auto", "gaussian", "sf.gaussian", "sf.bosonic"])
def test_a_click_may_follow_a_homodyne_herald(backend):
    text = """
    Sgate(0.5, {xj}) | 0
    BSgate(0.5, 0) | [0, 1]
    MeasureHomodyne(0, select=0) | 1
    Sgate(-0.5, {xi}) | 0
    MeasureThreshold(select=1) | 0
    """
    X = [[0.0], [1.0]]
    expected = CVKernel(text, backend="fock")(X)
    assert expected[0, 1] == pytest.approx(0.1146, abs=1e-4)
    np.testing.assert_allclose(CVKernel(text, backend=backend)(X), expected, atol=1e-6)
