"""Homodyne records: which column is which, and the quadrature samples that they give."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ..checks import positive_number
from ..errors import DataError, suggest
from ..files import PathLike
from .columns import RecordColumn, read_columns, split_heading
from .traces import ModeFunction, frame_layout

RecordFiles = PathLike | Sequence[PathLike]
"""A record's file; or the output's file and then the ancilla's."""

_NAMES = {
    "time": ("time", "t", "times", "timestamp", "second", "seconds"),
    "angle": ("angle", "angles", "phase", "phases", "phi", "theta"),
    "ancilla": ("ancilla", "hd1"),
    "output": ("output", "hd2"),
}
_SECONDS = {
    **dict.fromkeys(["s", "sec", "second", "seconds"], 1.0),
    **{"ms": 1e-3, "us": 1e-6, "μs": 1e-6, "ns": 1e-9, "ps": 1e-12},
}
_RADIANS = {"rad": 1.0, **dict.fromkeys(["deg", "degrees", "°"], math.pi / 180)}
_VOLTS = {"mv": 1e-3, "uv": 1e-6, "μv": 1e-6}
"""Some oscilloscopes change the unit with the range, and so from one record to the next."""


@dataclass(frozen=True)
class RecordFormat:
    """How to read records whose headers do not say it all.

    Parameters
    ----------
    output, ancilla
        The columns of the output's detector (HD2) and the ancilla's (HD1), if not so named.
        A column is given by its heading, or by its position from 0.
    sample_rate
        Points per second, for traces with no time column.
    mode
        The temporal mode that is taken from traces.
    time, angle
        The columns of the times and of each shot's homodyne angle, if not so named.
    """

    output: str | int | None = None
    ancilla: str | int | None = None
    sample_rate: float | None = None
    mode: ModeFunction = ModeFunction()  # noqa: RUF009
    time: str | int | None = None
    angle: str | int | None = None

    def __post_init__(self) -> None:
        if self.sample_rate is not None:
            positive_number(self.sample_rate, "sample_rate")


@dataclass(frozen=True, eq=False)
class Record:
    """Quadrature samples in the detectors' own units.

    Attributes
    ----------
    traces : (detectors, frames, points)
        The output's, and then the ancilla's if it was recorded.
    step
        The seconds between points. It is 0 if each point is a quadrature sample already.
    mode
        The temporal mode that is taken from the traces.
    angles : (shots,)
        Each shot's homodyne angle in radians, or None if the file has none.
    samples : (detectors, shots)
    """

    source: str
    traces: np.ndarray = field(repr=False)
    step: float
    mode: ModeFunction
    angles: np.ndarray | None = None
    samples: np.ndarray = field(init=False)

    def __post_init__(self) -> None:
        samples = self.traces[:, 0]
        if self.step:
            samples = np.stack(
                [self.mode.quadratures(frames, self.step, self.source) for frames in self.traces]
            )
        object.__setattr__(self, "samples", samples)

    @property
    def shots(self) -> int:
        return self.samples.shape[1]

    @property
    def window(self) -> int:
        """The points that make one shot."""
        if not self.step:
            return 1
        return self.mode.window(self.step, self.source)

    def is_sampled_like(self, other: Record) -> bool:
        """Whether both are shots, or both are traces at one sample rate."""
        return math.isclose(self.step, other.step, rel_tol=0.01)


def read_record(path: RecordFiles, form: RecordFormat | None = None) -> Record:
    """Read quadrature samples. A file with times is a trace to take them from.

    Parameters
    ----------
    path
        A table, an oscilloscope's CSV export, or a ``.npy``, ``.npz`` or ``.mat`` file. If each
        detector has a file of its own, the output's and then the ancilla's.

    Examples
    --------
    >>> path = getfixture("tmp_path") / "scope.csv"
    >>> _ = path.write_text("CH1,CH2\\n0.5,-1\\n0.25,2\\n")
    >>> read_record(path, RecordFormat(output="CH2", ancilla=0)).samples.tolist()
    [[-1.0, 2.0], [0.5, 0.25]]
    """
    form = form or RecordFormat()
    first, *others = as_paths(path)
    if not others:
        return _read_file(first, form, ["output", "ancilla"])
    output, ancilla = _read_file(first, form, ["output"]), _read_file(others[0], form, ["ancilla"])
    if not output.is_sampled_like(ancilla) or output.traces.shape != ancilla.traces.shape:
        raise DataError(
            f"{output.source} and {ancilla.source} differ in length or in sample rate. "
            "One may be truncated."
        )
    traces = np.concatenate([output.traces, ancilla.traces])
    return Record(output.source, traces, output.step, form.mode, output.angles)


def read_mode(path: PathLike) -> tuple[np.ndarray, np.ndarray]:
    """The times in seconds and the values of a mode function, from a file of those two columns."""
    columns = read_columns(path)
    if len(columns) != 2:
        raise DataError(f"{path} must have two columns, times and values, but has {len(columns)}.")
    times, values = sorted(columns, key=lambda column: column.name not in _NAMES["time"])
    return _in_unit(times, _SECONDS, str(path)), values.read()


def as_paths(paths: RecordFiles) -> tuple[Path, ...]:
    """The one or two files of a record."""
    if isinstance(paths, str | os.PathLike):
        paths = [paths]
    if len(paths) not in (1, 2):
        raise DataError(
            f"A record is one file, or one for each of two detectors, not {len(paths)}."
        )
    return tuple(map(Path, paths))


def _read_file(path: PathLike, form: RecordFormat, detectors: list[str]) -> Record:
    """The first of `detectors` must be in the file, and a second may be."""
    source = str(path)
    roles = _roles(read_columns(path), form, detectors, source)
    signals = [roles[role] for role in detectors if role in roles]
    traces = [signal.read() * _VOLTS.get(signal.unit, 1) for signal in signals]
    if traces[0].shape != traces[-1].shape:
        shapes = " and ".join(str(trace.shape) for trace in traces)
        raise DataError(f"{source} is truncated: its detectors have the shapes {shapes}.")

    length, step, start = traces[0].shape[-1], 0.0, 0.0
    if "time" in roles:
        times = _in_unit(roles["time"], _SECONDS, source).ravel()
        if len(times) not in (length, traces[0].size):
            raise DataError(
                f"{source} is truncated: it has {len(times)} times for {length} points."
            )
        (length, step), start = frame_layout(times, source), times[0]
        if form.sample_rate and not math.isclose(step * form.sample_rate, 1, rel_tol=0.01):
            raise DataError(
                f"{source} has {1 / step:.3g} points a second, not {form.sample_rate:.3g}."
            )
    elif form.sample_rate:
        step = 1 / form.sample_rate
    elif traces[0].ndim > 1 or (signals[0].is_exported_trace and "angle" not in roles):
        raise DataError(
            f"{source} holds traces, but no times. Give the sample rate. If each row is one shot, "
            "head the columns output and ancilla."
        )
    frames = np.reshape(traces, (len(traces), -1, length))
    if step:
        frames = form.mode.around_centre(frames, start, step, source)

    angles = None
    if "angle" in roles:
        angles = _in_unit(roles["angle"], _RADIANS, source).ravel()
    return Record(source, frames, step, form.mode, angles)


def _in_unit(column: RecordColumn, units: dict[str, float], source: str) -> np.ndarray:
    """The column in seconds or radians, which is also what no unit means."""
    if column.unit and column.unit not in units:
        raise DataError(
            f"{source}: the unit of {column.heading!r} must be one of {', '.join(units)}."
        )
    return column.read() * units.get(column.unit, 1)


def _roles(
    columns: list[RecordColumn], form: RecordFormat, detectors: list[str], source: str
) -> dict[str, RecordColumn]:
    """Which column is which. Channel numbers say nothing of the wiring, so they are not guessed."""
    roles: dict[str, RecordColumn] = {}
    for role in ["time", "angle", *detectors]:
        unassigned = [column for column in columns if column not in roles.values()]
        if role == detectors[0] and len(unassigned) == 1:  # A file for each detector.
            _refuse_other_detector(unassigned[0], role, form, source)
            return {**roles, role: unassigned[0]}
        found = _find(columns, role, getattr(form, role), source)
        if len(found) > 1 or any(column not in unassigned for column in found):
            raise DataError(f"{source}: the {role} needs exactly one column of its own.")
        if found:
            roles[role] = found[0]

    rest = [column for column in columns if column not in roles.values()]
    has_header = any(column.heading for column in columns)
    may_start_with_times = not has_header and len(columns) > 1 and columns[0] in rest
    if may_start_with_times and "time" not in roles and _rises(columns[0].read()):
        roles["time"] = rest.pop(0)
    if detectors[0] not in roles:
        if not has_header and len(rest) == len(detectors) == 2 and "ancilla" not in roles:
            roles["ancilla"] = rest.pop(0)
        if len(rest) != 1:
            raise _unclear(columns, detectors[0], source)
        roles[detectors[0]] = rest.pop()
    if "time" not in roles and not form.sample_rate:
        _refuse_unread_times(rest, form.mode, source)
    return roles


def _find(
    columns: list[RecordColumn], role: str, given: str | int | None, source: str
) -> list[RecordColumn]:
    """The columns that the user gave this role, or else that their headings give it."""
    if given is None:
        found = [column for column in columns if column.name in _NAMES[role]]
        if role == "time" and not found:
            found = [column for column in columns if column.unit in _SECONDS]
        return found
    if isinstance(given, str):
        found = [column for column in columns if column.name == split_heading(given)[0]]
        if found and any(column.heading for column in found):
            return found
    if re.fullmatch(r"-?\d{1,9}", str(given)):
        if not -len(columns) <= int(given) < len(columns):
            raise DataError(f"{source} has no column {given}: they are 0 to {len(columns) - 1}.")
        return [columns[int(given)]]
    headings = [column.heading for column in columns if column.heading]
    if headings:
        raise DataError(f"{source} has no column {given!r}. {suggest(str(given), headings)}")
    return []


def _refuse_other_detector(
    column: RecordColumn, role: str, form: RecordFormat, source: str
) -> None:
    """A file's only column is taken whatever its name, unless it is named as the other one."""
    (other,) = {"output", "ancilla"} - {role}
    names = {}
    for detector in (role, other):
        given = getattr(form, detector)
        names[detector] = _NAMES[detector] if given is None else [split_heading(str(given))[0]]
    if column.name in names[other] and column.name not in names[role]:
        raise DataError(f"{source} has only the {other}'s detector, but the {role}'s is needed.")


def _rises(values: np.ndarray) -> bool:
    """Unlike noise, time nearly always rises."""
    return bool(np.mean(np.diff(values, prepend=-np.inf) > 0) > 0.74)


def _unclear(columns: list[RecordColumn], detector: str, source: str) -> DataError:
    headings = [column.heading for column in columns]
    if any(headings):
        return DataError(
            f"{source}: it is unclear which of {headings[:8]} is the {detector}'s detector. Name "
            "the columns output and ancilla, or say which they are."
        )
    return DataError(
        f"{source} has {len(columns)} columns and no header. A record holds time (for a trace), "
        "ancilla and output, in that order. Or say which is which, by position."
    )


def _refuse_unread_times(unused: list[RecordColumn], mode: ModeFunction, source: str) -> None:
    """With its times unread, a trace's points would pass for shots."""
    for column in unused:
        try:
            values = column.read().ravel()
        except DataError:  # Text, such as a remark.
            continue
        if len(values) > 4 and _rises(values) and np.median(np.diff(values)) < mode.half_width:
            raise DataError(
                f"{source}: the column {column.heading!r} rises like the times of a trace. Head "
                'it "time", or say that it is the time column.'
            )
