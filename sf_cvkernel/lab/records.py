"""Files of homodyne data: quadrature samples or oscilloscope traces, as CSV or NumPy arrays."""

import io
import math
import re
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from numbers import Real
from pathlib import Path

import numpy as np

from ..errors import DataError, SettingsError, suggest
from ..files import PathLike, interpreting, read_table
from ..files.reading import parse_array, read_bytes
from ..files.table import plain_name
from ..limits import require_memory
from .traces import ModeFunction, frame_layout

_NAMES = {
    "time": ("time", "t", "times", "timestamp", "second", "seconds"),
    "ancilla": ("ancilla", "hd1"),
    "output": ("output", "hd2"),
}
_UNIT = re.compile(r"(.*?)[(\[/](\w+)[)\]]?")
_SECONDS = {"": 1, "s": 1, "sec": 1, "ms": 1e-3, "us": 1e-6, "μs": 1e-6, "ns": 1e-9, "ps": 1e-12}


@dataclass(frozen=True)
class RecordFormat:
    """How to read records whose headers do not say it all.

    Parameters
    ----------
    output, ancilla
        The columns of the output's detector (HD2) and the ancilla's (HD1), if not so named.
    sample_rate
        Points per second, for traces with no time column.
    mode
        The temporal mode that is taken from traces.
    """

    output: str | None = None
    ancilla: str | None = None
    sample_rate: float | None = None
    mode: ModeFunction = ModeFunction()  # noqa: RUF009

    def __post_init__(self) -> None:
        rate = self.sample_rate
        if not (rate is None or (isinstance(rate, Real) and 0 < rate < math.inf)):
            raise SettingsError(f"sample_rate must be positive, but is {rate!r}.")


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
    samples : (detectors, shots)
    """

    source: str
    traces: np.ndarray = field(repr=False)
    step: float
    mode: ModeFunction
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


def read_record(path: PathLike, form: RecordFormat | None = None) -> Record:
    """Read samples from a table or a ``.npz`` file. With times, it is a trace to take them from."""
    form, source = form or RecordFormat(), str(path)
    names, column = (_archive if Path(path).suffix.lower() == ".npz" else _table)(path)
    roles = _roles(names, form, source) if any(names) else _unnamed(len(names), column, source)
    traces = [column(roles[role]) for role in ("output", "ancilla") if role in roles]
    if len({trace.shape for trace in traces}) > 1:
        shapes = " and ".join(str(trace.shape) for trace in traces)
        raise DataError(f"{source} is truncated: its detectors have the shapes {shapes}.")

    length, step = traces[0].shape[-1], 1 / form.sample_rate if form.sample_rate else 0.0
    if "time" in roles:
        times = column(roles["time"]).ravel() * _time_unit(names[roles["time"]], source)
        if len(times) not in (length, traces[0].size):
            raise DataError(
                f"{source} is truncated: it has {len(times)} times for {length} points."
            )
        length, found = frame_layout(times, source)
        if step and not math.isclose(step, found, rel_tol=0.01):
            raise DataError(f"{source} has {1 / found:.3g} points a second, not {1 / step:.3g}.")
        step = found
    if not step and traces[0].ndim > 1:
        raise DataError(f"{source} holds traces, but no times. Give the sample rate.")
    return Record(source, np.reshape(traces, (len(traces), -1, length)), step, form.mode)


Columns = tuple[list[str], Callable[[int], np.ndarray]]


def _table(path: PathLike) -> Columns:
    table = read_table(path)
    return list(table.names or [""] * table.shape[1]), lambda k: table.numbers([k])[:, 0]


def _archive(path: PathLike) -> Columns:
    content = io.BytesIO(read_bytes(path, copies=4))
    try:
        with interpreting(path, "record"), zipfile.ZipFile(content) as archive:
            members = archive.infolist()
            size = sum(member.file_size for member in members)
            require_memory(8 * size, f"Reading {path}", "Split it into smaller files.")
            arrays = [parse_array(archive.read(m), f"{path}: {m.filename}") for m in members]
    except (zlib.error, OSError) as error:
        raise DataError(f"{path} is a damaged record file: {error}.") from None
    if not members:
        raise DataError(f"{path} holds no arrays.")
    names = [member.filename.removesuffix(".npy") for member in members]

    def column(index: int) -> np.ndarray:
        array = np.squeeze(arrays[index])
        is_table = array.dtype.kind in "fiu" and array.ndim in (1, 2) and array.size
        if not (is_table and np.isfinite(array).all()):
            raise DataError(
                f"{path}: {names[index]!r} must hold finite real numbers, as a vector or as "
                "(frames, points)."
            )
        return array.astype(float)

    return names, column


def _roles(names: list[str], form: RecordFormat, source: str) -> dict[str, int]:
    """Which column is which. Channel numbers say nothing of the wiring, so they are not guessed."""
    roles: dict[str, int] = {}
    for role, known in _NAMES.items():
        given = vars(form).get(role)
        wanted = {_split_unit(given)[0]} if given else set(known)
        found = [k for k, name in enumerate(names) if _split_unit(name)[0] in wanted]
        if role == "time" and not found:
            found = [k for k, name in enumerate(names) if (_split_unit(name)[1] or "-") in _SECONDS]
        if given and not found:
            raise DataError(f"{source} has no column {given!r}. {suggest(given, names)}")
        if len(found) > 1 or set(found) & set(roles.values()):
            raise DataError(f"{source}: the {role} needs exactly one column of its own.")
        if found:
            roles[role] = found[0]
    if "output" not in roles:
        rest = set(range(len(names))) - set(roles.values())
        if len(rest) != 1:
            raise DataError(
                f"{source}: it is unclear which of {names[:8]} is the output's detector. Name the "
                "columns output and ancilla, or say which they are."
            )
        roles["output"] = rest.pop()
    return roles


def _unnamed(width: int, column: Callable[[int], np.ndarray], source: str) -> dict[str, int]:
    """The order is time, ancilla, output. Unlike noise, time nearly always rises."""
    has_time = width > 1 and np.mean(np.diff(column(0), prepend=-np.inf) > 0) > 0.74
    detectors = ["ancilla", "output"][-(width - has_time) :]
    if not 1 <= width - has_time <= 2:
        raise DataError(
            f"{source} has {width} columns and no header. A record holds time (for a trace), "
            "ancilla and output, in that order. Save frames in a .npz file with those names."
        )
    return {role: k for k, role in enumerate(["time"] * int(has_time) + detectors)}


def _split_unit(name: str) -> tuple[str, str]:
    """The name and the unit in a heading such as Time (ns)."""
    name = re.sub(r"(^|\s)in\s+(\w+)\s*$", r"\1(\2)", name)
    match = _UNIT.fullmatch(plain := plain_name(name))
    return (match[1], match[2]) if match else (plain, "")


def _time_unit(name: str, source: str) -> float:
    if (unit := _split_unit(name)[1]) not in _SECONDS:
        raise DataError(f"{source}: the time's unit must be s, ms, us, ns or ps, not {unit!r}.")
    return _SECONDS[unit]
