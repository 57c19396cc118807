import math

import numpy as np
import pytest

from sf_cvkernel import CVKernel
from sf_cvkernel.analysis import NoWitness, loss_threshold, sensitivity


def circuit(*lines):
    return "\n".join(["name test", "version 1.0", "", *lines, ""])


PLANE = "Xgate(2*{x0}) | 0", "Zgate(2*{x1}) | 0"


@pytest.mark.parametrize("eta", [1, 0.75, 0.5, 0.3, 0])
@pytest.mark.parametrize("scale", [1e-7, 1e-3, 1, 1e4])
def test_sensitivities_meet_ghobadis_formulas_at_any_scale(eta, scale):
    photon = CVKernel("displaced_photon", {"eta": eta, "scale": scale})
    squeezed = CVKernel("displaced_squeezed", {"r": 1.2, "eta": eta, "scale": scale})
    expected = math.sqrt((1 - 2 * eta + 2 * eta**2) / (1 - 4 * eta + 6 * eta**2))
    assert sensitivity(photon).value == pytest.approx(expected, abs=1e-6)
    expected = math.sqrt(1 - eta * (1 - math.exp(-2.4)))
    assert sensitivity(squeezed).value == pytest.approx(expected, abs=1e-6)


def test_the_best_direction_is_the_squeezed_one():
    found = sensitivity(circuit("Squeezed(0.7, 1) | 0", *PLANE), at=[3, -2])
    assert found.value == pytest.approx(math.exp(-0.7), abs=1e-6)
    np.testing.assert_allclose(found.direction, [math.cos(0.5), math.sin(0.5)], atol=1e-6)


def test_a_cat_senses_with_the_variance_across_its_fringes():
    variance = 1 + 2 * 1.5**2 * (1 + math.tanh(1.5**2))
    assert sensitivity("cat").value == pytest.approx(variance**-0.5, abs=1e-6)


def test_a_coherent_probe_has_the_sensitivity_one_in_any_encoding():
    assert sensitivity("entangled", [0.1, 0.2, 0.3, 0.4]).value == pytest.approx(1, abs=1e-6)


def test_a_state_that_the_data_do_not_move_senses_nothing():
    assert sensitivity(circuit("Fock(1) | 0", "Rgate({x}) | 0")).value == math.inf
    assert sensitivity(circuit("Rgate({x}) | 0")).value == math.inf
    assert sensitivity(circuit("Fock(1) | 0", "Xgate({x}**2) | 0")).value == math.inf


def test_the_photons_threshold_is_one_half():
    assert loss_threshold("displaced_photon") == pytest.approx(0.5, abs=1e-6)


def test_the_threshold_of_one_pair_is_two_over_four_minus_s():
    assert loss_threshold("single_photon", [[0], [0.8]]) == pytest.approx(2 / 3.36, abs=1e-6)


def test_the_threshold_is_on_top_of_the_circuits_own_loss():
    source = circuit("Fock(1) | 0", "BSgate(arccos(sqrt(0.8))) | [0, 1]", "MeasureX | 1", *PLANE)
    assert loss_threshold(source) == pytest.approx(0.5 / 0.8, abs=1e-6)


def test_a_heralded_photon_has_the_photons_threshold():
    source = circuit("S2gate(0.3) | [0, 1]", "MeasureFock(select=1) | 1", "Dgate({x}) | 0")
    assert 0.5 <= loss_threshold(source, [[0]], [[0.03]], resolution=1e-4) < 0.501


def test_squeezing_is_detected_at_any_loss_even_between_the_columns():
    assert loss_threshold(circuit("Squeezed(0.5, pi/2) | 0", *PLANE)) == 0


def test_a_probe_that_is_never_detected_has_no_threshold():
    assert loss_threshold(circuit("Thermal(0.2) | 0", *PLANE)) is None
    assert loss_threshold("squeezing_phase") is None


@pytest.mark.parametrize("analysis", [sensitivity, loss_threshold])
def test_a_non_gaussian_encoding_gets_no_number(analysis):
    with pytest.raises(NoWitness):
        analysis("kerr")


@pytest.mark.parametrize(
    "angle", ["{x}", "20*pi*{x}", "2**40*pi*{x}", "0.01*sin(40*pi*{x})", "{x} + sin(1e3*{x})/1e3"]
)
def test_a_periodic_encoding_has_the_sensitivity_of_its_first_peak(angle):
    # f = 1/√(1 + sinh²2r sin²θ), and f_c is the same with r for 2r.
    found = sensitivity(circuit("Squeezed(0.5) | 0", f"Rgate({angle}) | 0"))
    assert found.value == pytest.approx(math.sinh(0.5) / math.sinh(1), abs=1e-5)
