"""What users add: operations, and primitives."""

import cloudpickle
import numpy as np
import pytest

from sf_cvkernel import CVKernel, load_circuit, sf
from sf_cvkernel.circuit import domains
from sf_cvkernel.circuit.expressions import sqrt
from sf_cvkernel.circuit.operations import OPERATIONS, operation
from sf_cvkernel.circuit.primitives import Channel, Primitive, gate
from sf_cvkernel.errors import BackendError, CircuitError

TAPPED = "Dgate({x}) | 0\nTap({r}) | 0"


@pytest.fixture(autouse=True)
def _forget_new_operations():
    before = dict(OPERATIONS)
    yield
    for name in OPERATIONS.keys() - before.keys():
        operation(name)(list)  # Defining it again retires the circuits that were read with it.
        del OPERATIONS[name]


def define_tap(power=1):
    @operation("Tap", reflectivity=domains.TRANSMISSIVITY)
    def tap(wires, reflectivity):
        yield gate("loss", wires, (1 - reflectivity) / power)


def define_heater():
    def heat(eta, noise):
        return Channel([[sqrt(eta), 0], [0, sqrt(eta)]], variances=(1 - eta + noise, 1 - eta))

    heater = Primitive("heat", channel=heat)

    @operation("Heater", eta=domains.TRANSMISSIVITY, noise=domains.MEAN_PHOTONS)
    def definition(wires, eta, noise):
        yield gate(heater, wires, eta, noise)


def test_an_operation_that_is_defined_again_takes_effect_at_once():
    define_tap()
    kernel = CVKernel(TAPPED, {"r": 0.5})
    assert kernel([[0.0]], [[2.0]]).item() == pytest.approx(np.exp(-2))
    define_tap(power=2)
    for same in (kernel, CVKernel(TAPPED, {"r": 0.5})):
        assert same([[0.0]], [[2.0]]).item() == pytest.approx(np.exp(-1))

    operation("Tap", a=domains.REAL, b=(domains.REAL, 1.0))(lambda wires, a, b: [])
    assert CVKernel(TAPPED, {"r": 0.5})([[0.0]], [[1.0]]).item() == pytest.approx(np.exp(-1))
    with pytest.raises(CircuitError, match=":2: Tap has been defined again"):
        kernel([[0.0]])


@pytest.mark.parametrize("backend", ["auto", "gaussian", "photons", "fock"])
def test_a_gaussian_channel_is_one_record(backend):
    define_heater()
    kernel = CVKernel("Dgate({x}) | 0\nHeater(0.8, {n}) | 0", {"n": 0.5}, backend=backend)
    expected = np.exp(-0.8 / 1.5) / np.sqrt(1.5)
    assert kernel([[0.0]], [[1.0]]).item() == pytest.approx(expected, abs=1e-6)
    assert not kernel.template.network.is_pure


@pytest.mark.parametrize("line", ["Fock(1) | 0", "Coherent(0.5) | 0\nKgate(0.4) | 0"])
def test_a_users_channel_acts_on_any_state_as_the_built_in_one_does(line):
    define_heater()
    rows = [[0.0], [0.7]]
    ours = CVKernel(line + "\nDgate({x}) | 0\nHeater(0.8, 0) | 0")(rows)
    np.testing.assert_allclose(
        ours, CVKernel(line + "\nDgate({x}) | 0\nLossChannel(0.8) | 0")(rows), atol=2e-6
    )


def test_what_does_not_know_a_users_primitive_says_so():
    define_heater()
    circuit = load_circuit("Dgate({x}) | 0\nHeater(0.8, 0) | 0")
    with pytest.raises(CircuitError, match=r':2: Heater cannot be written out.*"heat"'):
        circuit.to_blackbird()
    with pytest.raises(BackendError, match=":2: Heater cannot run"):
        CVKernel(circuit, backend="sf.gaussian")([[0.0]])
    with pytest.raises(CircuitError, match="built-in primitive"):
        gate(Primitive("loss"), 0, 0.5)


def test_a_definition_that_needs_numbers_is_told_what_to_use():
    operation("Tap", t=domains.REAL)(lambda wires, t: [gate("loss", wires, np.cos(t))])
    with pytest.raises(CircuitError, match=r":2: Tap fails .*circuit\.expressions"):
        CVKernel(TAPPED, {"r": 0.5})([[0.0]])


def test_workers_get_the_operation_with_the_kernel(monkeypatch):
    define_tap()
    define_heater()
    kernel = CVKernel(load_circuit(TAPPED + "\nHeater(0.5, 0) | 0"), {"r": 0.5})
    sent = cloudpickle.dumps(kernel)
    monkeypatch.delitem(OPERATIONS, "Tap")
    monkeypatch.delitem(OPERATIONS, "Heater")
    assert cloudpickle.loads(sent)([[0.0]], [[2.0]]).item() == pytest.approx(np.exp(-1))


def test_exports_spell_an_operation_out(monkeypatch):
    @operation("Coupler", modes=2, ancillas=1, gain=domains.REAL)
    def coupler(wires, gain):
        yield gate("shift", wires[:2], gain, 0.4)
        yield gate("split", wires[1:], gain, 0.2)
        yield gate("displace", wires[0], gain, 1)

    circuit = load_circuit("Sgate(0.3, {x}) | 0\nCoupler({x}) | [0, 1]\nCoupler({g}) | [1, 0]")
    rows = [[0.1], [0.5]]
    expected = CVKernel(circuit, {"g": 0.3})(rows)
    text, programs = (
        circuit.to_blackbird(),
        [circuit.bind(g=0.3, x=x).to_program() for (x,) in rows],
    )
    monkeypatch.delitem(OPERATIONS, "Coupler")
    np.testing.assert_allclose(CVKernel(text, {"g": 0.3})(rows), expected)
    covariance = sf.Engine("gaussian").run(programs[0]).state.cov()
    assert 1 / np.sqrt(np.linalg.det(covariance)) == pytest.approx(expected[0, 0])
