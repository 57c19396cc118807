import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from references import blackbird, random_lines, stock_program
from scipy.linalg import expm
from scipy.special import eval_laguerre
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC
from thewalrus.quantum import fidelity

from sf_cvkernel import CVKernel, sf
from sf_cvkernel.errors import BackendError, CircuitError, SettingsError
from sf_cvkernel.kernels import FidelityKernel, PowerKernel, ProjectedKernel, gram_array
from sf_cvkernel.readouts import Parity

HEAD = "name test\nversion 1.0\n"
TWO_MODES = """
Dgate(0.3*{x0}, 0.4) | 0
Sgate(0.15, {x1}) | 1
LossChannel(0.8) | 0
BSgate(0.6, 0.3) | [0, 1]
LossChannel(0.7) | 1
Rgate({x0}) | 1
"""
PROBES = {
    "gaussian": "Squeezed(0.2) | 0",
    "photon": "Fock(1) | 0",
    "kerr": "Coherent(0.4) | 0\nKgate(0.5) | 0",
}
LEVELS = 14


def plain_densities(probe, X):
    """The states of a probe and then TWO_MODES, from dense matrices: (n, levels², levels²)."""
    a, one = np.diag(np.sqrt(np.arange(1.0, LEVELS)), 1), np.eye(LEVELS)
    number, first, second = np.arange(LEVELS), np.kron(a, one), np.kron(one, a)

    def unitary(half):
        return expm(half - half.conj().T)

    def loss(rho, eta, place):
        kraus, total = one, 0
        for lost in range(LEVELS):
            operator = place(eta ** (number[:, None] / 2) * kraus)
            total = total + operator @ rho @ operator.T
            kraus = kraus @ a * np.sqrt((1 - eta) / (lost + 1))
        return total

    start = {
        "gaussian": unitary(0.1 * a @ a)[:, 0],
        "photon": one[1],
        "kerr": np.exp(0.5j * number**2) * unitary(0.4 * a.T)[:, 0],
    }[probe]
    splitter = unitary(0.6 * np.exp(0.3j) * first @ second.T)
    states = []
    for x0, x1 in X:
        displaced = unitary(0.3 * x0 * np.exp(0.4j) * a.T) @ start
        ket = np.kron(displaced, unitary(0.075 * np.exp(-1j * x1) * a @ a)[:, 0])
        rho = loss(np.outer(ket, ket.conj()), 0.8, lambda k: np.kron(k, one))
        rho = loss(splitter @ rho @ splitter.conj().T, 0.7, lambda k: np.kron(one, k))
        phases = np.tile(np.exp(1j * x0 * number), LEVELS)
        states.append(phases[:, None] * rho * phases.conj())
    return np.array(states)


def products(operators):
    return np.einsum("iab,jba->ij", operators, operators).real


def unit_diagonal(gram):
    return gram / np.sqrt(np.outer(gram.diagonal(), gram.diagonal()))


def assert_gives(kernel, X, expected, atol=1e-6):
    np.testing.assert_allclose(kernel(X), expected, rtol=0, atol=atol)
    np.testing.assert_allclose(kernel(X[:1], X[1:]), expected[:1, 1:], rtol=0, atol=atol)
    np.testing.assert_allclose(kernel.diag(X), expected.diagonal(), rtol=0, atol=atol)


@pytest.fixture(scope="module", params=PROBES)
def case(request):
    X = np.random.default_rng(1).uniform(-1.5, 1.5, (3, 2))
    return HEAD + PROBES[request.param] + TWO_MODES, X, plain_densities(request.param, X)


def test_the_normalised_overlap_matches_dense_matrices(case):
    circuit, X, states = case
    assert_gives(CVKernel(circuit, normalize=True), X, unit_diagonal(products(states)))


@pytest.mark.parametrize("power", [1, 2, 5])
def test_powers_match_dense_matrices(case, power):
    circuit, X, states = case
    expected = products(np.linalg.matrix_power(states, power))
    assert_gives(PowerKernel(CVKernel(circuit), power), X, expected)
    assert_gives(PowerKernel(CVKernel(circuit, normalize=True), power), X, unit_diagonal(expected))


def test_fidelities_match_dense_matrices(case):
    circuit, X, states = case
    weights, vectors = np.linalg.eigh(states)
    roots = vectors * np.sqrt(np.maximum(weights, 0))[:, None] @ vectors.conj().swapaxes(1, 2)
    expected = np.linalg.svd(roots[:, None] @ roots, compute_uv=False).sum(axis=-1) ** 2
    assert_gives(FidelityKernel(CVKernel(circuit)), X, expected)


@given(st.floats(0, 30), st.floats(0, 3), st.booleans())
def test_squeezed_thermal_states_have_their_closed_form_fidelity(photons, r, is_joined):
    circuit = "Thermal({n}*{x}) | 0\nSgate({r}, 0.3) | 0\n"
    if is_joined:  # A unitary that changes nothing, but brings in a mode that is pure.
        circuit += "Sgate({r}) | 1\nBSgate(0.7 + 0*{x}, 0.2) | [0, 1]"
    X = np.array([[0.0], [0.3], [1.0]])
    n = photons * X
    expected = (np.sqrt((n + 1) * (n.T + 1)) - np.sqrt(n * n.T)) ** -2
    assert_gives(FidelityKernel(CVKernel(circuit, {"n": photons, "r": r})), X, expected)


@pytest.mark.parametrize("more", ["", "Sgate(0.5) | 1\nBSgate(0.7 + 0*{x}, 0.2) | [0, 1]"])
def test_a_fidelity_keeps_its_digits_at_70_db(more):
    n = np.array([[0.01], [0.3], [1.0]])
    expected = (np.sqrt((n + 1) * (n.T + 1)) - np.sqrt(n * n.T)) ** -2
    kernel = CVKernel("Thermal({x}) | 0\nSgate(8, 1 + 0*{x}) | 0\n" + more)
    assert_gives(FidelityKernel(kernel), n, expected)


def test_the_gaussian_fidelity_of_many_modes_is_that_of_the_walrus(rng):
    lines, X = random_lines(rng, 3, 12, loss=0.5), rng.uniform(-1, 1, (3, 2))
    lines += [("LossChannel", [0.8], [mode]) for mode in range(3)]
    states = [sf.Engine("gaussian").run(stock_program(lines, 3, row)).state for row in X]
    expected = [[fidelity(a.means(), a.cov(), b.means(), b.cov()) for b in states] for a in states]
    assert_gives(FidelityKernel(CVKernel(blackbird(lines))), X, np.real(expected))


def test_the_fidelity_of_pure_states_is_their_overlap_and_only_then_sure_to_be_definite(rng):
    X, pure = rng.normal(size=(4, 2)), CVKernel("single_photon")
    np.testing.assert_array_equal(FidelityKernel(pure)(X), pure(X))
    assert FidelityKernel(pure).is_positive_semidefinite
    assert not FidelityKernel(pure.set_params(eta=0.9)).is_positive_semidefinite


@pytest.mark.parametrize("normalize", [False, True])
def test_projections_match_partial_traces_of_dense_matrices(case, normalize):
    circuit, X, states = case
    tensors = states.reshape(-1, *[LEVELS] * 4)
    grams = [products(np.einsum(trace, tensors)) for trace in ("nacbc->nab", "ncacb->nab")]
    total = sum(map(unit_diagonal, grams) if normalize else grams)
    distances = np.add.outer(total.diagonal(), total.diagonal()) - 2 * total
    kernel = CVKernel(circuit, normalize=normalize)
    assert_gives(ProjectedKernel(kernel, gamma=2.0), X, np.exp(-2 * distances))
    assert_gives(ProjectedKernel(kernel, linear=True), X, total / 2)
    assert_gives(ProjectedKernel(kernel, modes=[(1, 0)], linear=True), X, kernel(X), atol=2e-6)


@given(st.floats(0, 1), st.integers(1, 30), st.sampled_from([0.0, 1e4]), st.booleans())
def test_a_lossy_photon_has_its_closed_form_however_far_out(eta, power, offset, loss_last):
    X = offset + np.array([[0.0, 0.2], [0.7, -0.4], [1.5, 0.1]])
    gates = ["LossChannel({eta}) | 0", "Dgate({x}, 0) | 0"][:: -1 if loss_last else 1]
    kernel = CVKernel(HEAD + "\n".join(["Fock(1) | 0", *gates]), {"eta": eta})
    s = (X[:, None] - X) ** 2 * (eta if loss_last else 1)
    none, one = (1 - eta) ** power, eta**power
    terms = none**2 + 2 * none * one * s + one**2 * eval_laguerre(1, s) ** 2
    assert_gives(PowerKernel(kernel, power), X, (np.exp(-s) * terms).prod(axis=2), atol=1e-9)


@given(st.floats(0.01, 50), st.integers(1, 100), st.floats(0, 3))
def test_a_squeezed_thermal_state_has_its_closed_form(photons, power, r):
    circuit = HEAD + "Thermal({n}) | 0\nSgate({r}) | 0\nZgate({x}) | 0"
    X, t = np.array([[0.0], [0.8], [3.0]]), (photons / (photons + 1)) ** power
    expected = np.exp(-((X - X.T) ** 2) * np.exp(-2 * r) * (1 - t) / (1 + t) / 4)
    kernel = CVKernel(circuit, {"n": photons, "r": r}, normalize=True)
    assert_gives(PowerKernel(kernel, power), X, expected, atol=1e-10)


@pytest.mark.parametrize("backend", ["fock", "sf.gaussian", "sf.fock"])
def test_variants_agree_across_backends(backend):
    X = np.array([[0.1, 0.3], [-0.4, 0.2]])
    exact, other = (
        CVKernel("displaced_squeezed", {"eta": 0.6, "r": 0.2}, backend=b) for b in (None, backend)
    )
    for variant in (PowerKernel, ProjectedKernel, FidelityKernel):
        np.testing.assert_allclose(variant(other)(X), variant(exact)(X), rtol=0, atol=1e-6)


def test_a_column_circuit_projects_on_each_column_and_has_its_closed_form_gradient(rng):
    X = rng.uniform(-1, 1, (6, 3))
    kernel = ProjectedKernel(CVKernel("coherent", {"scale": 0.7}), gamma=0.4)
    squares = (X[:, None] - X) ** 2
    overlaps = np.exp(-0.49 * squares)
    distance = (2 - 2 * overlaps).sum(axis=2)
    gram, gradient = kernel(X, eval_gradient=True)
    np.testing.assert_allclose(gram, np.exp(-0.4 * distance), atol=1e-13)
    by_scale = -0.4 * (4 * 0.7 * squares * overlaps).sum(axis=2) * gram
    np.testing.assert_allclose(gradient, np.dstack([-distance * gram, by_scale]), atol=1e-7)


def test_nested_parameters_theta_clones_and_pickles_are_independent():
    kernel = ProjectedKernel(CVKernel("entangled"), gamma=2.0)
    assert [h.name for h in kernel.hyperparameters] == ["gamma", "kernel__r", "kernel__scale"]
    changed = kernel.clone_with_theta([3.0, 0.1, 0.2]).set_params(kernel__scale=0.4)
    assert changed.theta.tolist() == [3.0, 0.1, 0.4]
    assert changed.get_params()["kernel__r"] == 0.1
    assert kernel.theta.tolist() == [2.0, 0.5, 0.5]
    assert pickle.loads(pickle.dumps(changed)) == changed == clone(changed) != kernel
    assert repr(kernel) == "ProjectedKernel(kernel=CVKernel(circuit='entangled'), gamma=2.0)"
    assert kernel.set_params(gamma_bounds="fixed").n_dims == 2


@pytest.mark.parametrize("variant", [PowerKernel, ProjectedKernel])
def test_variants_work_in_tiles_and_searches(variant, rng):
    X = rng.uniform(-1, 1, (45, 2))
    kernel = variant(CVKernel("single_photon", {"eta": 0.9}))
    np.testing.assert_allclose(gram_array(kernel, X, tile=7).compute(), kernel(X), atol=1e-14)
    search = GridSearchCV(SVC(kernel=kernel), {"kernel__kernel__scale": [0.0, 0.5]}, cv=3)
    assert search.fit(X, X[:, 0] > 0).best_params_ == {"kernel__kernel__scale": 0.5}


@pytest.mark.parametrize(
    ("kernel", "error", "message"),
    [
        (PowerKernel(CVKernel("measurement_induced")), CircuitError, "needs a feature map"),
        (PowerKernel(CVKernel(), 0), SettingsError, "power must be"),
        (PowerKernel(CVKernel(), 1.5), SettingsError, "power must be"),
        (PowerKernel("coherent"), SettingsError, "needs a kernel"),
        (ProjectedKernel(CVKernel(), linear="no"), SettingsError, "True or False"),
        (ProjectedKernel(CVKernel(), -1), SettingsError, "gamma must be"),
        (ProjectedKernel(CVKernel(), modes=[1]), SettingsError, r"unmeasured ones \[0\]"),
        (ProjectedKernel(CVKernel(), modes=[(0, 0)]), SettingsError, "distinct"),
        (ProjectedKernel(CVKernel(readout="counts", shots=9)), SettingsError, "exact readout"),
        (
            PowerKernel(
                CVKernel(
                    HEAD + "Fock(1) | 0\nSgate({x}) | 0\nLossChannel(0.5) | 0", backend="photons"
                )
            ),
            BackendError,
            "give no powers",
        ),
    ],
)
def test_bad_settings_are_named(kernel, error, message):
    with pytest.raises(error, match=message):
        kernel([[0.1], [0.2]])


@pytest.mark.parametrize(
    "start",
    [
        "Catstate(1.2) | 0\nLossChannel(0.8) | 0",
        "Sgate(0.4) | 0\nBSgate(0.3, 0) | [0, 1]\nMeasureFock(select=1) | 1\nLossChannel(0.9) | 0",
        "S2gate(0.4) | [0, 1]\nMeasureThreshold(select=1) | 1",
    ],
)
def test_cats_and_heralded_states_have_the_variants_and_readouts_of_the_number_basis(start):
    X = np.array([[-0.5], [0.1], [0.4]])
    exact, truncated = (CVKernel(start + "\nDgate({x}) | 0", backend=b) for b in ("auto", "fock"))
    for variant in (PowerKernel, ProjectedKernel, FidelityKernel):
        np.testing.assert_allclose(variant(exact)(X), variant(truncated)(X), rtol=0, atol=1e-6)
    for kernel in (exact, truncated):
        kernel.set_params(readout=Parity(0.8), shots=1000, random_state=0)
    np.testing.assert_array_equal(exact(X), truncated(X))
