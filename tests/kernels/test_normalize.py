import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from references import differences

from sf_cvkernel import CVKernel
from sf_cvkernel.errors import DataError, RoundingError

THERMAL = "Thermal(2) | 0\nDgate({x}) | 0"
MIXING = "BSgate(0.6, 0) | [0, 1]\nBSgate(0.7, 0) | [2, 3]\nBSgate(0.8, 0) | [1, 2]\n"
X = np.array([[0.0], [0.4], [1.0]])


def unit_diagonal(gram):
    return gram / np.sqrt(np.outer(gram.diagonal(), gram.diagonal()))


def rare_clicks(amplitude, is_joined):
    """A circuit of four clicks on coherent light, and its kernel on X in closed form."""
    sizes = amplitude * np.array([1.0, 0.2, 1.3, 0.4])
    text = "".join(f"Dgate({size}*(1 + {{xi}}*{{xj}})) | {k}\n" for k, size in enumerate(sizes))
    if is_joined:
        text += MIXING
        for angle, modes in (0.6, [0, 1]), (0.7, [2, 3]), (0.8, [1, 2]):
            turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
            sizes[modes] = turn @ sizes[modes]
    gram = (-np.expm1(-((sizes * (1 + X * X.T)[..., None]) ** 2))).prod(axis=-1)
    return text + "MeasureThreshold(select=[1, 1, 1, 1]) | [0, 1, 2, 3]", gram


@given(st.floats(-2.5, 0))
def test_normalised_clicks_are_within_the_bound_or_refused(log_amplitude):
    text, expected = rare_clicks(10**log_amplitude, is_joined=True)
    kernel = CVKernel(text, normalize=True)
    try:
        gram = kernel(X)
    except (RoundingError, DataError):
        assert expected.diagonal().min() < 1e-7  # The limit that the manual states.
    else:
        assert np.abs(gram - unit_diagonal(expected)).max() <= kernel.explain(X).error_bound == 1e-6


def test_rare_clicks_on_unjoined_modes_cancel_too_little_to_be_refused():
    text, expected = rare_clicks(0.02, is_joined=False)
    np.testing.assert_allclose(
        CVKernel(text, normalize=True)(X), unit_diagonal(expected), rtol=0, atol=1e-9
    )


@pytest.mark.parametrize("backend", ["auto", "fock"])
@pytest.mark.parametrize("is_cut", [True, False])
def test_a_small_diagonal_tightens_the_tolerance_by_as_much(backend, is_cut):
    gates = "Dgate(0.3*{xj}) | 0\nDgate(0.3*{xi} + 0.2) | 0"
    if not is_cut:
        gates = "Dgate(0.3*{xj} + 0.3*{xi} + 0.2) | 0"
    kernel = CVKernel(
        gates + "\nMeasureFock(select=3) | 0", backend=backend, normalize=True, tol=1e-4
    )
    photons = (0.3 * (X + X.T) + 0.2) ** 2
    expected = unit_diagonal(np.exp(-photons) * photons**3)
    np.testing.assert_allclose(kernel(X), expected, rtol=0, atol=1e-4)
    np.testing.assert_allclose(kernel(X[:1], X[1:]), expected[:1, 1:], rtol=0, atol=1e-4)


@pytest.mark.parametrize("text", [THERMAL, "Thermal(2) | 0\nDgate({xi} - {xj}) | 0"])
def test_a_product_of_many_columns_is_normalised_before_it_underflows(rng, text):
    rows = rng.normal(size=(3, 1500)) / 30
    width = 5 if text == THERMAL else 3
    expected = np.exp(-np.square(differences(rows)).sum(axis=-1) / width)
    np.testing.assert_allclose(CVKernel(text, normalize=True)(rows), expected, rtol=1e-10)


def test_a_product_of_many_modes_is_normalised_before_it_underflows(rng):
    text = "".join(f"Thermal(50) | {k}\nDgate({{x{k}}}) | {k}\n" for k in range(200))
    rows = rng.normal(size=(3, 200))
    expected = np.exp(-np.square(differences(rows)).sum(axis=-1) / 101)
    np.testing.assert_allclose(CVKernel(text, normalize=True)(rows), expected, rtol=1e-10)
