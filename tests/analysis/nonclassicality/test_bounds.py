"""The bound for general encodings, against the inequality summed over a grid."""

import numpy as np
import pytest
from scipy.special import eval_laguerre

from sf_cvkernel.analysis import witness

ENCODING = "Sgate(0.3*{x}, 0) | 0", "Xgate({x}) | 0", "Rgate(2*{x}) | 0"


def circuit(*lines):
    return "\n".join(["name test", "version 1.0", "", *lines, ""])


def decoded(q, p, x):
    """The probe's point that `ENCODING` carries to (q, p)."""
    turned = (q + 1j * p) * np.exp(-2j * x)
    return np.array([(turned.real - x) * np.exp(0.3 * x), turned.imag * np.exp(-0.3 * x)])


def fock(n, q, p):
    return (-1) ** n * eval_laguerre(n, q**2 + p**2) * np.exp(-(q**2 + p**2) / 2) / (2 * np.pi)


def cat(q, p):
    peaks = fock(0, q - 2.4, p) + fock(0, q + 2.4, p)
    return (peaks + 2 * fock(0, q, p) * np.cos(2.4 * p)) / (2 + 2 * np.exp(-2.88))


PROBES = {
    "Thermal(0.5) | 0\nZgate(1) | 0": lambda q, p: np.exp(-(q**2 + (p - 1) ** 2) / 4) / (4 * np.pi),
    "Fock(1) | 0\nLossChannel(0.7) | 0": lambda q, p: 0.7 * fock(1, q, p) + 0.3 * fock(0, q, p),
    "Fock(2) | 0\nSgate(0.2) | 0\nZgate(1) | 0": lambda q, p: fock(
        2, q * np.exp(0.2), (p - 1) * np.exp(-0.2)
    ),
    "Fock(8) | 0": lambda q, p: fock(8, q, p),
    "Fock(13) | 0": lambda q, p: fock(13, q, p),
    "Catstate(1.2) | 0\nZgate(0.5) | 0": lambda q, p: cat(q, p - 0.5),
}


@pytest.mark.parametrize("probe", PROBES)
@pytest.mark.parametrize("other", [0.1, 0.4, 0.1 + np.pi / 2, -1.0])
def test_the_bound_is_the_integral_of_the_classical_inequality(probe, other):
    grid, step = np.linspace(-14, 14, 351, retstep=True)
    u, v = (decoded(grid, grid[:, None], x) for x in (0.1, other))
    integrand = np.exp(-np.square(u - v).sum(axis=0) / 4) * PROBES[probe](*(u + v) / 2) ** 2
    found = witness(circuit(probe, *ENCODING), [[0.1]], [[other]])
    assert found.bound == pytest.approx(4 * np.pi * step**2 * integrand.sum(), abs=1e-8)


def test_photons_in_two_modes_have_one_bound_by_hafnian_and_by_quadrature():
    probe = "Fock(2) | 0", "Fock(1) | 1", "BSgate(0.4, 1) | [0, 1]", "LossChannel(0.8) | 1"
    encoding = "BSgate({x}, 0.3) | [0, 1]", "Sgate(0.1*{x}, 1) | 1", "Zgate({x}) | 0"
    rows = [[0], [0.3], [1.1]]
    by_hafnian = witness(circuit(*probe, *encoding), rows)
    by_quadrature = witness(circuit(*probe, "Kgate(2*pi) | 0", *encoding), rows)
    assert by_hafnian.margin.max() < 1e-9 < by_quadrature.margin.min()
    np.testing.assert_allclose(by_hafnian.bound, by_quadrature.bound, atol=1e-9, rtol=0)


def test_the_shortcut_for_displacements_agrees_with_the_integral():
    probe = "Fock(1) | 0", "S2gate(0.3) | [0, 1]", "LossChannel(0.8) | 1"
    encoding = "Xgate({x}) | 0", "CZgate(0.7) | [0, 1]", "Dgate({x}**2, 1) | 1"
    rows = [[0], [0.3], [1.1]]
    shortcut = witness(circuit(*probe, *encoding), rows)
    integral = witness(circuit(*probe, *encoding, "Rgate(1e-14*{x}) | 0"), rows)
    assert shortcut.split.only_displaces
    assert not integral.split.only_displaces
    np.testing.assert_allclose(shortcut.bound, integral.bound, atol=1e-12, rtol=0)


def test_coherent_probes_reach_the_bound_in_an_entangling_circuit():
    found = witness("entangled", np.random.default_rng(0).uniform(-1.5, 1.5, (20, 4)))
    np.testing.assert_allclose(found.bound, found.kernel, atol=1e-13, rtol=0)


def test_photons_in_an_interferometer_are_detected():
    found = witness("photon_interferometer", np.random.default_rng(0).uniform(-1, 1, (5, 6)))
    np.testing.assert_allclose(found.bound.diagonal(), 1, atol=1e-12, rtol=0)
    assert found.is_nonclassical


@pytest.mark.parametrize(
    "probe",
    [
        "Catstate(0.6, 0.3, 0.4) | 0\nFock(1) | 1\nBSgate(0.4, 1) | [0, 1]\nLossChannel(0.8) | 1",
        "Sgate(0.1) | 0\nDgate(0.3, 1) | 1\nBSgate(0.5, 0) | [0, 2]\nMeasureFock(select=1) | 2",
        "Dgate(0.4) | 1\nS2gate(0.2) | [0, 2]\nMeasureThreshold(select=1) | 2",
        "complex array ket =\n    0.6, 0.8j\nKet(ket) | 0\nDgate(0.2) | 1",
    ],
)
def test_cats_heralds_and_kets_have_one_bound_in_closed_form_and_by_quadrature(probe):
    encoding = "BSgate({x}, 0.3) | [0, 1]", "Sgate(0.1*{x}, 1) | 1", "Zgate({x}) | 0"
    rows = [[0]], [[0.3], [1.1]]
    exact = witness(circuit(probe, *encoding), *rows)
    by_quadrature = witness(circuit(probe, "Kgate(2*pi) | 0", *encoding), *rows)
    assert exact.margin.max() < 1e-7 < by_quadrature.margin.min()
    np.testing.assert_allclose(exact.bound, by_quadrature.bound, atol=1e-7, rtol=0)


def test_a_cat_of_400_photons_has_the_bound_of_its_purity_at_no_distance():
    found = witness(circuit("Catstate(20) | 0", "Rgate({x}) | 0", "Zgate({x}) | 0"), [[0], [0.05]])
    np.testing.assert_allclose(found.bound.diagonal(), 1, atol=1e-10, rtol=0)
    assert found.is_nonclassical
