"""Recorded formulas in the tuned loops, against the same arithmetic in NumPy and mpmath."""

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sf_cvkernel.states.formulas import (
    LEFT,
    ONE,
    RIGHT,
    Formula,
    PairFunction,
    StateFunction,
    literal,
)

seeds = st.integers(0, 2**32).map(np.random.default_rng)
ALL = slice(0, 37)


def recorded():
    """Every operation, on inputs that are shared, left and right."""
    formula = Formula()
    a, b, s = formula.inputs(LEFT, [False, False, True])
    c, d, t = formula.inputs(RIGHT, [False, False, True])
    u = formula.dot([(a + b * 1j, c - d * 2j), (s, t), (a, s), (d, d)])
    root = formula.inverse_root([(u, u.conjugate()), (literal(2), ONE)])
    phase = formula.exponential([(u * 0.1, root), (b, t * 5j), (c * -1, c)])
    shared = formula.exponential([(s, s * 0.5)])
    result = formula.times(phase, shared, formula.exponential([(a, d)]))
    return PairFunction(formula, [result.real, result.imag + root])


def plain(left, right, exp=np.exp):
    (a, b, s), (c, d, t) = left[:, :, None], right[:, None]
    s, t = s[0, 0], t[0, 0]
    u = (a + 1j * b) * (c - 2j * d) + s * t + a * s + d * d
    root = (abs(u) ** 2 + 2) ** -0.5
    result = exp(0.1 * u * root + 5j * b * t - c * c) * np.exp(s * s / 2) * exp(a * d)
    return np.stack([result.real, result.imag + root])


@given(seeds, st.integers(1, 40), st.integers(1, 70))
def test_a_pair_function_gives_the_plain_values(rng, rows, columns):
    left, right = rng.normal(size=(3, rows)), rng.normal(size=(3, columns))
    found = recorded().tiles(left, right)(slice(0, rows), slice(0, columns))
    expected = plain(left, right).reshape(-1, columns)
    np.testing.assert_allclose(found, expected, rtol=1e-12, atol=1e-13 * np.abs(expected).max())


@given(seeds)
def test_slopes_match_differences(rng):
    tables = [rng.uniform(-1, 1, (3, 5)), rng.uniform(-1, 1, (3, 19))]
    weights = rng.normal(size=(2, 5, 19))
    steps = [1e-6 * rng.normal(size=table.shape) for table in tables]
    slopes = recorded().pull_back(*tables, weights)
    change = plain(*map(np.add, tables, steps)) - plain(*map(np.subtract, tables, steps))
    found = sum(np.vdot(slope, step) for slope, step in zip(slopes, steps, strict=True))
    assert found == pytest.approx(np.vdot(weights, change) / 2, rel=1e-6, abs=1e-12)


def test_a_state_function_has_slopes_by_shared_and_own_rows(rng):
    formula = Formula()
    a, s = formula.inputs(LEFT, [False, True])
    function = StateFunction(formula, [formula.times(a, s, s), a, s * 3, literal(2)])
    table, weights = np.stack([rng.normal(size=21), np.full(21, 0.7)]), rng.normal(size=(4, 21))
    np.testing.assert_allclose(function(table), [0.49 * table[0], table[0], 3 * table[1], [2] * 21])
    by_a, by_s = function.pull_back(table, weights)
    np.testing.assert_allclose(by_a, 0.49 * weights[0] + weights[1])
    assert by_s.sum() == pytest.approx(np.sum(1.4 * table[0] * weights[0] + 3 * weights[2]))


@pytest.mark.parametrize("factors", [1, 3])
def test_symmetric_tiles_of_several_factors_are_whole(rng, factors):
    formula = Formula()
    (a,), (b,) = formula.inputs(LEFT, [False]), formula.inputs(RIGHT, [False])
    function = PairFunction(formula, [formula.exponential([(a, b)])])
    parts = rng.normal(size=(factors, 37))
    table = parts.reshape(1, -1)
    found = function.tiles(table, table, factors, is_symmetric=True)(ALL, ALL)
    np.testing.assert_allclose(found, np.exp(parts.T @ parts), rtol=1e-13)


@given(st.floats(-30, 5), st.floats(-1e3, 1e3), st.floats(0.1, 10))
def test_twice_the_precision_gives_26_digits(x, y, z):
    formula = Formula()
    (a,), (b, c, d) = formula.inputs(LEFT, [False]), formula.inputs(RIGHT, [False] * 3)
    result = formula.times(formula.exponential([(a, b + c * 1j)]), formula.inverse_root([(a, d)]))
    function = PairFunction(formula, [result.real, result.imag])
    parts = function.precisely(np.array([[1.1]]), np.array([[x], [y], [z]]))[..., 0, 0]
    with mpmath.workdps(40):
        found = mpmath.mpc(*parts[0]) + mpmath.mpc(*parts[1])
        expected = mpmath.exp(1.1 * mpmath.mpc(x, y)) / mpmath.sqrt(1.1 * mpmath.mpf(z))
        assert abs(found / expected - 1) < 1e-26


def test_an_exponential_that_underflows_is_zero_at_any_angle():
    formula = Formula()
    (a,), (b,) = formula.inputs(LEFT, [False]), formula.inputs(RIGHT, [False])
    function = PairFunction(formula, [formula.exponential([(a, b * (1j - 1))]).imag])
    left, right = np.array([[1.1]]), np.array([[800, 1e20, 1e200]])
    assert not function.tiles(left, right)(slice(0, 1), slice(0, 3)).any()
    assert not function.precisely(left, right).any()
