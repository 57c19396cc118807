import numpy as np
import pytest

from sf_cvkernel.errors import DataError
from sf_cvkernel.lab import ModeFunction, RecordFormat, read_record

TIMES = np.arange(-49, 50, 2) * 1e-9
MODE = TIMES * np.exp(-((3e7 * TIMES) ** 2))
MODE /= np.linalg.norm(MODE)
QUADRATURES = np.array([[0.5, -1.5, 2.0], [3.0, 1.0, -2.0]])
OUTPUT, ANCILLA = QUADRATURES[..., None] * MODE + 7.0
CLOCK = 2e-9 * np.arange(OUTPUT.size)


def text(path, header, *columns):
    np.savetxt(
        path,
        np.transpose([np.ravel(c) for c in columns]),
        delimiter=",",
        header=header,
        comments="",
        encoding="utf-8",
    )


SAVED = {
    "stream.csv": lambda p: text(p, "time,ancilla,output", CLOCK, ANCILLA, OUTPUT),
    "bare.csv": lambda p: text(p, "", CLOCK, ANCILLA, OUTPUT),
    "units.csv": lambda p: text(
        p, "Model,X\n\nHD2 (V),Time [ns],HD1 (V)", OUTPUT, CLOCK * 1e9, ANCILLA
    ),
    "axis.csv": lambda p: text(p, "x/µs,ancilla,output", CLOCK * 1e6, ANCILLA, OUTPUT),
    "frames.csv": lambda p: text(p, "t,ancilla,output", np.tile(TIMES, 3), ANCILLA, OUTPUT),
    "table.npy": lambda p: np.save(p, np.transpose([CLOCK, ANCILLA.ravel(), OUTPUT.ravel()])),
    "frames.npz": lambda p: np.savez_compressed(p, time=TIMES, output=OUTPUT, ancilla=ANCILLA),
    "samples.csv": lambda p: text(p, "Output,Ancilla", *QUADRATURES),
    "samples.npz": lambda p: np.savez(p, output=QUADRATURES[0], ancilla=QUADRATURES[1]),
}


@pytest.mark.parametrize("name", SAVED)
def test_each_layout_gives_the_quadratures_without_the_offset(name, tmp_path):
    SAVED[name](tmp_path / name)
    assert read_record(tmp_path / name).samples == pytest.approx(QUADRATURES)


def test_channels_and_the_sample_rate_can_be_given(tmp_path):
    text(path := tmp_path / "scope.csv", "CH1,CH2", OUTPUT, ANCILLA)
    with pytest.raises(DataError, match="unclear which"):
        read_record(path)
    form = RecordFormat(output="ch1", ancilla="ch2", sample_rate=5e8)
    assert read_record(path, form).samples == pytest.approx(QUADRATURES)


def test_simulated_traces_hold_slow_noise_that_the_mode_rejects(rng):
    samples = rng.standard_normal(20_000)
    trace = ModeFunction().trace(samples, 5e-9, rng)
    assert trace.reshape(-1, 20).mean(axis=1).std() > 3
    found = ModeFunction().quadratures(trace[None], 5e-9, "trace")
    assert 0 < np.std(found - samples) < 0.02


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"time": CLOCK * 1e9, "output": OUTPUT.ravel()}, "in seconds"),
        ({"time": np.delete(CLOCK, 60), "output": OUTPUT.ravel()[1:]}, "even steps"),
        ({"time": np.tile(TIMES, 3)[:-4], "output": OUTPUT.ravel()[:-4]}, "truncated"),
        ({"time": TIMES[:20], "output": OUTPUT[:, :20]}, "shorter than the mode"),
        ({"time": TIMES, "output": OUTPUT, "ancilla": ANCILLA[:2]}, "truncated"),
        ({"output": OUTPUT}, "sample rate"),
        ({"output": [1.0, np.nan]}, "finite"),
        ({"output": np.array([{}, {}])}, "plain numbers"),
        ({}, "no arrays"),
    ],
)
def test_a_faulty_record_is_refused_with_its_name_and_the_cause(arrays, cause, tmp_path):
    np.savez(tmp_path / "faulty.npz", **arrays)
    with pytest.raises(DataError, match=rf"faulty\.npz.*{cause}"):
        read_record(tmp_path / "faulty.npz")


def test_your_own_mode_is_taken_at_its_time_in_each_frame(tmp_path, rng):
    times = 2e-9 * np.arange(-50, 100)
    pulse = np.exp(-np.abs(times - 41e-9) / 10e-9) * (np.abs(times - 41e-9) < 30e-9)
    frames = rng.standard_normal((5, 150))
    np.savez(path := tmp_path / "heralded.npz", time=times, output=frames)
    modes = [
        ModeFunction(half_width=30e-9, shape=lambda t: np.exp(-np.abs(t) / 10e-9), centre=41e-9),
        ModeFunction.tabulated(times, pulse),
        ModeFunction.tabulated(times[pulse > 0], pulse[pulse > 0], centre=41e-9),
    ]
    for mode in modes:
        samples = read_record(path, RecordFormat(mode=mode)).samples[0]
        assert samples == pytest.approx(frames @ pulse / np.linalg.norm(pulse))
    with pytest.raises(DataError, match="does not fit"):
        read_record(path, RecordFormat(mode=ModeFunction(centre=190e-9)))


def test_angles_come_back_in_radians(tmp_path):
    text(path := tmp_path / "swept.csv", "Phase (deg),x", [0, 90, 180], QUADRATURES[0])
    record = read_record(path)
    assert record.angles == pytest.approx([0, np.pi / 2, np.pi])
    assert record.samples == pytest.approx(QUADRATURES[:1])
