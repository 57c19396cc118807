import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from references import gaussian_gram
from scipy.stats import unitary_group
from thewalrus.random import random_covariance, random_symplectic

from sf_cvkernel import CVKernel, load_circuit, sf
from sf_cvkernel.backends.gaussian.backend import GaussianBackend
from sf_cvkernel.circuit.expressions import Substitution
from sf_cvkernel.circuit.instruction import NO_DATA
from sf_cvkernel.circuit.lowering import lower
from sf_cvkernel.errors import CircuitError

ops = sf.ops


def ours(circuit):
    """Mean and covariance, in the order q0, p0, q1, p1."""
    circuit = load_circuit(circuit)
    network = lower(circuit.bind(**circuit.defaults).instructions, Substitution({})).network
    states = GaussianBackend().simulate(network, NO_DATA, None).states
    return states.mean[:, 0], states.covariance[..., 0]


def probed(operation, modes):
    program = sf.Program(modes)
    with program.context as q:
        for k in range(modes):
            ops.DisplacedSqueezed(0.3 + 0.1 * k, k, 0.2, 1 + k) | q[k]
        operation | q[::-1][: operation.ns]
    return program


def assert_matches_stock(operation, modes, backend="gaussian"):
    program = probed(operation, modes)
    state = sf.Engine(backend).run(program).state
    if backend == "bosonic":
        mean, covariance = state.means()[0].real, state.covs()[0].real
    else:
        order = np.arange(2 * modes).reshape(2, -1).T.ravel()
        mean, covariance = state.means()[order], state.cov()[np.ix_(order, order)]
    for circuit in (program, load_circuit(program).to_blackbird()):
        found = ours(circuit)
        np.testing.assert_allclose(found[0][: 2 * modes], mean, atol=1e-9)
        np.testing.assert_allclose(found[1][: 2 * modes, : 2 * modes], covariance, atol=1e-9)


@pytest.mark.parametrize(
    "operation",
    [
        ops.Vacuum(), ops.Coherent(0.3, 1), ops.Squeezed(0.4, 1), ops.Thermal(0.7),
        ops.Fouriergate(), ops.Pgate(-0.7), ops.sMZgate(0.3, 0.8), ops.LossChannel(0),
        ops.Interferometer(np.eye(3)[[1, 2, 0]] + 0j),
        ops.GraphEmbed(np.array([[0, 1, 1], [1, 0, 1], [1, 1, 0.0]]), 0.5),
        ops.BipartiteGraphEmbed(np.array([[0.7]]), 0.5, edges=True),
    ],
    ids=lambda operation: type(operation).__name__,
)  # fmt: skip
def test_operations_match_the_stock_gaussian_backend(operation):
    assert_matches_stock(operation, 3)


@pytest.mark.parametrize(
    "operation",
    [ops.ThermalLossChannel(0.6, 0.8), ops.MSgate(0.5), ops.MSgate(-0.5, 0.7, 1.1, 0.8)],
    ids=str,
)
def test_channels_match_the_stock_bosonic_backend(operation):
    assert_matches_stock(operation, 2, "bosonic")


@given(st.integers(0, 2**32 - 1), st.integers(2, 4))
def test_operations_given_by_a_matrix_match_stock(seed, modes):
    np.random.seed(seed)
    unitary = unitary_group.rvs(modes)
    lossy = unitary * np.random.uniform(0, 1, modes) @ unitary_group.rvs(modes)
    for operation in (
        ops.Interferometer(unitary),
        ops.PassiveChannel(lossy),
        ops.GaussianTransform(random_symplectic(modes, scale=0.5)),
        ops.Gaussian(random_covariance(modes), np.random.normal(size=2 * modes), decomp=False),
    ):
        assert_matches_stock(operation, modes)


def array(name, matrix):
    rows = "".join("    " + ", ".join(map(str, row)) + "\n" for row in matrix)
    return f"complex array {name} =\n{rows}"


@pytest.mark.parametrize("squeezing", [[0.5, 0.5, 0.5], [0.5, 0, 0], [0.3, -0.3, 1e-9]])
def test_a_symplectic_matrix_may_have_equal_or_zero_squeezers(squeezing):
    np.random.seed(1)
    first, last = (random_symplectic(3, passive=True) for _ in range(2))
    matrix = last @ np.diag(np.exp([*squeezing, *np.negative(squeezing)])) @ first
    mean, covariance = ours(f"{array('S', matrix)}Xgate(1) | 0\nGaussianTransform(S) | [0, 1, 2]")
    in_order = matrix[[0, 3, 1, 4, 2, 5]]
    np.testing.assert_allclose(mean, in_order[:, 0], atol=1e-12)
    np.testing.assert_allclose(covariance, in_order @ in_order.T, atol=1e-12)


@pytest.mark.parametrize(
    ("operation", "matrix"),
    [
        (ops.GraphEmbed, [[0, 1, 2, 0], [1, 0, 1, 0], [2, 1, 0, 3], [0, 0, 3, 0]]),
        (ops.BipartiteGraphEmbed, [[0, 0, 1, 2], [0, 0, 0.5, 3], [1, 0.5, 0, 0], [2, 3, 0, 0]]),
    ],
)
def test_a_graph_in_blackbird_gives_the_stock_state(operation, matrix):
    program = sf.Program(4)
    with program.context as q:
        operation(np.array(matrix, float), 0.4) | q
    text = f"{array('A', matrix)}{operation.__name__}(A, 0.4) | [0, 1, 2, 3]"
    np.testing.assert_allclose(ours(text)[1], ours(program)[1], atol=1e-9)


def test_a_matrix_may_hold_data(rng):
    rotation = [["cos({x})", "-sin({x})"], ["sin({x})", "cos({x})"]]
    start, X = "Dgate(1, 0.3) | 0\nSgate(0.4) | 1\n", rng.normal(size=(5, 2))
    with_matrix = CVKernel(f"{start}{array('U', rotation)}Interferometer(U) | [0, 1]")
    np.testing.assert_allclose(
        with_matrix(X), CVKernel(start + "BSgate({x}) | [0, 1]")(X), atol=1e-12
    )
    with pytest.raises(CircuitError, match=r"unitary.* for row 1"):
        CVKernel(f"{array('U', [['{x}']])}Interferometer(U) | 0")([[1.0], [2.0]])


def test_homodyne_select_conditions_as_stock_does():
    text = "S2gate(0.5, 0.3) | [0, 1]\nDgate(0.2) | 1\n"
    text += "MeasureHomodyne(0.4, select=0.7) | 1\nZgate(q1) | 0"
    state = sf.Engine("gaussian").run(load_circuit(text).to_program()).state
    for found, expected in zip(ours(text), state.reduced_gaussian([0]), strict=True):
        np.testing.assert_allclose(
            found, expected, atol=1e-3
        )  # Stock's detector is not quite ideal.


def test_heterodyne_select_prepares_a_coherent_state():
    mean, covariance = ours("S2gate(0.5) | [0, 1]\nMeasureHeterodyne(select=0.3+0.4j) | 1")
    np.testing.assert_allclose(mean, 2 * np.tanh(0.5) * np.array([0.3, -0.4]), atol=1e-14)
    np.testing.assert_allclose(covariance, np.eye(2), atol=1e-14)


@pytest.mark.parametrize(
    "feedforward",
    ["Dgate(q0) | 1", "Xgate(2*re(q0)) | 1\nZgate(2*im(q0)) | 1", "Dgate(abs(q0), arg(q0)) | 1"],
)
def test_measuring_and_preparing_adds_two_units_of_noise(feedforward):
    mean, covariance = ours(f"Coherent(0.5, 1) | 0\nMeasureHeterodyne() | 0\n{feedforward}")
    np.testing.assert_allclose(mean, [np.cos(1), np.sin(1)], atol=1e-14)
    np.testing.assert_allclose(covariance, 3 * np.eye(2), atol=1e-14)


TELEPORTER = """
Squeezed(-{r}) | 1
Squeezed({r}) | 2
BSgate(pi/4, 0) | [1, 2]
BSgate(pi/4, 0) | [0, 1]
MeasureX | 0
MeasureP | 1
Xgate(sqrt(2)*q0) | 2
Zgate(sqrt(2)*q1) | 2
"""


@pytest.mark.parametrize("backend", ["gaussian", "fock", "sf.gaussian", "sf.bosonic"])
def test_teleportation_adds_the_noise_of_its_squeezing(backend, rng):
    X = rng.normal(size=(4, 1))
    noisy = (1 + 2 * np.exp(-2.0)) * np.eye(2)
    expected = gaussian_gram([(2 * np.array([np.cos(x), np.sin(x)]), noisy) for (x,) in X])
    kernel = CVKernel("Coherent(1, {x}) | 0" + TELEPORTER, {"r": 1}, backend=backend)
    np.testing.assert_allclose(kernel(X), expected, atol=1e-6 if backend == "fock" else 1e-12)


def test_a_measured_mode_starts_again_in_vacuum():
    mean, covariance = ours("Dgate(1) | 0\nMeasureX | 0\nZgate(0.5*q0 + 3) | 0")
    np.testing.assert_allclose(mean, [0, 4], atol=1e-14)
    np.testing.assert_allclose(covariance, np.diag([1, 1.25]), atol=1e-14)


@pytest.mark.parametrize(
    "lines",
    [
        "MeasureX | 1\nXgate(sin(q1))",
        "MeasureX | 1\nXgate(q1*q1)",
        "MeasureX | 1\nRgate(q1)",
        "MeasureFock() | 1\nXgate(q1)",
        "MeasureX | 1\nDgate(1, q1)",
    ],
)
def test_nonlinear_feedforward_is_refused(lines):
    with pytest.raises(CircuitError, match=r"<circuit>:3: .* nonlinearly"):
        CVKernel(f"Dgate({{x}}) | 0\n{lines} | 0")([[0.0]])


def test_a_selected_heterodyne_outcome_can_be_fed_forward():
    mean, _ = ours("MeasureHeterodyne(select=0.3+0.2j) | 0\nDgate(q0) | 1")
    np.testing.assert_allclose(mean, [0.6, 0.4], atol=1e-14)
