import pickle

import blackbird
import numpy as np
import pytest
from scipy.stats import unitary_group

from sf_cvkernel import CVKernel, load_circuit, sf
from sf_cvkernel.errors import CircuitError, LimitError, SettingsError

X = np.random.default_rng(0).uniform(-1, 1, (5, 3))
U = unitary_group.rvs(2, random_state=0)
WEIGHTED = "for int k in 0:3\n    Dgate({w[k]}*{x[k]}) | k\n"
SIZED = "for int k in 0:{n}\n    Dgate({w[k]}*{x[k]}) | k\n"


def rbf(rows):
    return np.exp(-(np.abs(rows[:, None] - rows) ** 2).sum(axis=2))


@pytest.mark.parametrize("w", [[1, 0, -2], np.array([0.5, 1j, 2 - 1j]), [[0.3, 1, 2]], 0.7])
def test_indexed_parameters_and_data_weight_each_column(w):
    kernel = CVKernel(WEIGHTED, {"w": w})
    np.testing.assert_allclose(kernel(X), rbf(X * w), atol=1e-14)
    assert len(kernel.theta) == 3 * (1 + np.iscomplexobj(w))


def test_theta_holds_real_parts_and_then_imaginary_ones():
    kernel = CVKernel(WEIGHTED, {"w": [1, 2j, 3]})
    assert kernel.theta.tolist() == [1, 0, 3, 0, 2, 0]
    moved = kernel.clone_with_theta([1, 2, 3, 4, 5, 6])
    assert moved.get_params()["w"].tolist() == [1 + 4j, 2 + 5j, 3 + 6j]


def test_an_array_that_is_changed_in_place_gives_the_new_kernel():
    w = np.array([0.5, 0.5, 0.5])
    kernel = CVKernel(WEIGHTED, {"w": w})
    kernel(X)
    w[1] = 2
    np.testing.assert_allclose(kernel(X), rbf(X * w))


@pytest.mark.parametrize("declared", [False, True])
def test_a_unitary_can_be_a_parameter(declared):
    line = "Interferometer({U}) | [0, 1]\n"
    if declared:
        line = "complex array U[2, 2] =\n    {U}\n\nInterferometer(U) | [0, 1]\n"
    text = "Dgate({x0}) | 0\nDgate({x1}) | 1\n" + line + "Del | 1"
    expected = rbf(X[:, :2] @ U[:1].T)
    np.testing.assert_allclose(CVKernel(text, {"U": U})(X[:, :2]), expected)
    np.testing.assert_allclose(CVKernel(load_circuit(text).bind(U=U))(X[:, :2]), expected)
    written = load_circuit(text).to_blackbird()
    np.testing.assert_allclose(CVKernel(written, {"U": U})(X[:, :2]), expected)


def test_a_declared_array_means_what_it_does_in_stock_blackbird():
    text = "name a\nversion 1.0\nfloat array w[1, 2] =\n    {w}\n\nSgate(w[0], w[1]) | 0\n"
    w = np.array([[0.3, 0.4]])
    expected = tuple(blackbird.loads(text)(w=w).operations[0]["args"])
    for given in (text, blackbird.loads(text)):
        for values in ({"w": w}, {"w": w[0]}, {"w_0_0": 0.3, "w_0_1": 0.4}):
            assert load_circuit(given).bind(**values).instructions[0].args == expected


def test_array_defaults_survive_being_written():
    text = (
        "type kernel (w=[1, 2, 3], V=[[0, 1j], [1j, 0]])\n"
        + WEIGHTED
        + "Interferometer({V}) | [0, 1]"
    )
    again = load_circuit(load_circuit(text).to_blackbird())
    assert again.defaults["V"].tolist() == [[0, 1j], [1j, 0]]
    np.testing.assert_allclose(CVKernel(again)(X), rbf(X * [1, 2, 3]))


@pytest.mark.parametrize("header", ["", "type kernel (n=1)\n"])
@pytest.mark.parametrize("n", [2, 3])
def test_a_parameter_sets_the_size(header, n):
    circuit = load_circuit(header + SIZED)
    assert circuit.parameters == ("n", "w")
    for form in (circuit, circuit.to_blackbird(), pickle.loads(pickle.dumps(circuit))):
        kernel = CVKernel(form, {"n": n, "w": 0.5})
        np.testing.assert_allclose(kernel(X[:, :n]), rbf(0.5 * X[:, :n]))
        assert kernel.theta.tolist() == [0.5] * n
    bound = circuit.bind(n=n, w=2, x=X[0, :n])
    assert [line.args[0] for line in bound.instructions] == list(2 * X[0, :n])


def test_sizes_may_be_nested_and_may_set_modes_and_indices():
    text = """
    int last = {n} - 1
    for int i in 0:last
        for int j in 0:{m}
            Rgate({w[{m} - 1]}) | last
    """
    lines = load_circuit(text).bind(n=3, m=2, w=[5, 7]).instructions
    assert [(line.args, line.modes) for line in lines] == [((7,), (2,))] * 4


def test_a_sized_circuit_reads_its_includes_once(tmp_path):
    (tmp_path / "part.xbb").write_text("name Part\nDgate({a}) | 0\n")
    (tmp_path / "main.xbb").write_text(
        'include "part.xbb"\nfor int k in 0:{n}\n    Part(a={x[k]}) | k'
    )
    circuit = load_circuit(tmp_path / "main.xbb")
    (tmp_path / "part.xbb").unlink()
    np.testing.assert_allclose(CVKernel(circuit, {"n": 3})(X), rbf(X))
    with pytest.raises(CircuitError, match="Fix its size"):
        circuit.to_blackbird()


@pytest.mark.parametrize(
    ("text", "values", "error", "message"),
    [
        (WEIGHTED, {"w": [1, 2]}, SettingsError, r"uses \{w\[2\]\}, .* has the shape \(2,\)"),
        (WEIGHTED, {"w": [1, np.nan, 2]}, SettingsError, "'w' must be a finite number"),
        (WEIGHTED, {"w": [[1, 2], [3]]}, SettingsError, "'w' must be a finite number"),
        (WEIGHTED, {"w": ["1", "2", "3"]}, SettingsError, "'w' must be a finite number"),
        (SIZED, {"w": 1}, SettingsError, "'n', which sets the circuit's size"),
        (SIZED, {"w": 1, "n": 2.5}, CircuitError, r":1: a loop's range .* has 2.5"),
        (SIZED, {"w": 1, "n": [2]}, SettingsError, "'n' is a size"),
        (SIZED, {"w": 1, "n": 1e9}, LimitError, "at most"),
        ("Dgate({w[999999999, 9]}*{x}) | 0", {"w": 1}, LimitError, "past the limit"),
        ("Dgate({w[-1]}*{x}) | 0", {"w": 1}, CircuitError, ":1: an index .* from 0"),
        ("Dgate({x[0, 1]}) | 0", {}, CircuitError, ":1: data take one index"),
        ("Dgate({w}*{x}) | 0", {"w": [1, 2]}, SettingsError, r"write \{w\[k\]\}"),
        ("Dgate({w}*{x}, {w[0]}) | 0", {"w": 1}, CircuitError, "with and without an index"),
        ("Rgate({w}*{x}) | 0", {"w": 1j}, CircuitError, ":1: Rgate needs a finite real"),
        (
            "Dgate({x}) | 0\nInterferometer({U}) | [0, 1]",
            {"U": 2 * U},
            CircuitError,
            ":2: .*unitary",
        ),
        ("Dgate({x}) | 0\nInterferometer({U}) | [0, 1]", {"U": 0.5}, CircuitError, ":2: .*unitary"),
        ("Dgate({x}) | 0\nInterferometer({U}) | 0", {"U": U}, CircuitError, r"shape \(2, 2\)"),
        (
            "Dgate({x}) | 0\nBipartiteGraphEmbed({A}) | [0, 1]",
            {"A": [[2, 3], [3, 2]]},
            CircuitError,
            ":2: .*half",
        ),
        ("Ket({c}) | 0\nRgate({x}) | 0", {"c": [0, 0]}, CircuitError, ":1: Ket needs"),
    ],
)
def test_bad_values_are_named(text, values, error, message):
    with pytest.raises(error, match=message):
        CVKernel(text, values)(X)


@pytest.mark.parametrize("c", [[3, 0, 4], [1, 1j, -2 + 1j]])
def test_trainable_amplitudes_of_a_ket_are_normalised(c):
    text = "Ket({c}) | 0\nRgate({x}) | 0"
    kernel = CVKernel(text, {"c": c})
    moved = kernel.clone_with_theta(kernel.theta + 0.1)
    weights = np.abs(moved.get_params()["c"]) ** 2
    expected = abs(weights @ np.exp(0.7j * np.arange(3)) / weights.sum()) ** 2
    assert moved([[0.0]], [[0.7]]).item() == pytest.approx(expected)
    bound = load_circuit(text).bind(c=moved.get_params()["c"])
    assert CVKernel(bound)([[0.0]], [[0.7]]).item() == pytest.approx(expected)


@pytest.mark.parametrize("name", ["Dgate", "Coherent"])
def test_an_amplitude_may_be_complex(name):
    text = name + "({a}*({x0} + 1j*{x1}), 0.3) | 0"
    np.testing.assert_allclose(CVKernel(text, {"a": 0.6 - 0.8j})(X[:, :2]), rbf(X[:, :2]))
    plain = load_circuit(text).bind(a=1j, x0=0.5, x1=0.2)
    for program in (plain.to_program(), sf.io.loads(plain.to_blackbird())):
        alpha = sf.Engine("gaussian").run(program).state.displacement()[0]
        assert alpha == pytest.approx(1j * (0.5 + 0.2j) * np.exp(0.3j))


def test_a_column_cannot_be_bound_both_alone_and_with_its_row():
    with pytest.raises(SettingsError, match="not both"):
        load_circuit("Dgate({x0}, {x1}) | 0").bind(x=[1, 2], x0=5)
