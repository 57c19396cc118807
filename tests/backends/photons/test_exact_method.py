"""The exact method against closed forms and the Fock basis."""

import math
import pickle
from itertools import product

import mpmath
import numpy as np
import pytest
from exact_circuits import HERALDS, SOURCES, herald, random_circuit
from hypothesis import Phase, assume, given, settings
from hypothesis import strategies as st
from references import blackbird, differences, random_lines
from scipy.special import eval_laguerre
from scipy.stats import unitary_group

from sf_cvkernel import CVKernel, load_circuit
from sf_cvkernel.backends import Accuracy
from sf_cvkernel.backends.selection import FOCK, PHOTONS
from sf_cvkernel.circuit.template import as_template
from sf_cvkernel.errors import LimitError, RoundingError
from sf_cvkernel.states import GaussianSums
from sf_cvkernel.states.sums.pairs import Pairing
from sf_cvkernel.states.sums.plans import plan
from sf_cvkernel.states.sums.wide import wide_overlaps

seeds = st.integers(0, 2**32).map(np.random.default_rng)
sources = st.lists(st.sampled_from(SOURCES), min_size=1, max_size=2, unique=True)
circuits = st.tuples(sources, st.sampled_from(HERALDS), st.booleans(), st.sampled_from([0, 0.3]))


def exact(text, X, Y=None, **options):
    return CVKernel(text, backend="photons", **options)(X, Y)


def simulated(text, X, backend=PHOTONS, tol=1e-9):
    template = as_template(load_circuit(text), {})
    return backend.simulate(template.network, template.batch(np.array(X)), Accuracy(tol))


def gram(left, right):
    return left.overlaps(right, 1e-9)(slice(0, len(left)), slice(0, len(right)))


def mesh(modes, layers, rng):
    pairs = [k for layer in range(layers) for k in range(layer % 2, modes - 1, 2)]
    angles = rng.uniform(0.3, 1.2, (len(pairs), 2))
    lines = zip(pairs, angles, strict=True)
    return "".join(f"BSgate({a}, {b}) | [{k}, {k + 1}]\n" for k, (a, b) in lines)


def permanent(matrix):
    """By Glynn's formula."""
    signs = np.array(list(product((1, -1), repeat=len(matrix))))
    return np.mean(signs.prod(axis=1) * (signs @ matrix).prod(axis=1))


def on_each(line, modes):
    return "".join(f"{line.replace('#', str(k))} | {k}\n" for k in range(modes))


@settings(max_examples=25)
@given(seeds, circuits)
def test_random_circuits_match_the_fock_basis(rng, circuit):
    names, kind, is_passive, loss = circuit
    assume(len(names) == 1 or is_passive or not (loss or kind))  # The Fock basis is slow there.
    text, X = random_circuit(rng, *circuit, scale="(1 + 0.1*{x1})"), rng.uniform(-1, 1, (3, 2))
    expected = CVKernel(text, backend="fock", tol=1e-7)(X)
    np.testing.assert_allclose(exact(text, X), expected, rtol=0, atol=1e-7)


@settings(max_examples=6)
@given(seeds, st.sampled_from([None, "count", "homodyne"]), st.sampled_from([0, 0.3]))
def test_gkp_states_match_the_fock_basis(rng, kind, loss):
    text = random_circuit(rng, ["GKP"], kind, True, loss, scale="(1 + 0.1*{x1})")
    X = rng.uniform(-1, 1, (3, 2))
    expected = CVKernel(text, backend="fock", tol=1e-8)(X)
    np.testing.assert_allclose(exact(text, X, tol=1e-9), expected, rtol=0, atol=1e-8)


@pytest.mark.parametrize("backend", ["photons", "fock"])
@pytest.mark.parametrize("eta", [1, 0.8, 0.3, 0])
def test_the_lossy_photon_has_ghobadis_kernel(rng, eta, backend):
    X = rng.normal(size=(40, 2))
    s = np.sum(differences(X) ** 2, axis=-1)
    expected = np.exp(-s) * (1 - 2 * eta + 2 * eta**2 + (2 * eta - 4 * eta**2) * s + eta**2 * s**2)
    found = CVKernel("displaced_photon", {"eta": eta}, backend=backend)(X)
    np.testing.assert_allclose(found, expected, atol=1e-13 if backend == "photons" else 1e-6)


@pytest.mark.parametrize("n", [0, 1, 2, 5, 10, 25])
def test_displaced_number_states_follow_laguerre(rng, n):
    X = rng.normal(size=(12, 2))
    s = differences(X) ** 2
    expected = np.prod(np.exp(-s) * eval_laguerre(n, s) ** 2, axis=-1)
    found = CVKernel("displaced_fock", {"n": n})(X)
    np.testing.assert_allclose(found, expected, atol=1e-11 if n <= 10 else 1e-6)


@pytest.mark.parametrize("n", [4, 11, 18])
def test_the_hafnians_rounding_stays_within_its_bound(n):
    X = np.linspace([0], [2 * math.sqrt(n) + 2], 60)
    run = simulated(f"Fock({n}) | 0\nDgate({{x0}}, 0.3) | 0", X, tol=1e-5)
    expected = [float(mpmath.exp(-s) * mpmath.laguerre(n, 0, s) ** 2) for s in X[:, 0] ** 2]
    found = run.states.overlaps(run.states, 1e-5)(slice(0, 1), slice(0, 60))[0]
    assert np.abs(found - expected).max() <= run.error


def test_a_photon_displaced_by_40_or_far_more_is_exact():
    X = np.array([[0.0], [40.0], [40.5], [1e100]])
    s = np.minimum(differences(X)[..., 0] ** 2, 1e4)
    np.testing.assert_allclose(CVKernel("single_photon")(X), np.exp(-s) * (1 - s) ** 2, atol=1e-13)


@pytest.mark.parametrize("spread", [0.1, 3])
def test_a_product_over_many_columns_keeps_its_relative_accuracy(rng, spread):
    X = rng.uniform(0, spread, (4, 150))
    s = differences(X) ** 2
    expected = np.prod(np.exp(-s) * eval_laguerre(3, s) ** 2, axis=-1)
    np.testing.assert_allclose(CVKernel("displaced_fock", {"n": 3})(X), expected, rtol=1e-7)


@pytest.mark.parametrize(("photons", "backend"), [(3, "fock"), (3, "photons"), (11, "auto")])
def test_photons_in_an_interferometer_give_a_permanent(rng, photons, backend):
    modes = photons + 2
    unitary, X = unitary_group.rvs(modes, random_state=0), 0.3 * rng.normal(size=(3, modes))
    text = on_each("Fock(1)", photons) + f"Interferometer({{U}}) | {list(range(modes))}\n"
    text += on_each("Rgate({x#})", modes)
    occupied = unitary[:, :photons]
    expected = [
        [abs(permanent(occupied.conj().T * np.exp(1j * d) @ occupied)) ** 2 for d in row]
        for row in differences(X)
    ]
    found = CVKernel(text, {"U": unitary}, backend=backend)(X)
    np.testing.assert_allclose(found, expected, atol=1e-12)


@pytest.mark.parametrize("source", ["Fock(1)", "Catstate(0.5, 0.2*#, 0.3)"])
@pytest.mark.parametrize("loss", ["0.8", "0.9 - 0.2*#"])
def test_equal_and_unequal_loss_behind_an_interferometer_match_the_fock_basis(rng, source, loss):
    text = on_each(source, 2) + mesh(3, 2, rng) + on_each("Rgate({x#})", 3) + mesh(3, 2, rng)
    text += on_each(f"LossChannel({loss})", 3)
    X = rng.normal(size=(3, 3))
    np.testing.assert_allclose(exact(text, X), CVKernel(text, backend="fock")(X), atol=1e-6)


@settings(max_examples=15, phases=[Phase.generate])
@given(seeds, st.sampled_from(["Fock", "Ket"]), st.sampled_from(HERALDS), st.sampled_from([0, 0.3]))
def test_the_overlaps_for_wide_circuits_match_the_recorded_ones(rng, name, kind, loss):
    text = random_circuit(rng, [name, "Vacuum"], kind, False, loss)
    states = simulated(text, rng.uniform(-1, 1, (3, 2)), tol=1e-7).states
    tile = wide_overlaps(states, states, is_pure=states.term.environment == frozenset())
    expected = states.overlaps(states, 1e-8)(slice(1, 3), slice(0, 3))
    np.testing.assert_allclose(tile(slice(1, 3), slice(0, 3)), expected, atol=1e-7)


def test_a_photon_among_eighty_squeezed_modes_keeps_its_kernel(rng):
    text = "Fock(1) | 0\nDgate({x0}) | 0\n" + on_each("Sgate(0.1)", 80) + mesh(80, 2, rng)
    X = np.array([[0.0], [0.4], [1e100]])
    states, s = simulated(text, X).states, np.minimum(differences(X)[..., 0] ** 2, 1e4)
    assert plan(states.extent, states.extent).is_wide
    np.testing.assert_allclose(gram(states, states), np.exp(-s) * (1 - s) ** 2, atol=1e-12)


def cat_kernel(a, parity, shift):
    """|⟨cat| D(i · shift) |cat⟩|², with all the digits that a small odd cat needs."""
    with mpmath.workdps(60):
        a, shift = mpmath.mpf(a), mpmath.mpf(shift)
        cross = (-1) ** parity * mpmath.exp(-2 * a**2)
        fringe = (mpmath.cos(2 * a * shift) + cross) / (1 + cross)
        return float(mpmath.exp(-(shift**2)) * fringe**2)


@pytest.mark.parametrize("a", [1e-7, 1e-5, 1e-4, 1e-3, 0.01, 0.1, 1, 20, 300])
@pytest.mark.parametrize("parity", [0, 1])
def test_cats_of_any_size_are_right_or_refused(a, parity):
    text, X = f"Catstate({a}, 0, {parity}) | 0\nDgate({{x0}}, pi/2) | 0", [[0], [0.03], [0.5]]
    expected = [cat_kernel(a, parity, shift) for (shift,) in X]
    np.testing.assert_allclose(CVKernel(text)(X)[0], expected, atol=1e-6)
    if parity and a < 1e-4:
        with pytest.raises(RoundingError, match="terms cancel"):
            exact(text, X)
    else:
        run = simulated(text, X, tol=1e-6)
        found = run.states.overlaps(run.states, 5e-7)(slice(0, 1), slice(0, 3))[0]
        assert np.abs(found - expected).max() <= run.error <= 1e-6


@pytest.mark.parametrize("eta", [0.999, 0.9, 0.3])
def test_two_lossy_gkp_states_drop_only_terms_that_do_not_matter(eta):
    """Equal loss and the closing beam splitter leave the product of two kernels."""
    one = f"GKP(epsilon=0.3) | #\nLossChannel({eta}) | #\nXgate({{x0}}) | #\n"
    X = np.array([[0.0], [0.4]])
    text = one.replace("#", "0") + one.replace("#", "1") + "BSgate(0.6, 0.3) | [0, 1]"
    states, rows = simulated(text, X).states, slice(0, 2)
    pairing = Pairing(states, states, 1e-7)
    assert pairing.reach[-1] < pairing.reach[0] / 10
    expected = CVKernel(one.replace("#", "0"), backend="fock", tol=1e-10)(X) ** 2
    np.testing.assert_allclose(pairing.tiles()(rows, rows), expected, rtol=0, atol=1e-7)


def test_a_large_cat_keeps_its_two_branches_through_heavy_loss():
    X = np.array([[0.0], [0.4]])
    found = exact("Catstate(40) | 0\nLossChannel(0.05) | 0\nDgate({x0}, pi/2) | 0", X)
    np.testing.assert_allclose(found, np.exp(-(differences(X)[..., 0] ** 2)) / 2, atol=1e-12)


@pytest.mark.parametrize("r", [0.5, 0.1, 0.03, 0.01])
def test_three_rare_clicks_give_thermal_tails_within_the_bound(r):
    """Each click leaves Σ (1 - t) tⁿ⁻¹ |n⟩⟨n| over n > 0, and the mesh changes no overlap."""
    text = "".join(f"S2gate({r}) | [{k}, {k + 3}]\n" for k in range(3))
    text += "MeasureThreshold(select=[1, 1, 1]) | [3, 4, 5]\nDgate({x0}) | 0\n"
    text += mesh(3, 2, np.random.default_rng(0))
    t = math.tanh(r) ** 2
    if r < 0.02:
        with pytest.raises(RoundingError, match="Rare or impossible heralds"):
            simulated(text, [[0.0]], tol=1e-5)
        return
    run = simulated(text, [[0.0]], tol=1e-4)
    found = run.states.overlaps(run.states, 5e-5)(slice(0, 1), slice(0, 1)).item()
    assert abs(found - ((1 - t) / (1 + t)) ** 3) <= run.error - 2.5e-5


@pytest.mark.parametrize("tap", [1e-2, 1e-5, 1e-7, 1e-11, 1e-14])
def test_a_weak_tap_subtracts_a_photon_or_is_refused(tap):
    """What is left is a squeezed photon, with tanh r lowered by the share 1 - tap."""
    text = f"Sgate(0.5, {{x0}}) | 0\nBSgate({math.asin(tap**0.5)}, 0) | [0, 1]\n"
    text += "MeasureFock(select=1) | 1"
    square = (math.tanh(0.5) * (1 - tap)) ** 2
    expected = ((1 - square) / abs(1 - square * np.exp(0.9j))) ** 3
    if tap < 1e-10:
        with pytest.raises(RoundingError):
            exact(text, [[0.0]], [[0.9]])
    else:
        assert exact(text, [[0.0]], [[0.9]]).item() == pytest.approx(expected, abs=1e-6)
    assert CVKernel(text)([[0.0]], [[0.9]]).item() == pytest.approx(expected, abs=1e-6)


@given(seeds, st.floats(-2.5, 1.5), st.sampled_from(HERALDS), st.sampled_from([0.01, 1, 6]))
def test_plain_and_twice_the_precision_agree_within_the_bound(rng, log_amplitude, kind, strength):
    text = f"Catstate({10**log_amplitude}, 0.3, 1) | 0\nFock(1) | 1\n"
    text += blackbird(random_lines(rng, 2, 5, loss=0.2, strength=strength))
    if kind:
        text += f"BSgate({10 ** rng.uniform(-2, 0)}, 0) | [0, 2]\n" + herald(rng, kind, 2, "1")
    states, rows = simulated(text, rng.uniform(-1, 1, (6, 2)), tol=0.1).states, slice(0, 6)
    pairing = Pairing(states, states, tol=math.inf)
    pairing.reach[:] = states.extent.families
    plain = pairing.tiles()(rows, rows)
    pairing.is_precise = True
    bound = states.rounding.of_overlap(states.rounding, plan(states.extent, states.extent).growth)
    assert np.abs(pairing.tiles()(rows, rows) - plain).max() <= bound


def test_a_herald_that_interference_forbids_is_refused_with_its_line_and_row():
    text = on_each("Fock(1)", 2) + "BSgate({x0}, 0) | [0, 1]\nMeasureFock(select=1) | 1\n"
    with pytest.raises(RoundingError, match=r"4: MeasureFock, for row 1.*impossible heralds"):
        exact(text + "Dgate({x0}) | 0", [[0.3], [math.pi / 4], [1.0]])


@pytest.mark.parametrize("gain", [0.999, 1, 1.0001])
def test_a_cat_passes_the_measurement_induced_gate_near_unit_gain(gain):
    """The gate is q → √T q + noise and p → gp/√T + noise, so each fringe stays a Gaussian."""
    text = f"""
    Catstate(1.5) | 0
    Dgate({{x0}}, pi/2) | 0
    Squeezed(1.15) | 1
    BSgate(arccos(sqrt(0.5)), 0) | [0, 1]
    MeasureP | 1
    Zgate({gain}*q1) | 0
    """.replace("    ", "")
    X = np.array([[0.0], [0.3]])
    scales = np.array([1, 1 + gain]) / math.sqrt(2)
    variances = scales**2 + np.array([math.exp(-2.3), (1 - gain) ** 2 * math.exp(2.3)]) / 2
    means = np.array([[3, 0], [-3, 0], [0, 3j], [0, -3j]])
    weights = np.array([1, 1, math.exp(-4.5), math.exp(-4.5)]) / (2 + 2 * math.exp(-4.5))
    shifts = (means[:, None] - means + [0, 0.6]) * scales
    terms = np.exp(-(shifts**2 / variances).sum(axis=2) / 4) / np.sqrt(variances.prod())
    assert CVKernel(text)(X)[0, 1] == pytest.approx((weights @ terms @ weights).real, abs=1e-12)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Fock(25) | 0\nDgate({x0}) | 0\n", "too many photons"),
        (on_each("Fock(1)", 24), r"hafnians would take .*e\+\d+ products"),
        (on_each("Catstate(1)", 9) + "Thermal(0.1) | 9\n", r"would have 3.4e\+10 terms"),
        (on_each("Catstate(1)", 20), "at least 1,048,576"),
        (on_each("GKP(epsilon=0.005)", 3), "coherent branches"),
    ],
)
def test_too_large_a_job_is_refused_with_its_size(rng, text, message):
    modes = max(text.count("\n"), 2)
    text += mesh(modes, 2, rng) + on_each("Rgate({x0})", modes)
    with pytest.raises((LimitError, RoundingError), match=message):
        exact(text, [[0.0], [1.0]])


def test_a_mode_that_stays_in_vacuum_has_no_slopes():
    _, pullback = CVKernel("Rgate({x}) | 0", backend="photons").vjp([[0.1], [0.7]])
    assert not pullback(np.ones((2, 2))).X.any()


@pytest.mark.parametrize("photons", [10, 12, 24])
def test_too_many_unequally_lossy_photons_are_refused_with_their_count(rng, photons):
    losses = "".join(f"LossChannel({0.9 - k / 100}) | {k}\n" for k in range(photons))
    text = on_each("Fock(1)", photons) + mesh(photons, 2, rng) + losses
    with pytest.raises(LimitError, match=r"hafnians would take .*e\+\d+ products"):
        exact(text + on_each("Rgate({x0})", photons), [[0.0], [1.0]])


@settings(max_examples=12, phases=[Phase.generate])
@given(seeds, st.sampled_from([*SOURCES, "GKP"]), st.sampled_from(HERALDS), st.booleans())
def test_moments_counts_and_wigner_functions_match_the_fock_basis(rng, name, kind, is_passive):
    text, X = random_circuit(rng, [name], kind, is_passive, 0.2), rng.uniform(-1, 1, (2, 2))
    assume(is_passive or name != "GKP")  # The Fock basis is slow there.
    ours, dense = simulated(text, X).states, simulated(text, X, FOCK, 1e-11).states
    patterns, q, p = np.arange(4)[:, None], np.linspace(-3, 3, 5), np.linspace(-2, 1, 3)
    for found, expected in zip(ours.moments(), dense.moments(), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-4)
    np.testing.assert_allclose(
        ours.probabilities(patterns), dense.probabilities(patterns), atol=1e-7
    )
    np.testing.assert_allclose(ours.wigner(q, p), dense.wigner(q, p), atol=1e-6)


def test_a_far_displacement_costs_the_covariance_no_digits():
    _, covariance = simulated("Fock(1) | 0\nDgate({x0}) | 0", [[1e8]]).states.moments()
    np.testing.assert_allclose(covariance[0], 3 * np.eye(2), atol=1e-12)


def test_a_photon_far_away_is_never_counted():
    states = simulated("Fock(1) | 0\nDgate({x0}) | 0", [[1e100]]).states
    assert not states.probabilities(np.arange(5)[:, None]).any()


def test_batches_with_different_teeth_join_and_pickle():
    text, X = "GKP(epsilon={x0}) | 0\nLossChannel(0.9) | 0", np.array([[0.2], [0.9], [0.5]])
    parts = [simulated(text, rows).states for rows in (X[:1], X[1:])]
    joined = pickle.loads(pickle.dumps(GaussianSums.join(parts)))
    whole = simulated(text, X).states
    assert parts[0].extent != parts[1].extent
    np.testing.assert_allclose(gram(joined, whole), gram(whole, whole), atol=1e-9)


@settings(max_examples=16, phases=[Phase.generate])
@given(seeds, circuits, st.booleans())
def test_slopes_match_differences(rng, circuit, has_gkp):
    names, *rest = circuit
    if has_gkp:
        names = ["GKP"]
    text = random_circuit(rng, names, *rest, scale="({a} + 0.1*{x1})")
    X, weights = rng.uniform(-1, 1, (3, 2)), rng.normal(size=(3, 3))
    template = as_template(load_circuit(text), {"a": 1.0}, differentiable=["a"])
    batch = template.batch(X)
    run = PHOTONS.differentiate(template.network, batch, Accuracy(1e-9))
    pullback = run.states.overlap_pullback(run.states, 1e-8)
    by_symbol = batch.pull_back(run.pullback(sum(pullback(slice(0, 3), slice(0, 3), weights))))

    step, change = 1e-5, rng.normal(size=X.shape)
    found = np.vdot(template.row_slopes(by_symbol, X.shape, "x"), change)
    found += template.parameter_slopes(by_symbol)["a"]
    above, below = (
        np.vdot(weights, exact(text, X + h * change, params={"a": 1 + h}, tol=1e-10))
        for h in (step, -step)
    )
    assert found == pytest.approx((above - below) / (2 * step), abs=1e-6)


def test_the_bundled_maps_match_the_fock_basis(rng):
    X = rng.normal(size=(3, 2))
    for name, params in [
        ("multimode_subtracted", {"modes": 2, "subtracted": 1, "r": 0.15}),
        ("coupled_cats", {"a": 0.6}),
        ("gkp", {"epsilon": 0.5, "eta": 0.9}),
    ]:
        found, expected = (CVKernel(name, params, backend=b)(X) for b in ("photons", "fock"))
        np.testing.assert_allclose(found, expected, atol=2e-6, err_msg=name)
