"""Matrix-product states against the Fock and Gaussian methods, and a plain simulator."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from references import GAUSSIAN_GATES, NONLINEAR_GATES, blackbird, dense_gram, random_lines

from sf_cvkernel import CVKernel
from sf_cvkernel.errors import BackendError, LimitError
from sf_cvkernel.states.blocks import Block
from sf_cvkernel.states.mps import MatrixProductStates


def chain(rng, modes, layers, middle, size=0.15):
    """Layers of displacements, one more gate on each mode, and beam splitters in bricks."""
    lines = []
    for _ in range(layers):
        for k in range(modes):
            lines += [("Dgate", [(size, k % 3), 0.3], [k]), (middle[0], middle[1:], [k])]
        for k in [*range(0, modes - 1, 2), *range(1, modes - 1, 2)]:
            lines.append(("BSgate", [rng.uniform(0.3, 1.2), rng.uniform(0, 3)], [k, k + 1]))
    return lines + [("Rgate", [(0.3, k % 3)], [k]) for k in range(modes)]


def assert_close(found, expected, tol=1e-6):
    np.testing.assert_allclose(found, expected, rtol=0, atol=tol)


@settings(max_examples=4)
@given(st.integers(0, 2**32).map(np.random.default_rng))
def test_gates_between_any_two_modes_match_a_dense_simulation(rng):
    gates = GAUSSIAN_GATES | NONLINEAR_GATES
    lines = [("Fock", [1], [1]), *random_lines(rng, 3, 6, gates, strength=0.2)]
    lines += [("BSgate", [(1, 0), 0.4], [2, 0]), ("CKgate", [(1, 1)], [0, 1])]
    X = rng.uniform(-1, 1, (2, 2))
    assert_close(CVKernel(blackbird(lines), backend="mps")(X), dense_gram(lines, 3, X, 14))


@pytest.mark.parametrize("tol", [1e-3, 1e-6, 1e-8])
def test_the_estimated_error_holds_on_a_long_chain(rng, tol):
    """Squeezers entangle as Kerr gates do, and have an exact method to compare with."""
    text, X = blackbird(chain(rng, 14, 1, ("Sgate", (0.1, 1), 0.5))), rng.uniform(-1, 1, (16, 3))
    assert_close(CVKernel(text, backend="mps", tol=tol)(X), CVKernel(text)(X), tol)


def test_barely_entangled_rows_are_right_against_strongly_entangled_ones(rng):
    """Here a Schmidt vector of weight w does move an overlap by √w."""
    text = blackbird(chain(rng, 5, 1, ("Sgate", (0.25, 1), 0.5)))
    X, Y = rng.uniform(-1, 1, (2, 12, 3))
    X *= np.logspace(-6, -2, 12)[:, None]
    assert_close(CVKernel(text, backend="mps")(X, Y), CVKernel(text)(X, Y))


def test_a_kerr_chain_matches_the_fock_backend(rng):
    text, X = blackbird(chain(rng, 4, 2, ("Kgate", 0.4))), rng.uniform(-1, 1, (12, 3))
    assert_close(CVKernel(text, backend="mps")(X), CVKernel(text, backend="fock", tol=1e-9)(X))


def test_states_whose_last_gates_join_different_pairs_are_compared(rng):
    """The effect of this pair circuit ends on other pairs of modes than the state does."""

    def layer(row, firsts):
        lines = [f"Sgate(0.15*{{{row}{k % 2}}}, 0.4) | {k}" for k in range(5)]
        return lines + [f"BSgate(0.7 + 0.1*{{{row}0}}, 0.3) | [{k}, {k + 1}]" for k in firsts]

    text = "\n".join(layer("xj", [1, 3, 0, 2]) + layer("xi", [0, 2, 1, 3])[::-1])
    X, Y = rng.uniform(-1, 1, (20, 2)), rng.uniform(-1, 1, (5, 2))
    assert_close(CVKernel(text, backend="mps")(X, Y), CVKernel(text)(X, Y))


@pytest.mark.parametrize("rows", [1, 37])
def test_the_tuned_contraction_matches_dense_kets(rng, rows):
    shapes = [(1, 3, 4), (4, 2, 3, 5), (5, 3, 1)]
    blocks, kets = [], np.ones((rows, 1, 1))
    for shape in shapes:
        tensor = rng.normal(size=(*shape, rows, 2)) @ [1, 1j]
        tensor *= (rng.random(shape) < 0.7)[..., None]
        support = np.argwhere(tensor[..., 0])
        schmidt = rng.uniform(0.5, 1, (shape[0], rows))
        blocks.append(Block(support, tensor[tuple(support.T)], schmidt))
        matrices = tensor.reshape(shape[0], -1, shape[-1], rows) / schmidt[:, None, None]
        kets = np.einsum("rka,anbr->rknb", kets, matrices).reshape(rows, -1, shape[-1])
    states, whole = MatrixProductStates(tuple(blocks)), slice(0, rows)
    expected = np.abs(kets[..., 0].conj() @ kets[..., 0].T) ** 2
    for other in (states, states.take(whole)):
        np.testing.assert_allclose(states.overlaps(other, 0)(whole, whole), expected, rtol=1e-10)


def test_auto_takes_a_long_kerr_chain_here_and_calls_the_error_an_estimate(rng):
    found = CVKernel(blackbird(chain(rng, 12, 1, ("Kgate", 0.4)))).explain(rng.normal(size=(5, 3)))
    assert found.method == "mps"
    assert "estimated from convergence" in str(found)


def test_a_deep_chain_is_refused(rng):
    text = blackbird(chain(rng, 12, 8, ("Kgate", 0.7), size=0.6))
    with pytest.raises(LimitError, match=r"<circuit>:\d+: BSgate: the modes are too entangled"):
        CVKernel(text, backend="mps")(np.ones((1, 3)))


def test_loss_is_refused_with_its_line():
    with pytest.raises(BackendError, match=r':2: LossChannel cannot run on the backend "mps"'):
        CVKernel("Dgate({x}) | 0\nLossChannel(0.5) | 0", backend="mps")([[0.0]])
