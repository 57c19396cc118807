import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sf_cvkernel import Engine, load_circuit, sf, vacuum_probability
from sf_cvkernel.errors import DataError
from sf_cvkernel.lab import infer_loss
from sf_cvkernel.readouts.tomogram import ANGLES

MEAN, COVARIANCE = np.array([0.7, -0.4]), np.array([[0.9, 0.6], [0.6, 2.5]])


def samples(rng, angles, shots):
    return {
        a: rng.multivariate_normal(MEAN, COVARIANCE, shots) @ [np.cos(a), np.sin(a)] for a in angles
    }


def program(text):
    return load_circuit(text).to_program()


def test_samples_are_read_in_the_units_of_hbar(rng, monkeypatch):
    usual = samples(rng, ANGLES, 500)
    expected, halved = vacuum_probability(usual), {a: s / 2 for a, s in usual.items()}
    assert vacuum_probability(halved, hbar=0.5) == pytest.approx(expected)
    monkeypatch.setattr(sf, "hbar", 0.5)
    assert vacuum_probability(halved) == pytest.approx(expected)


def test_homodyne_samples_need_not_be_gaussian_and_may_each_have_an_angle(rng):
    shots = Engine(random_state=0).run("Fock(1) | 0\nMeasureX | 0", shots=6000).samples[:, 0]
    by_angle = dict(zip(ANGLES, np.split(shots, 3), strict=True))
    assert vacuum_probability(by_angle) == pytest.approx(0, abs=0.04)
    angles = rng.uniform(0, np.pi, len(shots))
    assert vacuum_probability(shots, angles=angles) == pytest.approx(0, abs=0.04)


@pytest.mark.parametrize("backend", ["gaussian", "fock", "bosonic"])
def test_states_and_results_of_each_stock_backend_are_taken(backend):
    engine = sf.Engine(backend, backend_options={"cutoff_dim": 12})
    result = engine.run(program("Sgate(0.3) | 0\nDgate(0.4) | 1"))
    expected = np.exp(-0.16) / np.cosh(0.3)
    assert vacuum_probability(result) == vacuum_probability(result.state) == pytest.approx(expected)


def test_a_bosonic_cat_has_its_closed_form():
    state = sf.Engine("bosonic").run(program("Catstate(1.2) | 0")).state
    assert vacuum_probability(state) == pytest.approx(1 / np.cosh(1.2**2))


def test_a_stock_result_with_homodyne_samples_is_refused_but_ours_is_the_average():
    gate = load_circuit("measurement_induced").bind(xi=0, xj=np.pi)
    with pytest.raises(DataError, match=r"conditional.*sf_cvkernel\.Engine"):
        vacuum_probability(sf.Engine("gaussian").run(gate.to_program()))
    assert vacuum_probability(Engine().run(gate, shots=3)) == pytest.approx(0.272036, abs=1e-6)


def test_the_modes_of_a_samples_dict_are_not_taken_for_angles():
    result = Engine().run("MeasureX | 0\nMeasureX | 1\nMeasureX | 2", shots=100)
    with pytest.raises(DataError, match="modes and not angles"):
        vacuum_probability(result.samples_dict)


def test_a_result_with_nothing_but_quadratures_is_not_taken_for_vacuum():
    with pytest.raises(DataError, match="three angles"):
        vacuum_probability(Engine().run("Sgate(1) | 0\nMeasureX | 0", shots=100))


def test_a_counted_result_gives_the_share_of_empty_shots_without_its_herald():
    text = (
        "S2gate(0.5) | [0, 1]\nMeasureFock(select=1) | 1\nLossChannel(0.7) | 0\nMeasureFock() | 0"
    )
    result = Engine(random_state=0).run(text, shots=20_000)
    assert vacuum_probability(result) == pytest.approx(0.3, abs=0.013)


@pytest.mark.parametrize("bad", [[0.3, 1.2], [-1, 0], [], "text", [[0], [0, 1]], None, [np.nan]])
def test_what_is_not_counts_is_refused(bad):
    with pytest.raises(DataError):
        vacuum_probability(bad)


def test_the_papers_levels_give_its_loss_and_squeezing():
    assert infer_loss(-4.8, 8.9) == pytest.approx((0.258, 10.05), rel=2e-3)
    assert infer_loss(-5.0, 8.9) == pytest.approx((0.239, 9.95), rel=2e-3)


@given(st.floats(0.01, 0.99), st.floats(0.1, 30))
def test_inferring_the_loss_undoes_it(loss, decibels):
    levels = 10 * np.log10(loss + (1 - loss) * 10 ** (np.array([-decibels, decibels]) / 10))
    assert infer_loss(*levels) == pytest.approx((loss, decibels))


@pytest.mark.parametrize("levels", [(4.8, 8.9), (-9, 8), (-3, np.nan), (-3, 1e9), ("-3", 4)])
def test_impossible_levels_are_refused(levels):
    with pytest.raises(DataError):
        infer_loss(*levels)
