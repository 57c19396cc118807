import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from references import gaussian_gram

from sf_cvkernel import Engine, load_circuit, sf, vacuum_probability
from sf_cvkernel.errors import DataError
from sf_cvkernel.lab import infer_loss
from sf_cvkernel.readouts import tomography
from sf_cvkernel.readouts.tomogram import ANGLES

MEAN, COVARIANCE = np.array([0.7, -0.4]), np.array([[0.9, 0.6], [0.6, 2.5]])
TRUTH = gaussian_gram([(MEAN, COVARIANCE), (np.zeros(2), np.eye(2))])[0, 1]


def samples(rng, angles, shots):
    return {
        a: rng.multivariate_normal(MEAN, COVARIANCE, shots) @ [np.cos(a), np.sin(a)] for a in angles
    }


def program(text):
    return load_circuit(text).to_program()


@pytest.mark.parametrize("angles", [ANGLES, (0.3, 1.1, 2.4), (0, 0.6, 1.2, 1.9, 4.0)])
def test_tomography_finds_the_state_at_any_three_or_more_angles(angles, rng):
    state = tomography(samples(rng, angles, 100_000))
    assert state.mean == pytest.approx(MEAN, abs=0.02)
    assert state.covariance == pytest.approx(COVARIANCE, abs=0.04)
    assert abs(state.vacuum_probability - TRUTH) < 4 * state.standard_error < 0.007


def test_intervals_from_the_samples_alone_cover_the_truth_95_times_in_100(rng):
    states = [tomography(samples(rng, ANGLES, 1000)) for _ in range(600)]
    covered = [abs(s.vacuum_probability - TRUTH) < 1.96 * s.standard_error for s in states]
    assert 0.925 < np.mean(covered) < 0.975


def test_samples_are_read_in_the_units_of_hbar(rng, monkeypatch):
    usual = samples(rng, ANGLES, 500)
    expected, halved = vacuum_probability(usual), {a: s / 2 for a, s in usual.items()}
    assert vacuum_probability(halved, hbar=0.5) == pytest.approx(expected)
    monkeypatch.setattr(sf, "hbar", 0.5)
    assert vacuum_probability(halved) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("angles", "shots", "cause"),
    [
        ((0, np.pi / 2), 50, "Missing: 0.7854"),
        ((0, np.pi / 4, np.pi), 50, "Missing: 1.571"),
        ((0, 45, 90), 50, "radians"),
        (ANGLES, 5, "too few samples"),
    ],
)
def test_too_little_to_reconstruct_a_state_from_is_refused(angles, shots, cause, rng):
    with pytest.raises(DataError, match=cause):
        vacuum_probability(samples(rng, angles, shots))


def test_gaussian_tomography_of_a_photon_is_refused():
    shots = Engine(random_state=0).run("Fock(1) | 0\nMeasureX | 0", shots=2000).samples
    with pytest.raises(DataError, match=r"not Gaussian.*count its photons"):
        vacuum_probability(dict.fromkeys(ANGLES, shots))


@pytest.mark.parametrize("backend", ["gaussian", "fock", "bosonic"])
def test_states_and_results_of_each_stock_backend_are_taken(backend):
    engine = sf.Engine(backend, backend_options={"cutoff_dim": 12})
    result = engine.run(program("Sgate(0.3) | 0\nDgate(0.4) | 1"))
    expected = np.exp(-0.16) / np.cosh(0.3)
    assert vacuum_probability(result) == vacuum_probability(result.state) == pytest.approx(expected)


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
