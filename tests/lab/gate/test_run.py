import numpy as np
import pandas as pd
import pytest
from references import measurement_induced

from sf_cvkernel.errors import CircuitError, DataError, SettingsError
from sf_cvkernel.lab import Lattice, plan_run, read_run, simulate_run

R = 0.4 * np.log(10)
LATTICE = Lattice(points=4)
EXPECTED = measurement_induced(LATTICE.differences, R)


@pytest.fixture
def settings(tmp_path):
    return simulate_run(
        tmp_path, lattice=Lattice(points=2), shots=400, file_type="csv", random_state=0
    )


def edit(path, change):
    change(pd.read_csv(path)).to_csv(path, index=False)


def test_the_plan_has_the_papers_transmissivity_and_gain():
    table = plan_run(params={"r": 0.5})
    sine, cosine = np.sin(table["difference"] / 2), np.cos(table["difference"] / 2)
    root = np.sqrt(np.sinh(2) ** 2 * sine**4 + 4 * (np.sinh(1) * sine * cosine) ** 2)
    transmissivity = 1 / (cosine**2 + np.cosh(2) * sine**2 + root)  # Eq. 4
    assert table["T"] == pytest.approx(transmissivity)
    assert table["g"] == pytest.approx(np.sqrt(1 / transmissivity - 1))
    assert table["angle"].reshape(26, 3) == pytest.approx(
        np.tile([0, np.pi / 4, np.pi / 2], (26, 1))
    )
    assert plan_run(params={"r": 0.5, "gain_scale": 2})["g"] == pytest.approx(2 * table["g"])


def test_a_strong_gate_is_planned_at_an_angle_that_leaves_no_bias(tmp_path):
    lattice, r = Lattice(points=12), np.log(10)
    kernel = read_run(simulate_run(tmp_path, params={"r": r}, lattice=lattice, random_state=0))
    ratios = kernel.values / measurement_induced(lattice.differences, r)
    assert ratios.mean() == pytest.approx(1, abs=0.012)


def test_a_run_for_a_data_set_measures_only_its_differences(tmp_path):
    plan = {"X": [[0, 0.1], [0.2, 0.8], [0.2, 0.1]], "lattice": Lattice(0, 1, 11), "shots": 100}
    assert plan_run(**plan)["difference"][::3] == pytest.approx([0, 0.2, 0.7])
    kernel = read_run(simulate_run(tmp_path, **plan, random_state=0))
    assert kernel.lattice == plan["lattice"]
    assert np.flatnonzero(np.isfinite(kernel.values)).tolist() == [0, 2, 7]
    assert np.isfinite(kernel(plan["X"]) + kernel.standard_error(plan["X"])).all()


@pytest.mark.parametrize("circuit", ["squeezing_phase", "squeezing_phase_direct"])
def test_only_a_measurement_induced_gate_has_such_settings(circuit):
    with pytest.raises(CircuitError, match="not a measurement-induced gate"):
        plan_run(circuit)


def test_optical_and_post_processed_feedforward_agree(tmp_path):
    kernels = []
    for optical in (False, True):
        plan = {"lattice": LATTICE, "shots": 50_000, "random_state": int(optical)}
        settings = simulate_run(tmp_path / str(optical), optical=optical, **plan)
        kernels.append(kernel := read_run(settings, optical=optical))
        assert np.all(np.abs(kernel.values - EXPECTED) < 4 * kernel.errors)
    post, optical = kernels
    assert np.all(np.abs(post.values - optical.values) < 4 * np.hypot(post.errors, optical.errors))
    assert post.errors.max() < 0.003


@pytest.mark.parametrize(("file_type", "shots"), [("npz", 10_000), ("npy", 10_000), ("csv", 300)])
def test_traces_with_slow_noise_recover_the_kernel(file_type, shots, tmp_path):
    plan = {"lattice": LATTICE, "shots": shots, "random_state": 0}
    kernel = read_run(simulate_run(tmp_path, traces=True, file_type=file_type, **plan))
    assert np.all(np.abs(kernel.values - EXPECTED) < 4 * kernel.errors)
    assert kernel.errors.max() < 0.7 / shots**0.5


def test_error_bars_include_a_short_calibration_and_its_correlation(tmp_path, rng):
    plan = {"lattice": Lattice(points=2), "shots": 2000, "file_type": "npy"}
    kernels = []
    for seed in range(60):
        settings = simulate_run(tmp_path / str(seed), random_state=seed, **plan)
        np.save(path := settings.with_name("vacuum.npy"), np.load(path)[:400])
        kernels.append(read_run(settings))
    values = np.array([kernel.values for kernel in kernels])
    assert np.mean([k.errors for k in kernels], axis=0) == pytest.approx(
        values.std(axis=0), rel=0.3
    )
    assert kernels[0].correlations[0, 1] == pytest.approx(np.corrcoef(values.T)[0, 1], abs=0.3)


def test_detector_gains_and_offsets_cancel_against_the_vacuum(settings):
    before = read_run(settings).values
    for path in set(settings.parent.iterdir()) - {settings}:
        edit(path, lambda record: record * [-300, -7] + [5, -2])
    assert read_run(settings).values == pytest.approx(before)


def cut(path, characters):
    path.write_text(path.read_text()[:-characters])


def reverse_ancilla(record):
    return record * [-1, 1]


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("settings", lambda t: t.drop(index=4), r"settings\.csv.*3\.14159.*Missing: 0\.7854"),
        ("settings", lambda t: t.assign(angle=np.degrees(t.angle)), r"settings\.csv:3.*radians"),
        ("settings", lambda t: t.assign(difference=t.difference / 2), r"csv:5.*not one of the lat"),
        ("settings", lambda t: t.assign(record="d0_a00"), r"csv:3 needs a record of its own"),
        ("settings", lambda t: t.replace("d1_a45", "lost"), r"csv:6 needs the record 'lost'"),
        ("settings", lambda t: t.drop(columns="g"), r"settings\.csv has no column 'g'"),
        ("settings", lambda t: t.drop(columns="low"), r"settings\.csv has no column 'low'"),
        ("d1_a45", lambda r: r[:399], r"d1_a45\.csv is truncated.*399.*400 shots"),
        ("vacuum", lambda r: r[:50], r"vacuum\.csv has too few samples: 50"),
        ("vacuum", lambda r: r * 10, r"d0_a00\.csv.*same gain"),
        ("vacuum", lambda r: r * 0, r"vacuum\.csv.*never vary"),
        ("d1_a90", lambda r: r[["output"]], r"d1_a90\.csv lacks the ancilla"),
        ("d1_a90", reverse_ancilla, r"d1_a90\.csv.*polarity"),
        ("d0_a00", lambda r: r.rolling(5, min_periods=1).mean(), r"d0_a00\.csv.*sample rate"),
        ("d0_a00", lambda r: r.replace(r.output[399], 1.5), r"d0_a00\.csv.*glitches"),
    ],
)
def test_a_faulty_run_is_refused_with_the_file_and_the_cause(name, damage, message, settings):
    edit(settings.with_stem(name), damage)
    with pytest.raises(DataError, match=message):
        read_run(settings)


def test_a_record_cut_within_a_line_is_refused(settings):
    cut(settings.with_stem("d1_a00"), 30)
    with pytest.raises(DataError, match=r"d1_a00\.csv"):
        read_run(settings)


def test_a_simulation_never_replaces_records(settings):
    with pytest.raises(SettingsError, match="not empty"):
        simulate_run(settings.parent)


def test_each_detector_may_have_files_of_its_own(settings):
    before = read_run(settings)
    for path in set(settings.parent.iterdir()) - {settings}:
        record = pd.read_csv(path)
        path.unlink()
        record.output.rename("Ampl").to_csv(path.with_stem(path.stem + "_hd2"), index=False)
        record.ancilla.rename("Ampl").to_csv(path.with_stem(path.stem + "_hd1"), index=False)
    assert read_run(settings).values == pytest.approx(before.values)

    edit(settings, lambda t: t.assign(record=t.record + "_hd2", ancilla_record=t.record + "_hd1"))
    vacuum = [settings.with_stem("vacuum_hd2"), settings.with_stem("vacuum_hd1")]
    assert read_run(settings, vacuum=vacuum).values == pytest.approx(before.values)
