import pickle

import numpy as np
import pytest
from references import blackbird, random_lines, stock_program
from scipy import stats

from sf_cvkernel import Engine, sf, vacuum_probability
from sf_cvkernel.errors import BackendError, CircuitError, CutoffError, LimitError, SettingsError

ops = sf.ops


def run(circuit, shots=20_000, backend="auto", **options):
    return Engine(backend, random_state=0).run(circuit, shots=shots, **options)


def squeezer(closing=None):
    """A measurement-induced squeezer with T = ½, on a coherent state."""
    program = sf.Program(2)
    with program.context as q:
        ops.Coherent(np.hypot(0.5, 0.3), np.arctan2(0.3, 0.5)) | q[0]
        ops.Squeezed(1.15) | q[1]
        ops.BSgate(np.pi / 4, 0) | (q[0], q[1])
        ops.MeasureP | q[1]
        ops.Zgate(q[1].par) | q[0]
        if closing:
            closing | q[0]
    return program


def test_a_squared_outcome_displaces_each_shot_of_an_entangled_mode():
    program = sf.Program(2)
    with program.context as q:
        ops.S2gate(0.6) | (q[0], q[1])
        ops.MeasureX | q[0]
        ops.Xgate(q[0].par ** 2) | q[1]
        ops.MeasureX | q[1]
    first, second = run(program).samples.T
    assert stats.kstest(first, stats.norm(0, np.cosh(1.2) ** 0.5).cdf).pvalue > 1e-3
    rest = second - first**2 - np.tanh(1.2) * first
    assert stats.kstest(rest, stats.norm(0, np.cosh(1.2) ** -0.5).cdf).pvalue > 1e-3


def test_outcomes_can_set_a_squeezer_and_then_a_detectors_angle():
    text = "MeasureHD | 0\nSgate(abs(q0)) | 1\nMeasureX | 1\nXgate(3) | 2\nMeasureHomodyne(q1) | 2"
    alpha, squeezed, turned = run(text).samples.T
    for noise in (squeezed * np.exp(np.abs(alpha)), turned - 3 * np.cos(squeezed)):
        assert stats.kstest(noise.real, "norm").pvalue > 1e-3


def test_a_photon_count_can_be_fed_forward():
    text = "S2gate(0.6) | [0, 1]\nMeasureFock() | 0\nLossChannel(1/(1 + q0)) | 1\nMeasureFock() | 1"
    result = run(text, backend="gaussian")
    sent, kept = result.samples.T
    assert result.samples.dtype.kind == "i"
    assert sent.mean() == pytest.approx(np.sinh(0.6) ** 2, abs=0.02)
    assert [kept[sent == n].mean() for n in (0, 1, 2)] == pytest.approx([0, 1 / 2, 2 / 3], abs=0.06)
    assert vacuum_probability(result) == np.mean(sent == 0)


def test_a_quadrature_can_steer_a_number_state():
    text = "MeasureX | 0\nFock(1) | 1\nLossChannel((1 + sign(q0))/2) | 1\nMeasureFock() | 1"
    quadrature, photons = run(text, shots=200).samples.T
    assert np.array_equal(photons, quadrature > 0)


@pytest.mark.parametrize("eta", [1, 0.7])
def test_a_fock_state_keeps_its_modes_in_order_around_a_measured_one(eta):
    text = f"Fock(2) | 0\nLossChannel({eta}) | 0\nMeasureFock() | 1\nFock(1) | 2"
    assert run(text, backend="fock").state.fock_prob([2, 0, 1]) == pytest.approx(eta**2)


def test_feedforward_cancels_the_ancillas_noise_shot_by_shot():
    result = run(squeezer(ops.MeasureP), backend="gaussian")
    assert isinstance(result, sf.Result)
    assert result.samples.shape == (20_000, 2)
    output, ancilla = result.samples.T
    assert stats.kstest(output, stats.norm(0.6 * 2**0.5, 2**0.5).cdf).pvalue > 1e-3
    assert ancilla.var() == pytest.approx((1 + np.exp(2.3)) / 2, rel=0.04)
    assert np.cov(output, ancilla)[0, 1] == pytest.approx(1, abs=0.1)


def test_the_state_is_averaged_over_outcomes_with_measured_modes_in_vacuum():
    state = run(squeezer(), shots=1).state
    assert isinstance(state, sf.backends.BaseGaussianState)
    assert state.means() == pytest.approx([0.5**0.5, 0, 0.6 * 2**0.5, 0])
    assert state.cov() == pytest.approx(np.diag([(1 + np.exp(-2.3)) / 2, 1, 2, 1]))


@pytest.mark.parametrize("seed", range(3))
def test_gaussian_states_and_shots_match_the_stock_backend(seed):
    lines = random_lines(np.random.default_rng(seed), 3, 8, loss=0.3)
    stock = sf.Engine("gaussian").run(stock_program(lines, 3, [0.4, 1.1])).state
    state = run(stock_program(lines, 3, [0.4, 1.1]), shots=1).state
    assert state.cov() == pytest.approx(stock.cov())
    assert state.means() == pytest.approx(stock.means())
    text = blackbird(lines) + "MeasureX | 0\nMeasureP | 1\nMeasureX | 2"
    shots = run(text, 100_000, args={"x0": 0.4, "x1": 1.1}).samples
    assert np.cov(shots.T) == pytest.approx(stock.cov()[np.ix_([0, 4, 2], [0, 4, 2])], abs=0.05)


@pytest.mark.parametrize("transmissivity", [1, 0.7])
def test_fock_states_match_the_stock_backend(transmissivity):
    lines = [
        ("Dgate", [0.3, 0.5], [0]),
        ("Kgate", [0.4], [0]),
        ("BSgate", [0.6, 0.9], [0, 1]),
        ("LossChannel", [transmissivity], [1]),
    ]
    engines = (kind("fock", backend_options={"cutoff_dim": 9}) for kind in (Engine, sf.Engine))
    ours, stock = (engine.run(stock_program(lines, 2, [])).state for engine in engines)
    assert ours.dm() == pytest.approx(stock.dm(), abs=1e-6)


@pytest.mark.parametrize("hbar", [1, 2, 3.5])
def test_arguments_states_and_samples_follow_sf_hbar(hbar, monkeypatch):
    monkeypatch.setattr(sf, "hbar", hbar)

    def program():
        built = sf.Program(2)
        with built.context as q:
            ops.Gaussian(hbar * np.diag([0.8, 1.5]), np.array([0.2, 0.4])) | q[0]
            ops.Xgate(0.7) | q[0]
            ops.Zgate(-0.3) | q[1]
            ops.BSgate(0.5, 0.2) | q
            ops.MeasureHomodyne(0.3, select=0.9) | q[1]
            ops.Dgate(0.5 * q[1].par) | q[0]
        return built

    ours, stock = run(program(), shots=1), sf.Engine("gaussian").run(program())
    assert ours.samples == pytest.approx(stock.samples)
    # The stock homodyne detector is a finitely squeezed projector, with an error near 1e-4.
    assert ours.state.means() == pytest.approx(stock.state.means(), abs=1e-3)
    assert ours.state.cov() == pytest.approx(stock.state.cov(), abs=1e-3)
    assert run(squeezer(ops.MeasureP)).samples[:, 0].var() == pytest.approx(hbar, rel=0.04)


def test_the_cubic_gate_follows_sf_hbar(monkeypatch):
    monkeypatch.setattr(sf, "hbar", 1)
    state = run(stock_program([("Vgate", [0.1], [0])], 1, []), shots=1).state
    assert state.quad_expectation(0, np.pi / 2)[0] == pytest.approx(0.1 * 0.5, abs=1e-5)  # γ⟨q²⟩


def test_heterodyne_outcomes_are_the_amplitude_with_vacuum_noise():
    shots = run("Coherent(0.8, 0.6) | 0\nMeasureHeterodyne() | 0").samples[:, 0]
    assert shots.mean() == pytest.approx(0.8 * np.exp(0.6j), abs=0.02)
    assert (shots.real.var(), shots.imag.var()) == pytest.approx((0.5, 0.5), rel=0.04)


@pytest.mark.parametrize("detector", ["MeasureFock()", "MeasureThreshold()"])
def test_counts_of_strong_squeezing_have_no_hidden_cutoff(detector):
    shots = run(f"Sgate(1.5) | 0\n{detector} | 0", backend="gaussian").samples
    assert shots.dtype.kind == "i"
    assert np.mean(shots == 0) == pytest.approx(1 / np.cosh(1.5), abs=0.014)
    assert (shots.max() == 1) == (detector == "MeasureThreshold()")


def test_twin_beams_count_alike_until_dark_counts_are_added():
    twins = "S2gate(0.8) | [0, 1]\n"
    assert np.array_equal(*run(twins + "MeasureFock() | [0, 1]").samples.T)
    noisy, clean = run(twins + "MeasureFock(dark_counts=[0.5, 0]) | [0, 1]").samples.T
    assert np.mean(noisy == clean) == pytest.approx(np.exp(-0.5), abs=0.014)


@pytest.mark.parametrize("kept", [1, 0.6])
def test_homodyne_shots_of_a_lossy_photon_have_its_density(kept):
    shots = run(f"Fock(1) | 0\nLossChannel({kept}) | 0\nMeasureX | 0").samples[:, 0]
    law = stats.norm
    assert stats.kstest(shots, lambda q: law.cdf(q) - kept * q * law.pdf(q)).pvalue > 1e-3


def test_homodyne_shots_of_a_split_photon_are_correlated():
    text = "Fock(1) | 0\nBSgate(pi/4, 0) | [0, 1]\nMeasureX | 0\nMeasureX | 1"
    assert np.cov(run(text).samples.T) == pytest.approx(np.array([[2, 1], [1, 2]]), abs=0.07)


@pytest.mark.parametrize("detector", ["MeasureFock()", "MeasureThreshold()"])
def test_partly_distinguishable_photons_coincide_as_hong_ou_and_mandel_found(detector):
    text = "Photon(0.8) | 0\nPhoton(0.8) | 1\nBSgate(pi/4, 0) | [0, 1]\n"
    shots = run(text + f"{detector} | [0, 1]").samples
    assert shots.all(axis=1).mean() == pytest.approx((1 - 0.8) / 2, abs=0.007)


def test_an_imperfect_source_shows_its_g2_in_its_shots_and_its_state():
    text = "Photon(g2=0.2) | 0\nLossChannel(0.7) | 0\n"
    counts = run(text + "MeasureFock() | 0").samples
    assert np.mean(counts * (counts - 1)) / counts.mean() ** 2 == pytest.approx(0.2, abs=0.015)
    mean, variance = run(text).state.mean_photon(0)
    assert (variance + mean**2 - mean) / mean**2 == pytest.approx(0.2)


def test_a_count_and_a_quadrature_are_drawn_jointly():
    result = run("S2gate(0.7) | [0, 1]\nMeasureX | 0\nMeasureFock() | 1")
    (quadratures,), (counts,) = result.samples_dict[0], result.samples_dict[1]
    for n in range(3):
        assert quadratures[counts == n].var() == pytest.approx(2 * n + 1, rel=0.08)


def test_select_conditions_the_other_detectors():
    free, selected = run(
        "S2gate(0.5) | [0, 1]\nMeasureHomodyne(0, select=1.5) | 1\nMeasureX | 0"
    ).samples.T
    assert set(selected) == {1.5}
    assert (free.mean(), free.var()) == pytest.approx((1.5 * np.tanh(1), 1 / np.cosh(1)), rel=0.04)


def test_a_mode_measured_twice_keeps_both_runs_and_shows_the_last():
    result = run("Xgate(9) | 0\nMeasureX | 0\nXgate(-9) | 0\nMeasureX | 0", shots=50)
    assert [round(shots.mean()) for shots in result.samples_dict[0]] == [9, -9]
    assert np.array_equal(result.samples[:, 0], result.samples_dict[0][1])


def test_a_seed_repeats_the_engines_runs_which_differ_from_each_other():
    first, second = Engine(random_state=5), Engine(random_state=5)
    shots = [engine.run(squeezer(), shots=9).samples for engine in (first, second, first)]
    assert np.array_equal(shots[0], shots[1])
    assert not np.array_equal(shots[0], shots[2])


def test_modes_choose_the_state_and_results_can_be_pickled():
    assert run(squeezer(), modes=[]).state is None
    result = pickle.loads(pickle.dumps(run("Fock(1) | 2\n", modes=[2])))
    assert result.state.fock_prob([1]) == pytest.approx(1)


@pytest.mark.parametrize(
    ("attempt", "error", "cause"),
    [
        (lambda: run("MeasureX | 0\nXgate(q0**2) | 1").state, BackendError, "no exact average"),
        (lambda: run("MeasureX | 0\nLossChannel(q0) | 1"), CircuitError, "for shot"),
        (
            lambda: run("MeasureX | 0\nRgate(q0) | 1\nMeasureHomodyne(0, select=1) | 1"),
            CircuitError,
            "cannot select",
        ),
        (lambda: run("MeasureFock(dark_counts=1) | 0\nXgate(q0) | 1"), CircuitError, "dark counts"),
        (lambda: run("Kgate(1) | 0\n", backend="gaussian"), BackendError, "Kgate"),
        (lambda: run("Sgate(1) | 0\nMeasureFock(select=1) | 0"), CircuitError, "never happens"),
        (lambda: run("Photon(g2=0.1) | 0\nMeasureX | 0"), BackendError, "number basis"),
        (lambda: run("Dgate(40) | 0").state.ket(cutoff=2000), BackendError, "too bright"),
        (lambda: run("Dgate(1e10) | 0\nMeasureFock() | 0"), LimitError, "too many to count"),
        (lambda: run("Dgate({a}) | 0", args=[1]), SettingsError, "args must map"),
        (lambda: run("squeezing_phase"), SettingsError, "args="),
        (lambda: run(squeezer(), shots=0), SettingsError, "shots"),
        (lambda: run(squeezer(), modes=[2]), SettingsError, "modes"),
        (lambda: Engine("tf"), SettingsError, "no backend"),
        (lambda: Engine("fock", {"pure": True}), SettingsError, "pure"),
        (
            lambda: Engine("fock", {"cutoff_dim": 5}).run("Sgate(1) | 0\nMeasureFock() | 0"),
            CutoffError,
            "is enough",
        ),
    ],
)
def test_what_cannot_be_run_rightly_is_refused(attempt, error, cause):
    with pytest.raises(error, match=cause):
        attempt()
