import math
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from references import (
    blackbird,
    differences,
    measurement_induced,
    random_lines,
    squeezing_phase,
    stock_gaussian_gram,
    stock_program,
)
from scipy import stats
from sklearn.base import clone

from sf_cvkernel import CVKernel, Engine, load_circuit, sf
from sf_cvkernel.errors import CircuitError, DataError, LimitError, SettingsError
from sf_cvkernel.readouts import Clicks, Experiment, Homodyne, Readout
from sf_cvkernel.readouts.experiment import as_pair_circuit, with_loss
from sf_cvkernel.readouts.tomogram import ANGLES, fit

R = 0.4 * np.log(10)
X = np.array([[-1.5, 0.3], [-0.9, 0.3], [-0.2, -0.4], [0.5, 1.0], [1.5, 0.1]])
DELTA = differences(X)
S = DELTA**2
LOPSIDED = "Sgate(0.6, {xj}) | 0\nDgate({xj}) | 0\nLossChannel(0.5) | 0\nDgate(-{xi}) | 0\n"


def lossy_squeezing_phase(eta):
    """The vacuum probability of the squeezed vacuum S(r_total)|0⟩ after loss."""
    return (1 + eta * (2 - eta) * (np.sinh(2 * R) * np.sin(DELTA / 2)) ** 2) ** -0.5


# circuit, settings, each column's expectation
CASES = {
    "counts": ("squeezing_phase", {"readout": "counts"}, squeezing_phase(DELTA, R)),
    "counts of a photon": ("single_photon", {"readout": "counts"}, np.exp(-S) * (1 - S) ** 2),
    "counts of a pair": (
        "measurement_induced",
        {"readout": "counts"},
        measurement_induced(DELTA, R),
    ),
    "clicks": ("squeezing_phase_direct", {"readout": "clicks"}, squeezing_phase(DELTA, R)),
    "faulty clicks": (
        "squeezing_phase",
        {"readout": Clicks(0.6, 0.02)},
        np.exp(-0.02) * lossy_squeezing_phase(0.6),
    ),
    "parity": (
        "single_photon",
        {"readout": "parity", "params": {"eta": 0.8}},
        np.exp(-S) * (0.68 - 0.96 * S + 0.64 * S**2),
    ),
    "homodyne": ("measurement_induced", {"readout": "homodyne"}, measurement_induced(DELTA, R)),
    "inverted homodyne": ("squeezing_phase", {"readout": "homodyne"}, squeezing_phase(DELTA, R)),
    "lossy homodyne": ("coherent", {"readout": Homodyne(0.3)}, np.exp(-0.3 * S)),
    "normalised": ("coherent", {"readout": Clicks(0.3, 0.5), "normalize": True}, np.exp(-0.3 * S)),
}


def sampled(case, **more):
    circuit, settings, _ = CASES[case]
    return CVKernel(circuit, **{"shots": 10_000, "random_state": 0, **settings, **more})


def fitted_vacuum(samples):
    shots, means, variances = np.transpose(
        [(len(s), s.mean(), s.var(ddof=1)) for s in samples.values()]
    )
    return fit(list(samples), shots, means, variances).vacuum_probability


def over_seeds(kernel, *data, seeds=200):
    return np.array([kernel.set_params(random_state=seed)(*data) for seed in range(seeds)])


@pytest.mark.parametrize("case", CASES)
def test_estimates_are_unbiased_and_95_percent_intervals_cover(case):
    kernel, expected = sampled(case), CASES[case][2].prod(axis=-1)
    assert kernel.expectation(X) == pytest.approx(expected, abs=1e-9)
    runs, errors = over_seeds(kernel, X), kernel.standard_error(X)
    assert np.all(np.abs(runs.mean(axis=0) - expected) < 4 * errors / 200**0.5 + 5e-4)
    noisy = errors > 1e-4
    assert 0.93 < np.mean((np.abs(runs - expected) < 1.96 * errors)[:, noisy]) < 0.97


@pytest.mark.parametrize("case", CASES)
@given(seed=st.integers(0, 2**70), order=st.permutations(range(5)), cut=st.integers(1, 4))
def test_an_estimate_depends_on_its_pair_alone(case, seed, order, cut):
    kernel = sampled(case, random_state=seed)
    gram, first, second = kernel(X), order[:cut], order[cut - 1 :]
    assert np.array_equal(gram, gram.T)
    assert np.array_equal(kernel(X[order]), gram[np.ix_(order, order)])
    assert np.array_equal(kernel(X[first], X[second]), gram[np.ix_(first, second)])
    assert np.array_equal(kernel.diag(X), gram.diagonal())


@pytest.mark.parametrize("circuit", ["squeezing_phase", "measurement_induced", LOPSIDED])
@pytest.mark.parametrize("readout", ["counts", "homodyne"])
def test_tiles_threads_and_lookups_of_repeats_change_no_estimate(circuit, readout, rng):
    rows = np.column_stack([rng.uniform(-1, 1, 300), rng.integers(4, size=300) / 4])
    kernel = CVKernel(circuit, readout=readout, shots=500, random_state=1)
    gram = kernel(rows)
    assert np.array_equal(kernel(rows[::-1], rows[7:9]), gram[::-1, 7:9])
    assert np.array_equal(kernel(rows[[299]], rows[[3]]), gram[[299]][:, [3]])
    assert np.array_equal(kernel.matrix(rows).tile(slice(5, 290), slice(1, 4)), gram[5:290, 1:4])


def test_equal_values_in_different_columns_have_their_own_noise():
    kernel = CVKernel("coherent", readout="counts", shots=100)
    runs = over_seeds(kernel, [[0.0, 0.0]], [[0.8, 0.8]], seeds=400)
    p, variance = np.exp(-0.64), np.exp(-0.64) * (1 - np.exp(-0.64)) / 100
    assert runs.var() == pytest.approx(2 * p**2 * variance, rel=0.25)  # Shared noise doubles it.


def test_pairs_have_independent_noise_even_at_equal_differences():
    rows = np.arange(2000)[:, None] / 64
    gram = CVKernel("coherent", {"scale": 50}, readout="counts", shots=999, random_state=0)(rows)
    neighbours = gram.diagonal(1)
    assert neighbours.std() == pytest.approx((0.543 * 0.457 / 999) ** 0.5, rel=0.06)
    assert abs(np.corrcoef(neighbours[1:], neighbours[:-1])[0, 1]) < 0.08


def test_drawn_estimates_are_distributed_as_the_engines_real_shots():
    text = load_circuit("measurement_induced").bind(xi=0, xj=2).to_blackbird()
    engine = Engine(random_state=0)
    shots = {
        angle: engine.run(f"{text}MeasureHomodyne({angle}) | 0", shots=30_000).samples[:, 0]
        for angle in ANGLES
    }
    real = [fitted_vacuum({a: s[k::1000] for a, s in shots.items()}) for k in range(1000)]
    kernel = CVKernel("measurement_induced", readout="homodyne", shots=30, random_state=0)
    rows = np.arange(1000.0)[:, None]
    assert stats.ks_2samp(real, kernel(rows, rows + 2).diagonal()).pvalue > 1e-3


@pytest.mark.parametrize("decibels", [12, 20, 30])
def test_homodyne_stays_unbiased_at_high_squeezing(decibels):
    params = {"r": decibels * np.log(10) / 20}
    kernel = CVKernel(
        "measurement_induced", params, readout="homodyne", shots=10_000, random_state=0
    )
    rows = np.arange(1000.0)[:, None]
    runs = kernel(rows, rows + 3).diagonal()
    assert runs.mean() == pytest.approx(CVKernel(kernel.circuit, params)([[0]], [[3]]).item(), 4e-3)
    assert runs.std() == pytest.approx(kernel.standard_error([[0]], [[3]]).item(), rel=0.15)


def test_drawn_estimates_of_a_thin_displaced_state_are_those_of_real_shots(rng):
    vq, vp = np.exp([-6, 6]) * 0.8 + 0.2
    middle = np.arctan(np.sqrt(40 * (vq + 1) / (vp + 1)))

    def shots(angle):
        q, p = rng.normal([1, 20], np.sqrt([vq, vp]), (90, 2)).T
        return q * np.cos(angle) + p * np.sin(angle)

    real = [fitted_vacuum({a: shots(a) for a in (0, middle, np.pi / 2)}) for _ in range(2000)]
    truth = np.repeat([[1], [20], [vq], [vp]], 20_000, axis=1)
    drawn = Homodyne().estimate(truth, 90, np.arange(20_000, dtype=np.uint64))
    assert stats.ks_2samp(real, drawn).pvalue > 1e-3


def test_parity_is_the_mean_sign_at_the_difference_port():
    photons = "".join(f"Fock(1) | {k}\nLossChannel(0.8) | {k}\n" for k in (0, 1))
    text = f"{photons}Dgate(0.5) | 1\nBSgate(pi/4, 0) | [0, 1]\nMeasureFock() | 0"
    counts = Engine(random_state=0).run(text, shots=40_000).samples.reshape(1000, 40)
    rows = np.arange(1000.0)[:, None]
    drawn = sampled("parity", shots=40)(rows, rows + 0.5).diagonal()
    real = ((-1) ** counts).mean(axis=1)
    assert stats.ks_2samp(real.round(9), drawn.round(9)).pvalue > 1e-3


@pytest.mark.parametrize("seed", range(4))
def test_inefficient_clicks_measure_the_inversion_in_both_orders(seed):
    rng = np.random.default_rng(seed)
    lines, rows = random_lines(rng, 2, 6), rng.uniform(-1, 1, (2, 2))

    def no_click(xi, xj):
        forward, backward = stock_program(lines, 2, xj), stock_program(lines, 2, xi)
        program = sf.Program(2)
        with program.context as q:
            for command in forward.compile(compiler="gaussian").circuit:
                command.op | [q[r.ind] for r in command.reg]
            for command in reversed(backward.compile(compiler="gaussian").circuit):
                command.op.H | [q[r.ind] for r in command.reg]
            for mode in q:
                sf.ops.LossChannel(0.6) | mode
        return sf.Engine("gaussian").run(program).state.fidelity_vacuum()

    found = CVKernel(blackbird(lines), readout=Clicks(0.6)).expectation(rows)[0, 1]
    assert found == pytest.approx((no_click(*rows) + no_click(*rows[::-1])) / 2)


def test_homodyne_gives_the_kernel_of_any_pure_gaussian_mode(rng):
    lines, rows = random_lines(rng, 1, 6), rng.uniform(-1, 1, (4, 2))
    found = CVKernel(blackbird(lines), readout="homodyne").expectation(rows)
    assert found == pytest.approx(stock_gaussian_gram(lines, 1, rows))


def test_each_order_of_a_lopsided_circuit_gets_its_own_shots():
    kernel = CVKernel(LOPSIDED, readout="counts", shots=1000)
    runs, rows = over_seeds(kernel, X[:, :1], seeds=400), X[:, :1]
    assert kernel.expectation(rows) == pytest.approx(CVKernel(LOPSIDED)(rows))
    assert runs.std(axis=0) == pytest.approx(kernel.standard_error(rows), rel=0.15)


def test_a_dark_count_can_make_a_selected_click():
    text = "Dgate({xj} - {xi}) | 0\nDgate(0.5) | 1\nMeasureThreshold(select=[1, 0]) | [0, 1]"
    found = CVKernel(text, readout=Clicks(0.7, 0.1)).expectation(X[:, :1])
    assert found == pytest.approx((1 - np.exp(-0.7 * S[..., 0] - 0.1)) * np.exp(-0.7 * 0.25 - 0.1))


@pytest.mark.parametrize("backend", ["fock", "photons", "sf.gaussian", "sf.bosonic", "sf.fock"])
@pytest.mark.parametrize("readout", ["counts", Clicks(0.7, 0.01), "parity", "homodyne"])
def test_every_backend_gives_the_same_estimates(backend, readout):
    circuit = "Sgate(0.1, {x}) | 0\nDgate(0.3, {x}) | 0"
    settings = {"readout": readout, "shots": 1000, "random_state": 3}
    found = CVKernel(circuit, backend=backend, **settings)(X[:2, :1])
    assert found == pytest.approx(CVKernel(circuit, **settings)(X[:2, :1]), abs=1e-6)


@pytest.mark.parametrize("case", ["counts", "parity", "homodyne"])
def test_shots_for_gives_the_fewest_that_reach_the_error(case):
    shots = sampled(case, shots=None).shots_for(0.003, X)
    worst = [sampled(case, shots=n).standard_error(X).max() for n in (shots, shots - 1)]
    assert worst[0] <= 0.003 < worst[1]


@pytest.mark.parametrize("state", [None, np.random.RandomState(0), np.random.default_rng(0)])
def test_without_an_integer_seed_each_call_is_a_new_run_until_frozen(state):
    kernel = sampled("counts", random_state=state)
    assert not np.array_equal(kernel(X), kernel(X))
    frozen = kernel.frozen()
    assert np.array_equal(frozen(X), pickle.loads(pickle.dumps(clone(frozen)))(X))
    assert kernel.random_state is state


def test_gradients_are_those_of_the_expectation():
    _, gradient = sampled("counts", shots=10)(X, eval_gradient=True)
    assert gradient == pytest.approx(CVKernel()(X, eval_gradient=True)[1], abs=1e-8)


def test_infinite_shots_have_no_noise_and_sampled_kernels_promise_no_definiteness():
    kernel = sampled("counts", shots=math.inf)
    assert kernel(X) == pytest.approx(CVKernel()(X))
    assert not kernel.standard_error(X).any()
    assert not sampled("counts").is_positive_semidefinite


def test_explain_names_the_inversion_and_the_readout():
    explanation = sampled("faulty clicks").explain(X)
    assert explanation.method == "gaussian"
    assert "inversion" in repr(explanation)
    assert "Clicks(efficiency=0.6, dark_counts=0.02), with 10,000 shots" in repr(explanation)


@pytest.mark.parametrize(
    ("circuit", "readout", "pointer"),
    [
        ("kerr", "homodyne", r'Kgate is not Gaussian. Use readout="counts"'),
        ("single_photon", "homodyne", 'readout="counts"'),
        ("single_photon", "clicks", 'readout="counts"'),
        ("single_photon_pair", "clicks", 'readout="counts"'),
        ("Sgate({x}) | 0\nBSgate() | [0, 1]", "homodyne", r'one output mode.*"counts"'),
        ("Sgate({x}) | 0\nLossChannel(0.9) | 0", "counts", r'LossChannel.*readout="parity"'),
        ("S2gate({x}) | [0, 1]\nMeasureX | 1", "clicks", 'readout="parity"'),
        ("photon_subtracted", "counts", 'readout="parity"'),
        ("cat", "counts", 'readout="parity"'),
        ("measurement_induced", "parity", 'readout="counts"'),
    ],
)
def test_a_readout_that_would_not_give_the_kernel_points_to_one_that_does(
    circuit, readout, pointer
):
    with pytest.raises(SettingsError, match=pointer):
        CVKernel(circuit, readout=readout, shots=100)(X)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"shots": 100}, "needs a readout"),
        ({"readout": "counts"}, "needs shots"),
        ({"readout": "count", "shots": 9}, "Did you mean 'counts'"),
        *(({"readout": "counts", "shots": n}, "whole number") for n in (0, 2.5, np.nan, "9", True)),
    ],
)
def test_no_setting_is_ignored_or_guessed(settings, cause):
    with pytest.raises(SettingsError, match=cause):
        CVKernel(**settings)(X)


def test_impossible_detectors_and_demands_are_refused():
    with pytest.raises(SettingsError, match="efficiency"):
        Clicks(efficiency=80)
    with pytest.raises(SettingsError, match="dark_counts"):
        Clicks(dark_counts=-1)
    with pytest.raises(LimitError, match="shots"):
        sampled("counts").shots_for(1e-12, X)
    with pytest.raises(DataError, match="cannot be normalised"):
        sampled("parity", shots=1, normalize=True)(np.arange(50.0)[:, None])


def test_unphysical_data_are_reported_with_their_row_and_column():
    kernel = CVKernel("Sgate(sqrt({x})) | 0\n", readout="homodyne", shots=10)
    with pytest.raises((CircuitError, DataError), match="row 1, column 1"):
        kernel([[1.0, 1.0], [1.0, -1.0]])


class Hazy(Readout):
    """Counters behind an attenuator, whose verdict is wrong in one shot of ten."""

    name = "hazy"

    def experiment(self, template):
        return Experiment.of(with_loss(as_pair_circuit(template), 0.5), is_faithful=False)

    def expectation(self, truth):
        return 0.1 + 0.8 * truth

    def variance(self, truth, shots):
        return super().variance(self.expectation(truth), shots)

    def estimate(self, truth, shots, keys):
        return super().estimate(self.expectation(truth), shots, keys)


def test_a_user_adds_a_detector_by_writing_one_class():
    kernel = CVKernel("coherent", readout=Hazy(), shots=1000, random_state=0)
    expected = (0.1 + 0.8 * np.exp(-0.5 * S)).prod(axis=-1)
    assert kernel.expectation(X) == pytest.approx(expected)
    runs = over_seeds(kernel, X)
    assert runs.mean(axis=0) == pytest.approx(expected, abs=5e-3)
    assert runs.std(axis=0) == pytest.approx(kernel.standard_error(X), rel=0.25)
    by_scale = (-0.8 * S * np.exp(-0.5 * S) / (0.1 + 0.8 * np.exp(-0.5 * S))).sum(axis=-1)
    assert kernel.vjp(X)[1](np.ones((5, 5))).theta == pytest.approx((expected * by_scale).sum())
