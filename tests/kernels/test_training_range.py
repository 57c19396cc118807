from itertools import product

import numpy as np
import pytest

from sf_cvkernel import CVKernel, bundled_circuits
from sf_cvkernel.errors import SettingsError

HEAD = "name test\nversion 1.0\n"


def bounds(kernel):
    return {t.name: (t.low, t.high) for t in kernel.trainables}


def assert_every_corner_works(kernel, columns, most_levels=400):
    X = np.outer(np.linspace(-np.pi / 2, np.pi / 2, 12), np.linspace(1, 0.7, columns))
    for corner in product(*kernel.bounds):
        moved = kernel.clone_with_theta(corner)
        assert np.linalg.eigvalsh(moved(X))[0] > -1e-5, corner
        assert (moved.explain(X).cutoff or 0) < most_levels, corner
        np.testing.assert_array_equal(moved.bounds, kernel.bounds)


@pytest.mark.parametrize("name", bundled_circuits())
def test_every_corner_of_the_default_bounds_is_a_small_semidefinite_problem(name):
    kernel = CVKernel(name)
    assert_every_corner_works(kernel, kernel.job().template.columns or 1)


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
    ket = HEAD + "float array k =\n    {a}, 0.8\n\nKet(k) | 0\nRgate({s}*{x}) | 0"
    assert list(bounds(CVKernel(ket, {"a": 0.6, "s": 1}))) == ["s"]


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
