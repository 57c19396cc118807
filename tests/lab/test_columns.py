"""One signal, written out here as each oscilloscope lays it out."""

import numpy as np
import pytest
from scipy.io import savemat

from sf_cvkernel.errors import DataError
from sf_cvkernel.lab import RecordFormat, read_record

TIMES = 5e-9 * np.arange(40)
HD1, HD2 = np.random.default_rng(0).normal(0, 0.01, (2, 40)).round(5)
MODE = np.arange(-47.5, 48, 5) * np.exp(-((0.03 * np.arange(-47.5, 48, 5)) ** 2))
EXPECTED = np.reshape([HD2, HD1], (2, 2, 20)) @ MODE / np.linalg.norm(MODE)


def rows(form, *columns):
    return "".join(form.format(*cells) + "\n" for cells in zip(*columns, strict=True))


def tds(signal):
    settings = ["Record Length,4.0e+01", "Sample Interval,5.0e-09", ",", "Source,CH2"] + [","] * 36
    return rows("{},,  {:.12f},  {},", settings, TIMES, signal)


def lecroy(signal):
    head = "LECROY,0,Waveform\nSegments,2,SegmentSize,20\nSegment,TrigTime,TimeSinceSegment1\n"
    head += "#1,01-Jan-2020 12:00:00,0\n#2,01-Jan-2020 12:00:00,1e-05\nTime,Ampl\n"
    return head + rows("{:e},{}", np.tile(TIMES[:20], 2), signal)


BOTH = rows("{:e},{},{}", TIMES, HD1, HD2)
EXPORTS = {
    "Keysight": ("x-axis,1,2\nsecond,Volt,Volt\n" + BOTH, "2", "1"),
    "Rohde & Schwarz": ("in s,C1 in V,C2 in V\n" + BOTH, "C2", "C1"),
    "Tektronix": (
        "Model,MSO\n\nRecord Length,40,\n,,\nLabel,,\nTIME,CH1,CH2\n" + BOTH,
        "CH2",
        "CH1",
    ),
    "PicoScope": (
        "Time,Channel A,Channel B\n(us),(mV),(mV)\n\n"
        + rows("{:.6f},{:.2f},{:.2f}", 1e6 * TIMES, 1e3 * HD1, 1e3 * HD2),
        "Channel B",
        "Channel A",
    ),
    "Rigol": (
        "X,CH1,CH2,Start,Increment,\nSequence,Volt,Volt,0.0e+00,5.0e-09\n"
        + rows("{},{:e},{:e},", range(40), HD1, HD2),
        "CH2",
        "CH1",
    ),
}


@pytest.mark.parametrize("scope", EXPORTS)
def test_an_export_gives_the_samples_by_name_and_by_position(scope, tmp_path):
    text, output, ancilla = EXPORTS[scope]
    (tmp_path / "scope.csv").write_text(text)
    for form in (RecordFormat(output, ancilla), RecordFormat(2, 1), RecordFormat("-1", "-2")):
        assert read_record(tmp_path / "scope.csv", form).samples == pytest.approx(EXPECTED)
    with pytest.raises(DataError, match="unclear which"):
        read_record(tmp_path / "scope.csv")


@pytest.mark.parametrize("layout", [tds, lecroy])
def test_a_file_for_each_channel_gives_the_samples(layout, tmp_path):
    files = [tmp_path / "second.csv", tmp_path / "first.csv"]
    files[0].write_text(layout(HD2))
    files[1].write_text(layout(HD1).replace("CH2", "CH1"))
    assert read_record(files).samples == pytest.approx(EXPECTED)
    assert read_record(files[0]).samples == pytest.approx(EXPECTED[:1])


def test_files_for_each_channel_must_match_and_be_in_order(tmp_path):
    np.savez(tmp_path / "a.npz", HD2=HD2)
    np.savez(tmp_path / "b.npz", HD1=HD1[:-1])
    with pytest.raises(DataError, match=r"a\.npz and .*b\.npz differ in length"):
        read_record([tmp_path / "a.npz", tmp_path / "b.npz"])
    with pytest.raises(DataError, match=r"b\.npz has only the ancilla's"):
        read_record([tmp_path / "b.npz", tmp_path / "a.npz"])


def test_an_export_that_is_shorter_than_it_says_is_refused(tmp_path):
    (tmp_path / "cut.csv").write_text("\n".join(tds(HD2).splitlines()[:30]))
    with pytest.raises(DataError, match=r"cut\.csv is truncated"):
        read_record(tmp_path / "cut.csv")


def test_times_under_an_unknown_heading_are_never_left_unread(tmp_path):
    (tmp_path / "odd.csv").write_text("Zeit,ancilla,output\n" + BOTH)
    with pytest.raises(DataError, match="'Zeit' rises like the times"):
        read_record(tmp_path / "odd.csv")
    found = read_record(tmp_path / "odd.csv", RecordFormat(time="zeit"))
    assert found.samples == pytest.approx(EXPECTED)


@pytest.mark.parametrize(
    "variables",
    [
        {"t": TIMES, "HD1": HD1[:, None], "HD2": HD2, "note": "first try", "power": 5.0},
        {"t": TIMES[:20], "ancilla": HD1.reshape(2, 20), "output": HD2.reshape(2, 20)},
        {"data": np.transpose([TIMES, HD1, HD2])},
    ],
)
def test_a_matlab_file_gives_the_samples(variables, tmp_path):
    savemat(tmp_path / "run.mat", variables, do_compression=True)
    assert read_record(tmp_path / "run.mat").samples == pytest.approx(EXPECTED)


def test_a_matlab_file_that_cannot_be_read_is_named(tmp_path):
    path = tmp_path / "run.mat"
    savemat(path, {"output": HD2})
    whole = path.read_bytes()
    for content in (whole[:-30], whole[:100], b""):
        path.write_bytes(content)
        with pytest.raises(DataError, match=r"run\.mat"):
            read_record(path)
    path.write_bytes(whole[:124] + b"\x00\x02IM")
    with pytest.raises(DataError, match="-v7"):
        read_record(path)


@pytest.mark.parametrize(
    "head",
    [
        "Channel A,Channel B\n(mV),(mV)\n\n",
        "Time,Channel A,Channel B\n,(mV),(mV)\n\n",
        "C1 in V,C2 in V\n",
        "Model,MSO\n\nCH1,CH2\n",
    ],
)
def test_an_export_that_has_lost_its_times_is_never_read_as_shots(head, tmp_path):
    scale = 1e3 if "mV" in head else 1
    form = "," * head.startswith("Time") + "{},{}"
    (path := tmp_path / "scope.csv").write_text(head + rows(form, scale * HD1, scale * HD2))
    with pytest.raises(DataError, match=r"scope\.csv holds traces, but no times"):
        read_record(path, RecordFormat(-1, -2))
    assert read_record(path, RecordFormat(-1, -2, 2e8)).samples == pytest.approx(EXPECTED)


def test_settings_beside_the_data_may_be_in_capitals(tmp_path):
    (tmp_path / "scope.csv").write_text(tds(HD2).upper())
    assert read_record(tmp_path / "scope.csv").samples == pytest.approx(EXPECTED[:1])
