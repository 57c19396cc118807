from dataclasses import replace

import numpy as np
import pytest
from gate_optics import Lab

from sf_cvkernel import CVKernel
from sf_cvkernel.errors import SettingsError
from sf_cvkernel.lab import fit_kernel, fit_run, read_jobs, read_run, simulate_jobs
from sf_cvkernel.readouts import Clicks

LAB = Lab(gate_db=5, ancilla_db=7, eta1=0.62, eta2=0.88, points=6)
TRUTH = {"r": np.log(10) / 4, "r_ancilla": 0.35 * np.log(10), "eta1": 0.62, "eta2": 0.88}


def assert_covers(fit, truth):
    for name, value in truth.items():
        assert abs(fit.values[name] - value) < 3.5 * fit.errors[name]


def test_both_detectors_determine_the_losses_but_not_a_gain_that_was_never_applied(tmp_path, rng):
    fit = fit_run(replace(LAB, splitter_error=0.05).write(tmp_path, rng))
    assert_covers(fit, {**TRUTH, "angle_error": 0.05})
    assert fit.errors["eta1"] < 0.02
    assert fit.undetermined == ("gain_scale",)
    assert fit.degrees_of_freedom == 6 * 9 - 5
    assert 0.01 < fit.p_value < 0.99


def test_the_kernel_alone_does_not_determine_the_ancillas_loss(tmp_path, rng):
    measured = read_run(LAB.write(tmp_path, rng))
    fit = fit_kernel(measured, CVKernel("measurement_induced"), list(TRUTH))
    assert "eta1" in fit.undetermined
    assert "Not determined by these data" in repr(fit)


def test_a_fit_reads_through_a_corrected_mistake(tmp_path, rng):
    lab = replace(LAB, phase=12, vacuum_power=(0.9, 0.9))
    fit = fit_run(lab.write(tmp_path, rng), free=list(TRUTH))
    assert_covers(fit, TRUTH)
    assert fit.p_value > 0.001


def test_a_wrong_circuit_shows_in_the_goodness_of_fit(tmp_path, rng):
    fit = fit_run(LAB.write(tmp_path, rng), free=["eta1", "eta2"])
    assert fit.p_value < 1e-9
    assert "does not describe" in repr(fit)


def test_jobs_determine_a_loss_and_a_scale_but_not_two_losses_in_a_row(tmp_path):
    circuit = "Fock(1) | 0\nLossChannel({a}) | 0\nLossChannel({b}) | 0\nDgate({scale}*{x}) | 0\n"
    device = CVKernel(circuit, {"a": 0.9, "b": 0.9, "scale": 0.7}, readout="parity", shots=20_000)
    X = np.linspace(0, 2, 6)[:, None]
    measured = read_jobs(simulate_jobs(tmp_path, device, X, totals=True, random_state=0))
    model = device.set_params(a=0.95, scale=1)
    assert_covers(fit_kernel(measured, model, ["a", "scale"]), {"a": 0.9, "scale": 0.7})
    fit = fit_kernel(measured, model, ["a", "b", "scale"])
    assert fit.undetermined == ("a", "b")
    assert fit.values["scale"] == pytest.approx(0.7, abs=0.01)


def test_a_lossy_detector_is_never_left_out_of_a_fit(tmp_path):
    device = CVKernel("coherent", {"scale": 0.7}, readout=Clicks(0.5), shots=20_000)
    X = np.linspace(0, 2, 4)[:, None]
    measured = read_jobs(simulate_jobs(tmp_path, device, X, totals=True, random_state=0))
    with pytest.raises(SettingsError, match=r"measured with Clicks\(efficiency=0\.5"):
        fit_kernel(measured, CVKernel("coherent"))
    assert_covers(fit_kernel(measured, CVKernel("coherent", readout=Clicks(0.5))), {"scale": 0.7})
