"""Homodyne records, as quadrature samples."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ..errors import DataError
from ..files import PathLike
from .columns import RecordColumn, read_columns
from .roles import SECONDS, USUAL_NAMES, RecordFormat, find_roles
from .traces import ModeFunction, frame_layout

RecordFiles = PathLike | Sequence[PathLike]
"""A record's file; or the output's file and then the ancilla's."""

_RADIANS = {"rad": 1.0, **dict.fromkeys(["deg", "degrees", "°"], math.pi / 180)}
_VOLTS = {"mv": 1e-3, "uv": 1e-6, "μv": 1e-6}
"""Some oscilloscopes change the unit with the range, and so from one record to the next."""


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
    times, values = sorted(columns, key=lambda column: column.name not in USUAL_NAMES["time"])
    return _in_unit(times, SECONDS, str(path)), values.read()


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
    roles = find_roles(read_columns(path), form, detectors, source)
    signals = [roles[role] for role in detectors if role in roles]
    traces = [signal.read() * _VOLTS.get(signal.unit, 1) for signal in signals]
    shapes = [trace.shape for trace in traces]
    if len(set(shapes)) > 1:
        raise DataError(f"{source} is truncated: its detectors have the shapes {shapes}.")

    length, step, start = traces[0].shape[-1], 0.0, 0.0
    if "time" in roles:
        times = _in_unit(roles["time"], SECONDS, source).ravel()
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
