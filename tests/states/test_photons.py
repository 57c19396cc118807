import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from references import differences
from scipy.special import eval_laguerre
from scipy.stats import unitary_group
from thewalrus import perm
from thewalrus.reference import hafnian

from sf_cvkernel import CVKernel, sf
from sf_cvkernel.errors import BackendError
from sf_cvkernel.states.hafnians import recurrence


@given(st.integers(0, 2**32), st.lists(st.integers(1, 2), min_size=1, max_size=4))
def test_the_recurrence_gives_the_loop_hafnian(seed, order):
    rng = np.random.default_rng(seed)
    size = len(order)
    matrix = rng.normal(size=(size + 1, size + 1))
    matrix += matrix.T
    entries, steps, values = matrix[np.tril_indices(size + 1)], recurrence(tuple(order)), [1.0]
    for terms in np.split(steps.terms, steps.ends[:-1]):
        values.append(sum(n * entries[entry] * values[source] for entry, source, n in terms))
    repeated = np.repeat(np.arange(size), order)
    expanded = matrix[np.ix_(repeated, repeated)]
    np.fill_diagonal(expanded, matrix[size, repeated])
    assert values[-1] == pytest.approx(hafnian(expanded, loop=True))


@pytest.mark.parametrize("backend", ["photons", "fock"])
@pytest.mark.parametrize("eta", [1, 0.8, 0.3, 0])
def test_the_lossy_photon_has_ghobadis_kernel(rng, eta, backend):
    X = rng.normal(size=(40, 2))
    s = np.sum(differences(X) ** 2, axis=-1)
    expected = np.exp(-s) * (1 - 2 * eta + 2 * eta**2 + (2 * eta - 4 * eta**2) * s + eta**2 * s**2)
    found = CVKernel("displaced_photon", {"eta": eta}, backend=backend)(X)
    np.testing.assert_allclose(found, expected, atol=1e-13 if backend == "photons" else 1e-6)


@pytest.mark.parametrize("n", [0, 1, 2, 5, 10, 25])
def test_displaced_number_states_follow_laguerre(rng, n):
    X = rng.normal(size=(12, 2))
    s = differences(X) ** 2
    expected = np.prod(np.exp(-s) * eval_laguerre(n, s) ** 2, axis=-1)
    found = CVKernel("displaced_fock", {"n": n})(X)
    np.testing.assert_allclose(found, expected, atol=1e-11 if n <= 10 else 1e-6)


def test_a_photon_displaced_by_40_or_far_more_is_exact():
    X = np.array([[0.0], [40.0], [40.5], [1e100]])
    s = np.minimum(differences(X)[..., 0] ** 2, 1e4)
    np.testing.assert_allclose(CVKernel("single_photon")(X), np.exp(-s) * (1 - s) ** 2, atol=1e-13)


@pytest.mark.parametrize("backend", ["photons", "fock"])
def test_photons_in_an_interferometer_give_a_permanent(rng, backend):
    unitary, X = unitary_group.rvs(5, random_state=0), rng.normal(size=(4, 5))
    program = sf.Program(5)
    with program.context as q:
        for k in range(3):
            sf.ops.Fock(1) | q[k]
        sf.ops.Interferometer(unitary) | q
        for k in range(5):
            sf.ops.Rgate(program.params(f"x{k}")) | q[k]
    occupied = unitary[:, :3]
    expected = [
        [abs(perm(occupied.conj().T * np.exp(1j * d) @ occupied)) ** 2 for d in row]
        for row in differences(X)
    ]
    np.testing.assert_allclose(CVKernel(program, backend=backend)(X), expected, atol=1e-12)


def test_too_many_photons_for_the_exact_method_is_an_error():
    with pytest.raises(BackendError, match="too many photons"):
        CVKernel("displaced_fock", {"n": 25}, backend="photons")([[0.0]])


@pytest.mark.parametrize("spread", [0.1, 3])
def test_a_product_over_many_columns_keeps_its_relative_accuracy(rng, spread):
    X = rng.uniform(0, spread, (4, 150))
    s = differences(X) ** 2
    expected = np.prod(np.exp(-s) * eval_laguerre(3, s) ** 2, axis=-1)
    np.testing.assert_allclose(CVKernel("displaced_fock", {"n": 3})(X), expected, rtol=1e-7)
