"""The records come from tests/gate_optics.py, which shares no code with the package."""

from dataclasses import replace

import numpy as np
import pytest
from gate_optics import Lab
from hypothesis import given, settings
from hypothesis import strategies as st

from sf_cvkernel import CVKernel, load_circuit
from sf_cvkernel.errors import DataError
from sf_cvkernel.lab import Lattice, read_run, simulate_run

PAPER = Lab(points=3)
OTHER = Lab(gate_db=4, ancilla_db=6, eta1=0.9, eta2=0.6, points=3)


def deviations(kernel, lab):
    return np.abs(kernel.values - lab.kernel()) / kernel.errors


def edit(path, change):
    with np.load(path) as record:
        columns = change(dict(record))
    np.savez(path, **columns)


@pytest.mark.parametrize("lab", [PAPER, OTHER], ids=["paper", "other"])
@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"vacuum_power": (0, 0), "clearance_db": 15}, r"vacuum\.npz.*dark trace"),
        ({"unblocked": True}, r"vacuum\.npz.*ancilla may not have been blocked"),
        ({"swapped_cables": True}, "cables may be swapped"),
        ({"ancilla_phase": -90}, "locked on q"),
        ({"swapped_records": True}, "0 and π/2 may be swapped"),
        ({"stuck_at": 0}, "modulator"),
        ({"stuck_at": 30}, "modulator"),
        ({"stuck_at": 90}, "modulator"),
        ({"optical": True}, "optical"),
        ({"mismatch": 0.5}, "does not fit their variances"),
    ],
)
def test_a_mistake_that_cannot_be_measured_is_refused_by_name(lab, fault, cause, tmp_path, rng):
    with pytest.raises(DataError, match=cause):
        read_run(replace(lab, **fault).write(tmp_path, rng))


@pytest.mark.parametrize("lab", [PAPER, OTHER, Lab(3.83, 9.33, 0.75, 0.75, points=2)])
def test_a_feedforward_that_was_not_optical_is_refused(lab, tmp_path, rng):
    with pytest.raises(DataError, match="shows no feedforward"):
        read_run(lab.write(tmp_path, rng), optical=True)


@pytest.mark.parametrize("lab", [PAPER, OTHER], ids=["paper", "other"])
@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ({"vacuum_power": (0.9, 0.9)}, "shot noise"),
        ({"vacuum_power": (1, 0.85), "points": 12}, "shot noise"),
        ({"vacuum_power": (1.1, 1.1), "optical": True}, "shot noise"),
        ({"late": (0, 1)}, "1 shot(s) behind"),
        ({"late": (0, 6), "traces": True, "shots": 2000}, "30 ns behind"),
        ({"late": (4, 0), "traces": True, "shots": 2000}, "20 ns ahead"),
        ({"phase": 10}, "angles are off by +"),
        ({"phase": -20, "vacuum_power": (0.9, 0.9), "late": (0, -2)}, "angles are off by -"),
    ],
)
def test_a_mistake_that_can_be_measured_is_corrected(lab, fault, words, tmp_path, rng):
    lab = replace(lab, **fault)
    kernel = read_run(lab.write(tmp_path, rng), optical=lab.optical)
    assert words in " ".join(kernel.corrections)
    assert deviations(kernel, lab).max() < 4
    assert np.max(kernel.errors / kernel.values) < 2 / lab.shots**0.5


@pytest.mark.parametrize(
    "fault",
    [
        {"optical": True},
        {"gains": (3, 0.01)},
        {"bits": 8, "full_scale": 15},
        {"full_scale": 9},
        {"jitter": 5},
        {"phase": 3},
        {"clearance_db": 15},
        {"drift": 0.02},
        {"splitter_error": 0.1},
        {"splitter_error": 0.2, "points": 8},
        {"mismatch": 0.03},
        {"ancilla_db": 0},
        {"traces": True, "time_heading": "in s", "shots": 2000},
    ],
)
def test_an_imperfect_lab_is_read(fault, tmp_path, rng):
    lab = replace(PAPER, **fault)
    assert deviations(read_run(lab.write(tmp_path, rng), optical=lab.optical), lab).max() < 4


def test_jitter_on_a_strong_ancilla_is_not_taken_for_a_glitch(tmp_path, rng):
    lab = Lab(ancilla_db=13, eta2=0.9, jitter=5, points=2)
    assert read_run(lab.write(tmp_path, rng)).values == pytest.approx(lab.kernel(), abs=0.025)


@settings(max_examples=15)
@given(
    gate_db=st.floats(0.5, 10),
    ancilla_db=st.floats(0, 15),
    etas=st.tuples(st.floats(0.3, 1), st.floats(0.3, 1)),
    shots=st.sampled_from([300, 5000]),
    optical=st.booleans(),
)
def test_a_clean_run_gives_its_kernel_and_levels(
    gate_db, ancilla_db, etas, shots, optical, tmp_path_factory
):
    lab = Lab(gate_db, ancilla_db, *etas, points=3, shots=shots, optical=optical)
    path = lab.write(tmp_path_factory.mktemp("run"), np.random.default_rng(shots))
    kernel = read_run(path, optical=optical)
    assert deviations(kernel, lab).max() < 4
    assert np.all(
        np.abs(kernel.levels - 10 * np.log10(lab.variances().T)) < 4 * kernel.level_errors
    )
    assert kernel.level_errors == pytest.approx(4.343 * np.sqrt(2.2 / shots), rel=0.15)


def test_an_offset_is_corrected_without_the_ancilla_in_the_records_at_0(tmp_path, rng):
    lab = replace(PAPER, phase=10)
    path = lab.write(tmp_path, rng)
    for record in tmp_path.glob("*_a0.npz"):
        edit(record, lambda columns: {"output": columns["output"]})
    assert deviations(read_run(path), lab).max() < 4


@pytest.mark.parametrize(
    "change",
    [
        lambda columns: {**columns, "ancilla": np.roll(columns["ancilla"], 1)},
        lambda columns: {**columns, "ancilla": columns["ancilla"] * 1.3},
        lambda columns: {"ancilla": columns["output"], "output": columns["ancilla"]},
    ],
)
def test_one_faulty_record_among_many_is_named(change, tmp_path, rng):
    path = Lab(points=8, shots=5000).write(tmp_path, rng)
    edit(tmp_path / "d5_a90.npz", change)
    with pytest.raises(DataError, match=r"d5_a90\.npz"):
        read_run(path)


def test_a_delay_that_short_frames_cannot_undo_is_refused(tmp_path, rng):
    path = Lab(points=2, shots=2000, traces=True, late=(0, 3)).write(tmp_path, rng)

    def framed(columns):
        frames = {name: column.reshape(-1, 20) for name, column in columns.items()}
        return {**frames, "time": frames["time"][0]}

    for record in tmp_path.glob("*.npz"):
        edit(record, framed)
    with pytest.raises(DataError, match=r"15 ns behind.*too short"):
        read_run(path)


def test_a_planned_gate_with_noise_of_its_own_is_not_corrected(tmp_path):
    text = load_circuit("measurement_induced").to_blackbird()
    noisy = text.replace("LossChannel({eta2})", "ThermalLossChannel({eta2}, 0.3)")
    kernel = read_run(simulate_run(tmp_path, noisy, lattice=Lattice(points=3), random_state=0))
    grid = kernel.lattice.grid[:, None]
    expected = CVKernel(noisy)(grid[:1], grid)[0]
    assert expected[0] < 0.95
    assert np.all(np.abs(kernel.values - expected) < 4 * kernel.errors)


@pytest.mark.parametrize("fault", [{"vacuum_power": (1, 0.9)}, {"mismatch": 0.11}])
def test_the_error_bars_cover_two_faults_that_one_difference_cannot_tell_apart(fault, tmp_path):
    lab = Lab(gate_db=3.8, ancilla_db=9, eta1=0.8, points=2, shots=50_000, **fault)
    kernel = read_run(lab.write(tmp_path, np.random.default_rng(0)))
    assert "cannot tell from a mismatch" in kernel.corrections[0]
    assert deviations(kernel, lab).max() < 3
    assert kernel.errors[1] < 0.02
