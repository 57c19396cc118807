import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sf_cvkernel import CVKernel, db_to_r
from sf_cvkernel.analysis import NoWitness, split, witness
from sf_cvkernel.errors import CircuitError, DataError, LimitError, SettingsError
from sf_cvkernel.readouts import Clicks, Counts

X = np.random.default_rng(0).uniform(-1, 1, (12, 2))
STEPS = X[:, None] - X
S = np.square(STEPS).sum(axis=-1)


def circuit(*lines):
    return "\n".join(["name test", "version 1.0", "", *lines, ""])


@pytest.mark.parametrize("eta", [1, 0.8, 0.5, 0.1])
def test_the_lossy_photon_meets_ghobadis_formulas(eta):
    found = witness(CVKernel("displaced_photon", {"eta": eta}), X)
    purity = 1 - 2 * eta + 2 * eta**2
    kernel = np.exp(-S) * (purity + (2 * eta - 4 * eta**2) * S + eta**2 * S**2)
    values = S * np.exp(-S) * (2 * eta - 4 * eta**2 + eta**2 * S)
    assert found.purity == pytest.approx(purity, abs=1e-12)
    np.testing.assert_allclose(found.kernel, kernel, atol=1e-12, rtol=0)
    np.testing.assert_allclose(found.values, values, atol=1e-12, rtol=0)
    np.testing.assert_allclose(found.relative_purity, kernel / purity, atol=1e-12, rtol=0)
    np.testing.assert_allclose(found.shot_noise_limit, np.exp(-S), atol=1e-12, rtol=0)
    advantage = np.exp(-S) - kernel - (1 - purity)
    np.testing.assert_allclose(found.separation_advantage, advantage, atol=1e-12, rtol=0)
    np.testing.assert_array_equal(found.detected, (S > 0) & (eta * (4 - S) > 2))


@pytest.mark.parametrize("eta", [1, 0.6, 0.01])
def test_the_lossy_squeezed_probe_meets_ghobadis_formulas(eta):
    r = 0.8
    found = witness(CVKernel("displaced_squeezed", {"r": r}), X, transmissivity=eta)
    purity = (1 + 4 * eta * (1 - eta) * math.sinh(r) ** 2) ** -0.5
    variances = 1 - eta + eta * np.exp([-2 * r, 2 * r])
    kernel = purity * np.exp(-(STEPS**2 / variances).sum(axis=-1))
    np.testing.assert_allclose(found.kernel, kernel, atol=1e-12, rtol=0)
    np.testing.assert_allclose(found.values, kernel - purity * np.exp(-S), atol=1e-12, rtol=0)
    assert found.is_nonclassical


def test_one_kernel_has_two_witnesses_when_it_is_split_in_two_ways():
    r = db_to_r(8.0)
    on_vacuum = witness("squeezing_phase", [[0]], [[np.pi]])
    rotated = witness(circuit(f"Squeezed({r}) | 0", "Rgate({x}/2) | 0"), [[0]], [[np.pi]])
    assert on_vacuum.kernel == pytest.approx(rotated.kernel)
    assert on_vacuum.values == pytest.approx(0, abs=1e-12)
    assert rotated.values == pytest.approx(1 / math.cosh(2 * r) - 1 / math.cosh(r))
    assert repr(on_vacuum.split) == "probe: vacuum\nencoding: Sgate (line 7)"
    assert repr(rotated.split) == "probe: Squeezed (line 4)\nencoding: Rgate (line 5)"


def test_the_split_follows_dependency_and_not_the_order_of_lines():
    lines = "Xgate({x}) | 0", "Fock(1) | 1", "BSgate | [0, 1]", "Zgate({x}) | 1", "Kgate(1) | 0"
    assert repr(split(circuit(*lines))) == (
        "probe: Fock (line 5)\nencoding: Xgate (line 4), BSgate (line 6), Zgate (line 7)"
    )


def test_columns_and_unconnected_modes_multiply():
    columns = witness(CVKernel("single_photon", {"eta": 0.9}), X)
    lines = [f"Fock(1) | {k}\nLossChannel(0.9) | {k}\nDgate({{x{k}}}) | {k}" for k in (0, 1)]
    modes = witness(circuit(*lines), X)
    np.testing.assert_allclose(columns.bound, 0.82**2 * np.exp(-S), atol=1e-12, rtol=0)
    np.testing.assert_allclose(columns.values, modes.values, atol=1e-12, rtol=0)


def test_an_entangled_probe_is_detected_though_its_encoded_mode_is_thermal():
    found = witness(circuit("S2gate(0.5) | [0, 1]", "Dgate({x}) | 0"), [[0]], [[0.5]])
    assert found.values == pytest.approx(math.exp(-0.25 * math.cosh(1)) - math.exp(-0.25))
    assert found.is_nonclassical


def test_a_tiny_product_over_many_columns_is_still_detected():
    found = witness("single_photon", np.zeros((1, 100)), np.full((1, 100), 0.8))
    assert found.bound < 1e-27
    assert found.is_nonclassical


def test_a_product_that_underflows_is_never_detected():
    rows = np.random.default_rng(0).uniform(3.3, 3.5, (2000, 64))
    found = witness(
        circuit("Dgate(1) | 0", "Rgate(0.01*{x}) | 0", "Dgate({x}) | 0"), 0 * rows[:1], rows
    )
    assert 0 < found.bound.max() < 1e-300
    assert not found.is_nonclassical


def test_a_pair_circuit_that_undoes_its_encoding_has_the_witness_of_its_feature_map():
    pair, feature_map = (witness(name, X) for name in ("single_photon_pair", "single_photon"))
    np.testing.assert_allclose(pair.values, feature_map.values, atol=1e-12, rtol=0)


def test_column_scales_count_and_normalising_does_not():
    kernel = CVKernel("single_photon", {"eta": 0.7}, column_scales=[2, 2], normalize=True)
    plain = CVKernel("single_photon", {"eta": 0.7, "scale": 2})
    np.testing.assert_allclose(witness(kernel, X).values, witness(plain, X).values, atol=1e-12)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("kerr", "Kgate is not a Gaussian unitary"),
        ("photon_subtracted", "BSgate involves a mode that is measured"),
        ("measurement_induced", "not the overlap"),
        (circuit("Xgate({x}) | 0", "LossChannel(0.5) | 0"), ":5: LossChannel is not"),
        (circuit("Thermal({x}**2) | 0"), "Thermal is not"),
        (circuit("Xgate({x}) | 0", "Kgate(1) | 0", "Zgate({x}) | 0"), "Kgate is not"),
        (CVKernel("coherent", readout=Clicks(dark_counts=0.01), shots=100), "another kernel"),
        (CVKernel("coherent", readout=Counts(0.4, corrected=True), shots=100), "tails"),
        (circuit("Photon(0.9) | 0", "BSgate({x}) | [0, 1]"), "Imperfect photons"),
    ],
)
def test_no_number_is_given_where_the_witness_does_not_hold(source, cause):
    with pytest.raises(NoWitness, match=cause):
        witness(source, X)


def test_bad_input_is_refused_with_its_cause():
    with pytest.raises(SettingsError, match="transmissivity"):
        witness("coherent", X, transmissivity=1.1)
    with pytest.raises(DataError, match="at least one row"):
        witness("coherent", np.empty((0, 1)))
    with pytest.raises(CircuitError, match="row 1"):
        witness(circuit("Xgate(sqrt({x})) | 0"), [[1], [-1]])
    with pytest.raises(SettingsError, match="needs a CVKernel"):
        witness(CVKernel() + CVKernel(), X)


def test_a_probe_past_the_limit_of_nodes_is_refused():
    lines = "Catstate(2) | 0", "Catstate(2) | 1", "Kgate(1) | 0", "BSgate({x}) | [0, 1]"
    with pytest.raises(LimitError, match="quadrature nodes"):
        witness(circuit(*lines), [[0], [0.1]])


angles = st.floats(-7, 7)
amplitudes = st.sampled_from([0, 0.7, 30, 1e5])


@st.composite
def gaussian_encodings(draw, modes, strongest):
    """Any mix of gates, each with data in it or not."""
    sizes = st.sampled_from([1e-7, 1e-3, strongest / 10, strongest / 3, strongest])
    lines = [f"Xgate({draw(sizes)}*{{x0}}) | {mode}" for mode in range(modes)]
    names = ["Sgate", "Rgate", "Pgate", "Dgate"] + ["BSgate", "S2gate", "CZgate"] * (modes > 1)
    for name in draw(st.lists(st.sampled_from(names), max_size=5)):
        strength = f"{draw(sizes)}*{draw(st.sampled_from(['{x0}', '{x1}', '1']))}"
        phase = "" if name in ("Rgate", "Pgate", "CZgate") else f", {draw(angles):.6f}"
        wires = draw(st.permutations(range(modes)))[: 2 if name in names[4:] else 1]
        lines.append(f"{name}({strength}{phase}) | {list(wires)}")
    return [*lines, f"Rgate({draw(st.sampled_from([1e-9, 1, math.pi]))}*{{x1}}) | 0"]


@st.composite
def classical_gaussian_circuits(draw):
    modes = draw(st.integers(1, 3))
    lines = []
    for mode in range(modes):
        lines += [
            f"Thermal({draw(st.sampled_from([0, 0, 1e-9, 0.4, 50]))}) | {mode}",
            f"Dgate({draw(amplitudes)}, {draw(angles):.6f}) | {mode}",
            f"LossChannel({draw(st.sampled_from([1, 0.3]))}) | {mode}",
        ]
    lines += [f"BSgate({draw(angles):.6f}, 1) | [{k}, {k + 1}]" for k in range(modes - 1)]
    return circuit(*lines, *draw(gaussian_encodings(modes, 3.0)))


ROWS = np.vstack([X[:5], X[:2] + 1e-7, [[0, 0], [0, 1]]])


@settings(max_examples=150, deadline=None, derandomize=True)
@given(classical_gaussian_circuits())
def test_no_coherent_or_thermal_probe_is_called_nonclassical(source):
    assert not witness(source, ROWS).is_nonclassical


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.floats(0, 1.5), st.sampled_from([0, 1e-4, 1, math.pi]), gaussian_encodings(1, 0.2))
def test_no_mixture_of_coherent_states_is_called_nonclassical(amplitude, kick, encoding):
    # Each photon number of the discarded mode turns the coherent state by another angle.
    probe = f"Coherent({amplitude:.6f}) | 0", "Coherent(0.8) | 1", f"CKgate({kick}) | [0, 1]"
    source = circuit(*probe, "MeasureFock() | 1", *encoding)
    assert not witness(source, ROWS[3:]).is_nonclassical


def test_a_coherent_probe_made_by_undoing_strong_gates_is_not_called_nonclassical():
    probe = (
        "Dgate(1) | 0",
        "Sgate(8, 1) | 0",
        "Xgate(1e9) | 0",
        "Xgate(-1e9) | 0",
        "Sgate(-8, 1) | 0",
    )
    assert not witness(circuit(*probe, "Rgate({x}) | 0"), X).is_nonclassical


def test_the_margin_covers_the_digits_lost_to_strong_squeezing_across_modes():
    encoding = "Sgate(-4*{x}, 3.9) | 1", "S2gate(-2*{x}, 4.3) | [1, 0]", "CZgate(0.3*{x}) | [0, 2]"
    found = witness(circuit(*encoding), np.linspace(1, 1.28, 57)[:, None])
    assert np.all(np.abs(found.values) < found.margin)


@pytest.mark.parametrize("readout", ["counts", "clicks", "parity"])
@pytest.mark.parametrize("shots", [1, 10, 1000, 10**7])
def test_shot_noise_in_many_pairs_never_makes_a_coherent_probe_nonclassical(readout, shots):
    rows = np.random.default_rng(1).uniform(-2, 2, (200, 2))
    found = witness(CVKernel("coherent", readout=readout, shots=shots, random_state=0), rows)
    assert found.values.min() < -2 * found.standard_error.mean()
    assert not found.is_nonclassical


def test_false_alarms_are_rarer_than_asked():
    kernels = (
        CVKernel("coherent", readout="counts", shots=200, random_state=k) for k in range(100)
    )
    assert sum(witness(kernel, X, false_alarm=0.1).is_nonclassical for kernel in kernels) <= 10


def test_a_sampled_witness_detects_a_mixed_photon_and_its_error_bar_is_its_scatter():
    rows = np.linspace(0.3, 0.9, 2000)[:, None]
    kernel = CVKernel("single_photon", {"eta": 0.8}, readout="parity", shots=10**5, random_state=0)
    found = witness(kernel, [[0]], rows)
    s = rows.T**2
    scores = (found.values - s * np.exp(-s) * (0.64 * s - 0.96)) / found.standard_error
    assert found.detected.all()
    assert abs(scores.mean()) < 0.1
    assert scores.std() == pytest.approx(1, abs=0.06)
    assert "±" in repr(found)


@pytest.mark.parametrize("shots", [3, 30, 1000, 10**6])
@pytest.mark.parametrize("name", ["coherent", "squeezing_phase"])
def test_homodyne_noise_never_makes_a_coherent_probe_nonclassical(name, shots):
    rows = np.random.default_rng(1).uniform(-1.5, 1.5, (100, 2))
    found = witness(CVKernel(name, readout="homodyne", shots=shots, random_state=0), rows)
    assert found.values.min() < -found.standard_error.mean()
    assert not found.is_nonclassical


@pytest.mark.parametrize("shots", [300, 10**5])
def test_the_homodyne_margin_holds_for_long_thin_displaced_states(shots):
    source = circuit("Sgate(1.8*{x}, 1) | 0", "Dgate({x}) | 0")
    kernel = CVKernel(source, readout="homodyne", shots=shots, random_state=0)
    rows = np.linspace(0.05, 1, 5000)[:, None]
    found = witness(kernel, [[0]], rows, false_alarm=1)
    assert not found.is_nonclassical


def test_homodyne_shots_detect_a_squeezed_probe():
    kernel = CVKernel("displaced_squeezed", readout="homodyne", shots=10**4, random_state=0)
    assert witness(kernel, [[0, 0]], [[0.5, 0]]).is_nonclassical
