import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from sf_cvkernel import load_circuit
from sf_cvkernel.circuit.batch import Batch
from sf_cvkernel.circuit.expressions import FUNCTIONS, apply, placeholder, sqrt
from sf_cvkernel.circuit.template import as_template
from sf_cvkernel.errors import CircuitError

X, A = placeholder("x"), placeholder("a")


def expression(formula):
    return load_circuit(f"Dgate({formula}) | 0").instructions[0].args[0]


def slopes(value, x, a, weights=1.0):
    x = np.array(x, dtype=float)
    found = Batch({X: x}, len(x), parameters={A: a}).pull_back({value: weights})
    return found.get(X, 0 * x), found.get(A, 0.0)


def difference(function, step):
    return (function(step) - function(-step)) / (2 * step)


formulas = st.recursive(
    st.sampled_from(["{a}", "{x}", "0.7", "({x} + 1j*{a})"]),
    lambda inner: (
        st.tuples(inner, st.sampled_from([" + ", " - ", "*", "/", "**"]), inner).map(
            lambda parts: "(({}){}({}))".format(*parts)
        )
        | st.tuples(st.sampled_from([*FUNCTIONS, "-"]), inner).map(lambda p: "{}({})".format(*p))
    ),
    max_leaves=4,
)


def assert_slopes_match_differences(value, x, a):
    weights = np.array([0.5 - 1j, 2 + 0.3j])

    def terms(x, a):
        return (np.conj(weights) * Batch({X: x}, 2, parameters={A: a})[value]).real

    def both(step):
        by_x = difference(lambda h: terms(x + h, a), step)
        return np.append(by_x, difference(lambda h: terms(x, a + h), step).sum())

    with np.errstate(all="ignore"):
        rough, fine = both(1e-5), both(1e-6)
    if not np.allclose(rough, fine, rtol=1e-7, atol=1e-7):
        return False  # Differences are no judge near a singularity.
    found = np.append(*slopes(value, x, a, weights))
    if np.isnan(found).any():
        return False
    np.testing.assert_allclose(found, fine, rtol=1e-6, atol=1e-6)
    return True


@pytest.mark.parametrize("name", [name for name in FUNCTIONS if name != "sign"])
@pytest.mark.parametrize("argument", ["{a}*{x}", "{x} - 1j*{a}"])
def test_each_function_has_its_derivative(name, argument):
    x = np.array([0.3, 0.6]) + 2 * (name == "arccosh")
    assert assert_slopes_match_differences(expression(f"{name}({argument})"), x, 0.8)


@pytest.mark.parametrize("function", [np.hypot, np.arctan2, np.power, np.divide])
def test_functions_of_two_arguments_have_both_derivatives(function):
    assert assert_slopes_match_differences(apply(function, X, A), np.array([0.3, 1.6]), 0.8)


@settings(max_examples=100)
@given(formulas, st.floats(0.1, 0.9), st.floats(0.1, 0.9))
def test_slopes_agree_with_differences(formula, x, a):
    try:
        value = expression(f"{formula} + {{x}}")
    except CircuitError:
        assume(False)
    assume(assert_slopes_match_differences(value, np.array([x, x / 3]), a))


def test_a_cusp_in_the_data_has_slope_zero_and_spoils_no_other_slope():
    value = expression("arccos(exp(-sqrt(({a}*{x})**2)))")
    by_x, by_a = slopes(value, [0.0, 1.0], 0.5)
    rate = 1 / np.sqrt(np.exp(1) - 1)
    np.testing.assert_allclose([*by_x, by_a], [0, 0.5 * rate, rate])


def test_a_zero_slope_times_an_infinite_derivative_leaves_the_other_terms():
    by_x, _ = slopes(apply(np.cos, sqrt(X)) * A + 3 * X, [0.0], 0.0)
    assert by_x.tolist() == [3]


@pytest.mark.parametrize(
    "formula", ["cos(sqrt({a}))", "sqrt({a})", "arg({a}*(1 + 1j))", "sign({a})"]
)
def test_a_slope_that_the_expression_cannot_tell_is_nan_and_never_a_wrong_number(formula):
    assert np.isnan(slopes(expression(formula), [1.0], 0.0)[1])


def weighted_arguments(text, a, x):
    """A weighted sum of the gates' arguments, and its slopes by a and x."""
    template = as_template(load_circuit(text), {"a": a}, differentiable=["a"])
    batch = template.batch(np.array([[x]]))
    values = [arg for gate in template.network.gates for arg in gate.args]
    weights = {value: np.sin(k + 1) for k, value in enumerate(values)}
    total = sum(weight * np.sum(batch[value]) for value, weight in weights.items())
    by_symbol = batch.pull_back(weights)
    by_x = template.row_slopes(by_symbol, (1, 1)).item()
    return total, template.parameter_slopes(by_symbol)["a"], by_x


TURN = "Interferometer([[cos({a}), -sin({a})*exp(-1j*{x})], [sin({a})*exp(1j*{x}), cos({a})]])"


def test_slopes_pass_through_a_matrix_decomposition():
    text = TURN + " | [0, 1]"
    _, by_a, by_x = weighted_arguments(text, 0.4, 0.3)
    assert by_a == pytest.approx(
        difference(lambda h: weighted_arguments(text, 0.4 + h, 0.3)[0], 1e-4)
    )
    assert by_x == pytest.approx(
        difference(lambda h: weighted_arguments(text, 0.4, 0.3 + h)[0], 1e-4)
    )


def test_the_kink_of_a_decomposition_at_the_identity_is_reported():
    assert np.isnan(weighted_arguments(TURN + " | [0, 1]", 0.0, 0.3)[1])
