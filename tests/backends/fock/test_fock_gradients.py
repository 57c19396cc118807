"""Reverse-mode slopes against central differences of the kernel at a far tighter tolerance."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from references import GAUSSIAN_GATES, NONLINEAR_GATES, blackbird, random_lines

from sf_cvkernel import load_circuit
from sf_cvkernel.backends import Accuracy
from sf_cvkernel.backends.fock import FockBackend, chunks
from sf_cvkernel.circuit.template import as_template

X = np.array([[0.3, -0.5], [0.0, 0.0], [-0.7, 0.4]])
Y = np.array([[0.6, 0.2], [-0.2, 0.9]])
WEIGHTS = np.array([[1.0, -0.4], [0.7, 1.2], [-0.9, 0.5]])
BLOCK = slice(0, 3), slice(0, 2)
FOCK = FockBackend()

DATA = "Dgate(0.4*{x0}, 0.5) | 0\nKgate(0.3 + 0.4*{x1}) | 0\n"
PAIR = DATA + "Dgate(0.3, {x1}) | 1\nBSgate(0.6, 0.2) | [0, 1]\nKgate(0.5*{x0}) | 1\n"
CLOSE = "Dgate(0.3*{x1}, 0.4) | 0\nKgate(0.2*{x0}) | 0\n"
FEEDFORWARD = "Squeezed({a}) | 1\nBSgate({b}, 0.3) | [0, 1]\nMeasureP | 1\nDgate({c}*q1, 0.4) | 0\n"


def score(text, params, rows, columns):
    template = as_template(load_circuit(text), params)
    first, second = (
        FOCK.simulate(template.network, template.batch(data), Accuracy(1e-12)).states
        for data in (rows, columns)
    )
    return np.vdot(WEIGHTS, first.overlaps(second, 0)(*BLOCK))


def exact_slopes(text, params):
    """The slopes by each parameter, and by X."""
    template = as_template(load_circuit(text), params, differentiable=params)
    batches = [template.batch(data) for data in (X, Y)]
    first, second = (FOCK.differentiate(template.network, b, Accuracy()) for b in batches)
    cotangents = first.states.overlap_pullback(second.states, 5e-7)(*BLOCK, WEIGHTS)
    by_x, by_y = (
        batch.pull_back(simulation.pullback(cotangent))
        for batch, simulation, cotangent in zip(batches, (first, second), cotangents, strict=True)
    )
    from_x, from_y = template.parameter_slopes(by_x), template.parameter_slopes(by_y)
    return {k: from_x[k] + from_y[k] for k in params}, template.row_slopes(by_x, X.shape, "x")


def difference(function, at_upper_end=False):
    h = 1e-4
    if at_upper_end:
        return (
            11 * function(0) - 18 * function(-h) + 9 * function(-2 * h) - 2 * function(-3 * h)
        ) / (6 * h)
    return (function(h) - function(-h)) / (2 * h)


def assert_slopes_agree(text, params):
    by_params, by_rows = exact_slopes(text, params)
    for name, value in params.items():
        # Transmissivities end at 1, and photon numbers at 0.
        end = (
            {"eta": value == 1, "nbar": value == 0}.get(name, False)
            if np.isscalar(value)
            else False
        )
        way = -1.0 if name == "nbar" else np.cos(np.arange(np.size(value))).reshape(np.shape(value))

        def moved(h, name=name, value=value, way=way):
            return score(text, {**params, name: value + h * way}, X, Y)

        assert np.sum(by_params[name] * way).real == pytest.approx(
            difference(moved, end), abs=1e-6
        ), name
    way = np.cos(np.arange(X.size)).reshape(X.shape)
    expected = difference(lambda h: score(text, params, X + h * way, Y))
    assert np.vdot(by_rows, way) == pytest.approx(expected, abs=1e-6)


GATES = {
    "Dgate({a}, {b}) | 0": (0.4, 0.7),
    "Xgate({a}) | 0\nZgate({b}) | 0": (0.4, 0.7),
    "Sgate({a}, {b}) | 0": (0.25, 0.7),
    "Vgate({a}) | 0\nRgate({b}) | 0": (0.08, 0.7),
    "BSgate({a}, {b}) | [1, 0]": (0.4, 0.7),
    "Coherent(0.5) | 1\nCKgate({a}) | [0, 1]\nKgate({b}) | 0": (0.4, 0.7),
    "PhaseNoise({a}) | 0\nRgate({b}) | 0": (0.4, 0.7),
}


@pytest.mark.parametrize("line", GATES)
@pytest.mark.parametrize("mixing", ["", "LossChannel(0.8) | 0\n"], ids=["pure", "mixed"])
def test_each_gate_has_its_slopes(line, mixing):
    assert_slopes_agree(
        DATA + mixing + line + "\n" + CLOSE, dict(zip("ab", GATES[line], strict=True))
    )


@pytest.mark.parametrize("line", [line for line in GATES if "Noise" not in line])
@pytest.mark.parametrize("strength", [0.0, 1e-5])
def test_a_gate_that_does_nothing_still_has_its_slope(line, strength):
    """For the row of zeros the state stays a number state, with no room for the generator."""
    assert_slopes_agree("Fock(1) | 0\n" + line + "\n" + CLOSE, {"a": strength, "b": 0.7})


@pytest.mark.parametrize("eta", [1.0, 0.999, 0.6])
@pytest.mark.parametrize(
    "text",
    [
        "Fock(2) | 0\nLossChannel({eta}) | 0\n" + CLOSE,
        DATA + "LossChannel({eta}) | 0",
        PAIR + "LossChannel({eta}) | 0\n" + CLOSE,
        PAIR + "LossChannel({eta}) | 0\nLossChannel(0.9 - 0.1*{x0}) | 1\nLossChannel(0.9) | 0",
    ],
    ids=["density", "small", "inner", "waiting"],
)
def test_loss_has_its_slope_up_to_full_transmission(text, eta):
    assert_slopes_agree(text, {"eta": eta})


@pytest.mark.parametrize(
    ("text", "params"),
    [
        ("Catstate({a}, {b}, {c}) | 0\n" + CLOSE, {"a": 1.2, "b": 0.3, "c": 1.0}),
        ("Catstate({a} + {x0}, 0, 0) | 0\n" + CLOSE, {"a": 0.0}),
        ("GKP([{a}, {b}], {c}) | 0\n" + CLOSE, {"a": 0.5, "b": 0.3, "c": 0.5}),
        ("Thermal({nbar}) | 0\n" + CLOSE, {"nbar": 0.0}),
        ("Thermal({nbar}) | 0\n" + CLOSE, {"nbar": 0.3}),
        (DATA + "ThermalLossChannel({a}, {nbar}) | 0\n" + CLOSE, {"a": 0.7, "nbar": 0.2}),
        (DATA + FEEDFORWARD + CLOSE, {"a": 0.4, "b": 0.5, "c": 0.2}),
        (DATA + FEEDFORWARD + CLOSE, {"a": 0.0, "b": 0.0, "c": 0.1}),
        (PAIR + "Sgate({a}) | 1\nMeasureFock(select=1) | 1\n" + CLOSE, {"a": 0.0}),
        (PAIR + "Rgate({a}) | 1\nMeasureHomodyne(0, select={b}) | 1\n", {"a": 0.3, "b": 0.5}),
        (PAIR + "Dgate({a}) | 1\nMeasureThreshold(select=1) | 1\n" + CLOSE, {"a": 0.2}),
        (PAIR + "LossChannel({eta}) | 1\nMeasureFock(select=1) | 1\n", {"eta": 1.0}),
        (PAIR + "CKgate({a}) | [0, 1]\nMeasureFock() | 1\n" + CLOSE, {"a": 0.4}),
        (PAIR + "PhaseNoise(0.3) | 1\nBSgate({a}*{x0}) | [0, 1]", {"a": 0.4}),
    ],
)
def test_preparations_folds_and_heralds_have_their_slopes(text, params):
    assert_slopes_agree(text, params)


def test_a_ket_has_slopes_by_amplitudes_that_are_zero():
    text = "complex array A =\n    1, 0.5j*{a}, 0, 0, 0, {b}\n\n"
    text += "Ket(A / sqrt(1 + {a}**2/4 + {b}**2)) | 0\n"
    assert_slopes_agree(text + "Dgate({x0}) | 0\nRgate({x1}) | 0", {"a": 0.6, "b": 0.0})


def test_a_density_matrix_has_slopes_by_its_entries():
    text = (
        "complex array A =\n    1 - {a}/2, 0.3j*{b}\n    -0.3j*{b}, {a}/2\n\nDensityMatrix(A) | 0\n"
    )
    assert_slopes_agree(text + CLOSE, {"a": 0.3, "b": 0.8})


def test_chunks_that_take_different_forms_share_one_cotangent(monkeypatch):
    """Alone, the row with no loss needs a density matrix, and the others keep their kets."""
    monkeypatch.setattr(chunks, "_parts", lambda rows, entries: np.split(rows, len(rows)))
    assert_slopes_agree(PAIR + "LossChannel(1 - {a}*{x0}**2) | 0\n" + CLOSE, {"a": 0.5})


@settings(max_examples=5)
@given(st.integers(0, 2**32).map(np.random.default_rng), st.sampled_from([0, 0.3]))
def test_random_circuits_have_their_slopes_by_the_data(rng, loss):
    lines = random_lines(rng, 2, 5, GAUSSIAN_GATES | NONLINEAR_GATES, loss, strength=0.3)
    text = blackbird(lines) + "Rgate({a}*{x1}) | 0"
    _, by_rows = exact_slopes(text, {"a": 0.5})
    way = rng.normal(size=X.shape) * (X != 0)  # A controlled gate's parts have a kink at zero.
    expected = difference(lambda h: score(text, {"a": 0.5}, X + h * way, Y))
    assert np.vdot(np.where(X != 0, by_rows, 0), way) == pytest.approx(expected, abs=1e-6)


def test_a_run_keeps_no_state_for_each_parameter(rng):
    def kept(layers):
        text = PAIR + "".join(
            f"BSgate({{t{k}}}) | [0, 1]\nKgate({{x0}}) | 0\n" for k in range(layers)
        )
        params = {f"t{k}": 0.3 for k in range(layers)}
        template = as_template(load_circuit(text), params, differentiable=params)
        batch = template.batch(rng.normal(size=(100, 2)))
        tracemalloc.start()
        simulation = FOCK.differentiate(template.network, batch, Accuracy())
        size, _ = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return size / simulation.states.nbytes

    assert kept(30) < kept(3) + 1
