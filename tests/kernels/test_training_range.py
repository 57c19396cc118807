from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sf_cvkernel import CVKernel, bundled_circuits, load_circuit
from sf_cvkernel.circuit.batch import Batch
from sf_cvkernel.circuit.expressions import FUNCTIONS, placeholder
from sf_cvkernel.errors import CircuitError, SettingsError
from sf_cvkernel.kernels.parameters.intervals import enclose

HEAD = "name test\nversion 1.0\n"


def bounds(kernel):
    return {t.name: (*t.low, *t.high) for t in kernel.trainables}


def corners(box):
    """All of a small box's corners, and the two extreme and a few other ones of a large box."""
    if len(box) <= 4:
        return product(*box)
    sides = [
        0 * box[:, 0],
        0 * box[:, 0] + 1,
        *np.random.default_rng(0).integers(0, 2, (2, len(box))),
    ]
    return [np.where(side, box[:, 1], box[:, 0]) for side in sides]


def assert_every_corner_works(kernel, columns, most_levels=400):
    X = np.outer(np.linspace(-np.pi / 2, np.pi / 2, 12), np.linspace(1, 0.7, columns))
    for corner in corners(kernel.bounds):
        moved = kernel.clone_with_theta(corner)
        assert np.linalg.eigvalsh(moved(X))[0] > -1e-5, corner
        assert (moved.explain(X).cutoff or 0) < most_levels, corner
        np.testing.assert_array_equal(moved.bounds, kernel.bounds)


@pytest.mark.parametrize("name", bundled_circuits())
def test_every_corner_of_the_default_bounds_is_a_small_semidefinite_problem(name):
    kernel = CVKernel(name)
    assert_every_corner_works(kernel, kernel.template.columns or 1)


@pytest.mark.parametrize(
    "lines",
    [
        "Coherent({x}) | 0\nLossChannel({a}*{b}) | 0",
        "Coherent({x}) | 0\nLossChannel(1 - {a}**2 - {b}**2) | 0",
        "Coherent({x}) | 0\nBSgate(arcsin(sqrt({a})), {b}) | [0, 1]",
        "Sgate({a}) | 0\nSgate({a}) | 0\nSgate({b}, {x}) | 0\nSgate({b}*{x}) | 0",
        "Fock(1) | 0\nSgate({a}) | 0\nSgate({b}, {x}) | 0",
        "Sgate({a}, {x}) | 0\nKgate({b} - 0.5) | 0\nRgate({x}) | 0",
    ],
)
@pytest.mark.parametrize("scales", [None, [1.0]])
def test_default_bounds_respect_what_expressions_demand(lines, scales):
    kernel = CVKernel(HEAD + "type kernel (a=0.5, b=0.5)\n" + lines, column_scales=scales)
    assert all(low < 0.5 < high for low, high in kernel.bounds[:2])
    assert_every_corner_works(kernel, 1)


def test_a_fock_backend_narrows_the_squeezing():
    assert bounds(CVKernel())["r"] == (-3, 3)
    assert_every_corner_works(CVKernel(backend="fock"), 1)


def test_default_bounds_leave_room_round_a_value_far_from_the_default():
    low, high = bounds(CVKernel("coherent", {"scale": 40}))["scale"]
    assert low < 40 < high


def test_what_cannot_vary_or_would_make_the_matrix_indefinite_is_left_out():
    assert list(bounds(CVKernel("displaced_fock", {"n": 3}))) == ["scale"]
    assert list(bounds(CVKernel("single_photon_pair"))) == ["scale"]
    assert bounds(CVKernel("single_photon_pair", trainable="eta")) == {"eta": (0, 1)}
    assert bounds(CVKernel("measurement_induced")).keys() == {"r", "r_ancilla", "eta1", "eta2"}
    mesh = "Dgate({s}*{x}) | 0\nInterferometer({U}) | [0, 1]\nKgate(1) | 0"
    assert list(bounds(CVKernel(mesh, {"U": np.eye(2), "s": 1}))) == ["s"]


@pytest.mark.parametrize("name", ["single_photon_pair", "measurement_induced"])
@pytest.mark.parametrize("share", [1, 0.9])
def test_theta_does_not_depend_on_where_the_values_are_given(name, share):
    circuit = load_circuit(name)
    lines = circuit.to_blackbird().splitlines()
    text = "\n".join(line for line in lines if not line.startswith("type"))
    values = {key: share * value for key, value in circuit.defaults.items()}
    assert list(bounds(CVKernel(text, values))) == list(bounds(CVKernel(name)))


@pytest.mark.parametrize(
    ("lines", "trained"),
    [
        ("Squeezed({a}) | 0\nDgate({xj}) | 0\nDgate(-{xi}) | 0\nLossChannel({b}) | 0", "ab"),
        ("Dgate({a}*{xj}) | 0\nLossChannel({b}) | 0\nDgate(-{a}*{xi}) | 0", "a"),
        ("Dgate({a}*({xi} - {xj}) + {b}) | 0", "a"),
        ("Kgate({a}) | 0\nDgate({b}*{xi}) | 0\nDgate(-{b}*{xj}) | 0\nKgate(-{a}) | 0", "ab"),
    ],
)
def test_a_pair_circuit_trains_what_keeps_it_semidefinite(lines, trained):
    kernel = CVKernel("type kernel (a=0.5, b=0.5)\n" + lines)
    assert sorted(bounds(kernel)) == list(trained)
    if "+" not in lines and "LossChannel({b}) | 0\n" not in lines:
        assert_every_corner_works(kernel, 1)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("LossChannel(0.5 + {a}*sin(4*{x}))", (-0.5, 0.5)),
        ("LossChannel(0.5 + {a}*sin(64*{x}))", (-0.5, 0.5)),
        ("LossChannel({a}*{x})", (0, 2 / np.pi)),
        ("LossChannel(1 - {a}**2*cos({x}))", (-1, 1)),
        ("Dgate(sqrt({a} + 0.25)*{x})", (-0.25, 3)),
        ("Dgate({x}/{a})", (1e-4, 3)),
        ("Dgate({a}*log({x}))", (-3, 3)),
        ("Dgate(abs({x})**{a})", (0, 3)),
    ],
)
def test_default_bounds_are_where_the_argument_leaves_its_domain(line, expected):
    kernel = CVKernel(f"Coherent(1) | 0\n{line} | 0", {"a": 0.1})
    assert bounds(kernel)["a"] == pytest.approx(expected, abs=1e-6)


def test_a_parameter_named_as_the_column_scales_is_not_mistaken_for_them():
    kernel = CVKernel("Dgate({column_scales}*{x}) | 0", {"column_scales": 2.0})
    with pytest.raises(SettingsError, match="Rename it"):
        kernel.clone_with_theta([1.0])


def test_bounds_that_cannot_be_proved_are_asked_for():
    text = "Coherent({x}) | 0\nPassiveChannel([[{t}*{t}]]) | 0"
    assert not bounds(CVKernel(text, {"t": 0.5}))
    with pytest.raises(SettingsError, match=r"No bounds for 't'.*:2: PassiveChannel needs"):
        bounds(CVKernel(text, {"t": 0.5}, trainable=["t"]))
    assert bounds(CVKernel(text, {"t": 0.5}, trainable={"t": (0, 1)})) == {"t": (0, 1)}


def test_a_matrix_that_is_linear_in_its_parameters_is_bounded_at_its_corners():
    assert bounds(CVKernel("Coherent({x}) | 0\nPassiveChannel([[2*{t}]]) | 0", {"t": 0.1})) == {
        "t": (-0.5, 0.5)
    }
    kernel = CVKernel(
        "type kernel (v=2, c=0.2)\nGaussian([[{v}, {c}], [{c}, 2]]) | 0\nDgate({x}) | 0"
    )
    assert (np.ptp(kernel.bounds, axis=1) > 0.5).all()
    assert_every_corner_works(kernel, 1)


def test_each_entry_of_an_array_has_its_own_bounds():
    text = "Dgate({w[0]}*{x}) | 0\nLossChannel({w[1]}) | 0"
    values = {"w": [-2.0, 0.5]}
    assert CVKernel(text, values).bounds.tolist() == [[-4, 4], [0, 1]]
    given_bounds = {"w": ([-5, -1], 2)}
    assert CVKernel(text, values, trainable=given_bounds).bounds.tolist() == [[-5, 2], [0, 1]]


formulas = st.recursive(
    st.sampled_from(["{a}", "{b}", "2", "0.3"]),
    lambda inner: (
        st.tuples(inner, st.sampled_from([" + ", " - ", "*", "/", "**"]), inner).map(
            lambda parts: "(({}){}({}))".format(*parts)
        )
        | st.tuples(st.sampled_from([*FUNCTIONS, "-"]), inner).map(lambda p: "{}({})".format(*p))
        | inner.map("abs({} + 1j*{{b}})".format)
        | inner.map("({})**(-3)".format)
    ),
    max_leaves=5,
)


@settings(max_examples=150)
@given(formulas, st.lists(st.floats(-4, 4), min_size=4, max_size=4))
def test_an_interval_holds_every_value_of_its_expression(formula, ends):
    try:
        (value,) = load_circuit(f"Rgate({formula} + 0*{{a}}) | 0").instructions[0].args
    except CircuitError:
        return
    ranges = {placeholder("a"): sorted(ends[:2]), placeholder("b"): sorted(ends[2:])}
    grid = np.meshgrid(*(np.linspace(*limits, 40) for limits in ranges.values()))
    found = Batch(dict(zip(ranges, map(np.ravel, grid), strict=True)), 1600)[value]
    found = found[np.isfinite(found)]
    low, high = enclose(value, {name: np.array(limits) for name, limits in ranges.items()})
    slack = 1e-9 * (1 + np.abs(found))
    assert ((found >= low - slack) & (found <= high + slack)).all()


def test_given_bounds_are_cut_to_the_physical_range_and_keep_their_order():
    kernel = CVKernel("single_photon", trainable={"scale": (0.1, 9), "eta": (0.5, 2)})
    assert kernel.bounds.tolist() == [[0.1, 9], [0.5, 1]]


@pytest.mark.parametrize(
    ("trainable", "message"),
    [
        (["scael"], "Did you mean 'scale'"),
        (["n"], "cannot be trained"),
        ({"n": (1, 3)}, "cannot be trained"),
        ({"scale": (2, 1)}, "low < high"),
        ({"scale": "fixed"}, "low < high"),
        ({"scale": (np.nan, 1)}, "low < high"),
        (["column_scales"], "Give it a value"),
        (True, "list of names"),
    ],
)
def test_bad_choices_are_named(trainable, message):
    with pytest.raises(SettingsError, match=message):
        bounds(CVKernel("displaced_fock", trainable=trainable))
