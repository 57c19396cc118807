"""Every method of the returned state, against closed forms and the other form of the same state."""

import numpy as np
import pytest
from scipy import stats
from scipy.linalg import sqrtm

from sf_cvkernel import Engine, sf
from sf_cvkernel.errors import LimitError, SettingsError

ops = sf.ops
JOINED = "Sgate(0.25, 2.5) | 0\nDgate(0.3, 0.7) | 1\nBSgate(0.6, 0.4) | [0, 1]\n"
GRID = np.linspace(-2, 2, 5)
A = np.array([[1, 0.2, 0.5, 0], [0.2, 0, 0.1, -0.3], [0.5, 0.1, 0.4, 0], [0, -0.3, 0, 0.7]])
D = np.array([0.3, 0, -0.2, 0.5])

QUESTIONS = {
    "fock_prob": lambda state: state.fock_prob([1, 2]),
    "all_fock_probs": lambda state: state.all_fock_probs(cutoff=4),
    "dm": lambda state: state.dm(cutoff=3),
    "reduced_dm": lambda state: state.reduced_dm([1], cutoff=5),
    "mean_photon": lambda state: state.mean_photon(1),
    "parity_expectation": lambda state: state.parity_expectation([1]),
    "quad_expectation": lambda state: state.quad_expectation(0, 0.4),
    "poly_quad_expectation": lambda state: state.poly_quad_expectation(A, D, 0.5, 0.3),
    "fidelity_vacuum": lambda state: state.fidelity_vacuum(),
    "fidelity_coherent": lambda state: state.fidelity_coherent([0.2j, -0.1]),
    "wigner": lambda state: state.wigner(1, GRID, GRID[1:]),
    "x_quad_values": lambda state: state.x_quad_values(1, GRID, np.linspace(-7, 7, 57)),
    "p_quad_values": lambda state: state.p_quad_values(0, np.linspace(-7, 7, 57), GRID),
}


def state_of(text, backend="auto"):
    return Engine(backend).run(text + "\n").state


@pytest.mark.parametrize(("hbar", "transmissivity"), [(2, 1), (1, 0.7)])
def test_both_forms_answer_as_the_stock_fock_state_does(hbar, transmissivity, monkeypatch):
    monkeypatch.setattr(sf, "hbar", hbar)
    program = sf.Program(2)
    with program.context as q:
        ops.Sgate(0.25, 2.5) | q[0]
        ops.Dgate(0.3, 0.7) | q[1]
        ops.BSgate(0.6, 0.4) | q
        if transmissivity < 1:
            ops.LossChannel(transmissivity) | q[1]
    gaussian, fock = (Engine(form).run(program).state for form in ("gaussian", "fock"))
    # The stock methods are right for a small, dense state.
    stock = sf.backends.BaseFockState(fock.dm(cutoff=13), 2, False, 13)
    for name, question in QUESTIONS.items():
        ours = np.array(question(fock))
        expected = np.array(question(stock))[tuple(map(slice, ours.shape))]
        assert ours == pytest.approx(expected, abs=2e-5), name
        assert np.array(question(gaussian)) == pytest.approx(ours, abs=1e-6), name
    assert gaussian.is_pure == fock.is_pure == (transmissivity == 1)
    assert fock.number_expectation([0, 1]) == pytest.approx(
        stock.number_expectation([0, 1]), abs=1e-4
    )


def test_the_kets_of_both_forms_agree_and_are_not_normalised_again():
    gaussian, fock = (state_of(JOINED, form).ket(cutoff=2) for form in ("gaussian", "fock"))
    assert np.outer(gaussian, gaussian.conj()) == pytest.approx(np.outer(fock, fock.conj()))
    assert abs(state_of("Sgate(1.5) | 0").ket()[0]) ** 2 == pytest.approx(1 / np.cosh(1.5))


def test_the_ket_of_two_strong_squeezers_keeps_its_digits_at_hundreds_of_photons():
    state = state_of("Sgate(1.9) | 0\nSgate(-1.9) | 1\nBSgate(0.4, 0) | [0, 1]")
    chances = state.all_fock_probs(cutoff=400)
    pairs = np.arange(200)
    totals = [np.fliplr(chances).trace(399 - 2 * n) for n in pairs]
    assert totals == pytest.approx(np.tanh(1.9) ** (2 * pairs) / np.cosh(1.9) ** 2, rel=1e-9)
    assert state.fock_prob([150, 150]) == pytest.approx(chances[150, 150], rel=1e-9)


def test_a_state_that_lies_wholly_past_the_cutoff_has_no_entry_below_it():
    assert np.array_equal(state_of("Fock(5) | 0").dm(cutoff=3), np.zeros((3, 3)))


def test_a_gaussian_photon_number_has_the_thermal_mean_and_variance(monkeypatch):
    monkeypatch.setattr(sf, "hbar", 0.5)
    state = state_of("Thermal(0.4) | 1")
    assert state.number_expectation([1]) == pytest.approx((0.4, 0.4 * 1.4))


def test_the_wigner_function_of_a_squeezed_photon_is_right_past_100_levels():
    state = state_of("Fock(1) | 0\nSgate(1.2) | 0")
    q, p = np.linspace(-2, 2, 9), np.linspace(-12, 12, 7)
    radius = (q * np.exp(1.2)) ** 2 + (p[:, None] * np.exp(-1.2)) ** 2
    assert state.cutoff_dim > 100
    expected = (radius - 1) * np.exp(-radius / 2) / (2 * np.pi)
    assert state.wigner(0, q, p) == pytest.approx(expected, abs=1e-6)


def test_a_weakly_thermal_mode_among_many_is_mixed_at_any_hbar(monkeypatch):
    monkeypatch.setattr(sf, "hbar", 1)
    state = state_of("Thermal(0.01) | 0\nVacuum() | 14")
    assert not state.is_pure
    assert state.ket() is None
    assert state.fock_prob([1] + [0] * 14) == pytest.approx(0.01 / 1.01**2)


def test_a_question_about_one_mode_needs_no_dense_state():
    state = state_of("Sgate(0.5) | 0\nSgate(0.6) | 1\nSgate(0.25) | 2", "fock")
    assert state.mean_photon(0)[0] == pytest.approx(np.sinh(0.5) ** 2)
    assert state.reduced_dm(2)[0, 0] == pytest.approx(1 / np.cosh(0.25))
    with pytest.raises(LimitError, match="6 axes"):
        state.dm()


@pytest.mark.parametrize("form", ["gaussian", "fock"])
def test_the_probabilities_of_unconnected_modes_need_no_joint_density_matrix(form):
    text = "S2gate(0.3) | [0, 4]\n" + "".join(f"Thermal({k / 10}) | {k}\n" for k in (1, 2, 3))
    thermal = [
        stats.geom(1 / (1 + n), -1).pmf(range(10)) for n in (np.sinh(0.3) ** 2, 0.1, 0.2, 0.3)
    ]
    expected = np.einsum("a,b,c,d,ae->abcde", *thermal, np.eye(10))
    np.testing.assert_allclose(state_of(text, form).all_fock_probs(cutoff=10), expected, atol=1e-6)


def test_runs_with_different_cutoffs_can_be_compared():
    small, large = (state_of(f"Coherent({alpha}) | 0", "fock") for alpha in (0.5, 2))
    assert small.fock_prob([small.cutoff_dim + 5]) == pytest.approx(0, abs=1e-15)
    for first, second in ((small, large), (large, small)):
        assert first.fidelity(second.ket(), 0) == pytest.approx(np.exp(-(1.5**2)), abs=1e-6)
        assert first.fidelity(second, 0) == pytest.approx(np.exp(-(1.5**2)), abs=1e-6)
        assert first != second
    assert small == Engine("fock", {"cutoff_dim": 25}).run("Dgate(0.5) | 0").state


def test_the_fidelity_of_mixed_gaussian_states_is_uhlmanns(monkeypatch):
    monkeypatch.setattr(sf, "hbar", 1)
    first, second = state_of(JOINED), state_of("Thermal(0.2) | 0\nDgate(0.2) | 0")
    root = sqrtm(second.dm(cutoff=14))
    expected = np.trace(sqrtm(root @ first.reduced_dm(1, cutoff=14) @ root)).real ** 2
    assert first.fidelity((second.means(), second.cov()), 1) == pytest.approx(expected, abs=1e-6)
    assert first.fidelity(first, [0, 1]) == pytest.approx(1)
    cold, warm = (state_of(f"Thermal({n}) | 0\n{JOINED}") for n in (0.2, 1))
    assert cold.fidelity(warm, [0, 1]) == pytest.approx((2.4**0.5 - 0.2**0.5) ** -2, abs=1e-9)


@pytest.mark.parametrize(("r", "phi"), [(0.4, 2.5), (8, -2)])
def test_squeezing_is_read_back_at_any_angle_and_strength(r, phi, monkeypatch):
    monkeypatch.setattr(sf, "hbar", 1)
    state = state_of(f"Sgate({r}, {phi}) | 0")
    before = state.cov()
    assert state.squeezing()[0] == pytest.approx((r, phi))
    assert (state.is_squeezed(0), state.is_coherent(0), state.is_pure) == (True, False, True)
    assert state.quad_expectation(0, phi / 2)[1] == pytest.approx(np.exp(-2 * r) / 2, rel=1e-6)
    assert state.wigner(0, [0], [0]) == pytest.approx(1 / np.pi)
    assert np.array_equal(state.cov(), before)


def test_the_fidelity_with_a_pure_state_takes_no_root_of_its_rounding():
    warm, pure = (state_of(f"Thermal({n}) | 0\nSgate(3.5, 1) | 0") for n in (1, 0))
    assert warm.fidelity(pure, 0) == pytest.approx(1 / 2, abs=1e-9)


def test_a_covariance_in_the_wrong_unit_has_no_fidelity():
    with pytest.raises(SettingsError, match="uncertainty relation"):
        state_of(JOINED).fidelity(([0, 0], np.eye(2) / 2), 0)


def test_a_thermal_state_is_not_squeezed():
    state = state_of("Thermal(1) | 0\nDgate(0.5, 1) | 0")
    assert not state.is_squeezed(0)
    assert state.squeezing()[0][0] == pytest.approx(0)
    assert state.displacement() == pytest.approx([0.5 * np.exp(1j)])


def test_a_bright_state_has_poisson_counts_and_overlaps_with_itself():
    state = state_of("Coherent(14) | 0", "fock")
    assert state.fidelity_coherent([14.1]) == pytest.approx(np.exp(-0.01), abs=1e-6)
    assert state.fock_prob([200]) == pytest.approx(stats.poisson(196).pmf(200), abs=1e-6)


def test_a_state_keeps_the_hbar_that_it_ran_with(monkeypatch):
    result = Engine().run("Fock(1) | 0")
    monkeypatch.setattr(sf, "hbar", 1)
    assert result.state.quad_expectation(0) == pytest.approx((0, 3))


@pytest.mark.parametrize("backend", ["gaussian", "fock"])
@pytest.mark.parametrize(
    "question",
    [
        lambda state: state.fock_prob([1]),
        lambda state: state.fock_prob([-1, 0]),
        lambda state: state.mean_photon(2),
        lambda state: state.parity_expectation([0, 0]),
        lambda state: state.poly_quad_expectation(np.eye(2)),
        lambda state: state.fidelity(np.eye(3), 0),
        lambda state: state.fidelity(None, 0),
        lambda state: state.fidelity(state_of("Fock(1) | 1"), 0),
        lambda state: state.wigner(0, [np.nan], [0]),
        lambda state: state.quad_expectation(0, "p"),
        lambda state: state.fidelity_coherent([np.inf, 0]),
    ],
)
def test_a_malformed_question_gets_our_error(backend, question):
    with pytest.raises(SettingsError):
        question(state_of(JOINED, backend))
