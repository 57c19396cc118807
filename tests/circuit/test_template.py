"""Hyperparameters stay symbols, and all that follows from the structure is as with numbers."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import ive

from sf_cvkernel import CVKernel, load_circuit
from sf_cvkernel.circuit.template import as_template
from sf_cvkernel.errors import CircuitError

X = np.array([[0.1], [0.5], [-0.8]])


def template(text, differentiable=None, **values):
    return as_template(load_circuit(text), values, differentiable)


@pytest.mark.parametrize("name", ["entangled", "measurement_induced", "photon_subtracted", "kerr"])
def test_new_values_share_one_lowering(name):
    defaults = load_circuit(name).defaults
    first, second = (
        template(name, **{key: share * value + shift for key, value in defaults.items()})
        for share, shift in ((0.9, 0.01), (0.8, 0.02))
    )
    assert first.lowered is second.lowered
    assert first.parameters != second.parameters


def test_a_gate_vanishes_at_the_values_where_it_does_nothing_but_not_for_gradients():
    text = "Dgate({x}) | 0\nLossChannel(2*{a}) | 0\nKgate({a} - {b}) | 0\nSgate({r}, {x}) | 0"
    values = {"a": 0.5, "b": 0.5, "r": 0}
    network = template(text, **values).network
    assert (network.names, network.is_pure) == ({"displace"}, True)
    assert template(text, ["a", "r"], **values).network.names == {
        "displace",
        "loss",
        "kerr",
        "squeeze",
    }
    assert template(text, ["r"], **values).network.names == {"displace", "squeeze"}


CIRCUITS = [
    "Fock(1) | 0\nLossChannel({a}) | 0\nSgate(0.3*{b}, {x}) | 0\nDgate({c}*{x}) | 0",
    "Coherent({a}) | 0\nKgate({b}) | 0\nDgate({c}*{x}) | 0\nThermalLossChannel({a}, 0.2*{b}) | 0",
    "Sgate({a}, {xj}) | 0\nSgate(-{b}, {xi}) | 0\nLossChannel({c}) | 0",
    "Sgate(0.5, {xj}) | 0\nMSgate({b} - {c}, 0.3, 2, 0.9) | 0\nSgate(-{a}, {xi}) | 0",
    "S2gate({a}, {x}) | [0, 1]\nMeasureHomodyne({b}, select={c}) | 1\nDgate({b}*q1) | 0",
    "Dgate({x}) | 0\nPassiveChannel([[{a}/2, {b}/2], [0, {c}/2]]) | [0, 1]\nCXgate({c}) | [0, 1]",
    "Catstate(1 + {a}, 0, {b}) | 0\nDgate({c}*{x}) | 0",
]
levels = st.sampled_from([0.0, 0.1, 0.5, 0.73, 1.0])


@pytest.mark.parametrize("text", CIRCUITS)
@settings(max_examples=8)
@given(a=levels, b=levels, c=levels)
def test_symbols_give_what_numbers_give(text, a, b, c):
    values = {"a": a, "b": b, "c": c}
    symbolic, bound = CVKernel(text, values), CVKernel(load_circuit(text).bind(**values))
    np.testing.assert_allclose(symbolic(X), bound(X), atol=2e-6)
    assert symbolic.is_positive_semidefinite == bound.is_positive_semidefinite
    assert symbolic.template.network.is_pure == bound.template.network.is_pure
    assert (symbolic.template.halves is None) == (bound.template.halves is None)


def test_a_value_out_of_range_is_refused_after_a_good_one():
    text = "Dgate({x}) | 0\nLossChannel(2*{a}) | 0"
    template(text, a=0.3)
    with pytest.raises(CircuitError, match=r":2: LossChannel .*, but 2\*\{a\} is 1.2\."):
        template(text, a=0.6)


def test_an_arccos_out_of_range_names_its_row():
    with pytest.raises(CircuitError, match=r"arccos\(\{x\}\) is nan for row 1"):
        CVKernel("Dgate(1) | 0\nBSgate(arccos({x})) | [0, 1]")([[0.5], [1.5]])


@pytest.mark.parametrize("factor", ["", "-", "2*", "-2*", "3*"])
def test_an_exponential_of_an_arcsinh_keeps_its_value_when_it_is_rewritten(factor):
    made = template(f"Xgate(exp({factor}arcsinh(abs({{x}})))) | 0")
    rows = np.array([[0.0], [-1e-9], [0.7], [-1e6]])
    expected = np.exp(
        {"": 1, "-": -1, "2*": 2, "-2*": -2, "3*": 3}[factor] * np.arcsinh(abs(rows[:, 0]))
    )
    np.testing.assert_allclose(
        made.batch(rows)[made.network.gates[0].args[0]], expected, rtol=1e-13
    )


def test_phase_noise_acts_backwards_on_a_pair_circuits_detector():
    kernel = CVKernel("Dgate(1, {xj}) | 0\nRgate(-{xi}) | 0\nPhaseNoise(0.3) | 0\nDgate(-1) | 0")
    assert kernel.template.halves is not None
    k = np.arange(-30, 31)
    expected = np.cos((X - X.T)[..., None] * k) @ (ive(k, 2) * np.exp(-((0.3 * k) ** 2) / 2))
    np.testing.assert_allclose(kernel(X), expected, atol=1e-6)
