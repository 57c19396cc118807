import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sf_cvkernel.circuit.batch import Batch
from sf_cvkernel.circuit.evaluation import evaluate
from sf_cvkernel.circuit.expressions import apply, placeholder, walk

X0, X1, R = map(placeholder, ("xi", "xj", "r"))
UNARY = [np.negative, np.abs, np.sqrt, np.exp, np.tanh, np.real]
BINARY = [np.add, np.subtract, np.multiply, np.divide]


def both_ways(values, x0, x1):
    """The values step by step in NumPy, and from a batch that is asked for one of them first."""
    known = {X0: x0, X1: x1, R: np.float64(0.3)}
    with np.errstate(all="ignore"):
        for node in walk(values, skip=known.__contains__):
            known[node] = evaluate(node, known)
    batch = Batch({X0: x0, X1: x1}, len(x0), parameters={R: 0.3})
    batch[values[-1]]
    return [known[value] for value in values], batch.all(values)


@settings(deadline=None, derandomize=True, max_examples=60)
@given(st.integers(0, 2**32))
def test_fused_arithmetic_gives_numpys_bits(seed):
    rng, nodes = np.random.default_rng(seed), [X0, X1, R, X0 * 1j, X0 - X1, X0 * X1]
    for _ in range(25):
        a, b = (nodes[k] for k in rng.integers(len(nodes), size=2))
        choices = [apply(rng.choice(UNARY), a), apply(rng.choice(BINARY), a, b), 1.5 - a]
        choices += [apply(np.power, a, rng.choice([2, 3])), apply(np.power, 2, a)]
        nodes.append(choices[rng.choice(5, p=[0.25, 0.5, 0.1, 0.1, 0.05])])
    x0, x1 = rng.normal(size=(2, 300))
    x0[:3] = 0, -0.0, 1e200
    plain, fused = both_ways(nodes[-4:], x0, x1)
    for mine, theirs in zip(fused, plain, strict=True):
        np.testing.assert_array_equal(mine, theirs)


@pytest.mark.parametrize("function", [np.sin, np.cos])
@pytest.mark.parametrize("size", [1e-200, 1, 30, 9e5, 1e300])
def test_the_loops_sine_is_right_to_two_last_bits(function, size):
    angles = size * np.random.default_rng(0).uniform(-1, 1, 3000)
    angles[:1000] = np.round(angles[:1000] / (np.pi / 2)) * (np.pi / 2)
    (plain,), (fused,) = both_ways([apply(function, X0 - X1)], angles, np.zeros(3000))
    np.testing.assert_array_max_ulp(fused, plain, 2)
    assert np.array_equal(np.abs(fused[:1000]) == 1, np.abs(plain[:1000]) == 1)


def test_a_huge_angle_changes_no_bit_of_its_neighbours():
    angles, sine = np.random.default_rng(0).normal(size=200), apply(np.sin, X0 - X1)
    _, (alone,) = both_ways([sine], angles, np.zeros(200))
    _, (beside,) = both_ways([sine], np.append(angles, 1e9), np.zeros(201))
    assert np.array_equal(alone, beside[:-1])
