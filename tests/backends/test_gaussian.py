"""The Gaussian backend's routes, and their slopes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from references import Dense, blackbird, random_lines, stock_gaussian_gram
from scipy.stats import binom, poisson

from sf_cvkernel import CVKernel, load_circuit
from sf_cvkernel.backends import Accuracy
from sf_cvkernel.backends.gaussian.backend import GaussianBackend
from sf_cvkernel.circuit.batch import Batch
from sf_cvkernel.circuit.expressions import Substitution, placeholder
from sf_cvkernel.circuit.lowering import lower
from sf_cvkernel.states.gaussian import BandedStates, overlaps, square_root_overlaps, wavefunctions

BACKEND = GaussianBackend()
COLUMNS = placeholder("x0"), placeholder("x1")


def network_of(text):
    return lower(load_circuit(text).instructions, Substitution({})).network


def batch_of(X):
    return Batch(dict(zip(COLUMNS, np.array(X.T), strict=True)), len(X))


def states_of(network, X):
    return BACKEND.simulate(network, batch_of(X), Accuracy()).states


def gram(left, right):
    return left.overlaps(right, 1e-6)(slice(0, len(left)), slice(0, len(right)))


def shallow(rng, order, layers=2, loss=1.0):
    """Squeezers, and beam splitters between the modes that are neighbours in `order`."""
    lines = [("Sgate", [rng.uniform(0.2, 0.6), (0.3, mode % 2)], [mode]) for mode in order]
    for layer in range(layers):
        for k in range(layer % 2, len(order) - 1, 2):
            lines.append(("BSgate", rng.uniform(0.3, 1.2, 2).tolist(), order[k : k + 2]))
    for mode in order:
        lines += [("Dgate", [(0.1, 1), 0.4], [mode]), ("LossChannel", [loss], [mode])]
    return lines


@pytest.mark.parametrize("loss", [1.0, 0.8])
def test_a_shallow_circuit_has_a_narrow_band_however_its_modes_are_numbered(rng, loss):
    lines, X = shallow(rng, rng.permutation(14).tolist(), loss=loss), rng.normal(size=(4, 2))
    states = states_of(network_of(blackbird(lines)), X)
    assert isinstance(states, BandedStates)
    assert states.band.width == 7
    expected = stock_gaussian_gram(lines, 14, X)
    np.testing.assert_allclose(CVKernel(blackbird(lines))(X), expected, rtol=1e-10)
    joined = BandedStates.join([states.take(slice(0, 1)), states.take(slice(1, 4))])
    np.testing.assert_allclose(square_root_overlaps(joined, states.take([0])), expected[0], 1e-10)


def test_a_band_that_is_squeezed_too_far_for_covariances_takes_the_roots(rng):
    lines = [("Sgate", [7.0, 0.7], [0]), *shallow(rng, list(range(12)))]
    states = states_of(network_of(blackbird(lines)), rng.normal(size=(3, 2)))
    np.testing.assert_allclose(gram(states, states).diagonal(), 1, atol=1e-8)


@given(seed=st.integers(0, 10**6), modes=st.integers(2, 6), strength=st.sampled_from([0.1, 1, 3]))
def test_wave_functions_and_lapack_give_the_overlaps_of_the_roots(seed, modes, strength):
    rng = np.random.default_rng(seed)
    network = network_of(blackbird(random_lines(rng, modes, 12, strength=strength)))
    states = states_of(network, rng.normal(size=(150, 2)))
    expected = square_root_overlaps(states.take([7]), states)
    tolerance = 1e-12 + 1e-15 * min(states.condition_bound, 1e8)
    np.testing.assert_allclose(gram(states, states)[7], expected, atol=tolerance)
    if states.is_well_conditioned:
        by_lapack = overlaps._by_cholesky(states, states)(slice(7, 8), slice(0, 150))
        np.testing.assert_allclose(by_lapack[0], expected, atol=tolerance)


def test_far_displaced_pure_states_keep_their_digits(rng):
    text = "S2gate(0.3, {x0}) | [0, 1]\nDgate({x1}) | 0"
    X = rng.integers(-64, 64, (200, 2)) / 64
    np.testing.assert_allclose(
        CVKernel(text)(X + np.array([0, 2**20])), CVKernel(text)(X), atol=1e-9
    )


SLOPED = {
    "one mode": "Sgate(0.3*{x0}, {x1}) | 0\nDgate({x1}, 0.2) | 0\n"
    "LossChannel(0.6+0.1*sin({x0})) | 0",
    "shared": "Sgate(0.4) | 0\nDgate({x0}, {x1}) | 0\nBSgate(0.5, 0.2) | [0, 1]",
    "pure": blackbird(random_lines(np.random.default_rng(1), 3, 14)),
    "mixed": blackbird(random_lines(np.random.default_rng(2), 3, 14, loss=0.5)),
    "heralded": blackbird(random_lines(np.random.default_rng(3), 3, 14))
    + "MeasureHeterodyne(select=0.3*{x0}+0.2j) | 1",
    "banded": blackbird(shallow(np.random.default_rng(4), [*range(0, 12, 2), *range(1, 12, 2)])),
}


@pytest.mark.parametrize(
    ("left", "right"), [*zip(SLOPED, SLOPED, strict=True), ("pure", "mixed"), ("banded", "full")]
)
def test_slopes_by_the_data_match_differences(left, right, rng, monkeypatch):
    monkeypatch.setattr(wavefunctions, "_FEWEST_PAIRS", 0)
    texts = SLOPED | {"full": blackbird(shallow(rng, list(range(12)), layers=8))}
    networks = network_of(texts[left]), network_of(texts[right])
    data = [0.5 * rng.normal(size=(rows, 2)) for rows in (5, 37)]
    weights = rng.normal(size=(5, 37))
    weights /= gram(*map(states_of, networks, data)).mean()

    batches = [batch_of(X) for X in data]
    runs = [
        BACKEND.differentiate(*side, Accuracy()) for side in zip(networks, batches, strict=True)
    ]
    pullback = runs[0].states.overlap_pullback(runs[1].states, 1e-6)
    cotangents = pullback(slice(0, 5), slice(0, 37), weights)
    for side in (0, 1):
        direction = 1e-6 * rng.normal(size=data[side].shape)
        sums = []
        for sign in (1, -1):
            moved = list(data)
            moved[side] = data[side] + sign * direction
            sums.append(np.vdot(weights, gram(*map(states_of, networks, moved))))
        ahead, behind = batch_of(data[side] + direction), batch_of(data[side] - direction)
        slopes = runs[side].pullback(cotangents[side])
        change = sum(
            np.vdot(slope, ahead[value] - behind[value]) for value, slope in slopes.items()
        )
        assert change == pytest.approx(sums[0] - sums[1], rel=1e-6)


@pytest.mark.parametrize(("seed", "loss"), [(0, 0), (1, 0), (2, 0.5), (3, 0.5)])
def test_photon_probabilities_match_a_dense_simulation(seed, loss):
    rng = np.random.default_rng(seed)
    lines = random_lines(rng, 2, 4, loss=loss, strength=0.4)
    lines.append(("BSgate", [0.4, 0.0], [0, 1]))
    row, patterns = rng.uniform(-1, 1, 2), np.indices((3, 3)).reshape(2, -1).T
    kets = Dense(2, 24).run(lines, row).reshape(24, 24, -1)
    found = states_of(network_of(blackbird(lines)), row[None]).probabilities(patterns)
    np.testing.assert_allclose(
        found[0], np.sum(np.abs(kets[:3, :3]) ** 2, axis=2).ravel(), atol=1e-9
    )


@pytest.mark.parametrize("state", ["Sgate(1.5, {x0}) | 0", "Sgate(1, {x0}) | 0\nDgate(5) | 0"])
def test_loss_thins_a_bright_states_photons_binomially(state):
    photons, X = np.arange(400)[:, None], np.array([[0.0, 0], [1, 0], [np.pi, 0]])
    before = states_of(network_of(state), X).probabilities(photons)
    np.testing.assert_allclose(before.sum(axis=1), 1, atol=1e-12)
    after = states_of(network_of(state + "\nLossChannel(0.7) | 0"), X).probabilities(photons[:70])
    np.testing.assert_allclose(after, before @ binom.pmf(photons[:70].T, photons, 0.7), atol=1e-12)


def test_a_bright_coherent_state_has_poisson_counts():
    photons = np.array([[0], [800], [900]])
    found = states_of(network_of("Dgate({x0}) | 0"), np.array([[30.0, 0]])).probabilities(photons)
    np.testing.assert_allclose(found.T, poisson.pmf(photons, 900), rtol=1e-9)


@pytest.mark.parametrize("name", ["one mode", "mixed", "banded"])
def test_slopes_of_powers_match_differences(name, rng):
    network = network_of(SLOPED[name] + "\nLossChannel(0.7 + 0.1*sin({x1})) | 0")
    X, direction = rng.normal(size=(2, 4, 2)) * [[[0.3]], [[1e-6]]]
    weights, by_trace, rows = rng.normal(size=(4, 4)), rng.normal(size=4), slice(0, 4)

    def total(data):
        power = states_of(network, data).power(3, 0)
        return np.vdot(weights, gram(*power.components * 2)) + by_trace @ power.trace

    run = BACKEND.differentiate(network, batch_of(X), Accuracy())
    power = run.states.power(3, 0)
    (raised,) = power.components
    cotangent = sum(raised.overlap_pullback(raised, 0)(rows, rows, weights))
    slopes = run.pullback(power.pullback(cotangent, by_trace))
    ahead, behind = batch_of(X + direction), batch_of(X - direction)
    change = sum(np.vdot(slope, ahead[value] - behind[value]) for value, slope in slopes.items())
    assert change == pytest.approx(total(X + direction) - total(X - direction), rel=1e-6)


@pytest.mark.parametrize("name", ["shared", "one mode", "mixed"])
def test_the_columns_slopes_add_up_to_those_of_each_alone(name, rng):
    run = BACKEND.differentiate(
        network_of(SLOPED[name]), batch_of(rng.normal(size=(12, 2))), Accuracy()
    )
    states, tile = run.states, (slice(0, 4), slice(0, 4), rng.normal(size=(4, 4)))
    together = sum(states.log_overlap_pullback(states, 3)(*tile))
    parts = [states.column(k, 3) for k in range(3)]
    alone = np.vstack([sum(part.log_overlap_pullback(part)(*tile)) for part in parts])
    np.testing.assert_allclose(together.sum(axis=0), alone.sum(axis=0), atol=1e-10)
    for value, slope in run.pullback(together).items():
        np.testing.assert_allclose(slope, run.pullback(alone)[value], atol=1e-10)
