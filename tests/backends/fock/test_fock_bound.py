"""The promised accuracy under strong gates, far-apart components and rare outcomes."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from references import Dense, dense_gram, differences, mixture_gram
from scipy.linalg import expm
from scipy.special import eval_laguerre, gammaln, ive, xlogy
from scipy.stats import poisson

from sf_cvkernel import CVKernel, sf
from sf_cvkernel.backends import Accuracy
from sf_cvkernel.backends.fock import FockBackend
from sf_cvkernel.backends.fock.budget import ErrorBudget
from sf_cvkernel.backends.fock.channels import position_waves
from sf_cvkernel.backends.fock.gates import UNITARIES
from sf_cvkernel.backends.fock.loops import bracket
from sf_cvkernel.backends.fock.register import Register
from sf_cvkernel.backends.gaussian.backend import GaussianBackend
from sf_cvkernel.circuit.batch import Batch
from sf_cvkernel.circuit.channels import Channel
from sf_cvkernel.circuit.expressions import placeholder
from sf_cvkernel.circuit.network import Network
from sf_cvkernel.circuit.primitives import Primitive, gate
from sf_cvkernel.errors import LimitError

angles = st.floats(-np.pi, np.pi)
few = settings(max_examples=6)


def assert_close(found, expected, tol=1e-6):
    np.testing.assert_allclose(found, expected, rtol=0, atol=tol)


def fock_gram(circuit, X, **options):
    return CVKernel(circuit, backend="fock", **options)(np.reshape(X, (len(X), -1)))


def coherent_gram(weights, amplitudes, shifts):
    """For the states D(shift) Σₖ weights[k] |amplitudes[k]⟩."""
    shifts = shifts[:, None]
    alpha, weights = amplitudes + shifts, weights * np.exp(1j * (shifts * amplitudes.conj()).imag)
    a, b = alpha[:, None, :, None], alpha[None, :, None, :]
    inner = np.einsum(
        "ik,jl,ijkl->ij",
        weights.conj(),
        weights,
        np.exp(-(abs(a - b) ** 2) / 2 + 1j * (a.conj() * b).imag),
    )
    return abs(inner) ** 2 / np.outer(inner.diagonal(), inner.diagonal()).real


def with_ket(ket, *operations):
    """A one-mode program. Each operation is a function of the data."""
    program = sf.Program(1)
    with program.context as q:
        sf.ops.Ket(ket / np.linalg.norm(ket)) | q[0]
        for operation in operations:
            operation(program.params("x")) | q[0]
    return program


def coherent_ket(alpha, levels):
    n = np.arange(levels)
    return np.exp(xlogy(n, alpha) - gammaln(n + 1) / 2 - alpha**2 / 2)


@pytest.mark.parametrize(("backend", "size"), [("auto", 20), ("fock", 10)])
def test_a_cat_that_is_thrown_far_out_does_not_wrap_round(backend, size):
    X = np.array([0, 0.01])
    text = f"Catstate({size}) | 0\nDgate({size}) | 0\nDgate({size + 3}, {{x}}) | 0"
    shifts = (size + 3) * np.exp(1j * X)
    expected = coherent_gram(np.ones(2, complex), np.array([2 * size + 0j, 0]), shifts)
    assert_close(CVKernel(text, backend=backend)(X[:, None]), expected)


@few
@given(st.floats(-12, -1), st.floats(4, 10), st.floats(0.1, 13), angles)
def test_a_faint_far_component_is_displaced_with_the_rest(log_weight, far, size, angle):
    weights, X = np.array([1, 10 ** (log_weight / 2)]), angle + np.array([0, 0.01, 0.3])
    ket = weights @ [coherent_ket(0, 220), coherent_ket(far, 220)]
    found = fock_gram(with_ket(ket, lambda x: sf.ops.Dgate(size, x)), X)
    assert_close(found, coherent_gram(weights + 0j, np.array([0j, far]), size * np.exp(1j * X)))


@few
@given(st.floats(-8, -1), st.integers(10, 40), st.floats(0.2, 1.2), st.floats(0.02, 0.25))
def test_a_faint_high_level_is_squeezed_and_sheared_with_the_rest(log_weight, level, r, gamma):
    """On wave functions, squeezing scales q and the cubic gate is a phase."""
    ket = np.zeros(level + 1)
    ket[[0, level]] = 1, 10 ** (log_weight / 2)
    q, X = np.linspace(-50, 50, 8001), np.array([1, 0.99, 0.7])

    def gram(waves):
        waves = np.array(waves) / np.linalg.norm(waves, axis=1, keepdims=True)
        return abs(waves @ waves.conj().T) ** 2

    squeezed = [ket @ position_waves(level + 1, q * np.exp(-r * x)) for x in X]
    assert_close(fock_gram(with_ket(ket, lambda x: sf.ops.Sgate(-r * x)), X), gram(squeezed))
    sheared = ket @ position_waves(level + 1, q) * np.exp(1j * gamma * np.outer(X, q**3) / 6)
    assert_close(fock_gram(with_ket(ket, lambda x: sf.ops.Vgate(gamma * x)), X), gram(sheared))


@few
@given(st.floats(0, 1.3), angles, st.floats(0, 5), st.floats(0.2, 1), st.floats(0, 1.5))
def test_strong_gaussian_gates_and_channels_match_the_exact_method(r, phi, size, eta, photons):
    text = f"""Dgate({size}, {{x}}) | 0
        Kgate(2*pi) | 0
        ThermalLossChannel({eta}, {photons}) | 0
        Sgate({r / 2}, {phi} + {{x}}) | 0
        MSgate({r / 3}, {phi}, 0.5, 0.8) | 0
        Rgate({{x}}) | 0"""
    X = np.array([[0], [0.05], [1]])
    assert_close(fock_gram(text, X), CVKernel(text.replace("Kgate", "Rgate"))(X))


def test_a_strong_gate_that_undoes_another_needs_no_more_room_than_it():
    X = np.array([0, 0.1, 0.3])
    found = fock_gram("Sgate(1.6) | 0\nKgate(2*pi) | 0\nSgate({x} - 1.6) | 0", X)
    assert_close(found, 1 / np.cosh(np.subtract.outer(X, X)))


@few
@given(st.floats(-3.5, -0.5), st.integers(1, 2), st.sampled_from([1, 0.7]))
def test_a_rare_herald_leaves_an_accurate_state(log_r, count, eta):
    """Counting n photons of a two-mode squeezed vacuum leaves n, however rarely it happens."""
    text = (
        f"S2gate({10**log_r}) | [0, 1]\nLossChannel({eta}) | 0\nMeasureFock(select={count}) | 1\n"
    )
    X = np.array([[0], [0.3], [1.5]])
    lines = [("Fock", [count], [0]), ("LossChannel", [eta], [0]), ("Dgate", [(1, 0)], [0])]
    assert_close(fock_gram(text + "Dgate({x}) | 0", X), dense_gram(lines, 1, X, 40))


@pytest.mark.parametrize("far", [1, 0])
def test_one_far_row_runs_wherever_it_comes(rng, far):
    X = rng.normal(size=(1500, 2)) * [0, 1]
    X[far, 1] = 70
    found = CVKernel("Fock(8) | 0\nSgate(0.1, {x0}) | 0\nDgate({x1}) | 0")(X)[:6, :6]
    s = (differences(X[:6])[..., 1] * np.exp(0.1)) ** 2
    assert_close(found, np.exp(-s) * eval_laguerre(8, s) ** 2)


@pytest.mark.parametrize("tol", [1e-3, 1e-6, 1e-9])
def test_a_lossy_kerr_network_held_as_few_kets_stays_within_tol(rng, tol):
    layer = [("Dgate", [(0.3, k)], [k]) for k in range(2)] + [("Kgate", [(0.5, 1)], [0])]
    layer += [("BSgate", [0.7, 0.3], [0, 1]), ("LossChannel", [0.9], [0])]
    text = "".join(f"Dgate(0.3*{{x{k}}}) | {k}\n" for k in range(2))
    text += "Kgate(0.5*{x1}) | 0\nBSgate(0.7, 0.3) | [0, 1]\nLossChannel(0.9) | 0\n"
    X = rng.uniform(-1.5, 1.5, (300, 2))
    assert_close(fock_gram(2 * text, X, tol=tol)[:3, :3], dense_gram(2 * layer, 2, X[:3], 18), tol)


@pytest.mark.parametrize("sigma", [0.01, 0.4, 30])
def test_phase_noise_on_a_coherent_state_is_a_sum_of_bessel_functions(sigma):
    X, k = np.array([0, 0.2, 2]), np.arange(-40, 41)
    turns = np.cos(np.subtract.outer(X, X)[..., None] * k)
    expected = turns @ (ive(k, 2 * 1.5**2) * np.exp(-((sigma * k) ** 2)))
    assert_close(fock_gram(f"Dgate(1.5, {{x}}) | 0\nPhaseNoise({sigma}) | 0", X), expected)


def test_phase_noise_on_one_arm_is_an_average_over_rotations():
    nodes, weights = np.polynomial.hermite_e.hermegauss(16)
    before, after = ("BSgate", [0.7, 0.0], [0, 1]), ("BSgate", [(1, 0), 0.3], [0, 1])
    X, start = np.array([[0.2], [0.9]]), [("Fock", [2], [0]), before]
    mixtures = [
        np.hstack([Dense(2, 3).run([*start, ("Rgate", [0.4 * z], [0]), after], row) for z in nodes])
        * np.sqrt(weights / weights.sum())
        for row in X
    ]
    text = "Fock(2) | 0\nBSgate(0.7, 0) | [0, 1]\nPhaseNoise(0.4) | 0\nBSgate({x}, 0.3) | [0, 1]"
    assert_close(fock_gram(text, X), mixture_gram(mixtures))


def test_complete_phase_noise_leaves_the_poisson_populations():
    X, n = np.array([0.5, 2]), np.arange(40)[:, None]
    populations = poisson.pmf(n, X**2)
    assert_close(fock_gram("Dgate({x}) | 0\nPhaseNoise(50) | 0", X), populations.T @ populations)


def own_channel_gram(backend, matrix, variances):
    """The Gram matrix after a primitive that a user has defined by its Gaussian record alone."""
    x = placeholder("x")
    own = Primitive("own", channel=lambda: Channel(matrix, (0.3, -0.2), variances))
    # A whole turn of the Kerr gate does nothing, but keeps the channel from folding into a state.
    turn = gate("kerr" if backend.truncates else "rotate", 0, 2 * np.pi)
    gates = gate("displace", 0, x, 1), gate("squeeze", 0, 0.2, x), turn, gate(own, 0)
    batch = Batch({x: np.array([0, 0.4, 2])}, 3)
    states = backend.simulate(Network(gates, (0,)), batch, Accuracy()).states
    return states.overlaps(states, 0)(slice(0, 3), slice(0, 3))


@pytest.mark.parametrize(
    ("matrix", "variances"),
    [
        ([[1, 0], [0, 1]], (0.5, 0)),
        ([[1.3, 0.2], [-0.4, 1.1]], (0.4, 1.5)),
        ([[0.6, 0.3], [0.1, -0.7]], (1.2, 2.1)),
        ([[0, 0], [0, 0]], (0.7, 2)),
    ],
    ids=["noise", "gain", "conjugation", "erasure"],
)
def test_a_users_gaussian_channel_runs_in_the_number_basis(matrix, variances):
    found, exact = (
        own_channel_gram(b, matrix, variances) for b in (FockBackend(), GaussianBackend())
    )
    assert_close(found, exact)


def test_a_channel_that_keeps_just_one_quadrature_is_refused():
    with pytest.raises(LimitError, match="extreme squeezing"):
        own_channel_gram(FockBackend(), [[1, 0], [0, 0]], (1, 1))


@pytest.mark.parametrize("name", ["displace", "squeeze", "split"])
def test_the_loop_over_chains_matches_a_matrix_exponential(rng, name):
    levels, first, second = 30, rng.uniform(0, 0.15, 2), rng.uniform(-0.15, 0.15, 2)
    basis = np.indices((levels, 5)).reshape(2, -1).T
    data = rng.normal(size=(len(basis), 3, 4)).view(complex) * (basis.sum(1) < 5)[:, None, None]
    register = Register((7, 9), basis, data).select(np.flatnonzero(basis.sum(axis=1) < 5))
    wires = (7, 9) if name == "split" else (7,)
    found = UNITARIES[name](first, second).apply(register, wires, ErrorBudget(1e-12)).on(basis).data
    a = np.kron(np.diag(np.sqrt(np.arange(1, levels)), 1), np.eye(5))
    b = np.kron(np.eye(levels), np.diag(np.sqrt(np.arange(1, 5)), 1))
    for row, (s, t) in enumerate(zip(first, second, strict=True)):
        half = {
            "displace": (s + 1j * t) / 2 * a.T,
            "squeeze": -s * np.exp(1j * t) / 2 * a.T @ a.T,
            "split": s * np.exp(1j * t) * b.T @ a,
        }[name]
        assert_close(found[..., row], expm(half - half.conj().T) @ data[..., row], 1e-8)


@pytest.mark.parametrize("name", ["displace", "squeeze", "split"])
def test_a_gate_that_all_rows_share_acts_as_it_does_row_by_row(rng, name):
    basis = np.array([[0, 0], [1, 0], [1, 2], [3, 0], [0, 4]])
    register = Register((7, 9), basis, rng.normal(size=(5, 3, 400)).view(complex))
    wires = (7, 9) if name == "split" else (7,)
    shared, each = (
        UNITARIES[name](np.full(rows, 0.2), np.full(rows, 0.7)).apply(
            register, wires, ErrorBudget(1e-9)
        )
        for rows in (1, 200)
    )
    assert_close(shared.on(each.basis).data, each.data, 1e-12)


def test_the_slopes_loop_matches_plain_numpy(rng):
    data, weights = rng.normal(size=(6, 2, 12)).view(complex), rng.normal(size=4)
    bras, kets = rng.integers(0, 6, (2, 4))
    expected = np.einsum("k,krb,krb->b", weights, data[bras, :, 3:].conj(), data[kets, :, :3])
    assert_close(bracket(data, bras, kets, weights), expected, 1e-13)


def test_a_broad_ket_meets_the_faint_levels_of_a_barely_lossy_effect():
    text = """Fock(1) | 0
        Dgate(0.24*{xj1}, {xj0}) | 0
        Sgate(1.0408, 0.0366) | 0
        Kgate(0.1552) | 0
        Rgate(0.7738*{xi0}) | 0
        Pgate(0.1792*{xi0}) | 0
        Dgate(-0.3*{xi1}, {xi0}) | 0
        LossChannel(0.999) | 0
        MeasureFock(select=1) | 0"""
    X = np.array([[1.16, 0.22], [-0.12, 0.41], [-0.87, -1.14], [0.6, -0.58]])
    assert_close(CVKernel(text)(X), CVKernel(text, tol=1e-11)(X))
