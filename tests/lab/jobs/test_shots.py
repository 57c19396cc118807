import numpy as np
import pytest

from sf_cvkernel.errors import DataError
from sf_cvkernel.lab import read_shots
from sf_cvkernel.readouts import Counts, Parity


@pytest.mark.parametrize(
    ("text", "readout", "pattern", "value"),
    [
        ("3,0\n0,1\n1,2\n0,0\n", "parity", None, 0.5),
        ("3,0\n0,1\n1,2\n0,0\n", "parity", "even any", 0.0),
        ("2\n3\n0\n0\n", "parity", None, 0.5),
        ("1\n-1\n1\n1\n", "parity", None, 0.5),
        ("parity,total\n1,3\n-1,1\n", "parity", None, 0.5),
        ("3,0\n0,1\n1,2\n0,0\n", "counts", None, 0.25),
        ("3,0\n1,0\n1,2\n1,0\n", "counts", [1, 0], 0.5),
        ("3,0\n1,0\n1,2\n1,0\n", "clicks", "click 0", 0.75),
        ("mode_1,mode_0\n0,3\n0,1\n2,1\n0,1\n", "counts", [1, 0], 0.5),
        ("0,0\n0,1\n0,0\n0,0\n", "parity", None, 0.5),
        ("outcome,counts\n01,1\n10,3\n", "counts", "0 1", 0.25),
    ],
)
def test_a_record_gives_the_mean_of_its_shots(text, readout, pattern, value, tmp_path):
    (tmp_path / "shots.csv").write_text(text)
    found = read_shots(tmp_path / "shots.csv", readout, pattern)
    assert (found.value, found.shots) == (value, 4)


@pytest.mark.parametrize(
    ("text", "pattern", "cause"),
    [
        ("1\n1\n1\n", None, "parities or counts"),
        ("parity\n1\n0\n", None, "a parity is 1 or -1"),
        ("3,0\n0,1\n", "0 1", "no pattern for"),
        ("3,0\n", None, "too few"),
        ("3,\n0,\n1,\n", None, "empty column"),
        ("3,\n0,\n1,\n", "any even", "empty column"),
        (",0\n0,1\n0,0\n1,0\n", None, r"shots\.csv:1.*no value"),
    ],
)
def test_an_unclear_record_is_refused(text, pattern, cause, tmp_path):
    (tmp_path / "shots.csv").write_text(text)
    with pytest.raises(DataError, match=cause):
        read_shots(tmp_path / "shots.csv", "parity", pattern)


@pytest.mark.parametrize(
    ("readout", "pattern", "truth"),
    [
        (Counts(0.7, corrected=True), [1], 0.8 * np.exp(-0.8)),
        (Parity(0.7, corrected=True), ["even"], np.exp(-1.6)),
    ],
)
def test_a_known_loss_is_undone_with_error_bars_that_hold(readout, pattern, truth, tmp_path, rng):
    """Poisson light of mean 0.8 reaches a detector that sees 70% of it."""
    deviations = []
    for _ in range(200):
        np.save(tmp_path / "shots.npy", rng.poisson(0.8 * 0.7, 4000))
        value, error, _ = read_shots(tmp_path / "shots.npy", readout, pattern)
        deviations.append((value - truth) / error)
    assert abs(np.mean(deviations)) < 0.25
    assert np.std(deviations) == pytest.approx(1, abs=0.15)


def test_a_correction_that_the_rarest_counts_rule_is_refused(tmp_path, rng):
    np.save(tmp_path / "thermal.npy", rng.geometric(0.4, 5000) - 1)
    with pytest.raises(DataError, match="variance may be infinite"):
        read_shots(tmp_path / "thermal.npy", Parity(0.5, corrected=True))


def test_coincidences_leave_out_the_shots_that_lost_a_photon(tmp_path):
    (tmp_path / "shots.csv").write_text("a,b,total\n1,1,30\n2,0,10\n1,0,500\n")
    found = read_shots(tmp_path / "shots.csv", Counts(coincidences=True), [1, 1])
    assert (found.value, found.shots) == (0.75, 40)
