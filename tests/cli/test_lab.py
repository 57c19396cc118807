import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from gate_optics import Lab
from references import measurement_induced

from sf_cvkernel import MeasuredKernel


def test_plan_takes_decibels_and_only_the_differences_of_a_table(run):
    Path("data.csv").write_text("size,label\n10,a\n12,b\n20,a\n")
    run("lab plan data.csv --points 6 --set r=4dB -o settings.csv")
    table = pd.read_csv("settings.csv")
    assert table.difference.unique() == pytest.approx(np.pi / 5 * np.array([0, 1, 4, 5]))
    assert table["T"].min() == pytest.approx(10**-0.8)
    assert len(pd.read_csv(io.StringIO(run("lab plan")))) == 78


def test_a_simulated_run_becomes_a_kernel_that_classifies(run):
    run("lab simulate -o run --set r=6dB --shots 2000 --seed 0")
    run("lab read run/settings.csv -o measured.npz")
    table = pd.read_csv(io.StringIO(run("lab show measured.npz")))
    expected = measurement_induced(table.difference, 0.3 * np.log(10))
    assert np.all(np.abs(table.kernel - expected) < 4 * table.standard_error)
    assert "measured.npz" in run("classify iris --circuit measured.npz")


def test_the_squeezing_levels_are_printed_saved_and_drawn(run):
    run("lab simulate -o run --points 2 --seed 0")
    printed = run("lab read run/settings.csv -o measured.npz")
    shown = run("lab show measured.npz --plot levels.png")
    assert printed.endswith(shown)
    far = pd.read_csv(io.StringIO(shown)).iloc[-1]
    assert (far.squeezing_db, far.antisqueezing_db) == pytest.approx((-4.89, 16), abs=0.25)
    assert Path("levels.png").read_bytes().startswith(b"\x89PNG")


def test_a_correction_is_reported_and_can_be_declined(run, rng):
    Lab(points=2, phase=10).write(Path(), rng)
    run("lab read settings.csv -o measured.npz")
    assert "Corrected: the output's homodyne angles" in run("lab show measured.npz")
    assert "Corrected" not in run("lab read settings.csv --as-recorded")


def test_gram_takes_a_measured_kernel_and_refuses_data_off_its_range(run):
    MeasuredKernel([1, 0.5], low=0, high=1).save("k.npz")
    Path("data.csv").write_text("x\n0.1\n0.9\n")
    assert run("gram k.npz data.csv").split() == ["1.0,0.5", "0.5,1.0"]
    Path("data.csv").write_text("x\n0.1\n1.9\n")
    assert "outside the range [0, 1] of k.npz" in run("gram k.npz data.csv", fails=True)


def test_read_never_writes_over_a_record(run):
    run("lab simulate -o run --points 2 --shots 100")
    before = Path("run/d1_a45.npz").read_bytes()
    assert "is an input" in run("lab read run/settings.csv -o run/d1_a45.npz", fails=True)
    assert Path("run/d1_a45.npz").read_bytes() == before


def test_loss_takes_a_negative_level(run):
    assert (
        run("lab loss -4.8 8.9") == "loss 25.8% (transmissivity 0.7423)\npure squeezing 10.05 dB\n"
    )


def test_jobs_go_from_a_table_to_a_model_and_on_to_new_rows(run):
    values = [0.0, 0.1, 0.2, 0.3, 0.15, 1.5, 1.6, 1.7, 1.8, 1.65]
    pd.DataFrame({"size": values, "kind": list("aaaaabbbbb")}).to_csv("data.csv", index=False)
    Path("new.csv").write_text("size\n0.05\n1.9\n")
    jobs = "data.csv --circuit coherent --readout clicks --efficiency 0.9 --shots 500"
    run(f"lab plan {jobs} -o plan")
    assert "MeasureThreshold" in Path("plan/job_01.xbb").read_text()
    assert "missing from plan: job_00" in run("lab read plan/jobs.csv", fails=True)

    run(f"lab simulate {jobs} --totals --seed 0 -o first")
    run("lab read first/jobs.csv -o first.npz")
    run(f"lab simulate {jobs} --totals --seed 1 --new new.csv --measured first.npz -o more")
    run("lab read more/jobs.csv --measured first.npz -o both.npz")
    assert len(pd.read_csv(io.StringIO(run("lab show both.npz")))) == 55 + 20
    run("classify data.csv --circuit both.npz --save model.npz")
    assert run("predict model.npz new.csv").split()[-2:] == ["a", "b"]
    assert "scale = " in run(
        "lab fit both.npz --circuit coherent --readout clicks --efficiency 0.9"
    )


def test_an_option_of_the_other_route_is_refused(run):
    assert "--points does not apply" in run("lab plan iris --readout counts --points 5", fails=True)
    assert "--efficiency does not apply" in run("lab plan --efficiency 0.5", fails=True)


def test_estimate_prints_one_value_with_its_error(run):
    Path("swap.csv").write_text("sum,difference,total\n0,0,900\n1,1,100\n")
    assert run("lab estimate swap.csv --readout parity") == "0.8000 ± 0.019 from 1000 shots\n"


def test_fit_prints_the_losses_of_a_run(run):
    run("lab simulate -o run --points 4 --set eta1=0.6 --seed 0")
    printed = run("lab fit run/settings.csv --free eta1")
    assert float(printed.split()[2]) == pytest.approx(0.6, abs=0.02)


def test_states_reads_records_with_a_mode_from_a_file(run, rng):
    np.savez("vacuum.npz", output=rng.standard_normal(80_000))
    np.savez("one.npz", output=rng.standard_normal(20_000), angle=rng.uniform(0, np.pi, 5000))
    Path("states.csv").write_text("record\none\n")
    Path("mode.csv").write_text("time (ns),h\n0,1\n1,2\n2,2\n3,1\n")
    printed = run("lab states states.csv --sample-rate 1e9 --mode-file mode.csv")
    (row,) = pd.read_csv(io.StringIO(printed)).itertuples()
    assert abs(row.kernel - 1) < 3.5 * row.standard_error < 0.15


def test_a_plan_takes_a_table_whose_target_is_a_number(run):
    Path("data.csv").write_text("size,y\n" + "".join(f"{k % 2},{k / 7}\n" for k in range(30)))
    assert "column 'y' is left out as the label" in run("lab plan data.csv -o settings.csv")
    assert len(pd.read_csv("settings.csv")) == 6


def test_read_never_writes_over_the_mode_file(run):
    run("lab simulate -o run --points 2 --shots 100")
    np.savez("mode.npz", time=[0, 1e-8], h=[1, 1])
    line = "lab read run/settings.csv --mode-file mode.npz -o mode.npz"
    assert "is an input" in run(line, fails=True)
