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
